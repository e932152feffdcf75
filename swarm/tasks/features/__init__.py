"""Feature selection by a swarm, scored on outer folds that the selection never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from swarm.data.dataset import Dataset, Training, load_training
from swarm.errors import require
from swarm.findings import Findings
from swarm.fingerprint import fingerprint
from swarm.metrics import METRICS
from swarm.search.summary import Summary
from swarm.tasks import Case, Folders
from swarm.tasks._tables import SplitTableTask
from swarm.tasks.features.evaluation import BASELINES, FINAL, SAVED, Nesting
from swarm.tasks.features.model import LinearModel
from swarm.tasks.features.settings import FeatureSettings
from swarm.validation import validated
from swarm.workers import Workers


class Features(SplitTableTask):
    usual_budget = 1200
    usual_repeats = 1
    usual_baselines = (*BASELINES, "random")
    own_baselines = tuple(BASELINES)
    holds_out = False

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        super().__init__(data)
        self.settings = validated(FeatureSettings, settings, "task")
        require(self.data.split != "random", "task=features keeps groups together; name data.group")
        require(
            self.settings.rounds == 1 or not self.data.time, "folds in time order have one round"
        )

    def check_against(self, training: Training) -> None:
        search = Nesting(training, self.settings, self.data.seed).search(training)
        assert search.sizes and search.measure

    def cases(self, folders: Folders) -> list[Case]:
        nesting, cases = Nesting(load_training(folders.data), self.settings, self.data.seed), []
        folds = (nesting.fold(place)[:2] for place in range(len(nesting.names())))
        for name, training in [*folds, (FINAL, nesting.whole)]:
            search = nesting.search(training)
            measure, key = f"inner {search.measure} + cost", fingerprint(search)
            cases.append(
                Case(name, search, search.plan(), key, measure, has_baselines=name != FINAL)
            )
        return cases

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> Findings:
        dataset, first = Dataset.load(folders.data), searches[0]
        whole = dataset.training
        nesting = Nesting(whole, self.settings, self.data.seed)
        jobs = [(place, searches, baselines) for place in range(len(nesting.names()))]
        table = pd.DataFrame(row for rows in workers.map(nesting, jobs) for row in rows)
        final = next(search for search in searches if search.case == FINAL)
        subset = nesting.search(whole).chosen(final.best_params, final.front)
        model = LinearModel.fit(whole.columns(subset.tolist()))
        self.save_model(model, folders)
        own = table[table["method"] == first.algorithm]
        scores = own[own["seed"] == first.seed].filter(items=list(METRICS)).mean().to_dict()
        counts = np.bincount(
            np.concatenate(own["subset"].tolist()), minlength=len(whole.encoder.names)
        )
        chosen = pd.DataFrame({"feature": whole.encoder.names, "share": counts / len(own)})
        chosen["final"] = chosen.index.isin(subset)
        chosen = chosen[(counts > 0) | chosen["final"]].sort_values(
            ["share", "final"], ascending=False
        )
        metrics = {
            "best_params": {"features": model.encoder.names},
            "test": scores,
            "features": len(subset),
            "features_in_outer_folds": own["features"].mean(),
        }
        if len(dataset.test):
            metrics["test_file"] = nesting.scores(whole, subset, dataset.test)
        usual = "auc" if whole.target.classes else "r2"
        metric = usual if self.settings.metric == "auto" else self.settings.metric
        headline = f"{len(subset)} features; outer {metric} {scores[metric]:.4g}"
        if undefined := int(own.loc[own["seed"] == first.seed, metric].isna().sum()):
            headline += f", without {undefined} folds that lack a class"
        if self.settings.estimator:
            saved = table.loc[table["method"] == SAVED, metric].mean()
            headline += f"; the saved model is linear, and scores {saved:.4g}"
        facts = {"metrics": metrics, "headline": headline, "metric": metric, "exports": ["chosen"]}
        facts["final"] = {"method": first.algorithm, "seed": first.seed}
        table = table.drop(columns="subset")
        is_front = table["method"] == "front"
        return Findings(
            facts, {"scores": table[~is_front], "front": table[is_front], "chosen": chosen}
        )

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> LinearModel:
        return LinearModel.load(stored)

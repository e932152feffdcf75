"""Feature selection by a swarm, scored on outer folds that the selection never saw."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from swarm.data.dataset import Dataset, Training, load_training
from swarm.errors import require
from swarm.fingerprint import fingerprint
from swarm.search.summary import Summary
from swarm.subsets.rankings import by_ridge
from swarm.tasks import Case, Folders
from swarm.tasks._tables import SplitTableTask
from swarm.tasks.features import evaluation
from swarm.tasks.features.evaluation import BASELINES
from swarm.tasks.features.findings import FeatureRankings, SubsetResult
from swarm.tasks.features.model import LinearModel
from swarm.tasks.features.nesting import FINAL, Nesting
from swarm.tasks.features.settings import FeatureSettings
from swarm.validation import validated
from swarm.workers import Workers


class Features(SplitTableTask):
    """The feature study: a subset search in each outer fold, and one on all the rows."""

    usual_budget = 1200
    usual_repeats = 1
    usual_baselines = (*BASELINES, "random")
    own_baselines = tuple(BASELINES)
    holds_out = False

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        super().__init__(data)
        self.settings = validated(FeatureSettings, settings, "task")
        require(self.data.split != "random", "task=features keeps groups together; name data.group")

    def check_against(self, training: Training) -> None:
        require(
            self.settings.rounds == 1 or not training.forward,
            "folds in time order have one round; set task.rounds=1",
        )
        Nesting(training, self.settings, self.data.seed).search(FINAL, training).check()

    def select(self, folders: Folders, workers: Workers) -> FeatureRankings:
        nesting = Nesting(load_training(folders.data), self.settings, self.data.seed)
        designs = {name: search.design for name, search in nesting.searches()}
        rankings = workers.map(by_ridge, [(design,) for design in designs.values()])
        return FeatureRankings(rankings=pd.DataFrame(dict(zip(designs, rankings, strict=True))))

    def _nesting(self, folders: Folders, training: Training) -> Nesting:
        table = FeatureRankings.load(folders.selection).rankings
        rankings = {name: table[name].to_numpy() for name in table.columns}
        return Nesting(training, self.settings, self.data.seed, rankings)

    def cases(self, folders: Folders) -> list[Case]:
        cases = []
        for name, search in self._nesting(folders, load_training(folders.data)).searches():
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
    ) -> SubsetResult:
        dataset = Dataset.load(folders.data)
        nesting = self._nesting(folders, dataset.training)
        model, findings = evaluation.evaluate(nesting, dataset.test, searches, baselines, workers)
        self.save_model(model, folders)
        return findings

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> LinearModel:
        return LinearModel.load(stored)

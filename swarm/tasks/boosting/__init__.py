"""Gradient boosting tuned by a swarm, on a table of sensor logs."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from swarm.boosted import TREES, fit_cost, good_starts
from swarm.data.dataset import Dataset, Training, load_training
from swarm.errors import InputError, one_line
from swarm.findings import Findings
from swarm.metrics import metric_for
from swarm.search.outcome import Score
from swarm.search.plan import Plan
from swarm.search.summary import Summary
from swarm.space import Space
from swarm.tasks import Case, Folders
from swarm.tasks._tables import TableTask
from swarm.tasks.boosting import evaluation
from swarm.tasks.boosting.fitting import BASELINES
from swarm.tasks.boosting.model import BoostedModel
from swarm.tasks.boosting.objective import CrossValidation, library_for
from swarm.tasks.boosting.settings import BoostingSettings
from swarm.validation import validated
from swarm.workers import Workers

if TYPE_CHECKING:
    from swarm.reporting.blocks import Section

_log = logging.getLogger(__name__)
_SCREENED_SHARES = (0.25, 0.5, 0.75, 1.0)


class Boosting(TableTask):
    usual_baselines = ("gbdt", "lightgbm", "xgboost", "random")
    own_baselines = tuple(BASELINES)

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        self.settings = validated(BoostingSettings, settings, "task")
        super().__init__(data)

    def check_against(self, training: Training) -> None:
        metric_for(self.settings.metric, training.target)
        names = [*self.settings.searched, *self.settings.fixed]
        library_for(training, self.settings.library).check_names([n for n in names if n != TREES])

    def select(self, folders: Folders, workers: Workers) -> Findings:
        from swarm.data.selection import rank_features

        training = load_training(folders.data)
        self.check_against(training)
        _log.info("Ranking %d features", len(training.encoder.names))
        ranking = rank_features(training, self.data.seed)
        names = [training.encoder.names[column] for column in ranking]
        tables = {"ranking": pd.DataFrame({"rank": range(1, len(names) + 1), "feature": names})}
        if self.data.feature_counts == "auto":
            counts, tables["screen"] = self._screen(training, ranking, workers)
        else:
            wanted = (len(ranking) if n == "all" else n for n in self.data.feature_counts)
            counts = sorted({min(count, len(ranking)) for count in wanted})
        subsets = {f"{n} feature{'s' * (n > 1)}": sorted(ranking[:n]) for n in counts}
        return Findings({"subsets": subsets}, tables)

    def _screen(
        self, training: Training, ranking: list[int], workers: Workers
    ) -> tuple[list[int], pd.DataFrame]:
        """The subset size at which an untuned booster validates best; of equals, the smallest.

        The ranking has seen the validation rows, which flatters small subsets. So a subset counts
        only if it does no worse than all the features on any fold.
        """
        settings, metric = self.settings, metric_for(self.settings.metric, training.target)
        sizes = sorted({math.ceil(share * len(ranking)) for share in _SCREENED_SHARES})

        def validated_at(size: int) -> Score:
            objective = CrossValidation(training.columns(sorted(ranking[:size])), settings)
            try:
                return list(objective({"learning_rate": 0.3}))[-1]
            except Exception as error:
                raise InputError(f"{settings.library} failed: {one_line(error)[:200]}") from error

        scores = dict(zip(sizes, workers.map(validated_at, [(n,) for n in sizes]), strict=True))
        whole = scores[sizes[-1]].parts
        setbacks = {n: sum(s.parts[f] > whole[f] for f in s.parts) for n, s in scores.items()}
        screen = {
            "features": sizes,
            f"validation {metric.name}": [metric.loss(score.value) for score in scores.values()],
            "folds worse than with all": list(setbacks.values()),
        }
        best = min(sizes, key=lambda size: (setbacks[size] > 0, scores[size].value))
        return [best], pd.DataFrame(screen)

    def cases(self, folders: Folders) -> list[Case]:
        training = load_training(folders.data)
        space = self.settings.searched
        plan = Plan(
            space,
            race=self.settings.race,
            start=good_starts(Space(space)) if self.settings.good_starts else [],
            cost=fit_cost,
        )
        cases = []
        for name, columns in Findings.load(folders.selection).facts["subsets"].items():
            objective = CrossValidation(training.columns(columns), self.settings)
            measure = f"validation {objective.metric.loss_name}"
            cases.append(Case(name, objective, plan, objective.key, measure))
        return cases

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> Findings:
        model, findings = evaluation.evaluate(
            evaluation.Examiner(Dataset.load(folders.data), self.settings),
            Findings.load(folders.selection).facts["subsets"],
            searches,
            baselines,
            workers,
            random_split=self.data.split == "random",
        )
        replace(model, decimal=self.data.decimal).save(folders.model)
        return findings

    @staticmethod
    def sections(findings: Findings) -> list["Section"]:
        from swarm.tasks.boosting.report import sections

        return sections(findings)

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> BoostedModel:
        return BoostedModel.load(folder, stored)

"""Gradient boosting tuned by a swarm, on a table of sensor logs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from swarm.data.dataset import Dataset, Training, load_training
from swarm.models.metrics import metric_for
from swarm.models.model import LearnerModel
from swarm.models.priors import fit_cost, good_starts
from swarm.search.plan import Plan
from swarm.search.summary import Summary
from swarm.space import Space
from swarm.tasks import Case, Folders
from swarm.tasks._tables import SplitTableTask
from swarm.tasks.boosting import evaluation
from swarm.tasks.boosting.findings import BoostingResult, FeatureSelection
from swarm.tasks.boosting.fitting import BASELINES
from swarm.tasks.boosting.settings import BoostingSettings
from swarm.validation import validated
from swarm.workers import Workers


class Boosting(SplitTableTask):
    usual_baselines = ("gbdt", "lightgbm", "xgboost", "random")
    own_baselines = tuple(BASELINES)

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        self.settings = validated(BoostingSettings, settings, "task")
        super().__init__(data)

    def check_against(self, training: Training) -> None:
        metric_for(self.settings.metric, training.target)
        self.settings.factory.check(training, self.settings.searched)

    def select(self, folders: Folders, workers: Workers) -> FeatureSelection:
        from swarm.tasks.boosting.selection import select

        training = load_training(folders.data)
        self.check_against(training)
        return select(training, self.data, self.settings, workers)

    def cases(self, folders: Folders) -> list[Case]:
        training = load_training(folders.data)
        space, is_booster = self.settings.searched, self.settings.is_booster
        plan = Plan(
            space,
            race=self.settings.race,
            start=good_starts(Space(space)) if self.settings.good_starts and is_booster else [],
            cost=fit_cost if is_booster else None,
        )
        cases = []
        for name, columns in FeatureSelection.load(folders.selection).subsets.items():
            objective = self.settings.objective(training.columns(columns))
            measure = f"validation {objective.metric.loss_name}"
            cases.append(Case(name, objective, plan, objective.key, measure))
        return cases

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> BoostingResult:
        model, findings = evaluation.evaluate(
            evaluation.Examiner(Dataset.load(folders.data), self.settings),
            FeatureSelection.load(folders.selection).subsets,
            searches,
            baselines,
            workers,
            random_split=self.data.split == "random",
        )
        self.save_model(model, folders)
        return findings

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> LearnerModel:
        return LearnerModel.load(folder, stored)

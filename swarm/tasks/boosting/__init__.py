"""One booster, or any one learner, tuned by a swarm on a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from swarm.data.dataset import Dataset, Training, load_training
from swarm.extras import what_is_lacking
from swarm.models.learner import ROUNDS
from swarm.models.metrics import metric_for
from swarm.models.priors import fit_cost
from swarm.search.plan import Plan
from swarm.search.summary import Summary
from swarm.space import Space
from swarm.tasks import Case, Folders
from swarm.tasks._supervised import SupervisedTask
from swarm.tasks._supervised.evaluation import Examiner, evaluate
from swarm.tasks._supervised.findings import FeatureSelection, SupervisedResult
from swarm.tasks.boosting.hand_over import hand_over, searched_model
from swarm.tasks.boosting.settings import BoostingSettings
from swarm.tasks.boosting.starts import start_points
from swarm.validation import validated
from swarm.workers import Workers


class Boosting(SupervisedTask):
    """Tunes one library's settings for the user's metric, and hands over one fitted learner."""

    usual_baselines = ("gbdt", "lightgbm", "xgboost", "random")

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        if settings.get("library", "auto") == "auto":
            lacking = what_is_lacking("xgboost")
            self.settled = {"library": "lightgbm" if lacking else "xgboost"}
            self.notes = [f"Tuning LightGBM. Tuning XGBoost needs {lacking}"] if lacking else []
        self.settings = validated(BoostingSettings, {**settings, **self.settled}, "task")
        super().__init__(data)

    def check_against(self, training: Training) -> None:
        metric_for(self.settings.metric, training.target)
        self.settings.factory.check(training, self.settings.family.searched)

    def select(self, folders: Folders, workers: Workers) -> FeatureSelection:
        from swarm.tasks._supervised.selection import QUICK_BOOSTER, SCREEN_ROUNDS, Screen, select

        training, settings = load_training(folders.data), self.settings
        self.check_against(training)
        space, rounds = Space(settings.family.searched), settings.family.rounds
        quick = QUICK_BOOSTER if settings.is_booster else {}
        params = space.nearest({name: quick[name] for name in quick if name in space.parameters})
        params |= {ROUNDS: min(rounds.most, SCREEN_ROUNDS)} if rounds else {}
        screen = Screen(settings.factory, params, metric_for(settings.metric, training.target))
        is_screened = settings.hand_over == "sound" or self.data.feature_counts == "auto"
        return select(training, self.data, screen if is_screened else None, workers)

    def cases(self, folders: Folders) -> list[Case]:
        training, settings = load_training(folders.data), self.settings
        plan = Plan(
            settings.family.searched,
            race=settings.race,
            start=start_points(settings),
            cost=fit_cost if settings.is_booster else None,
        )
        cases = []
        for name, columns in FeatureSelection.load(folders.selection).subsets.items():
            objective = settings.objective(training.columns(columns))
            measure = f"validation {objective.metric.loss_name}"
            cases.append(Case(name, objective, plan, objective.key, measure))
        return cases

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> SupervisedResult:
        dataset, settings = Dataset.load(folders.data), self.settings
        selection = FeatureSelection.load(folders.selection)
        metric = metric_for(settings.metric, dataset.training.target)
        searched = [searched_model(settings, search, metric) for search in searches]
        model, result = evaluate(
            Examiner(dataset, metric, settings.threads),
            selection.subsets,
            hand_over(settings, dataset.training, selection, searched, workers),
            searched,
            baselines,
            workers,
            random_split=self.data.split == "random",
        )
        self.save_model(model, folders)
        rounds = settings.family.rounds
        return replace(result, trees=(rounds.fewest, rounds.most) if rounds else None)

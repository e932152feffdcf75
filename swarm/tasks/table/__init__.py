"""The best model of a table that the project can make: a blend of several families of learners."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from swarm.data.dataset import Dataset, Training, load_training
from swarm.models.blend_search import USUAL_BUDGET, BlendSearch
from swarm.models.blend_settings import BlendSettings
from swarm.models.families import LearnerFactory, learner_class
from swarm.models.learner import ROUNDS
from swarm.models.metrics import metric_for
from swarm.models.pool import Candidate
from swarm.search.summary import Summary
from swarm.tasks import Case, Folders
from swarm.tasks._supervised import SupervisedTask
from swarm.tasks._supervised.evaluation import Examiner, HandOver, SearchedModel, evaluate
from swarm.tasks._supervised.findings import FeatureSelection, SupervisedResult
from swarm.tasks._supervised.selection import (
    QUICK_BOOSTER,
    SCREEN_ROUNDS,
    Screen,
    all_features,
    select,
)
from swarm.validation import validated
from swarm.workers import Workers

_log = logging.getLogger(__name__)
# Each worker holds the table, and about six times its size during a fit. This keeps the
# workers' share to 3 GB, and gives a million rows by 50 columns one process.
_BYTES_OF_ALL_COPIES = 500_000_000
_SCREEN = {**QUICK_BOOSTER, ROUNDS: SCREEN_ROUNDS, "num_leaves": 16}


class TableBlend(SupervisedTask):
    """Fits a portfolio, searches for what its blend lacks, and hands over the blend of them all."""

    usual_budget = USUAL_BUDGET
    usual_repeats = 1
    usual_baselines = ("lightgbm", "xgboost", "random")

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        self.settings = validated(BlendSettings, settings, "task")
        super().__init__(data)
        if self.settings.recall is None:  # Our own split tests on rows that have no copy to recall.
            self.settings = replace(self.settings, recall=bool(self.data.test_path))

    def check_against(self, training: Training) -> None:
        self.settings.check_against(training)

    def workers_for_data(self, folders: Folders) -> int:
        size = sum(path.stat().st_size for path in folders.data.glob("*.npz"))
        return min(max(_BYTES_OF_ALL_COPIES // max(size, 1), 1), self.most_auto_workers)

    def select(self, folders: Folders, workers: Workers) -> FeatureSelection:
        """Settle the features, and fit the portfolio on them."""
        training = load_training(folders.data)
        selection = all_features(training)
        if self.data.feature_counts != "auto":
            factory = LearnerFactory(learner_class("lightgbm"), threads=self.settings.threads)
            screen = Screen(factory, _SCREEN, metric_for(self.settings.metric, training.target))
            selection = select(training, self.data, screen, workers)
        assert selection.supported
        subsets = {selection.supported: selection.subsets[selection.supported]}
        selection = replace(selection, subsets=subsets)
        _log.info("Fitting the portfolio")
        portfolio = self._search(folders, training, selection).fit_portfolio(workers)
        return replace(selection, portfolio=[candidate.point for candidate in portfolio])

    def _search(
        self, folders: Folders, training: Training, selection: FeatureSelection
    ) -> BlendSearch:
        (columns,) = selection.subsets.values()
        return BlendSearch(training.columns(columns), self.settings, folders.root / "candidates")

    def cases(self, folders: Folders) -> list[Case]:
        selection = FeatureSelection.load(folders.selection)
        search = self._search(folders, load_training(folders.data), selection)
        portfolio, (name,) = _portfolio(selection), selection.subsets
        objective = search.objective(portfolio)
        measure = f"validation {search.metric.smooth.name} of the blend with the candidate"
        return [Case(name, objective, search.plan(portfolio), objective.key, measure)]

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> SupervisedResult:
        dataset, selection = Dataset.load(folders.data), FeatureSelection.load(folders.selection)
        search, portfolio = (
            self._search(folders, dataset.training, selection),
            _portfolio(selection),
        )
        histories = dict(iter(folders.evaluations().groupby("search")))
        candidates = [search.candidates(portfolio, histories[own.name]) for own in searches]
        final = search.hand_over(portfolio, candidates[0])
        blends = [search.blend(own) for own in candidates]
        blends[0] = final if blends[0].members == final.members else blends[0]  # Scored once.
        best_alone = search.best_alone(candidates[0])
        for blend in final, *(other for other in blends if other is not final):
            blend.prefit(workers)
        hand_over = HandOver(
            found=SearchedModel(searches[0], final, search.score(final)),
            library="blend",
            facts={
                "best_params": final.members[0].candidate.point,
                "members": final.description(),
                "is_start": all(member.candidate in portfolio for member in final.members),
                "start_validation": search.score(search.blend(portfolio)),
            },
            alternatives={f"best single model ({best_alone.members[0][0].family})": best_alone},
            rule=search.decision_rule(final),
            refit=self.settings.refit,
        )
        model, result = evaluate(
            Examiner(dataset, search.metric, self.settings.threads),
            selection.subsets,
            hand_over,
            [SearchedModel(s, b, search.score(b)) for s, b in zip(searches, blends, strict=True)],
            baselines,
            workers,
            random_split=self.data.split == "random",
        )
        self.save_model(model, folders)
        search.pool.discard_models()
        return result


def _portfolio(selection: FeatureSelection) -> list[Candidate]:
    return [Candidate.at(point) for point in selection.portfolio or ()]

"""The subsets of features to search at, and the evidence on which a model may drop features."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from swarm.arrays import Floats, Params
from swarm.data.dataset import Training
from swarm.data.selection import rank_features
from swarm.data.settings import DataSettings
from swarm.errors import InputError, one_line
from swarm.models.families import LearnerFactory
from swarm.models.metrics import Metric
from swarm.models.uncertainty import gain_in_standard_errors
from swarm.optimize import execute
from swarm.subsets.problem import DesignMatrix
from swarm.subsets.rankings import by_ridge
from swarm.subsets.search import SubsetRules, SubsetSearch
from swarm.tasks._supervised.findings import FeatureSelection
from swarm.workers import Workers

_log = logging.getLogger(__name__)
_SCREENED_SHARES = (0.25, 0.5, 0.75, 1.0)
SCREEN_ROUNDS = 40
# Each tree gets every column. A share of them is rounded down, which would favour some counts.
QUICK_BOOSTER = {"learning_rate": 0.2, "colsample_bytree": 1.0}
_SWARM_BUDGET = 1200
_LEAST_EVIDENCE = 2.0  # In standard errors. A wrong drop costs more than a missed one gains.


@dataclass(frozen=True)
class Screen:
    """Compares subsets with one quick learner, each fold choosing its own without its held rows.

    Attributes:
        factory: Makes the learner.
        params: Its settings.
        metric: The user's.
    """

    factory: LearnerFactory
    params: Params
    metric: Metric

    def predict_fold(self, training: Training, data: DataSettings, fold: int) -> list[Floats]:
        """Select and fit on what a fold fits. Return each subset's predictions of its held rows."""
        fitted, held = next(rows for n, rows in enumerate(training.folds()) if n == fold)
        own = replace(training, rows=fitted)
        subsets = _ranking_and_subsets(own, data)[1]
        try:
            learners = [self.factory.fit(own.columns(subset), self.params) for subset in subsets]
        except Exception as error:
            raise InputError(f"the learner failed: {one_line(error)[:200]}") from error
        pairs = zip(learners, subsets, strict=True)
        return [learner.predict(held.features[:, subset]) for learner, subset in pairs]

    def table(self, training: Training, data: DataSettings, workers: Workers) -> pd.DataFrame:
        """Return a row for each subset, with its gain over the largest in standard errors."""
        fold, target, metric = training.rows.fold, training.target, self.metric
        folds = np.unique(fold[fold >= 0])
        by_fold = workers.map(self.predict_fold, [(training, data, index) for index in folds])
        predictions = [np.concatenate(parts) for parts in zip(*by_fold, strict=True)]
        held = training.rows[np.concatenate([np.flatnonzero(fold == index) for index in folds])]
        held = held.in_stretches() if training.forward else held
        # A subset must convince by the user's metric and by the smooth one, which is less noisy.
        gains = [
            min(
                gain_in_standard_errors(own, target, held, predicted, predictions[-1])
                for own in {metric, metric.smooth}
            )
            for predicted in predictions
        ]
        scores = [metric.on_rows(held, predicted, target) for predicted in predictions]
        return pd.DataFrame({f"validation {metric.name}": scores, "gain, standard errors": gains})


def all_features(training: Training) -> FeatureSelection:
    """Return the selection that drops nothing."""
    columns = list(range(len(training.encoder.names)))
    return FeatureSelection(subsets={_name(columns): columns}, supported=_name(columns))


def select(
    training: Training, data: DataSettings, screen: Screen | None, workers: Workers
) -> FeatureSelection:
    """Rank the features, and settle the subsets to search at.

    Args:
        training: The rows, with their folds.
        data: The method and the feature counts. With `auto`, only the supported subset is kept.
        screen: Finds which subset the evidence supports. Without one, that is left open.
        workers: Screen the folds.
    """
    names = training.encoder.names
    _log.info("Ranking %d features", len(names))
    ranking, subsets = _ranking_and_subsets(training, data)
    order = {"rank": range(1, len(names) + 1), "feature": [names[column] for column in ranking]}
    supported, table = subsets[-1], None
    if screen and len(subsets) > 1:
        table = screen.table(training, data, workers)
        table.insert(0, "features", [len(subset) for subset in subsets])
        gains = table["gain, standard errors"].to_numpy()
        # Each smaller subset is a further chance of a lucky gain: Bonferroni's correction.
        if gains.max() > -ndtri(ndtr(-_LEAST_EVIDENCE) / (len(subsets) - 1)):
            supported = subsets[gains.argmax()]
    searched = [supported] if data.feature_counts == "auto" else subsets
    return FeatureSelection(
        subsets={_name(subset): subset for subset in searched},
        ranking=pd.DataFrame(order),
        selection=data.selection,
        screen=table,
        supported=_name(supported) if screen else None,
    )


def _name(subset: Sequence[int]) -> str:
    return f"{len(subset)} feature{'s' * (len(subset) > 1)}"


def _ranking_and_subsets(
    training: Training, data: DataSettings
) -> tuple[list[int], list[list[int]]]:
    """The features, best first, and a subset for each count, smallest first."""
    features, is_auto = len(training.encoder.names), data.feature_counts == "auto"
    wanted = [] if is_auto else data.feature_counts
    counts = sorted({features if n == "all" else min(int(n), features) for n in wanted})
    if data.selection == "swarm":
        design = DesignMatrix.of(training.only(training.rows.weight > 0))
        # With no count given, the search settles one, and that competes with all the features.
        sizes: Sequence[int | None] = [None, features] if is_auto else counts
        return by_ridge(design).tolist(), [_searched(design, size, data.seed) for size in sizes]
    ranking = rank_features(training, data.seed)
    shares = sorted({math.ceil(share * features) for share in _SCREENED_SHARES})
    return ranking, [sorted(ranking[:count]) for count in counts or shares]


def _searched(design: DesignMatrix, count: int | None, seed: int) -> list[int]:
    if count == design.features:
        return list(range(count))
    search = SubsetSearch(
        design, SubsetRules(min_features=count, max_features=count) if count else SubsetRules()
    )
    (result,) = execute(search, search.plan(budget=_SWARM_BUDGET, seed=seed), name="selection")
    return list(search.subset(result.best_params).tolist())

"""The cross-validated loss of subsets: a generation at once by ridge, or one by any estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.models.estimator import CallerSettings, EstimatorLearner
from swarm.models.families import LearnerFactory
from swarm.models.folds import LearnerValidation
from swarm.models.metrics import Metric
from swarm.subsets.problem import DesignMatrix

_CELLS_AT_ONCE = 2**20  # 8 MB of columns, which stay in the processor's cache.


@dataclass(frozen=True)
class RidgeScorer:
    """What scikit-learn's `Ridge` would predict for each fold, from one small solve a subset.

    Without a `metric`, the loss is the share of the targets' variance that is left.
    """

    design: DesignMatrix
    alpha: float
    metric: Metric | None = None

    @cached_property
    def _columns(self) -> Floats:
        """A row for each column of the design, one of zeros as padding, and one of ones."""
        rows = len(self.design.x)
        return np.vstack([self.design.x.T, np.zeros(rows), np.ones(rows)])

    @cached_property
    def _owned(self) -> Ints:
        """Each feature's columns, padded."""
        owner = self.design.scaler.owner
        order = np.argsort(owner, kind="stable")
        turn = np.arange(len(owner)) - np.searchsorted(owner[order], owner[order])
        owned = np.full((self.design.features, turn.max() + 1), len(owner))
        owned[owner[order], turn] = order
        return owned

    def __call__(self, subsets: Sequence[Ints]) -> Floats:
        padding, rows = len(self._columns) - 2, len(self.design.x)
        lists = [own[own < padding] for own in (self._owned[subset] for subset in subsets)]
        width = max(map(len, lists))
        if width > rows:
            return np.concatenate([self._losses(self._reduced(own)[None]) for own in lists])
        columns = np.full((len(lists), width + 1), padding)
        columns[:, -1] += 1
        for row, own in zip(columns, lists, strict=True):
            row[: len(own)] = own
        parts = np.array_split(columns, 1 + columns.size * rows // _CELLS_AT_ONCE)
        return np.concatenate([self._losses(self._columns[part]) for part in parts if len(part)])

    def _reduced(self, columns: Ints) -> Floats:
        """No more columns than rows, which a ridge cannot tell from the given ones."""
        own = self._columns[columns]
        values, vectors = np.linalg.eigh(own.T @ own)
        return np.vstack([(vectors * np.sqrt(np.maximum(values, 0))).T, self._columns[-1]])

    def _losses(self, x: Floats) -> Floats:
        """`x` is (subsets, columns, rows), and its last column is the intercept's."""
        targets = self.design.targets
        ridge = np.diag([*[self.alpha] * (x.shape[1] - 1), 0])
        parts = []
        for fitted, held in self.design.splits:
            own = x.take(fitted, axis=2)
            weights = np.linalg.solve(own @ own.mT + ridge, own @ targets[fitted])
            parts.append(x.take(held, axis=2).mT @ weights)
        predicted, held = (
            np.concatenate(parts, axis=1),
            np.concatenate([h for _, h in self.design.splits]),
        )
        if not self.metric:
            total = targets[held].var(axis=0).sum() * len(held) or 1.0
            return np.asarray(((predicted - targets[held]) ** 2).sum(axis=(1, 2)) / total)
        target, labels = self.design.training.target, self.design.training.rows.labels[held]
        each = predicted if target.classes else predicted[..., 0]
        return np.array([self.metric.loss(self.metric.score(labels, own, target)) for own in each])


@dataclass(frozen=True)
class EstimatorScorer:
    """Cross-validates a scikit-learn estimator on each subset's standardised columns."""

    design: DesignMatrix
    estimator: Any
    metric: Metric
    caller: CallerSettings = field(default_factory=CallerSettings)

    def __call__(self, subsets: Sequence[Ints]) -> Floats:
        factory = LearnerFactory(EstimatorLearner, {"estimator": self.estimator})
        tables = (self.design.standardised(subset) for subset in subsets)
        with self.caller.applied():
            scores = [LearnerValidation(t, factory, self.metric).score({}) for t in tables]
        return np.array([score.value for score in scores])

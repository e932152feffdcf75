"""The rows that a selection may see, as a linear model takes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.data.dataset import Rows, Training
from swarm.data.features import Encoder, Feature
from swarm.data.scaling import Scaler

_MOST_ROWS = 10_000  # More would slow the search, and hardly change a linear model's choice.
_RARE_ROWS = 50  # What a sample keeps of a class, so that each inner fold has some.
# The indexes of the rows to fit, and of those to validate on.
Split = tuple[Ints, Ints]


@dataclass(frozen=True)
class _SplitTraining(Training):
    """Rows whose folds are given as splits, which may overlap."""

    splits: Sequence[Split] = ()

    def folds(self) -> Iterator[tuple[Rows, Rows]]:
        return ((self.rows[fitted], self.rows[held]) for fitted, held in self.splits)


@dataclass(frozen=True)
class DesignMatrix:
    """A table as standardised columns, with its inner folds. A category has several columns.

    Attributes:
        training: The rows.
        given_splits: The folds to use in place of the rows' own.
    """

    training: Training
    given_splits: Sequence[Split] = ()

    @classmethod
    def of(cls, training: Training, splits: Sequence[Split] = ()) -> "DesignMatrix":
        """Make one of a sample, if there are more rows than a selection needs."""
        count = len(training.rows)
        if count <= _MOST_ROWS:
            return cls(training, splits)
        # At random, since rows may come in a cycle; and a rare class keeps its rows.
        strata = training.target.strata(training.rows.labels)
        chance = np.maximum(_MOST_ROWS / count, _RARE_ROWS / np.bincount(strata)[strata])
        kept = np.random.default_rng(0).random(count) < chance
        place = np.cumsum(kept) - 1
        return cls(training.only(kept), [(place[f[kept[f]]], place[h[kept[h]]]) for f, h in splits])

    @cached_property
    def splits(self) -> list[Split]:
        """The inner folds."""
        fold, forward = self.training.rows.fold, self.training.forward
        splits = self.given_splits or [
            (np.flatnonzero(fold < n if forward else fold != n), np.flatnonzero(fold == n))
            for n in np.unique(fold[fold >= 0])
        ]
        return [(fitted, held) for fitted, held in splits if len(fitted) and len(held)]

    @property
    def features(self) -> int:
        """The number of features."""
        return len(self.training.encoder.features)

    @cached_property
    def scaler(self) -> Scaler:
        """What makes the columns, and knows the feature behind each."""
        return Scaler.learn(self.training.rows.features, self.training.encoder)

    @cached_property
    def x(self) -> Floats:
        """The standardised columns."""
        return self.scaler(self.training.rows.features)

    @cached_property
    def targets(self) -> Floats:
        """A column of zeros and ones for each class, or the one column of numbers."""
        labels, classes = self.training.rows.labels, self.training.target.classes
        return (labels[:, None] == np.arange(len(classes))) * 1.0 if classes else labels[:, None]

    @cached_property
    def centred(self) -> Floats:
        """The targets less their means. Two classes need one column only."""
        targets = self.targets[:, 1:] if self.targets.shape[1] == 2 else self.targets
        return np.asarray(targets - targets.mean(axis=0))

    def by_feature(self, of_columns: Floats) -> Floats:
        """Return the sum over each feature's columns."""
        return np.bincount(self.scaler.owner, of_columns, self.features).astype(float)

    def standardised(self, features: Ints) -> Training:
        """Return the rows with the standardised columns of these features in place of their own."""
        columns, training = self.columns_of(features), self.training
        rows = replace(training.rows, features=self.x[:, columns])
        encoder = Encoder([Feature(str(column)) for column in columns])
        return _SplitTraining(rows, encoder, training.target, training.forward, splits=self.splits)

    def columns_of(self, features: Ints) -> Ints:
        """Return the columns that belong to these features."""
        return np.flatnonzero(np.isin(self.scaler.owner, features))

"""The rows that a selection may see, as a linear model takes them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.data.dataset import Training
from swarm.data.features import Encoder, Feature
from swarm.data.scaling import Scaler

_MOST_ROWS = 10_000


@dataclass(frozen=True)
class Design:
    """`x` is standardised. `targets` has a column for each class, or one for a number."""

    training: Training

    @classmethod
    def of(cls, training: Training) -> "Design":
        """Of an even sample, if there are more rows than a selection needs."""
        step = 1 + (len(training.rows) - 1) // _MOST_ROWS
        return cls(training.only(slice(None, None, step)))

    @property
    def features(self) -> int:
        return len(self.training.encoder.features)

    @cached_property
    def scaler(self) -> Scaler:
        return Scaler.learn(self.training.rows.features, self.training.encoder)

    @cached_property
    def x(self) -> Floats:
        return self.scaler(self.training.rows.features)

    @cached_property
    def targets(self) -> Floats:
        labels, classes = self.training.rows.labels, self.training.target.classes
        return (labels[:, None] == np.arange(len(classes))) * 1.0 if classes else labels[:, None]

    @cached_property
    def centred(self) -> Floats:
        """Two classes need one column only."""
        targets = self.targets[:, 1:] if self.targets.shape[1] == 2 else self.targets
        return np.asarray(targets - targets.mean(axis=0))

    def by_feature(self, of_columns: Floats) -> Floats:
        """The sum over each feature's columns: a category has several."""
        return np.bincount(self.scaler.owner, of_columns, self.features).astype(float)

    def standardised(self, features: Ints) -> Training:
        """Return the rows with the standardised columns of these features in place of their own."""
        columns = self.columns_of(features)
        rows = replace(self.training.rows, features=self.x[:, columns])
        return replace(
            self.training, rows=rows, encoder=Encoder([Feature(str(c)) for c in columns])
        )

    def columns_of(self, features: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.scaler.owner, features))

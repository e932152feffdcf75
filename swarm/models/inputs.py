"""Features as a matrix of well-scaled numbers, for the learners that are not trees."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from scipy.special import ndtri

from swarm.arrays import Array, Floats, Ints
from swarm.data.features import Encoder, Feature
from swarm.data.scaling import VALUE, Scaler
from swarm.models.learner import Learner

Scaling = Literal["robust", "rank", "standard"]
MOST_COLUMNS = 400  # Bounds the cost of a fit on a wide table; few tables have as many.
_ROWS_TO_LEARN_FROM = 20_000  # Enough for any quantile that is used here.
_CELLS_AT_ONCE = 2**22  # Bounds the memory of the double-precision steps.
_QUANTILES = np.linspace(0, 1, 65)
_NORMAL_SCORES = ndtri(np.linspace(0.005, 0.995, len(_QUANTILES)))
_DECILE_RANGE_OF_NORMAL = 2.56
_SCALER_ARRAYS = ("owner", "kind", "centre", "spread")
_SOFT_BOUND = 4.0  # No scaled value lies further from zero, so no outlier rules a fit.


@dataclass(frozen=True)
class NumericInputs:
    """Turns features into centred single-precision columns with no gaps.

    Each number is mapped through its quantiles. It may also get *ramps*: columns that each rise
    from 0 to 1 across one of its bins, with which a smooth model can follow a sharp bend.

    Attributes:
        scaler: Gives a column for each number, common category and gap.
        mapped: Its columns that go through their quantiles.
        knots: For each of those, its quantiles.
        levels: What the knots are mapped to.
        ramp_columns: The column of each ramp.
        ramp_edges: Where each ramp starts, and where it ends.
        means: What is taken off each final column.
    """

    scaler: Scaler
    mapped: Ints
    knots: Floats
    levels: Floats
    ramp_columns: Ints
    ramp_edges: Floats
    means: Floats

    @classmethod
    def learn(
        cls, learner: Learner, features: Floats, targets: Floats, scaling: Scaling, bins: int = 0
    ) -> Self:
        """Fit the scaling to these rows.

        Args:
            learner: Says which features are categories.
            features: The rows to learn from.
            targets: Their numbers or class flags, by which a wide table's columns are chosen.
            scaling: `rank` makes each number normal; `robust` keeps its shape but for the tails;
                `standard` keeps those too, so that a straight line stays one.
            bins: The ramps of each number, as far as `MOST_COLUMNS` has room.
        """
        step = 1 + len(features) // _ROWS_TO_LEARN_FROM
        features, targets = features[::step], targets[::step]
        kinds = zip(learner.names, learner.categorical, strict=True)
        encoder = Encoder(
            [Feature(name, [] if is_category else None) for name, is_category in kinds]
        )
        scaler = _narrowed(Scaler.learn(features, encoder), features, targets)
        columns = scaler(features)
        is_mapped = (scaler.kind == VALUE) & (np.ptp(columns, axis=0) > 0)
        mapped = np.flatnonzero(is_mapped & (scaling != "standard"))
        knots = np.quantile(columns[:, mapped], _QUANTILES, axis=0).T
        levels = np.reshape([_LEVELS[scaling](own) for own in knots], knots.shape)
        bins = min(bins, (MOST_COLUMNS - len(is_mapped)) // max(len(mapped), 1))
        edge_places = np.linspace(0, len(_QUANTILES) - 1, bins + 1).round().astype(int)
        ramps = [
            (column, start, end)
            for column, own in zip(mapped, knots, strict=True)
            for edges in [np.unique(own[edge_places])]
            for start, end in pairwise(edges)
            if len(edges) > 2
        ]
        table = np.reshape(ramps, (-1, 3)).T
        parts = scaler, mapped, knots, levels, table[0].astype(np.int64), table[1:]
        uncentred = cls(*parts, np.zeros(len(is_mapped) + len(ramps)))
        return cls(*parts, uncentred(features).mean(axis=0, dtype=float))

    def arrays(self) -> dict[str, Array]:
        """Return all that `from_arrays` needs."""
        own = {name: array for name, array in vars(self).items() if name != "scaler"}
        return own | {name: getattr(self.scaler, name) for name in _SCALER_ARRAYS}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild what gave these `arrays`."""
        scaler = Scaler.from_json(arrays)
        return cls(scaler, *(arrays[entry.name] for entry in fields(cls)[1:]))

    def __call__(self, features: Floats) -> Array:
        inputs = np.empty((len(features), len(self.means)), dtype=np.float32)
        size = _CELLS_AT_ONCE // len(self.means)
        for first in range(0, len(features), size):
            columns = self.scaler(features[first : first + size])
            start, end = self.ramp_edges
            ramps = np.clip((columns[:, self.ramp_columns] - start) / (end - start), 0, 1)
            for column, knots, levels in zip(self.mapped, self.knots, self.levels, strict=True):
                columns[:, column] = np.interp(columns[:, column], knots, levels)
            inputs[first : first + size] = np.hstack([columns, ramps]) - self.means
        return inputs


def _narrowed(scaler: Scaler, features: Floats, targets: Floats) -> Scaler:
    """Keep the `MOST_COLUMNS` that correlate most with the targets."""
    if len(scaler.owner) <= MOST_COLUMNS:
        return scaler
    step = 1 + len(features) * len(scaler.owner) // (4 * _CELLS_AT_ONCE)
    columns, targets = scaler(features[::step]), targets[::step]
    covariances = columns.T @ (targets - targets.mean(axis=0))
    relevance = (covariances**2).sum(axis=1) / np.maximum(columns.var(axis=0), 1e-12)
    kept = np.sort(np.argsort(-relevance, kind="stable")[:MOST_COLUMNS])
    return Scaler(**{name: getattr(scaler, name)[kept] for name in _SCALER_ARRAYS})


def _robust_levels(knots: Floats) -> Floats:
    low, middle, high = np.interp([0.1, 0.5, 0.9], _QUANTILES, knots)
    scaled = (knots - middle) / ((high - low) / _DECILE_RANGE_OF_NORMAL or np.ptp(knots) / 2)
    return scaled / np.hypot(1, scaled / _SOFT_BOUND)


def _rank_levels(knots: Floats) -> Floats:
    """Equal knots share the mean of their normal scores."""
    tie = np.unique(knots, return_inverse=True)[1]
    return (np.bincount(tie, _NORMAL_SCORES) / np.bincount(tie))[tie]


_LEVELS = {"robust": _robust_levels, "rank": _rank_levels}

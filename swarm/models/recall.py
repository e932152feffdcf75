"""Recall: drawing the prediction of a row that repeats training rows towards their targets.

The folds keep a row's copies together, so a blend is chosen for new rows and learns little by
heart. Where a source keeps repeating its rows, recall adds what is known about those, and leaves
the prediction of every other row as it is.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from swarm.arrays import Array, Floats, Ints
from swarm.data.dataset import Rows, Training
from swarm.formats import read_arrays
from swarm.models.blending import BlendLoss

_PRIOR_WEIGHTS = 2.0 ** np.arange(-5, 6)  # In rows.
# Copies may be a fault of the export, which new data will not share. That case gets this weight.
_CHANCE_OF_FALSE_COPIES = 1 / 3
_LEAST_GAIN = 0.01  # The share of the loss that makes a table of the rows worth storing.


@dataclass(frozen=True)
class RowMemory:
    """The targets of the distinct training rows, by a hash of their features.

    Attributes:
        hashes: One for each distinct row, sorted.
        counts: The weight of the training rows that have each.
        sums: The weighted sum of their targets, or each class's weight among them.
        prior_weight: How many such rows the model's own prediction counts for.
    """

    hashes: Array
    counts: Floats
    sums: Floats
    prior_weight: float

    @classmethod
    def of(cls, training: Training, prior_weight: float) -> Self:
        """Remember these rows."""
        rows, classes = training.rows, len(training.target.classes or ())
        hashes, place = np.unique(_row_hashes(rows.features), return_inverse=True)
        weights = _weights(rows)
        sums = np.zeros((len(hashes), classes or 1))
        if classes:
            np.add.at(sums, (place, rows.labels.astype(np.intp)), weights)
        else:
            np.add.at(sums[:, 0], place, weights * rows.labels)
        return cls(hashes, np.bincount(place, weights).astype(float), sums, prior_weight)

    def adjusted(self, features: Floats, predicted: Floats) -> Floats:
        """Return the `predicted` values, with those of known rows drawn towards their targets."""
        hashes = _row_hashes(features)
        place = np.minimum(self.hashes.searchsorted(hashes), len(self.hashes) - 1)
        is_known = self.hashes[place] == hashes
        known, columns = place[is_known], predicted.reshape(len(predicted), -1).astype(float)
        columns[is_known] = _drawn_towards(
            self.sums[known], self.counts[known, None], columns[is_known], self.prior_weight
        )
        return columns.reshape(predicted.shape)

    def save(self, path: Path) -> None:
        """Write the table as an .npz file."""
        np.savez_compressed(path, allow_pickle=False, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote. Raises `InputError` if the file is missing or damaged."""
        arrays = read_arrays(path)
        return cls(
            arrays["hashes"], arrays["counts"], arrays["sums"], float(arrays["prior_weight"])
        )


def best_prior_weight(training: Training, loss: BlendLoss, terms: Floats) -> float | None:
    """Return the `prior_weight` with which recall predicts best, or None if it gains too little.

    Each validated row is predicted from the rows that equal it: from all the others, as if copies
    will go on arriving, and from those outside its group, as if they will not.

    Args:
        training: The rows, with their groups.
        loss: On those that some fold holds out.
        terms: The model's out-of-fold predictions, from `loss.terms`.
    """
    rows = training.rows
    row_kind = np.unique(_row_hashes(rows.features), return_inverse=True)[1]
    occurrences = np.bincount(row_kind)
    # A source that repeats rows leaves some single. If none is, the export itself was repeated.
    if occurrences.max() == 1 or occurrences.min() > 1:
        return None
    losses = np.zeros(len(_PRIOR_WEIGHTS))
    for left_out, chance in [
        (np.arange(len(rows)), 1 - _CHANCE_OF_FALSE_COPIES),
        (rows.group, _CHANCE_OF_FALSE_COPIES),
    ]:
        sums, counts = _terms_of_equal_rows(training, row_kind, left_out)
        for index, prior_weight in enumerate(_PRIOR_WEIGHTS):
            losses[index] += chance * loss(_drawn_towards(sums, counts, terms, prior_weight))
    gains_enough = losses.min() < (1 - _LEAST_GAIN) * loss(terms)
    return float(_PRIOR_WEIGHTS[losses.argmin()]) if gains_enough else None


def _terms_of_equal_rows(
    training: Training, row_kind: Ints, left_out: Ints
) -> tuple[Floats, Floats]:
    """Return the summed `BlendLoss` terms, and the weight, of each validated row's equals.

    Equal rows have one `row_kind`. Those that share the row's value of `left_out` do not count.
    """
    rows, weights = training.rows, _weights(training.rows)

    def among_others(values: Floats, *keys: Array) -> Floats:
        return _totals(values, *keys) - _totals(values, *keys, left_out)

    counts = among_others(weights, row_kind)
    if training.target.classes:
        sums = among_others(weights, row_kind, rows.labels)
    else:
        sums = among_others(weights * rows.labels, row_kind) - counts * rows.labels
    return sums[rows.fold >= 0], counts[rows.fold >= 0]


def _totals(values: Floats, *keys: Array) -> Floats:
    """For each row, the sum of the values of all rows that have its keys."""
    return np.asarray(pd.Series(values).groupby(list(keys)).transform("sum"))


def _drawn_towards(sums: Floats, counts: Floats, predicted: Floats, prior_weight: float) -> Floats:
    return (sums + prior_weight * predicted) / (counts + prior_weight)


def _weights(rows: Rows) -> Floats:
    """The user's weights. Cleaning gives a copy no weight in a fit, but here each one counts."""
    return np.ones(len(rows)) if rows.sample_weight is None else rows.sample_weight


def _row_hashes(features: Floats) -> Array:
    """64 bits for each row, in single precision, which is all that some exports keep."""
    with np.errstate(over="ignore"):
        single = np.array(features, dtype="<f4", order="C")
    single += 0  # Zero and NaN each have more than one pattern of bits.
    single[np.isnan(single)] = np.nan
    digests = (hashlib.blake2b(row, digest_size=8).digest() for row in single)
    return np.frombuffer(b"".join(digests), dtype="<u8")

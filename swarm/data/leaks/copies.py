"""Telling the copies of a row from rows that are equal by chance."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from swarm.arrays import Array, Floats, Ints
from swarm.data.leaks.survey import Column, Survey, first_with_same

# A label column numbers the rows if it has a value for every so many of them. Four allows for
# an export that was appended up to four times, and numbered from 1 each time.
_MOST_ROWS_PER_SERIAL = 4
# A column that changes less often than this down the table names the export, not the row.
_MOST_EXPORTS = 8
# A row that fills more than this share of a table is a common state, such as "all missing".
_LARGEST_SHARE_OF_COPIES = 0.02
# Small tables may have this many copies of a row, whatever share that is.
_COPIES_ALWAYS_ALLOWED = 10
# Repeats must be this many times as frequent as chance would make them. A table of independent
# categories reaches about a half, so this leaves room for related columns.
_EXCESS_OVER_CHANCE = 2
# Rows that are equal by chance often differ in their target. Copies agree at least this often.
_LEAST_TARGET_AGREEMENT = 0.8


def find_originals(survey: Survey, ignored: Collection[str] = ()) -> Ints:
    """For each row, the position of the first row of which it is a copy, or else its own.

    Args:
        survey: The table.
        ignored: Columns in which copies may differ, besides row numbers, dates and the like.
    """
    own = np.arange(len(survey.labels))
    compared = [c for c in survey.columns if c.name not in ignored and not _is_bookkeeping(c)]
    hashes = [_hashed(column.values, seed) for seed, column in enumerate(compared, start=1)]
    if not hashes:
        return own
    row_hashes = _combined(hashes)
    if np.diff(np.sort(row_hashes)).all():
        return own
    first_equal = first_with_same(row_hashes)
    equals = np.bincount(first_equal)[first_equal]
    # A column that recodes another, as a name does a code, makes equal rows no less likely.
    unrelated = {
        column.codes.tobytes() if column.holds_labels else column.name: column_hashes
        for column, column_hashes in zip(compared, hashes, strict=True)
    }
    by_chance = _equals_expected(list(unrelated.values()), equals)
    most_copies = max(_COPIES_ALWAYS_ALLOWED, _LARGEST_SHARE_OF_COPIES * len(own))
    is_unusual = (by_chance < 1) & (equals <= most_copies)
    repeats = is_unusual & (first_equal != own)
    copies = repeats & (survey.labels == survey.labels[first_equal])
    expected = by_chance[is_unusual & ~repeats].sum()
    if copies.sum() <= max(_EXCESS_OVER_CHANCE * expected, _LEAST_TARGET_AGREEMENT * repeats.sum()):
        return own
    return np.where(is_unusual, first_with_same(row_hashes + _hashed(survey.labels, 0)), own)


def _is_bookkeeping(column: Column) -> bool:
    """Whether a second export of the same rows could have other values in this column."""
    values = column.values
    bits = values.view(np.uint64)  # Empty cells are then equal.
    if column.holds_times or np.count_nonzero(bits[1:] != bits[:-1]) < _MOST_EXPORTS:
        return True
    if not column.holds_labels or column.distinct * _MOST_ROWS_PER_SERIAL < len(values):
        return False
    is_count = np.nanmax(values) - np.nanmin(values) < 2 * len(values)
    return bool(is_count or column.distinct == len(values))


def _hashed(values: Floats, seed: int) -> Array:
    """A hash of each value in single precision, which is all that some exports keep."""
    with np.errstate(over="ignore"):
        single = (values + 0.0).astype(np.float32)  # Adding zero turns -0.0 into 0.0.
    multiplier = np.random.default_rng(seed).integers(2**64, dtype=np.uint64) | np.uint64(1)
    return np.asarray(single.view(np.uint32) * multiplier)


def _combined(hashes: Sequence[Array]) -> Array:
    total = hashes[0].copy()
    for further in hashes[1:]:
        total += further
    return total


def _equals_expected(hashes: Sequence[Array], equals: Ints) -> Floats:
    """For each row, how many others would equal it by chance.

    The columns are cut in two. Of the rows that share one half with it, and those that share the
    other, some would share both even if the halves were independent. Related columns can fall
    either side of a cut, so the larger of two cuts' figures is taken.
    """
    if len(hashes) == 1:  # A lone column has no halves to compare.
        return (equals - 1).astype(np.float64)

    def others_sharing(half: Sequence[Array]) -> Ints:
        codes, _ = pd.factorize(_combined(half))
        return np.asarray(np.bincount(codes)[codes] - equals)

    middle = len(hashes) // 2
    cuts = (hashes[:middle], hashes[middle:]), (hashes[::2], hashes[1::2])
    pairs = np.maximum(*(others_sharing(one) * others_sharing(other) for one, other in cuts))
    return np.asarray(pairs / len(equals))

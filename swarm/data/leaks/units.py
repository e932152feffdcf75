"""Finding the column that names a repeating unit, such as a patient or a pump."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from swarm.arrays import Flags, Floats, Ints
from swarm.data.leaks.survey import Column, Survey

# Values that must repeat for a column to have "many". Regions, plans and grades have fewer.
_MANY_UNITS = 20
# These are enough where the target and another column are constant: as many as files need.
_FEWEST_UNITS = 8
# The share of rows that must repeat an earlier row's value, and not by being its copy.
_LEAST_SHARE_OF_REPEATS = 0.02
# Numbers of which one fills more than this share of the rows are amounts, mostly 0, and no names.
_LARGEST_UNIT = 0.25
# The sample from which a column is judged: units, their rows, and pairs of rows in each.
_UNITS_SAMPLED = 500
_ROWS_SAMPLED = 5000
_PAIRS_PER_UNIT = 4
# A constant column differs within a unit at most this often, relative to between units. The
# slack is for typing errors and corrections.
_MOST_DISAGREEMENT = 0.1
# It must also differ between units in this many of the pairs, or constancy could be luck.
_FEWEST_DIFFERENCES = 12
# The correlation of the target within a unit that counts as one sign of a unit.
_STRONG_CORRELATION = 0.25
_IDENTIFIER_NAME = re.compile(r"(?i:(?<![a-z])(id|no|nr|number|serial|uuid)(?![a-z]))|[a-z]I[dD]$")
_PLACE_NAME = re.compile(
    r"(?i)(?<![a-z])(region|state|country|county|province|district|city|town|borough"
    r"|neighbou?rhood|zip|post(al)?.?code|zipcode)"
)


@dataclass(frozen=True)
class Unit:
    """A thing that several rows describe.

    Attributes:
        column: The column that names it.
        constants: The other columns that are constant within it.
        fixes_target: Whether the target is constant within it too.
        correlation: How alike the targets of two of its rows are, from about 0 to 1.
    """

    column: Column
    constants: list[str]
    fixes_target: bool
    correlation: float


def find_unit(survey: Survey, is_original: Flags, features: Collection[str] = ()) -> Unit | None:
    """The repeating unit on which the target depends most, or None if there is no unit.

    Args:
        survey: The table.
        is_original: False for the copies of a row, within which every column is constant.
        features: Columns that the user wants as features, and so are no units.
    """
    rng = np.random.default_rng(0)
    candidates = [
        column
        for column in survey.columns
        if column.holds_labels and column.name not in features and not column.holds_times
    ]
    rows = rng.permutation(np.flatnonzero(is_original)) if candidates else np.zeros(0, dtype=int)
    units = filter(None, (_as_unit(column, survey, rows, rng) for column in candidates))

    def rank(unit: Unit) -> tuple[float, ...]:
        is_named = unit.column.is_text or bool(_IDENTIFIER_NAME.search(unit.column.name))
        return round(unit.correlation, 1), len(unit.constants), is_named

    return max(units, key=rank, default=None)


def _as_unit(column: Column, survey: Survey, rows: Ints, rng: np.random.Generator) -> Unit | None:
    pairs = _pairs_within(column, rows, rng)
    if pairs is None:
        return None
    one, other = pairs
    stranger = rng.permutation(other)
    unit_of_pair = column.values[one]
    starts = one[np.diff(unit_of_pair, prepend=np.nan) != 0]
    has_identifier_name = bool(_IDENTIFIER_NAME.search(column.name))
    may_be_quantity = not (column.is_text or has_identifier_name)
    if may_be_quantity and np.bincount(column.codes + 1)[1:].max() > _LARGEST_UNIT * len(
        column.codes
    ):
        return None

    def is_constant(values: Floats) -> bool:
        within = np.abs(values[one] - values[other])
        is_known = ~np.isnan(within)
        differences = (np.abs(values[one] - values[stranger]) > 0)[is_known].sum()
        if differences < _FEWEST_DIFFERENCES:
            return False
        if (within > 0).sum() > _MOST_DISAGREEMENT * differences:
            return False
        return not (may_be_quantity and _follows_order(values[starts], rng))

    constants = [c.name for c in survey.columns if c is not column and is_constant(c.values)]
    fixes_target = is_constant(survey.labels)
    if not (constants or fixes_target):
        return None
    scores = survey.target_scores(np.concatenate([one, other]))
    spread = (scores**2).sum() / 2
    correlation = float(np.prod(np.split(scores, 2), axis=0).sum() / spread) if spread else 0.0
    if len(starts) < _MANY_UNITS:
        is_unit = fixes_target and bool(constants)
    else:
        signs = len(constants) + has_identifier_name + (correlation >= _STRONG_CORRELATION)
        is_unit = fixes_target or (signs >= 2 and not _PLACE_NAME.search(column.name))
    return Unit(column, constants, fixes_target, correlation) if is_unit else None


def _pairs_within(column: Column, rows: Ints, rng: np.random.Generator) -> tuple[Ints, Ints] | None:
    """Random pairs of `rows` that share a value, in order of that value. None if few repeat.

    Every value gets a few pairs at most, so that one common value cannot speak for the rest.
    """
    if column.distinct < _FEWEST_UNITS:
        return None
    codes = column.codes[rows]
    sizes = np.bincount(codes + 1)[1:]
    repeated = np.flatnonzero(sizes > 1)
    repeats = (sizes[repeated] - 1).sum()
    if len(repeated) < _FEWEST_UNITS or repeats < _LEAST_SHARE_OF_REPEATS * len(rows):
        return None
    is_sampled = np.zeros(column.distinct + 1, dtype=bool)  # The last is for empty cells.
    is_sampled[rng.permutation(repeated)[:_UNITS_SAMPLED]] = True
    sample = rows[is_sampled[codes]][:_ROWS_SAMPLED]
    sample = sample[np.argsort(column.values[sample], kind="stable")]
    values = column.values[sample]
    place_in_unit = np.arange(len(sample)) - np.searchsorted(values, values)
    second = np.flatnonzero((place_in_unit > 0) & (place_in_unit <= _PAIRS_PER_UNIT))
    return sample[second - 1], sample[second]


def _follows_order(values: Floats, rng: np.random.Generator) -> bool:
    """Whether values change far less in this order than in a random one.

    An age band is constant within an age, but follows it. A patient's age does not follow the
    patient's number.
    """
    ranks = np.unique(values[~np.isnan(values)], return_inverse=True)[1]
    return bool(2 * np.abs(np.diff(ranks)).sum() < np.abs(np.diff(rng.permutation(ranks))).sum())

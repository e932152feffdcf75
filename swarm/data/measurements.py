"""Text columns that hold measurements: numbers with a unit, limits such as <1.5, stray words."""

import contextlib
from typing import Literal

import pandas as pd

from swarm.data import cells, times
from swarm.data.columns import read_cells
from swarm.data.files import arrow_table
from swarm.errors import InputError

# What a cell such as <1.5 becomes. "beyond" is just past the limit, which keeps the order.
Censoring = Literal["beyond", "limit", "half", "drop", "refuse"]
DURATION = "h:m:s"  # The unit of a column of durations, which are read as seconds.

_FAULT = r"(?i)(err(or)?|invalid|no data|offline|n\.?d)\b.*"
_WITH_UNIT = r"^[-+−]?[\d.,]*\d ?([^\d\s.,:/+-]\D*\d?(?:/\D+)?)$"
_LIMIT_SIGN = r"^[<>≤≥＜＞]=? ?"
_CENSORED = (
    r"(?i)[<>≤≥＜＞].*|\d[\d.,]*\+|n\.?d\.?|b[dq]l|bl[od]?q|lo[dq]|not detected|below .*|trace"
)
_JUST_BEYOND = 1e-4  # A share of the limit that single precision still tells apart.
_NUMBERS_FOR_EACH_STRAY = 9
_MOST_LEVELS = 10  # More distinct numbers than this are no list of grades.
_SAMPLE_CELLS = 1000


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column is numbers, with any words strays among them and not its categories."""
    if cells.is_numeric(column):
        return True
    numbers = cells.as_numbers(column)
    words = column[numbers.isna()].dropna()
    words = words[~words.str.fullmatch(_FAULT)] if numbers.count() else words
    are_few = numbers.count() >= _NUMBERS_FOR_EACH_STRAY * len(words)
    return are_few or numbers.nunique() > max(_MOST_LEVELS, words.nunique())


def without_unit(column: pd.Series, known: str | None = None) -> tuple[pd.Series, str | None]:
    """The numbers and the unit of a column in which all have the same, as in 12.5 kW.

    A `known` unit may be on only a few. Any other column is returned as it is, with None.
    """
    if cells.is_numeric(column):
        return column, None
    distinct = pd.Series(column.dropna().unique())
    units = distinct[:_SAMPLE_CELLS].str.extract(_WITH_UNIT, expand=False)
    if (2 * units.count() > len(units) or known in set(units.dropna())) and units.nunique() == 1:
        unit = units.dropna().iloc[0]
        with contextlib.suppress(InputError):  # 1,234 kW stays text, and is reported.
            return column.map(_read(distinct.str.removesuffix(unit)).set_axis(distinct)), unit
    return column, None


def as_measurements(name: str, column: pd.Series) -> tuple[pd.Series, str | None]:
    """As `without_unit`, and a column of durations is seconds, with the unit DURATION."""
    if times.holds_durations(name, column):
        return times.as_seconds(column), DURATION
    bare, unit = without_unit(column)
    return (column, None) if unit and times.spells_times(column) else (bare, unit)  # 2024 Q2


def numbers_with_limits(name: str, column: pd.Series, censoring: Censoring) -> pd.Series:
    """The column `name` as floats, with each cell such as <1.5 or <LOD read by `censoring`.

    Raises InputError if there is such a cell and `censoring` is "refuse".
    """
    numbers = cells.as_numbers(column)
    if censoring == "drop" or cells.is_numeric(column):
        return numbers
    is_censored = column.str.fullmatch(_CENSORED)
    if not is_censored.any():
        return numbers
    censored = column[is_censored]
    if censoring == "refuse":
        raise InputError(
            f"the target {name!r} has {len(censored):,} values such as {censored.iloc[0]!r}, which"
            " give a limit and no reading; set data.censored=limit, half (of a lower limit) or drop"
        )
    limits = _limits_in(censored, numbers.abs().median())
    is_upper = censored.str.contains(r"^[>≥＞]|\+$")
    if censoring == "beyond":
        limits += _JUST_BEYOND * limits.abs() * (2 * is_upper - 1)
    elif limits.isna().any():
        raise InputError(
            f"{censored[limits.isna()].iloc[0]!r} in the target {name!r} does not say its limit;"
            " write it as, say, <0.5, or set data.censored=drop"
        )
    elif censoring == "half":
        limits = limits.where(is_upper, limits / 2)
    numbers = numbers.copy()
    numbers[is_censored] = limits.to_numpy()
    return numbers


def _limits_in(censored: pd.Series, typical: float) -> pd.Series:
    """The number in each cell. <1,500 is 1.5 or 1500, whichever is nearer the `typical` reading."""
    bare = censored.str.replace(_LIMIT_SIGN, "", regex=True).str.removesuffix("+")
    decimal = cells.as_numbers(bare.str.replace(",", "."))
    grouped = bare.where(bare.str.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?"))
    thousands = cells.as_numbers(grouped.str.replace(",", ""))
    return decimal.mask(decimal * thousands < typical**2).fillna(thousands)


def _read(text: pd.Series) -> pd.Series:
    return read_cells(arrow_table(text.to_frame()), "\t", None).iloc[:, 0]

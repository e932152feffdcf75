"""A table's cells as text, the same on the page, in Markdown and in LaTeX."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from swarm.reporting.blocks import MeanAndSpread, TableBlock, ValueRange, shown

_DIGITS = 4  # Significant ones, in a column's largest number.
_LEAST_DIGITS = 2  # In its smallest, and in the difference between the two.
_MOST_DECIMALS = 5
# Beyond these sizes, a number is written with an exponent.
_SMALLEST_PLAIN = 1e-4
_LARGEST_PLAIN = 1e7
_LOOKS_NUMERIC = re.compile(r"(?:[-+]?(?:[\d.,]+(?:e[-+]\d+)?|inf)%?(?: ± | to )?)*")


class PrintedColumn(NamedTuple):
    """A column as text. `winners` are the rows to set in bold."""

    header: str
    cells: list[str]
    is_numeric: bool
    winners: frozenset[int] = frozenset()


def printed_columns(table: TableBlock) -> list[PrintedColumn]:
    """Return the columns that a reader sees. Empty ones, and a lone case's, are left out."""
    frame = (table.data if table.shown is None else table.shown).reset_index(drop=True)
    cases = frame["case"] if "case" in frame else pd.Series("", frame.index)
    columns: list[PrintedColumn] = []
    for name, values in frame.items():
        cells = _as_text(values)
        if (name == "case" and cases.nunique() == 1) or (columns and cells and not any(cells)):
            continue
        winners: frozenset[int] = frozenset()
        if name in table.higher_is_better:
            winners = _winners(cells, cases, table.higher_is_better[str(name)])
        is_numeric = all(map(_LOOKS_NUMERIC.fullmatch, cells))
        columns.append(PrintedColumn(str(name), cells, is_numeric, winners))
    return columns


def _as_text(column: pd.Series) -> list[str]:
    """A column of assorted things, such as a model's settings, is rounded cell by cell."""
    values = column.astype(object).where(column.notna(), None).tolist()
    kinds = set(map(type, values)) - {type(None)}
    if not (pd.api.types.is_float_dtype(column) or kinds <= {MeanAndSpread, ValueRange}):
        return list(map(shown, values))
    numbers = [_numbers_in(value) for value in values]
    decimals = _decimals(np.array([own[0] for own in numbers if own]))
    return [
        (" to " if isinstance(value, ValueRange) else " ± ").join(
            # A deviation that is small beside its mean needs no digits of its own.
            _rounded(number, decimals, may_vanish=place > 0 and abs(own[0]) >= _SMALLEST_PLAIN)
            for place, number in enumerate(own)
        )
        for value, own in zip(values, numbers, strict=True)
    ]


def _numbers_in(value: float | MeanAndSpread | ValueRange | None) -> list[float]:
    parts = [value] if isinstance(value, float) else vars(value).values() if value else []
    return [number for number in parts if not math.isnan(number)]


def _decimals(numbers: np.ndarray) -> int:
    """How many decimals all the numbers of a column get."""
    plain = numbers[(abs(numbers) >= _SMALLEST_PLAIN) & (abs(numbers) < _LARGEST_PLAIN)]
    if not len(plain):
        return 0
    needs = [(abs(plain).max(), _DIGITS), (abs(plain).min(), _LEAST_DIGITS)]
    needs += [(np.ptp(plain), _LEAST_DIGITS)] if np.ptp(plain) >= 10.0**-_MOST_DECIMALS else []
    wanted = max(digits - 1 - math.floor(math.log10(size)) for size, digits in needs)
    # Whole counts and round settings need no trailing zeros.
    exact = (d for d in range(wanted) if np.array_equal(plain.round(d), plain))
    return min(max(next(exact, wanted), 0), _MOST_DECIMALS)


def _rounded(number: float, decimals: int, *, may_vanish: bool) -> str:
    is_tiny = 0 < abs(number) < _SMALLEST_PLAIN and not may_vanish
    return f"{number:.2e}" if is_tiny or abs(number) >= _LARGEST_PLAIN else f"{number:.{decimals}f}"


def _winners(cells: Sequence[str], cases: pd.Series, higher_is_better: bool) -> frozenset[int]:
    """The best rows of each case that has several. Numbers that print alike win alike."""
    leading = pd.Series([cell.partition(" ± ")[0] for cell in cells], dtype=object)
    numbers = pd.to_numeric(leading, errors="coerce")
    of_case = numbers.groupby(cases)
    is_best = numbers == of_case.transform("max" if higher_is_better else "min")
    return frozenset(np.flatnonzero(is_best & (of_case.transform("size") > 1)).tolist())

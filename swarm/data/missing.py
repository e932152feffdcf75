"""Numbers that stand for "no reading", such as -999."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from swarm.arrays import Flags, Floats
from swarm.data import cells

_NINES = [10.0**digits - 1 for digits in range(2, 11)] + [99.9, 99.99, 999.9, 999.99, 9999.9]
_SURVEY_CODES = [98, 997, 998, 9998, -1, -7, -8, -9, -77, -88, -98, -997, -998]
_LOGGER_CODES = [-127, -200, -6999, -7999, -999.25, -32767, -32768, 32767, 65535, 9.9e37, -1e30]
_CODES = frozenset([*_NINES, *(-nines for nines in _NINES), *_SURVEY_CODES, *_LOGGER_CODES])
_CODE_ARRAY = np.array(sorted(_CODES))
# The prices 9, 19, 29, 49 and 99 end a little over one span out, and 1 to 5 with 99 ends 23 out.
_SURE_SPANS = 5
_VALUES_TO_SHOW_A_SPAN = 20
_LEAST_CODE_BELOW_ZERO = -7  # -1 beside 0, 1 and 2 is as likely a level of the scale.
_UNMISTAKABLE = (-99, 999)  # A drifting series can pass through a code between these.


def find_codes(values: Floats) -> list[float]:
    """The conventional codes for "missing" that lie far outside the other `values`.

    Far is five times the span of the others. For a code that repeats, it is one span if there are
    twenty other values or, for a negative code where no other value is, their lowest tenth's span.
    """
    if not {np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)} & _CODES:
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_code = np.isin(distinct, _CODE_ARRAY)
    others, codes, repeats = distinct[~is_code], distinct[is_code], counts[is_code] > 1
    if len(others) < 2:
        return []
    low, high = others[0], others[-1]
    gap = np.maximum(low - codes, codes - high)
    is_far = gap > _SURE_SPANS * (high - low)
    is_far |= repeats & (gap > high - low) & (len(others) >= _VALUES_TO_SHOW_A_SPAN)
    is_impossible = repeats & (low >= 0) & (codes <= _LEAST_CODE_BELOW_ZERO)
    is_far |= is_impossible & (gap > np.quantile(others, 0.1) - low)
    return [float(code) for code in codes[is_far]]


def are_new_codes(values: Floats, low: float, high: float) -> Flags:
    """Flag the codes in later `values`, given the bounds of the readings that were learned from."""
    reach = _SURE_SPANS * (high - low)
    is_far = (values < low - reach) | (values > high + reach)
    is_unmistakable = (values <= _UNMISTAKABLE[0]) | (values >= _UNMISTAKABLE[1])
    return np.asarray(is_far & is_unmistakable & np.isin(values, _CODE_ARRAY) & (high > low))


def largest_reading(values: Floats) -> float:
    """The largest size among the `values` that are not a conventional code, or 0 if none."""
    return float(np.fmax.reduce(np.abs(values[~np.isin(values, _CODE_ARRAY)]), initial=0))


def without_values(column: pd.Series, missing: Sequence[float | str]) -> pd.Series:
    """A column in which each of these numbers or labels is missing."""
    if not missing:
        return column
    spelt = pd.Series([str(value) for value in missing], dtype="str")
    is_missing = cells.as_numbers(column).isin(cells.as_numbers(spelt).dropna())
    if not cells.is_numeric(column):
        is_missing |= ~np.isnan(cells.label_codes(column, list(spelt), match_case=False))
    return column.mask(is_missing)


def spelt_codes(codes: Sequence[float | str]) -> str:
    """Codes as a message shows them."""
    return ", ".join(code if isinstance(code, str) else f"{code:.12g}" for code in codes)

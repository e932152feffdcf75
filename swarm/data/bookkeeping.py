"""Columns that keep a table's books and are no features: identifiers, row numbers and dates.

The values decide. A name counts only where they could be either.
"""

import re

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Ints
from swarm.data import cells, times

MAX_CATEGORIES = 1000
DATES = "dates or times"

# Both patterns are matched against `cells.name_words`.
_ID_NAME = re.compile(r"^id( \w+)?$|(?<![a-z])(id|uuid|guid)$|[序编編行][号號]$")
# These name an identifier only where no value comes twice. Words such as "paid" are left out.
_CODE_NAME = re.compile(
    r"(?<!pa|ac|um|qu|lu|ip|gr|br|ro)(?<!val|sol)(?<!\bb)id$"
    r"|^(row ?(n.*)?|unnamed \d+)$|[#号號码碼]$"
    r"|\b(number|no|nr|code|key|serial|index|idx|ticket|account|invoice|phone|ref|sku)$"
)
_CODE = r"[^\W\d_][\w./ -]*\d[\w./ -]*"  # PC 17599, A/5 21171
_FEWEST_ROWS = 10  # Fewer whole numbers than this often differ by chance.
_ROWS_FOR_EACH_CATEGORY = 20  # LightGBM's default for the rows in a leaf.
_CATEGORIES_OF_AN_ID = (10, 100)  # Up to the first it is a category, and past the second never.
_ALWAYS_CATEGORIES = 20


def reason_to_leave_out(name: str, column: pd.Series, file: Ints) -> str | None:
    """Why the column `name` is no feature, or None if it is one. `file` has each row's file."""
    distinct = len(pd.unique(column.array))
    if distinct <= 1:
        return "constant" if column.notna().any() else "empty"
    if has_id_name(name, column):
        most = np.clip(column.count() / _ROWS_FOR_EACH_CATEGORY, *_CATEGORIES_OF_AN_ID)
        names_the_file = distinct == len(np.unique(file)) and _is_constant_in_files(column, file)
        return "identifiers" if distinct > min(most, len(column) - 1) or names_the_file else None
    if times.holds_times(name, column, file):
        return DATES
    if cells.is_numeric(column):
        return _reason_among_numbers(name, column.to_numpy(), distinct, file)
    too_many = distinct > min(MAX_CATEGORIES, max(_ALWAYS_CATEGORIES, column.count() / 2))
    return "text with too many distinct values" if too_many else None


def has_id_name(name: str, column: pd.Series) -> bool:
    """Whether a column is named as an identifier and could be one, as no fraction could."""
    if not _ID_NAME.search(cells.name_words(name)):
        return False
    return not (cells.is_numeric(column) and (column % 1 > 0).any())


def mixes_codes_with_numbers(column: pd.Series) -> bool:
    """Whether the numbers in a text column are codes like its other cells: 380640, PC 395011."""
    if cells.is_numeric(column):
        return False
    distinct = pd.Series(column.dropna().unique())
    numbers = cells.as_numbers(distinct).dropna()
    are_many = 2 * len(distinct) > column.count()
    return are_many and not any(numbers % 1) and distinct.str.fullmatch(_CODE).sum() > _FEWEST_ROWS


def _is_constant_in_files(column: pd.Series, file: Ints) -> bool:
    return bool(column.groupby(file).nunique().max() == 1)


def _reason_among_numbers(name: str, values: Floats, distinct: int, file: Ints) -> str | None:
    given = values[~np.isnan(values)]
    if (given % 1).any():
        return None
    # A sorted or shuffled table still shows these. Held-out rows leave gaps in a count.
    if distinct >= len(given) > _FEWEST_ROWS:
        if np.ptp(given) < 2 * len(given) and len(given) >= 2 * _FEWEST_ROWS:
            return "row numbers"
        if _CODE_NAME.search(cells.name_words(name)):
            return "identifiers"
    steps = times.steps_if_sorted(values, file)
    is_count = len(steps) and ((steps > 0).all() or (steps < 0).all())
    return "row numbers" if is_count and np.mean(np.abs(steps) == 1) > 0.5 else None

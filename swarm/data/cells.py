"""What a cell means: a number, a label, a time or nothing.

Once read, a column is either floats or text, and numbers inside a text column are spelt plainly.
"""

import functools
import itertools
import re
import unicodedata
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from swarm.arrays import Floats
from swarm.errors import InputError, require, unknown

_PLAIN_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?"
_SHORT_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH = rf"{_SHORT_MONTH}[a-z]*\.?"
_DATE = (
    rf"\d{{1,4}}[-/.]\s?\d{{1,2}}[-/.]\s?\d{{1,4}}|\d{{8}}[T ]\d[\d:]*"
    rf"|\d{{1,2}}[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} +\d{{1,2}},? ({_CLOCK})?\d{{4}}"
)
_MONTH_OF_YEAR = (
    rf"(19|20)\d\d[-/](0?[1-9]|1[0-2])|(0?[1-9]|1[0-2])/(19|20)\d\d|{_MONTH} (19|20)\d\d"
)
COMPACT_TIME = r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d([0-2]\d([0-5]\d){0,2})?)?"
# Spellings of a time that pandas does not read.
_TIME_RESPELLINGS = [
    (r"(\d{4})年\s?(\d+)月\s?(\d+)[日号號]\s*", r"\1-\2-\3 "),
    (r"^(\d{4})年\s?(\d+)月$", r"\1-\2-1"),
    (r"(\d+)[时時点點](\d+)分(\d+)秒", r"\1:\2:\3"),
    (r"(\d+)[时時点點](\d+)分?", r"\1:\2"),
    (r"(\d+)[时時点點]", r"\1:00"),
    (r"上午\s?([\d:]+)", r"\1 AM"),
    (r"下午\s?([\d:]+)", r"\1 PM"),
    (r"^(\d{8})_", r"\1T"),
    (r"^(\d+[-/.]\d+[-/.]\d+)[ _T](\d\d)[-._](\d\d)[-._](\d\d)$", r"\1 \2:\3:\4"),
    (r"^(\d+[-/.]\d+[-/.]\d+)[ _T](\d\d)[-._](\d\d)$", r"\1 \2:\3"),
    (r"^(\d\d)([A-Za-z]{3})(\d{4}):?", r"\1 \2 \3 "),
    (r"(:\d\d),(\d+)$", r"\1.\2"),
]


def name_key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


@functools.lru_cache(2**18)
def column_key(name: str) -> str:
    """Equal for "Heat (°C)", "heat[°C]" and "HEAT（℃）"."""
    return re.sub(r" ?[)\]】] ?", ")", re.sub(r" ?[(\[【] ?", "(", name_key(name)))


class Names:
    """Finds the column that a name means, whatever its case and spacing."""

    def __init__(self, columns: Iterable[Hashable]) -> None:
        self._alike: dict[str, list[str]] = {}
        for column in map(str, columns):
            self._alike.setdefault(column_key(column), []).append(column)

    def get(self, name: str) -> str | None:
        alike = self._alike.get(column_key(name), [])
        return name if name in alike else alike[0] if len(alike) == 1 else None

    def find(self, name: str, role: str = "column") -> str:
        if (found := self.get(name)) is None:
            raise unknown(role, name, itertools.chain(*self._alike.values()))
        return found


def finite_floats(column: pa.Array) -> Floats:
    floats = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(floats), floats, np.nan)


def as_numbers(column: pd.Series) -> pd.Series:
    """Floats, with NaN for whatever is not a number."""
    if pd.api.types.is_float_dtype(column):
        return column
    numbers = pa.array(column.where(column.str.fullmatch(_PLAIN_NUMBER)))
    return pd.Series(finite_floats(numbers), index=column.index)


def as_text(column: pd.Series) -> pd.Series:
    """Text, in which a whole number has one spelling: 1.0 is "1"."""
    return _rewritten(column, lambda cell: re.sub(r"^([+-]?\d+)\.0+$", r"\1", str(cell)))


def _rewritten(column: pd.Series, rewrite: Callable[[Any], str]) -> pd.Series:
    """Each distinct cell is rewritten once."""
    codes, distinct = pd.factorize(column)
    text = pd.array([rewrite(cell) for cell in distinct], dtype="str")
    return pd.Series(text.take(codes, allow_fill=True), column.index, name=column.name)


def label_keys(column: pd.Series, match_case: bool) -> pd.Series:
    """Text in which two spellings of one label are equal."""
    return _rewritten(as_text(column), lambda label: _label_key(label, match_case))


def _label_key(label: str, match_case: bool) -> str:
    key = re.sub(r"(?<=\w)\.$", "", " ".join(unicodedata.normalize("NFKC", label).split()))
    return key if match_case else key.casefold()


def spellings_of(column: pd.Series, match_case: bool) -> dict[str, list[str]]:
    """For each label key, in order, its spellings from the most common down."""
    counts = as_text(column).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    names = pd.Series(counts.index, dtype="str")
    return {str(key): list(group) for key, group in names.groupby(label_keys(names, match_case))}


def label_codes(column: pd.Series, labels: list[str], match_case: bool) -> np.ndarray:
    """Each cell's index in `labels`, or NaN."""
    known = label_keys(pd.Series(labels, dtype="str"), match_case)
    index_of = {key: index for index, key in enumerate(known)}
    codes, keys = pd.factorize(label_keys(column, match_case))
    return np.array([*(index_of.get(key, np.nan) for key in keys), np.nan])[codes]


def looks_like_times(column: pd.Series) -> bool:
    if pd.api.types.is_float_dtype(column):
        return False
    pattern = rf"(?i)([a-z]{{3,9}},? |{_CLOCK})?(({_DATE})([ T_,].*)?|{_CLOCK})|{_MONTH_OF_YEAR}"
    return _respelt_times(column.dropna().iloc[:1000]).str.fullmatch(pattern).mean() > 0.8


def _respelt_times(column: pd.Series) -> pd.Series:
    for pattern, replacement in _TIME_RESPELLINGS:
        if column.iloc[:1000].str.count(pattern).any():
            column = column.str.replace(pattern, replacement, regex=True).str.strip()
    start = column.iloc[:1000].drop_duplicates().iloc[:3]
    if start.str.fullmatch(rf"(?i){_SHORT_MONTH}-\d\d").all() and start.str[:3].is_unique:
        return "1-" + column  # Excel's Jan-24, Feb-24 are months, unlike Jan-24, Jan-25.
    return column


def as_times(column: pd.Series, name: str, day_first: bool | None) -> pd.Series:
    """Numbers that put the rows in order of time."""
    require(column.notna().all(), f"the time column {name!r} has {column.isna().sum()} empty cells")
    if pd.api.types.is_float_dtype(column):
        return column
    ranks = [reading.rank(method="dense") for reading in readings_as_times(column, name, day_first)]
    return sole_reading(ranks, column, name)


def sole_reading(readings: Sequence[pd.Series], column: pd.Series, name: str) -> pd.Series:
    require(
        all(other.equals(readings[0]) for other in readings),
        f"{column.iloc[0]!r} in column {name!r} may have the day or the month first;"
        " set data.day_first",
    )
    return readings[0]


def day_orders(column: pd.Series) -> list[bool]:
    """The values of `day_first` that no cell rules out."""
    leading = column.str.extract(r"(?:^|\s)(\d\d?)[-/. ]+(\d\d?)[-/. ]").astype(float).max()
    return [order for order in (False, True) if not leading[int(order)] > 12]


def readings_as_times(column: pd.Series, name: str, day_first: bool | None) -> list[pd.Series]:
    """Each way to read every cell as a time. One without an offset is taken as UTC."""
    text = _respelt_times(column)
    is_day_end = text.str.contains(r"[ T]24:00(?::00)?$")
    text = text.mask(is_day_end, text[is_day_end].str.replace("24:00", "00:00"))
    year_first = text.str.match(r"\d{4}")
    possible = [False] if year_first.all() else day_orders(text[~year_first])
    orders = possible or [False] if day_first is None or year_first.all() else [day_first]
    readings = [
        pd.concat(
            [
                _moments(text[year_first], False, True),
                _moments(text[~year_first], order, order in possible),
            ]
        ).reindex(text.index)
        for order in orders
    ]
    whole = [r + pd.to_timedelta(is_day_end.astype(int), "D") for r in readings if r.notna().all()]
    if not whole:
        unread = column[min(readings, key=lambda r: r.isna().sum()).isna()].iloc[0]
        raise InputError(f"cannot read {unread!r} in the time column {name!r} as a time")
    return whole


def _moments(text: pd.Series, day_first: bool, may_vary: bool) -> pd.Series:
    """In the first cell's layout. If that `may_vary`, other whole dates are read one by one."""
    with warnings.catch_warnings(action="ignore"):
        layout = guess_datetime_format(text.iloc[0], dayfirst=day_first) if len(text) else None
        moments = pd.to_datetime(
            text, format=layout or "mixed", dayfirst=day_first, errors="coerce", utc=True
        ).dt.as_unit("us")
        rest = text[moments.isna() & may_vary]
        rest = rest[rest.str.match(rf"(?i){_DATE}")]
        moments = moments.fillna(
            pd.to_datetime(
                rest, format="mixed", dayfirst=day_first, errors="coerce", utc=True
            ).dt.as_unit("us")
        )
    return moments.where(moments.dt.year > 1)  # The year of a date that has none.

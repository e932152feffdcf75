"""What a cell means: a number, a label, a time or nothing.

Once read, a column is either floats or text, and numbers inside a text column are spelt plainly.
"""

import itertools
import re
import unicodedata
import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from swarm.arrays import Floats
from swarm.errors import InputError, require, unknown

_MISSING = r"(?i)|na|n/a|n\.a\.|-?nan|nat|null|\?|#n/a|#[a-z/0]+[!?]"
# These can be labels, and mean "missing" only among numbers.
_NO_NUMBER = r"(?i)none|missing|[-–—.]+|[+-]?(inf|infinity|∞)"
_PLAIN_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_MORE_THAN_A_NUMBER = r"0\d+|\d{16,}|\d+\.\d*[1-9]0+"  # 007, a long ID, version 1.10
_RESPELLINGS = [
    ("−", "-"),
    (r"\s*[$€£¥]\s*|\s*(%|°[CF]?)$", ""),
    (r"^\((.+)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    (r"(\d)[ '’](\d{3})", r"\1\2"),
    (r"(\d)[ '’](\d{3})", r"\1\2"),  # Again, since matches cannot overlap.
]
_CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"\d{{1,4}}[-/.年]\s?\d{{1,2}}[-/.月]\s?\d{{1,4}}日?|\d{{8}}T\d+"
    rf"|\d{{1,2}}[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}}"
)


def name_key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


class Names:
    """Finds the column that a name means, whatever its case and spacing."""

    def __init__(self, columns: Iterable[Hashable]) -> None:
        self._alike: dict[str, list[str]] = {}
        for column in map(str, columns):
            self._alike.setdefault(name_key(column), []).append(column)

    def get(self, name: str) -> str | None:
        alike = self._alike.get(name_key(name), [])
        return name if name in alike else alike[0] if len(alike) == 1 else None

    def find(self, name: str, role: str = "column") -> str:
        if (found := self.get(name)) is None:
            raise unknown(role, name, itertools.chain(*self._alike.values()))
        return found


def _grouped(separator: str) -> str:
    return rf"[+-]?[1-9]\d{{0,2}}({re.escape(separator)}\d{{3}})+"


def _spelt_with(text: pd.Series, mark: str) -> pd.Series:
    """Flag the cells that are numbers if `mark` is the decimal mark."""
    decimal, whole = re.escape(mark), _grouped("," if mark == "." else ".")
    return text.str.fullmatch(
        rf"(({whole}|[+-]?\d+)({decimal}\d*)?|[+-]?{decimal}\d+)([eE][+-]?\d+)?"
    )


def _respelt(text: pd.Series) -> pd.Series:
    text = text.str.normalize("NFKC") if not text.str.isascii().all() else text
    for pattern, replacement in _RESPELLINGS:
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _evidence(text: pd.Series) -> set[str]:
    """The decimal marks that some cell proves, since it is no number under the other."""
    point, comma = _spelt_with(text, "."), _spelt_with(text, ",")
    return {m for m, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def _cast(column: pa.Array) -> Floats | None:
    try:
        floats = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return np.where(np.isfinite(floats), floats, np.nan)


def _spellings(text: pd.Series) -> pd.Series:
    """Each distinct cell, with any number in it freed of units and unusual signs."""
    distinct = text.dropna().unique()
    return _respelt(pd.Series(distinct, index=distinct, dtype="str"))


def read_cells(
    cells: pa.Table, delimiter: str | None, decimal: str | None, as_written: Sequence[str] = ()
) -> pd.DataFrame:
    """Type one file's columns. The decimal mark is what the column, or else the file, shows."""
    columns: dict[str, Any] = {}
    text: dict[str, pd.Series] = {}
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        columns[name] = _cast(column)
        if columns[name] is None:
            stripped = column.to_pandas().str.strip()
            text[name] = stripped.mask(stripped.str.fullmatch(_MISSING))
    spellings = {name: _spellings(column) for name, column in text.items()}
    shown = set().union(*map(_evidence, spellings.values()))
    plainly_numeric = [name for name in columns if name not in text]
    if delimiter and (delimiter == ";" or decimal == "," or "," in shown):
        # Where decimal commas are likely, 1.234 may be a thousand and more.
        for name in plainly_numeric:
            dotted = cells[name].filter(pc.match_substring(cells[name], "."))
            if (
                len(dotted)
                and pc.all(pc.match_substring_regex(dotted, f"^{_grouped('.')}$")).as_py()
            ):
                text[name] = cells[name].to_pandas()
                spellings[name] = _spellings(text[name])
            elif len(dotted):
                shown.add(".")
    elif any((columns[name] % 1 > 0).any() for name in plainly_numeric):
        shown.add(".")
    for name, distinct in spellings.items():
        mark = _decimal_mark(name, distinct, shown, delimiter, decimal)
        numbers = distinct[_spelt_with(distinct, mark)]
        plain = numbers.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
        words = distinct.drop(numbers.index)
        if distinct.empty or (len(numbers) and words.str.fullmatch(_NO_NUMBER).all()):
            columns[name] = as_numbers(text[name].map(plain).astype("str"))
        elif 2 * len(numbers) >= len(words):
            columns[name] = text[name].map(plain).astype("str").fillna(text[name])
        else:
            columns[name] = text[name]
    for name in filter(None, map(Names(columns).get, as_written)):
        written = cells[name].to_pandas()
        is_code = written.dtype == "str" and written.str.fullmatch(_MORE_THAN_A_NUMBER).any()
        if is_code and as_numbers(written).equals(pd.Series(columns[name])):
            columns[name] = written.where(as_numbers(written).notna())
    return pd.DataFrame(columns)


def _decimal_mark(
    name: str, distinct: pd.Series, shown: set[str], delimiter: str | None, given: str | None
) -> str:
    own = _evidence(distinct)
    if len(own) == 2:
        point, comma = _spelt_with(distinct, "."), _spelt_with(distinct, ",")
        examples = f"{distinct[point & ~comma].index[0]} and {distinct[comma & ~point].index[0]}"
        require((point | comma).mean() < 0.5, f"column {name!r} mixes decimal marks: {examples}")
        return "."
    if marks := own or (shown if len(shown) == 1 else {given} if given else set()):
        return next(iter(marks))
    either = distinct[distinct.str.fullmatch(f"{_grouped(',')}|{_grouped('.')}")]
    has_commas = delimiter != "," and either.str.contains(",").any()
    if len(either) and (shown or has_commas or delimiter == ";"):
        raise InputError(
            f"{either.iloc[0]} in column {name!r} could be a decimal or a thousand;"
            " set data.decimal=. or \"data.decimal=','\""
        )
    return "."


def as_numbers(column: pd.Series) -> pd.Series:
    """Floats, with NaN for whatever is not a number."""
    if pd.api.types.is_float_dtype(column):
        return column
    numbers = pa.array(column.where(column.str.fullmatch(_PLAIN_NUMBER)))
    return pd.Series(_cast(numbers), index=column.index)


def as_text(column: pd.Series) -> pd.Series:
    """Text, in which a whole number has one spelling: 1.0 is "1"."""
    spelling = {
        cell: re.sub(r"^([+-]?\d+)\.0+$", r"\1", str(cell)) for cell in column.dropna().unique()
    }
    return column.map(spelling).astype("str")


def label_keys(column: pd.Series, match_case: bool) -> pd.Series:
    """Text in which two spellings of one label are equal."""
    text = as_text(column)
    key_of = {label: _label_key(label, match_case) for label in text.dropna().unique()}
    return text.map(key_of).astype("str")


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
    return label_keys(column, match_case).map(index_of).to_numpy(float)


def looks_like_times(column: pd.Series) -> bool:
    sample = column.dropna().iloc[:1000]
    pattern = rf"(?i)([a-z]{{3,9}},? )?(({_DATE})([ T_,].*)?|{_CLOCK})"
    return not pd.api.types.is_float_dtype(column) and sample.str.fullmatch(pattern).mean() > 0.8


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


def readings_as_times(column: pd.Series, name: str, day_first: bool | None) -> list[pd.Series]:
    """Each way to read every cell as a time. One without an offset is taken as UTC."""
    first = column.iloc[0]
    year_first = re.match(r"\d{4}", first)
    leading = column.str.extract(r"^(\d\d?)\D(\d\d?)\D").astype(float).max()
    orders = [order for order in (False, True) if not leading[int(order)] > 12]
    orders = [False] if year_first else [day_first] if day_first is not None else orders or [False]
    with warnings.catch_warnings(action="ignore"):
        layouts = dict.fromkeys(guess_datetime_format(first, dayfirst=order) for order in orders)
        readings = [
            pd.to_datetime(column, format=layout, errors="coerce", utc=True)
            for layout in [*filter(None, layouts), *(["ISO8601"] if year_first else [])]
        ] or [
            pd.to_datetime(column, format="mixed", dayfirst=order, errors="coerce", utc=True)
            for order in orders
        ]
    whole = [reading for reading in readings if reading.notna().all()]
    if not whole:
        unread = column[min(readings, key=lambda r: r.isna().sum()).isna()].iloc[0]
        raise InputError(f"cannot read {unread!r} in the time column {name!r} as a time")
    return whole

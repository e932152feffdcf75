"""Cells as numbers or labels, and column names as people spell them.

Once read, a column is either floats or text, and numbers inside a text column are spelt plainly.
"""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from swarm.arrays import Floats
from swarm.errors import unknown

_PLAIN_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


def name_key(name: str) -> str:
    """A name without its case, underscores and extra spaces."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


@functools.lru_cache(2**18)
def column_key(name: str) -> str:
    """A key that is equal for "Heat (°C)", "heat[°C]" and "HEAT（℃）"."""
    return re.sub(r" ?[)\]】] ?", ")", re.sub(r" ?[(\[【] ?", "(", name_key(name)))


@functools.lru_cache(2**18)
def name_words(name: str) -> str:
    """The words of a name, in lower case: "order date" for "orderDate" and "Order_Date"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+(?<!#)", " ", spaced).strip().casefold()


class Names:
    """An index of column names that ignores their case, spacing and kind of bracket."""

    def __init__(self, columns: Iterable[Hashable]) -> None:
        self._alike: dict[str, list[str]] = {}
        for column in map(str, columns):
            self._alike.setdefault(column_key(column), []).append(column)

    def get(self, name: str) -> str | None:
        """The column that `name` means, or None if there is none or several."""
        alike = self._alike.get(column_key(name), [])
        return name if name in alike else alike[0] if len(alike) == 1 else None

    def find(self, name: str, role: str = "column") -> str:
        """The column that `name` means. Raises InputError, which calls it a `role`, if none."""
        if (found := self.get(name)) is None:
            raise unknown(role, name, itertools.chain(*self._alike.values()))
        return found


def is_numeric(column: pd.Series) -> bool:
    """Whether a column that has been read holds floats, and not text."""
    return column.dtype.kind == "f"


def finite_floats(column: pa.Array) -> Floats:
    """An Arrow column as floats, with NaN for infinity. Raises ArrowInvalid on a word."""
    floats = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(floats), floats, np.nan)


def as_numbers(column: pd.Series) -> pd.Series:
    """A column as floats, with NaN for whatever is not a number."""
    if is_numeric(column):
        return column
    numbers = pa.array(column.where(column.str.fullmatch(_PLAIN_NUMBER)))
    return pd.Series(finite_floats(numbers), index=column.index)


def as_text(column: pd.Series) -> pd.Series:
    """A column as text, in which a whole number has one spelling: 1.0 is "1"."""
    return _rewritten(column, lambda cell: re.sub(r"^([+-]?\d+)\.0+$", r"\1", str(cell)))


def are_plain_numbers(labels: Iterable[str]) -> bool:
    """Whether every label is a number as `as_text` spells it, unlike 007 or 1.10."""
    text = pd.Series(list(labels), dtype="str")
    return as_text(as_numbers(text)).equals(text)


def _rewritten(column: pd.Series, rewrite: Callable[[Any], str]) -> pd.Series:
    """Apply `rewrite` to a column, once for each distinct cell."""
    codes, distinct = pd.factorize(column)
    text = pd.array([rewrite(cell) for cell in distinct], dtype="str")
    return pd.Series(text.take(codes, allow_fill=True), column.index, name=column.name)


def label_keys(column: pd.Series, match_case: bool) -> pd.Series:
    """A column as text in which two spellings of one label are equal."""
    return _rewritten(as_text(column), lambda label: _label_key(label, match_case))


def _label_key(label: str, match_case: bool) -> str:
    key = re.sub(r"(?<=\w)\.$", "", " ".join(unicodedata.normalize("NFKC", label).split()))
    return key if match_case else key.casefold()


def spellings_of(column: pd.Series, match_case: bool) -> dict[str, list[str]]:
    """The spellings of each label in a column, the most common first, by sorted label key."""
    counts = as_text(column).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    names = pd.Series(counts.index, dtype="str")
    return {str(key): list(group) for key, group in names.groupby(label_keys(names, match_case))}


def label_codes(column: pd.Series, labels: list[str], match_case: bool) -> Floats:
    """The index in `labels` of each cell, or NaN for one that is not among them."""
    known = label_keys(pd.Series(labels, dtype="str"), match_case)
    index_of = {key: index for index, key in enumerate(known)}
    codes, keys = pd.factorize(label_keys(column, match_case))
    return np.array([*(index_of.get(key, np.nan) for key in keys), np.nan])[codes]

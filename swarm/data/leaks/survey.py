"""A quick look at a whole table, which the searches for copies, units and dates share."""

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Ints
from swarm.data import cells, times
from swarm.data.table import Table

# Of a wide table, only this many text columns and as many numeric ones at each end are looked
# at. Exports put their keys and dates there, and the search for units is quadratic in columns.
_COLUMNS_AT_EACH_END = 50
# Rows from the top that decide what kind of column this is.
_ROWS_FOR_KIND = 1000
# Classes, from the commonest down, that count when the targets of two rows are compared.
_CLASSES_COMPARED = 12
# Two numbers, or a word and a number. This spares most text the far slower test for dates.
_MIGHT_BE_TIME = re.compile(r"\d\D+\d|[A-Za-z]{3}\W+\d\d|\d[- ][A-Za-z]{3}")


class Column:
    """One column of a table, with the facts about it worked out when first needed.

    Args:
        column: The column, as floats or text.
        file: The index of each row's file.
    """

    def __init__(self, column: pd.Series, file: Ints) -> None:
        self.name = str(column.name)
        self.cells = column
        self.is_text = not cells.is_numeric(column)
        self._file = file

    @functools.cached_property
    def values(self) -> Floats:
        """Numbers as they are, text as codes that ignore case, and NaN for an empty cell."""
        if not self.is_text:
            return self.cells.to_numpy()
        spelling_of_row, spellings = pd.factorize(self.cells)
        codes, _ = pd.factorize(spellings.str.lower())
        return np.asarray(np.append(codes, np.nan)[spelling_of_row])

    @functools.cached_property
    def codes(self) -> Ints:
        """The values numbered from 0 as they first occur, with -1 for an empty cell."""
        return pd.factorize(self.values)[0]

    @functools.cached_property
    def distinct(self) -> int:
        """The number of different values."""
        return int(self.codes.max()) + 1

    @functools.cached_property
    def holds_labels(self) -> bool:
        """Whether it is text or whole numbers, and so might name or number something."""
        return self.is_text or not (self.values[:_ROWS_FOR_KIND] % 1 > 0).any()

    @functools.cached_property
    def holds_times(self) -> bool:
        """Whether it holds dates or times, by the rule that keeps those from being features."""
        top = self.cells.iloc[:_ROWS_FOR_KIND]
        if self.is_text and not any(map(_MIGHT_BE_TIME.search, top.dropna().iloc[:20])):
            return False
        return times.holds_times(self.name, top, self._file[: len(top)])


@dataclass(frozen=True)
class Survey:
    """A table's columns beside its target.

    Attributes:
        columns: The columns that are looked at, in the file's order and without the target.
        labels: The target of each row: a number, or the index of a class.
        has_classes: Whether the labels are classes.
        file: The index of each row's file.
    """

    columns: list[Column]
    labels: Floats
    has_classes: bool
    file: Ints

    @classmethod
    def of(cls, table: Table, target: str, labels: Floats, *, has_classes: bool) -> "Survey":
        """Survey `table`, whose column `target` is encoded as `labels`."""
        types = table.frame.dtypes.drop(target)
        is_numeric = (types == np.float64).to_numpy()
        chosen = {*_ends(types.index[is_numeric]), *_ends(types.index[~is_numeric])}
        columns = [Column(table.frame[name], table.file) for name in types.index if name in chosen]
        return cls(columns, labels, has_classes, table.file)

    def target_scores(self, rows: Ints) -> Floats:
        """The targets of `rows` as centred columns: their ranks, or an indicator for each class.

        The product of two rows' scores, summed, is positive where their targets are alike.
        """
        labels = pd.Series(self.labels[rows])
        if self.has_classes:
            commonest = labels.value_counts().index[:_CLASSES_COMPARED].to_numpy()
            scores = (labels.to_numpy()[:, None] == commonest).astype(float)
        else:
            scores = labels.rank().to_numpy()[:, None]
        return np.asarray(scores - scores.mean(axis=0))


def _ends(names: pd.Index) -> Collection[str]:
    return [*names[:_COLUMNS_AT_EACH_END], *names[-_COLUMNS_AT_EACH_END:]]


def first_with_same(keys: np.ndarray) -> Ints:
    """For each key, the position at which it first occurs."""
    codes, _ = pd.factorize(keys)
    is_new = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
    return np.asarray(np.flatnonzero(is_new)[codes])

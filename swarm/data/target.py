"""The column to predict: classes or numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from swarm.arrays import Array, Floats, Ints
from swarm.data import cells
from swarm.data.features import holds_numbers
from swarm.data.settings import DataSettings
from swarm.errors import require

MAX_CLASSES = 200
_MOST_WHOLE_NUMBER_CLASSES = 20
_STRATA_FOR_NUMBERS = 4


@dataclass(frozen=True)
class Target:
    """`classes` is None for numbers. Ordered classes have `levels` to measure errors in."""

    name: str
    classes: list[str] | None = None
    levels: list[float] | None = None
    match_case: bool = False

    def encode(self, column: pd.Series) -> Floats:
        """Numbers or class indexes, with NaN where there is neither."""
        if self.classes is None:
            return cells.as_numbers(column).to_numpy()
        return cells.label_codes(column, self.classes, self.match_case)

    def decode(self, values: Array) -> pd.Series:
        """Labels as a file would give them: numbers if they all are."""
        if self.classes is None:
            return pd.Series(values)
        labels = pd.Series(self.classes, dtype="str")
        if cells.as_text(cells.as_numbers(labels)).equals(labels):
            labels = pd.to_numeric(labels)
        return labels.iloc[values.astype(np.intp)].reset_index(drop=True)

    def strata(self, values: Floats) -> Ints:
        """What a split keeps in proportion: the classes, or the quartiles."""
        if self.classes is not None:
            return values.astype(np.int64)
        edges = np.quantile(values, np.linspace(0, 1, _STRATA_FOR_NUMBERS + 1)[1:-1])
        return np.searchsorted(edges, values).astype(np.int64)


def is_classes(column: pd.Series, settings: DataSettings) -> bool:
    if settings.kind != "auto" or settings.order:
        return settings.kind != "numbers"
    return not holds_numbers(column) or are_few_whole_numbers(cells.as_numbers(column).dropna())


def are_few_whole_numbers(numbers: Array | pd.Series) -> bool:
    few = len(np.unique(numbers)) <= min(_MOST_WHOLE_NUMBER_CLASSES, max(2, len(numbers) / 4))
    return few and bool((numbers % 1 == 0).all())


def learn_target(
    column: pd.Series, settings: DataSettings, *, classes: bool
) -> tuple[Target, list[str]]:
    name = str(column.name)
    require(column.notna().any(), f"the target {name!r} is empty")
    if not classes:
        distinct = cells.as_numbers(column).nunique()
        require(distinct > 1, f"the target {name!r} needs two or more different numbers")
        return Target(name), [f"The target {name!r} is read as numbers."]
    spellings = cells.spellings_of(column, settings.match_case).values()
    labels = pd.Series([usual for usual, *_ in spellings], dtype="str")
    require(len(labels) > 1, f"the target {name!r} has one class only: {labels[0]!r}")
    require(
        len(labels) <= MAX_CLASSES,
        f"the target {name!r} has {len(labels):,} classes; the limit is {MAX_CLASSES}",
    )
    levels = cells.as_numbers(labels)
    if settings.order:
        levels = pd.Series(cells.label_codes(labels, settings.order, settings.match_case))
        require(levels.notna().all(), f"data.order leaves out {list(labels[levels.isna()])}")
    ordered = levels.notna().all() and len(labels) > 2
    order = levels.sort_values(kind="stable").index
    target = Target(
        name, list(labels[order]), list(levels[order]) if ordered else None, settings.match_case
    )
    notes = [f"The target {name!r} is read as {len(labels)}{' ordered' * bool(ordered)} classes."]
    notes += [
        f"Labels {' and '.join(map(repr, names))} are taken as one (see data.match_case)."
        for names in spellings
        if len(names) > 1
    ]
    return target, notes

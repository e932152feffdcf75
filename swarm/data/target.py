"""The column to predict: classes or numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from swarm.arrays import Array, Floats, Ints
from swarm.data import cells
from swarm.data.columns import NA, TWO_LETTER_CODE
from swarm.data.measurements import as_measurements, holds_numbers, numbers_with_limits
from swarm.data.missing import find_codes, spelt_codes, without_values
from swarm.data.settings import DataSettings
from swarm.data.table import Table
from swarm.errors import require, unknown

MAX_CLASSES = 200
_MOST_WHOLE_NUMBER_CLASSES = 20
_STRATA_FOR_NUMBERS = 4
# Labels that say by themselves that their class is the positive one.
_POSITIVE_LABELS = {"1", "true", "yes", "y", "positive", "pos"}
_FEWEST_CODES_BESIDE_NA = (
    3  # Beside OK and NG, NA is a missing value; beside three countries, one more.
)


@dataclass(frozen=True)
class Target:
    """The column to predict, and its encoding as numbers.

    Attributes:
        name: The column.
        classes: Its labels, or None for numbers.
        levels: For ordered classes, the number of each, in which errors are measured.
        match_case: Whether labels that differ in case are different.
        positive: Of two classes, the index of the one that is looked for.
        class_weights: A model's fitted thresholds, as a factor for each class's probability.
    """

    name: str
    classes: list[str] | None = None
    levels: list[float] | None = None
    match_case: bool = False
    positive: int = 1
    class_weights: list[float] | None = None

    def choose(self, probabilities: Floats) -> Ints:
        """The index of the class to predict for each row: the likeliest, after `class_weights`."""
        weighted = probabilities * self.class_weights if self.class_weights else probabilities
        return np.asarray(weighted.argmax(axis=1))

    def encode(self, column: pd.Series) -> Floats:
        """A column as numbers or class indexes, with NaN where there is neither."""
        if self.classes is None:
            return cells.as_numbers(column).to_numpy()
        return cells.label_codes(column, self.classes, self.match_case)

    def decode(self, values: Array) -> pd.Series:
        """Numbers or class indexes as a file would give them: labels are numbers if all are."""
        if self.classes is None:
            return pd.Series(values)
        labels = pd.Series(self.classes, dtype="str")
        if cells.are_plain_numbers(self.classes):
            labels = pd.to_numeric(labels)
        return labels.iloc[values.astype(np.intp)].reset_index(drop=True)

    def strata(self, values: Floats) -> Ints:
        """The stratum of each value, for a split to keep in proportion: its class or quartile."""
        if self.classes is not None:
            return values.astype(np.int64)
        edges = np.quantile(values, np.linspace(0, 1, _STRATA_FOR_NUMBERS + 1)[1:-1])
        return np.searchsorted(edges, values).astype(np.int64)


def with_target_read(table: Table, settings: DataSettings) -> Table:
    """The table with its target's units, limits and codes for "missing" resolved, and noted.

    Raises InputError if the target mixes units, or has cells such as <1.5 that no setting explains.
    """
    name = cells.Names(table.frame).find(settings.target or "", "column in data.target")
    column, notes = without_values(table.frame[name], settings.missing_values), []
    are_labels = settings.kind == "classes" or bool(settings.order)
    if not are_labels and not cells.is_numeric(column) and _has_digits(column):
        bare, _ = as_measurements(name, column)
        numbers = cells.as_numbers(bare).dropna()
        are_many = numbers.nunique() > _MOST_WHOLE_NUMBER_CLASSES
        are_measured = holds_numbers(column) and not are_few_whole_numbers(numbers)
        if (
            (settings.kind == "numbers" and len(numbers))
            or are_measured
            or (are_many and holds_numbers(bare))
        ):
            column = numbers_with_limits(name, bare, settings.censored or "refuse")
    if cells.is_numeric(column):
        table.unit_of(name)
    if settings.missing is None and (codes := _missing_codes(column, are_labels=are_labels)):
        column = without_values(column, codes)
        notes.append(note_on_codes(name, codes))
    frame = table.frame.copy(deep=False)
    frame[name] = column
    return replace(table, frame=frame, notes=[*table.notes, *notes])


def note_on_codes(name: str, codes: Sequence[float | str]) -> str:
    """The line that tells a user which values of the target `name` were taken as missing."""
    return (
        f"In the target {name!r}, {spelt_codes(codes)} is taken to mean missing."
        ' Set "data.missing=[]" to keep it, or list the codes there.'
    )


def _missing_codes(column: pd.Series, *, are_labels: bool) -> Sequence[float | str]:
    if cells.is_numeric(column) or (_has_digits(column) and holds_numbers(column)):
        return [] if are_labels else find_codes(cells.as_numbers(column).to_numpy())
    labels = pd.Series(column.unique())
    is_label = labels[labels != NA].str.fullmatch(TWO_LETTER_CODE).sum() >= _FEWEST_CODES_BESIDE_NA
    return [NA] if (labels == NA).any() and not is_label else []


def _has_digits(column: pd.Series) -> bool:
    """A quick test that spares a long column of labels the search for numbers."""
    return bool(pd.Series(column.unique()).str.contains(r"\d").any())


def is_classes(column: pd.Series, settings: DataSettings) -> bool:
    """Whether the target `column` is classes, by `settings.kind` or else by its values."""
    if settings.kind != "auto" or settings.order:
        return settings.kind != "numbers"
    return not holds_numbers(column) or are_few_whole_numbers(cells.as_numbers(column).dropna())


def are_few_whole_numbers(numbers: Array | pd.Series) -> bool:
    """Whether `numbers` are whole, and few enough to be classes."""
    few = len(np.unique(numbers)) <= min(_MOST_WHOLE_NUMBER_CLASSES, max(2, len(numbers) / 4))
    return few and bool((numbers % 1 == 0).all())


def learn_target(
    column: pd.Series, settings: DataSettings, *, classes: bool
) -> tuple[Target, list[str]]:
    """The target in the training rows, as `classes` or numbers, and notes on how it was read.

    Raises InputError if it is empty or constant, has too many classes, or defies a setting.
    """
    name = str(column.name)
    require(column.notna().any(), f"the target {name!r} is empty")
    if not classes:
        require(settings.positive is None, f"data.positive needs two classes; {name!r} is numbers")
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
    could_be_numbers = ordered and settings.kind == "auto" and not settings.order
    otherwise = "; for a quantity, set data.kind=numbers" * bool(could_be_numbers)
    kind = f"{len(labels)}{' ordered' * bool(ordered)} classes"
    if len(labels) == 2:
        target = replace(target, positive=_positive_class(target, column, settings.positive))
        otherwise = f"; the positive one is {list(labels[order])[target.positive]!r}"
    else:
        require(settings.positive is None, f"data.positive needs two classes; {name!r} has {kind}")
    notes = [f"The target {name!r} is read as {kind}{otherwise}."]
    notes += [
        f"Labels {' and '.join(map(repr, names))} are taken as one (see data.match_case)."
        for names in spellings
        if len(names) > 1
    ]
    return target, notes


def _positive_class(target: Target, column: pd.Series, named: str | None) -> int:
    """The index of the class that is `named`, or labelled 1, true or yes, or else the rarer."""
    classes = target.classes or []
    if named is not None:
        (index,) = target.encode(pd.Series([named], dtype="str"))
        if np.isnan(index):
            raise unknown("class in data.positive", named, classes)
        return int(index)
    plainly = [index for index, label in enumerate(classes) if label.lower() in _POSITIVE_LABELS]
    return plainly[0] if plainly else int(np.nanmean(target.encode(column)) <= 0.5)

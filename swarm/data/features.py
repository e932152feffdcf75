"""A table's features, and their encoding as numbers. Learned from training rows alone."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.data import bookkeeping, cells, times
from swarm.data.columns import NA
from swarm.data.dates import WEEKDAYS, CalendarChoice, CalendarChooser, DateColumns, part_of
from swarm.data.layout import UNNAMED
from swarm.data.measurements import (
    DURATION,
    Censoring,
    as_measurements,
    holds_numbers,
    numbers_with_limits,
    without_unit,
)
from swarm.data.missing import are_new_codes, find_codes, spelt_codes, without_values
from swarm.data.rules import CURRENT_RULES, VERSION_1_RULES, ReadingRules
from swarm.data.settings import CalendarPart, DataSettings, listed
from swarm.data.table import Table, some
from swarm.errors import InputError, require

_LARGEST = 1e38  # The boosters work in single precision, and refuse what overflows it.
_NAMES_SHOWN = 20


@dataclass(frozen=True)
class Feature:
    """One input of a model. The defaults are what version 1 of the model format meant.

    Attributes:
        name: The column that it is read from, unless it is part of a `date`.
        categories: Its labels, or None for a number.
        complete: Whether every training row had a value.
        bounds: The lowest and highest reading in training, `codes` apart.
        unit: The unit or sign in the training cells, such as kW or %.
        codes: Codes for "missing" that keep their values, since each may mean something.
        missing: Numbers and labels that become missing.
        censoring: How a cell such as <1.5 is read.
        date: For a calendar feature, the columns that it is read from.
        part: Which part of that date it is.
    """

    name: str
    categories: list[str] | None = None
    complete: bool = False
    bounds: Sequence[float] | None = None
    unit: str | None = None
    codes: Sequence[float] = ()
    missing: Sequence[float | str] = ()
    censoring: Censoring = "drop"
    date: DateColumns | None = None
    part: CalendarPart | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Feature":
        """The feature in a stored encoder, of any version."""
        date = DateColumns(**_without_type(stored["date"])) if stored.get("date") else None
        return replace(cls(**_without_type(stored)), date=date)

    @property
    def columns(self) -> Sequence[str]:
        """The columns that it is read from."""
        return self.date.names if self.date else [self.name]


@dataclass(frozen=True)
class Encoder:
    """The preprocessing from a table's columns to a matrix, stored with every model.

    Attributes:
        features: One for each column of the matrix.
        match_case: Whether labels that differ in case are different.
        rules: How new files must be read to give the cells that training saw.
        finds_codes: Whether a code for "missing" that training never saw is recognised.
    """

    features: list[Feature]
    match_case: bool = False
    rules: ReadingRules = CURRENT_RULES
    finds_codes: bool = True

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Encoder":
        """The encoder in a stored model or dataset, of any version."""
        features = [Feature.from_json(entry) for entry in stored["features"]]
        if "rules" not in stored:
            return cls(features, stored["match_case"], VERSION_1_RULES, finds_codes=False)
        rules = ReadingRules(**_without_type(stored["rules"]))
        return cls(features, stored["match_case"], rules, stored["finds_codes"])

    @property
    def names(self) -> list[str]:
        """The name of each feature."""
        return [feature.name for feature in self.features]

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have."""
        return list(dict.fromkeys(name for feature in self.features for name in feature.columns))

    @property
    def categorical(self) -> list[bool]:
        """Whether each feature is a category."""
        return [feature.categories is not None for feature in self.features]

    def subset(self, columns: Sequence[int]) -> "Encoder":
        """The encoder of the features with these indexes."""
        return replace(self, features=[self.features[column] for column in columns])

    def with_day_first(self, day_first: bool) -> "Encoder":
        """The encoder that reads 03/04/2024 in this way, whatever the training files did."""
        features = [
            replace(own, date=replace(own.date, day_first=day_first)) if own.date else own
            for own in self.features
        ]
        return replace(self, features=features)

    def encode(self, frame: pd.DataFrame) -> tuple[Floats, list[str]]:
        """A column for each feature, and notes on the cells that had to be taken as missing.

        Raises InputError if `frame` lacks a feature's column.
        """
        matrix = np.empty((len(frame), len(self.features)), order="F")
        notes: list[str] = []
        names = cells.Names(frame)
        moments: dict[DateColumns, pd.Series] = {}
        for position, feature in enumerate(self.features):
            if (date := feature.date) and feature.part:
                if date not in moments:
                    stamps = date.stamps(frame, feature.missing)
                    moments[date] = date.read(stamps)
                    notes += _notes_on_lost(
                        date.title, stamps[moments[date].isna()], "are no dates"
                    )
                matrix[:, position] = part_of(moments[date], feature.part)
                continue
            column = without_values(frame[_needed(feature.name, names)], feature.missing)
            if feature.categories is None and cells.is_numeric(column):
                matrix[:, position] = column.to_numpy()
            else:
                matrix[:, position] = self._converted(feature, column, notes)
        if self.finds_codes:
            notes += self._blank_new_codes(matrix)
        return np.clip(matrix, -_LARGEST, _LARGEST, out=matrix), notes

    def _converted(self, feature: Feature, column: pd.Series, notes: list[str]) -> Floats:
        """Labels as their indexes, or text as numbers. What is lost is added to `notes`."""
        if feature.categories is not None:
            values = cells.label_codes(column, feature.categories, self.match_case)
            what = "were not seen in training"
        elif feature.unit == DURATION:
            values, what = times.as_seconds(column).to_numpy(), "are not durations"
        else:
            bare, unit = without_unit(column, feature.unit)
            if unit:
                notes.append(f"Column {feature.name!r}: read as numbers of {unit}.")
            values = numbers_with_limits(feature.name, bare, feature.censoring).to_numpy()
            what = "are not numbers"
        notes += _notes_on_lost(feature.name, column[np.isnan(values)], what)
        return values

    def _blank_new_codes(self, matrix: Floats) -> list[str]:
        """Make codes that training never saw missing, in place, and say which."""
        low, high = np.array([f.bounds or (np.nan, np.nan) for f in self.features]).reshape(-1, 2).T
        lowest = np.fmin.reduce(matrix, initial=np.inf)
        highest = np.fmax.reduce(matrix, initial=-np.inf)
        notes = []
        for position in np.flatnonzero((lowest < 2 * low - high) | (highest > 2 * high - low)):
            values, feature = matrix[:, position], self.features[position]
            is_new = are_new_codes(values, low[position], high[position])
            is_new &= ~np.isin(values, feature.codes)
            if is_new.any():
                notes.append(
                    f"Column {feature.name!r}: {is_new.sum():,} values are codes for no reading"
                    f" and count as missing ({spelt_codes(np.unique(values[is_new]).tolist())})."
                )
                values[is_new] = np.nan
        return notes


def _needed(name: str, names: cells.Names) -> str:
    try:
        return names.find(name)
    except InputError as error:
        raise InputError(f"a column that the model needs is missing: {error}") from None


def _notes_on_lost(name: str, unread: pd.Series, what: str) -> list[str]:
    """A note on the `unread` cells of a column, unless all are empty. `what` says why."""
    lost = unread[unread.notna() & (unread != NA)]
    if lost.empty:
        return []
    examples = some(map(repr, cells.as_text(lost).unique()), 3)
    return [f"Column {name!r}: {len(lost):,} values {what} and count as missing ({examples})."]


def _without_type(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in stored.items() if name != "type"}


def learn_encoder(
    table: Table,
    excluded: Collection[str],
    forced: Collection[str],
    settings: DataSettings,
    calendar: CalendarChooser | None = None,
) -> tuple[Encoder, list[str]]:
    """Decide which columns are features, and of what kind.

    Args:
        table: The training rows.
        excluded: Columns that are no features, whatever they hold.
        forced: Columns that are features, although they look like bookkeeping.
        settings: Gives `categorical`, `match_case` and `missing`.
        calendar: Turns dates into features, which come last. Without it, dates are left out.

    Returns:
        The encoder, with its features in order of name so that the order of a file's columns
        changes nothing, and notes that say what was decided.

    Raises:
        InputError: If no feature is left, or one mixes units.
    """
    features, doubts = [], []
    left_out: dict[str, list[str]] = defaultdict(list)
    names = [str(name) for name in table.frame if name not in excluded]
    has_header = 2 * sum(str(n).startswith(UNNAMED) for n in table.frame) < table.frame.shape[1]
    missing = settings.missing_values
    for name in sorted(names, key=lambda name: (cells.name_key(name), name)):
        column, unit = without_values(table.frame[name], missing), None
        if name in listed(settings.categorical):
            column = cells.as_text(column)
        elif not cells.is_numeric(column) and not bookkeeping.mixes_codes_with_numbers(column):
            bare, unit = as_measurements(name, column)
            if holds_numbers(bare):
                column = numbers_with_limits(name, bare, "beyond")
        if has_header and name.startswith(UNNAMED):
            reason = "unnamed"
        else:
            reason = bookkeeping.reason_to_leave_out(name, column, table.file) or ""
        if reason and name not in forced:
            left_out[reason].append(name)
        elif cells.is_numeric(column) and (reason or not bookkeeping.has_id_name(name, column)):
            unit = unit or table.unit_of(name)
            features.append(_numeric_feature(name, column.to_numpy(), unit, settings))
        else:
            labels = [
                usual for usual, *_ in cells.spellings_of(column, settings.match_case).values()
            ]
            features.append(Feature(name, labels, bool(column.notna().all()), missing=missing))
            words = column[cells.as_numbers(column).isna()].dropna()
            if 0 < 2 * len(words) < column.count() and name not in listed(settings.categorical):
                doubts.append(
                    f"Column {name!r} is mostly numbers, but is read as categories because of"
                    f" {some(map(repr, words.unique()), 3)}."
                )
    dates = left_out[bookkeeping.DATES]
    choices, calendar_notes = calendar.choose(table.frame, dates) if calendar else ([], [])
    left_out[bookkeeping.DATES] = [n for n in dates if all(n != c.date.title for c in choices)]
    notes = [
        f"Not features ({why}): {some(all_, _NAMES_SHOWN)}."
        for why, all_ in left_out.items()
        if all_
    ]
    notes += calendar_notes
    require(
        features or choices,
        f"no column is left to use as a feature; data.keep brings one back. {' '.join(notes)}",
    )
    notes += _notes_on(features, table) + doubts
    features += [feature for own in choices for feature in _calendar_features(own, settings)]
    return Encoder(features, settings.match_case, finds_codes=settings.missing is None), notes


def _calendar_features(choice: CalendarChoice, settings: DataSettings) -> list[Feature]:
    return [
        Feature(
            f"{choice.date.title} [{part}]",
            WEEKDAYS if part == "weekday" else None,
            choice.complete,
            missing=settings.missing_values,
            date=choice.date,
            part=part,
        )
        for part in choice.parts
    ]


def _numeric_feature(
    name: str, values: Floats, unit: str | None, settings: DataSettings
) -> Feature:
    codes = find_codes(values) if settings.missing is None else []
    given = values[~np.isnan(values)]
    readings = given[~np.isin(given, codes)] if codes else given
    bounds = [float(readings.min()), float(readings.max())] if len(readings) else None
    complete, missing = len(given) == len(values), settings.missing_values
    return Feature(name, None, complete, bounds, unit, codes, missing, "beyond")


def _notes_on(features: Sequence[Feature], table: Table) -> list[str]:
    gaps = table.frame[[feature.name for feature in features if not feature.complete]].isna().sum()
    found = {
        "Read as categories": [feature.name for feature in features if feature.categories],
        "Durations, read as seconds": [f.name for f in features if f.unit == DURATION],
        "Codes for no reading, each kept apart from the readings (see data.missing)": [
            f"{feature.name} ({spelt_codes(feature.codes)})"
            for feature in features
            if feature.codes
        ],
        "Empty or unreadable training cells, kept as missing": [
            f"{name} ({count:,})" for name, count in gaps[gaps > 0].items()
        ],
    }
    return [f"{what}: {some(names, _NAMES_SHOWN)}." for what, names in found.items() if names]

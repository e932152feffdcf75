"""Which columns are features, and their encoding as numbers. Learned from training rows alone."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Ints
from swarm.data import cells
from swarm.data.layout import UNNAMED
from swarm.data.table import Table, some
from swarm.errors import require

MAX_CATEGORIES = 1000
_ID_NAME = re.compile(
    r"(?i:^id\b|\b(id|uuid|guid)$|^(index|idx|row( n.*)?|no\.?|#|序号|编号)$)|[a-z]I[dD]$"
)
_CLOCK_NAME = re.compile(r"(?i)\b((time ?)?stamp|datetime|date|unix ?time)\b|时间戳|日期")
_COUNTER_NAME = re.compile(
    r"(?i)\b(time|t|ts|epoch|elapsed|seconds?|sample|step|record)\b|时间|^unnamed"
)
# From 1989 to 2064, in Unix seconds (or finer) and in a spreadsheet's days.
_FIRST_EPOCH_SECOND, _SERIAL_DAYS = 6e8, (32_500, 60_000)


@dataclass(frozen=True)
class Feature:
    """A number, or one of `categories`."""

    name: str
    categories: list[str] | None = None


@dataclass(frozen=True)
class Encoder:
    features: list[Feature]
    match_case: bool = False

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoder":
        features = [Feature(entry["name"], entry["categories"]) for entry in stored["features"]]
        return cls(features, stored["match_case"])

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def categorical(self) -> list[bool]:
        return [feature.categories is not None for feature in self.features]

    def subset(self, columns: Sequence[int]) -> "Encoder":
        return Encoder([self.features[column] for column in columns], self.match_case)

    def encode(self, frame: pd.DataFrame) -> tuple[Floats, list[str]]:
        """A column for each feature, and notes on the cells that had to be taken as missing."""
        matrix = np.empty((len(frame), len(self.features)), order="F")
        notes, names = [], cells.Names(frame)
        for position, feature in enumerate(self.features):
            column = frame[names.find(feature.name)]
            if feature.categories is None:
                values, what = cells.as_numbers(column).to_numpy(), "are not numbers"
            else:
                values = cells.label_codes(column, feature.categories, self.match_case)
                what = "were not seen in training"
            # The boosters work in single precision, and refuse what overflows it.
            matrix[:, position] = np.clip(values, -1e38, 1e38)
            if np.isnan(values).any() and len(lost := column[np.isnan(values)].dropna()):
                examples = some(map(repr, cells.as_text(lost).unique()), 3)
                notes.append(
                    f"Column {feature.name!r}: {len(lost):,} values {what}"
                    f" and count as missing ({examples})."
                )
        return matrix, notes


def learn_encoder(
    table: Table, excluded: Collection[str], forced: Collection[str], match_case: bool
) -> tuple[Encoder, list[str]]:
    """Features in order of name, so that the order of a file's columns changes nothing."""
    features = []
    left_out: dict[str, list[str]] = defaultdict(list)
    names = [str(name) for name in table.frame if name not in excluded]
    has_header = 2 * sum(str(n).startswith(UNNAMED) for n in table.frame) < table.frame.shape[1]
    for name in sorted(names, key=lambda name: (cells.name_key(name), name)):
        column = table.frame[name]
        if holds_numbers(column):
            column = cells.as_numbers(column)
        unnamed = has_header and name.startswith(UNNAMED)
        reason = "unnamed" if unnamed else _reason_to_leave_out(name, column, table.file)
        if reason and name not in forced:
            left_out[reason].append(name)
        elif pd.api.types.is_float_dtype(column):
            features.append(Feature(name))
        else:
            spellings = cells.spellings_of(column, match_case).values()
            features.append(Feature(name, [usual for usual, *_ in spellings]))
    notes = [f"Not features ({why}): {some(found, 20)}." for why, found in left_out.items()]
    require(features, f"no column is left to use as a feature. {' '.join(notes)}")
    if categorical := [feature.name for feature in features if feature.categories]:
        notes.append(f"Read as categories: {some(categorical, 20)}.")
    gaps = table.frame[[feature.name for feature in features]].isna().sum()
    if gaps.any():
        counts = (f"{name} ({count:,})" for name, count in gaps[gaps > 0].items())
        notes.append(f"Empty or unreadable training cells, kept as missing: {some(counts, 20)}.")
    return Encoder(features, match_case), notes


def holds_numbers(column: pd.Series) -> bool:
    """Whether the words in a column are strays among numbers, and not its categories."""
    if pd.api.types.is_float_dtype(column):
        return True
    numbers = cells.as_numbers(column)
    words = column[numbers.isna()].dropna()
    return numbers.count() >= 9 * len(words) or numbers.nunique() > max(10, words.nunique())


def _reason_to_leave_out(name: str, column: pd.Series, file: Ints) -> str | None:
    distinct = column.nunique(dropna=False)
    if distinct <= 1:
        return "constant" if column.notna().any() else "empty"
    words = re.sub(r"[\W_]+(?<!#)", " ", name).strip()
    if _ID_NAME.search(words):
        return "identifiers"
    if _CLOCK_NAME.search(words) or cells.looks_like_times(column):
        return "dates or times"
    if not pd.api.types.is_float_dtype(column):
        too_many = distinct > min(MAX_CATEGORIES, max(20, column.count() / 2))
        return "text with too many distinct values" if too_many else None
    steps = np.diff(column.to_numpy())[np.diff(file) == 0]
    steps = steps[~np.isnan(steps)]
    if len(steps) < 10 or (np.mean(steps >= 0) < 0.98 and np.mean(steps <= 0) < 0.98):
        return None
    # Held-out rows leave gaps in a count, so only most of its steps are one.
    if ((steps > 0).all() or (steps < 0).all()) and np.mean(np.abs(steps) == 1) > 0.5:
        return "row numbers"
    is_clock = (
        _COUNTER_NAME.search(words)
        or column.min() > _FIRST_EPOCH_SECOND
        or column.dropna().between(*_SERIAL_DAYS).all()
    )
    return "dates or times" if is_clock and np.mean(steps != 0) > 0.05 else None

"""Which columns are features, and their encoding as numbers. Learned from training rows alone."""

import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Ints
from swarm.data import cells, times
from swarm.data.columns import read_cells
from swarm.data.files import arrow_table
from swarm.data.layout import UNNAMED
from swarm.data.table import Table, some
from swarm.errors import InputError, require

MAX_CATEGORIES = 1000
_ID_NAME = re.compile(
    r"(?i:^id\b|(?<![a-z])(id|uuid|guid)$|^(index|idx|row ?(n.*)?|(s[lr]? )?no|nr|#|unnamed \d+)$"
    r"|[序编編行][号號]$)|[a-z]I[dD]$"
)
# These name an identifier only where no value occurs twice.
_CODE_NAME = re.compile(r"(?i)(id|\b(number|no|nr|code|key|serial|index)|#|[号號码碼])$")
_FAULT = r"(?i)(err(or)?|invalid|no data|offline|n\.?d)\b.*"
_MEASURE = r"^[-+−]?[\d.,]*\d ?([^\d\s.,:/+-]\D*\d?(?:/\D+)?)$"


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
                bare, unit = _without_unit(column)
                notes += [f"Column {feature.name!r}: read as numbers of {unit}."] * bool(unit)
                values, what = cells.as_numbers(bare).to_numpy(), "are not numbers"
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
    features, doubts = [], []
    left_out: dict[str, list[str]] = defaultdict(list)
    names = [str(name) for name in table.frame if name not in excluded]
    has_header = 2 * sum(str(n).startswith(UNNAMED) for n in table.frame) < table.frame.shape[1]
    for name in sorted(names, key=lambda name: (cells.name_key(name), name)):
        column = table.frame[name]
        if holds_numbers(bare := _without_unit(column)[0]):
            column = cells.as_numbers(bare)
        unnamed = has_header and name.startswith(UNNAMED)
        reason = "unnamed" if unnamed else _reason_to_leave_out(name, column, table.file)
        if reason and name not in forced:
            left_out[reason].append(name)
        elif pd.api.types.is_float_dtype(column):
            features.append(Feature(name))
        else:
            spellings = cells.spellings_of(column, match_case).values()
            features.append(Feature(name, [usual for usual, *_ in spellings]))
            words = column[cells.as_numbers(column).isna()].dropna()
            if 2 * len(words) < column.count():
                doubts.append(
                    f"Column {name!r} is mostly numbers, but is read as categories because of"
                    f" {some(map(repr, words.unique()), 3)}."
                )
    notes = [f"Not features ({why}): {some(found, 20)}." for why, found in left_out.items()]
    require(features, f"no column is left to use as a feature. {' '.join(notes)}")
    if categorical := [feature.name for feature in features if feature.categories]:
        notes.append(f"Read as categories: {some(categorical, 20)}.")
    gaps = table.frame[[feature.name for feature in features]].isna().sum()
    if gaps.any():
        counts = (f"{name} ({count:,})" for name, count in gaps[gaps > 0].items())
        notes.append(f"Empty or unreadable training cells, kept as missing: {some(counts, 20)}.")
    return Encoder(features, match_case), notes + doubts


def holds_numbers(column: pd.Series) -> bool:
    """Whether the words in a column are strays among numbers, and not its categories."""
    if pd.api.types.is_float_dtype(column):
        return True
    numbers = cells.as_numbers(column)
    words = column[numbers.isna()].dropna()
    words = words[~words.str.fullmatch(_FAULT)] if numbers.count() else words
    return numbers.count() >= 9 * len(words) or numbers.nunique() > max(10, words.nunique())


def _without_unit(column: pd.Series) -> tuple[pd.Series, str | None]:
    """The numbers and the unit of a column in which all have the same, as in 12.5 kW."""
    if pd.api.types.is_float_dtype(column):
        return column, None
    distinct = pd.Series(column.dropna().unique())
    units = distinct[:1000].str.extract(_MEASURE, expand=False)
    if 2 * units.count() > len(units) and units.nunique() == 1:
        unit = units.dropna().iloc[0]
        bare = distinct.str.removesuffix(unit).to_frame()
        with contextlib.suppress(InputError):  # 1,234 kW stays text, and is reported.
            numbers = read_cells(arrow_table(bare), "\t", None).iloc[:, 0]
            return column.map(numbers.set_axis(distinct)), unit
    return column, None


def _reason_to_leave_out(name: str, column: pd.Series, file: Ints) -> str | None:
    distinct = len(pd.unique(column.array))
    if distinct <= 1:
        return "constant" if column.notna().any() else "empty"
    words = re.sub(r"[\W_]+(?<!#)", " ", unicodedata.normalize("NFKC", name)).strip()
    if _ID_NAME.search(words):
        return "identifiers"
    if times.holds_times(name, column, file):
        return "dates or times"
    if not pd.api.types.is_float_dtype(column):
        too_many = distinct > min(MAX_CATEGORIES, max(20, column.count() / 2))
        return "text with too many distinct values" if too_many else None
    values = column.to_numpy()
    given = values[~np.isnan(values)]
    low, high, is_whole = given.min(), given.max(), (given % 1 == 0).all()
    # A sorted or shuffled table still shows these. Held-out rows leave gaps in a count.
    if is_whole and distinct >= len(given) > 10:
        if high - low < 2 * len(given) and len(given) >= 20:
            return "row numbers"
        if _CODE_NAME.search(words):
            return "identifiers"
    steps = times.steps_if_sorted(values, file)
    is_count = len(steps) and ((steps > 0).all() or (steps < 0).all())
    return "row numbers" if is_count and np.mean(np.abs(steps) == 1) > 0.5 else None

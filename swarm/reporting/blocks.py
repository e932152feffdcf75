"""The parts that a report is made of. A table's or a figure's `name` is its file's."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from swarm.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ITEMS_SHOWN = 16  # Of a list in one cell. The CSV file has them all.


@dataclass(frozen=True, kw_only=True)
class CurvePictures:
    """A small chart for each row of a table: readings as dots, and a line through them.

    Attributes:
        caption: What the dots, the line and the dashed marks are.
        x: The positions that all rows share.
        points: A row of readings for each row of the table. NaN leaves a gap.
        lines: The same for the line, such as a fitted curve.
        scales: Rows with equal entries share one vertical scale. By default all do.
        levels: For each row, the height of a dashed horizontal line, or NaN.
        marks: For each row, the position of a dashed vertical line, or NaN.
        tops: For each row, a height that its scale must reach, or NaN.
    """

    caption: str
    x_label: str
    y_label: str
    x: Floats
    points: Floats
    lines: Floats | None = None
    scales: Sequence[Hashable] | None = None
    levels: Floats | None = None
    marks: Floats | None = None
    tops: Floats | None = None


@dataclass(frozen=True)
class ImagePictures:
    """A JPEG image for each row of a table, or None for a row that has none."""

    caption: str
    jpegs: Sequence[bytes | None]


@dataclass(frozen=True)
class TableBlock:
    """A table in a report. On the page it sorts and filters, and holds every row.

    Attributes:
        data: What the CSV file holds, unrounded.
        shown: What the page and LaTeX show in its place. Leave numbers as numbers: each column is
            rounded to one count of decimals. A cell may be a `MeanAndSpread` or a `ValueRange`.
        higher_is_better: The columns whose best cell is set in bold, each with its direction.
            With a column `case`, each case has its own winner.
        pictures: One for each shown row. It is small in the row, and opens beside the row's cells.
    """

    name: str
    caption: str
    data: pd.DataFrame
    shown: pd.DataFrame | None = None
    _: KW_ONLY
    higher_is_better: Mapping[str, bool] = field(default_factory=dict)
    pictures: CurvePictures | ImagePictures | None = None


@dataclass(frozen=True)
class FigureBlock:
    """A figure in a report, which is saved as PNG, SVG and PDF."""

    name: str
    caption: str
    figure: "Figure"


@dataclass(frozen=True)
class ListBlock:
    """A bulleted list."""

    items: Sequence[str]


Block = str | ListBlock | TableBlock | FigureBlock
Blocks = Iterator[Block]


@dataclass(frozen=True)
class Section:
    """A titled part of a report. Those with a lower `place` come first, and empty ones never.

    Give the blocks as a generator, with those that need no private finding first: a report from a
    tracking server ends the section at the first finding that was withheld, and says so.
    """

    title: str
    blocks: Iterable[Block]
    place: int = 50


@dataclass(frozen=True)
class MeanAndSpread:
    """A table's cell with a mean, and a standard deviation that is NaN for a single value."""

    mean: float
    deviation: float


@dataclass(frozen=True)
class ValueRange:
    """The two ends of an interval."""

    low: float
    high: float

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high

    def __str__(self) -> str:
        return " to ".join(told_apart(self.low, self.high))


def shown(value: Any) -> str:
    """Return a value as text for a reader: four significant digits, and nothing for a gap."""
    if isinstance(value, list | tuple | np.ndarray):
        more = ", ..." if len(value) > _MOST_ITEMS_SHOWN else ""
        return ", ".join(map(shown, value[:_MOST_ITEMS_SHOWN])) + more
    if isinstance(value, Mapping):
        return ", ".join(f"{name}={shown(part)}" for name, part in value.items())
    if pd.isna(value) is True:
        return ""
    if not isinstance(value, float | np.floating):
        return str(value)
    return f"{value:.0f}" if 1e4 <= math.fabs(value) < 1e9 else f"{value:.4g}"


def told_apart(first: float, second: float) -> tuple[str, str]:
    """Return two numbers as text, with as many digits as it takes to show that they differ."""
    texts = shown(float(first)), shown(float(second))
    for digits in range(5, 11):
        if texts[0] != texts[1] or math.isclose(first, second):
            break
        texts = f"{first:.{digits}g}", f"{second:.{digits}g}"
    return texts


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun.

    >>> counted(1, "seed"), counted(1200, "row"), counted(2, "search", "searches")
    ('1 seed', '1,200 rows', '2 searches')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def with_spread(values: pd.Series) -> MeanAndSpread:
    """Return the mean and the standard deviation of `values`, as a table's cell."""
    deviation = values.std() if values.nunique() > 1 else 0.0  # Not a rounding error's 1e-17.
    return MeanAndSpread(float(values.mean()), float(deviation) if values.count() > 1 else math.nan)


def spread_by(rows: pd.DataFrame, by: str | list[str], columns: Sequence[str] = ()) -> pd.DataFrame:
    """Return a row for each group `by`, with the mean and spread of `columns` (by default all)."""
    grouped = rows.groupby(by, sort=False)
    return (grouped[list(columns)] if columns else grouped).agg(with_spread).reset_index()

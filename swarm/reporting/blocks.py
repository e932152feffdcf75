"""The parts that a report is made of. A table's or a figure's `name` is its file's."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class TableBlock:
    """A table in a report.

    `data` goes into the CSV file unrounded. A page shows `shown` in its place, if that is given.
    """

    name: str
    caption: str
    data: pd.DataFrame
    shown: pd.DataFrame | None = None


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


def shown(value: Any) -> str:
    """Return a value as text for a reader: four significant digits, and nothing for a gap."""
    if isinstance(value, list | tuple):
        return ", ".join(map(shown, value[:16])) + (", ..." if len(value) > 16 else "")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def with_spread(values: pd.Series) -> str:
    """Return the mean as text, with the standard deviation if there are several values."""
    deviation = values.std() if values.nunique() > 1 else 0.0  # Not a rounding error's 1e-17.
    spread = f" ± {shown(float(f'{deviation:.2g}'))}" if values.count() > 1 else ""
    return shown(float(values.mean())) + spread


def spread_by(rows: pd.DataFrame, by: str | list[str], columns: Sequence[str] = ()) -> pd.DataFrame:
    """Return a row for each group `by`, with the mean and spread of `columns` (by default all)."""
    grouped = rows.groupby(by, sort=False)
    return (grouped[list(columns)] if columns else grouped).agg(with_spread).reset_index()

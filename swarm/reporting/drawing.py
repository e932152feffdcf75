"""The look of figures. They are made without pyplot, so no global state is touched."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogLocator

from swarm.reporting.fonts import MAIN_FONT

# First come Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555", "#8C6D31"]
COLOURS += ["#F0E442", "#BBBBBB", "#5E3C99", "#A6D854"]
GREY = "#888888"
_WIDTH = 9.0  # Inches, for a figure of several panels.
_LOG_RATIO = 30  # Values that span more than this ratio get a logarithmic axis.


class NotebookFigure(Figure):
    """A figure that a notebook shows even though pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        with io.BytesIO() as png:
            self.savefig(png, format="png")
            return png.getvalue()


@contextmanager
def house_style() -> Iterator[None]:
    """Apply the reports' fonts and colours to the figures that are drawn and saved inside."""
    style: Any = {
        "font.family": [MAIN_FONT],
        "font.size": 9,
        "text.parse_math": False,  # A dollar sign in a column's name is text.
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 9,
        "axes.titley": 1.0,  # Or each draw would measure all the ticks to find that place.
        "legend.frameon": False,
        "svg.hashsalt": "swarm",
        "pdf.fonttype": 42,
    }
    with mpl.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # add_fallback_fonts says it once.
        yield


def colour(index: int) -> str:
    """Return the palette's colour at `index`, starting over after the last."""
    return COLOURS[index % len(COLOURS)]


def single(width: float = 6.0, height: float = 3.4) -> tuple[Figure, Axes]:
    """Return a new figure of this size in inches, and its one pair of axes."""
    figure = NotebookFigure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots()


def panels(
    titles: Sequence[str], *, across: int = 3, height: float = 3.0, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """Return a new figure and its axes, one for each title.

    A row has `across` panels and is `height` inches high. `sharing` takes `sharex` and `sharey`.
    """
    columns = min(across, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure = NotebookFigure(
        figsize=(_WIDTH if columns > 1 else 6.0, height * rows), layout="constrained"
    )
    grid = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for axes in grid[len(titles) :]:
        axes.remove()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(short(title, 44), loc="left")
    return figure, grid[: len(titles)]


def short(text: str, most: int = 30) -> str:
    """Return `text`, cut to `most` characters by an ellipsis in its middle."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def wrapped(label: str) -> str:
    """Return an axis's `label` on as many lines as it takes to fit beside a panel."""
    return textwrap.fill(label, 34)


def spans_decades(values: pd.Series) -> bool:
    """Whether these values call for a logarithmic axis."""
    return bool(0 < _LOG_RATIO * values.min() < values.max())


def log_scale(axes: Axes, axis: str = "y") -> None:
    """Make an axis logarithmic, with labels that need no maths parser."""
    axes.set(**{f"{axis}scale": "log"})
    ticks = axes.yaxis if axis == "y" else axes.xaxis
    low, high = ticks.get_view_interval()
    ticks.set_major_locator(LogLocator(subs=(1, 2, 5) if high < _LOG_RATIO * low else (1,)))
    ticks.set_major_formatter("{x:g}")
    ticks.set_minor_formatter("")


def shared_legend(figure: Figure, grid: Sequence[Axes]) -> None:
    """Put one legend above the figure for the labelled lines of all its panels."""
    entries = {
        label: handle
        for axes in grid
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    inches = 0.6 + 0.07 * max(map(len, entries), default=0)
    columns = max(min(len(entries), int(figure.get_figwidth() / inches)), 1)
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns)

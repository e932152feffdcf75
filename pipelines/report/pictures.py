"""The picture in each row of a table, as HTML.

A curve is a few hundred bytes of SVG, since Matplotlib would take a minute to draw a plate's worth.
The rows of one scale share their axes, which the page shows only once a picture is opened.
"""

import base64
from typing import NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator

from swarm.arrays import Floats
from swarm.reporting.blocks import CurvePictures, ImagePictures

# The plot's size in SVG units. page.js has the view that adds the axes around it.
_WIDTH = 400
_HEIGHT = 260
_MARGIN = 0.04  # As a share of each range.
_MOST_POINTS = 400  # One for each unit across.


class RowPictures(NamedTuple):
    """The HTML of each row's picture, and of what they share."""

    caption: str
    rows: list[Markup]
    shared: Markup


class PictureAxis(NamedTuple):
    """The values at an axis's two ends, and their positions in the picture."""

    low: float
    high: float
    start: int
    end: int

    @classmethod
    def spanning(cls, values: Floats, start: int, end: int) -> "PictureAxis":
        """Return the axis that holds all the finite `values`."""
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
        margin = _MARGIN * (high - low) or abs(high) or 1.0
        return cls(low - margin, high + margin, start, end)

    def place(self, values: Floats | float) -> Floats:
        """Return the positions of `values`. Those beyond the axis lie on its ends."""
        return np.asarray(np.interp(values, (self.low, self.high), (self.start, self.end)).round())

    def ticks(self) -> list[tuple[str, str]]:
        """Return the position and the label of each tick."""
        values = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(self.low, self.high))
        inside = values[(self.low <= values) & (values <= self.high)]
        return [(f"{self.place(value):.0f}", f"{value:g}") for value in inside]


def data_uri(content: bytes, media_type: str) -> str:
    """Return an address that holds `content` itself, so that a page needs no other file."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def row_pictures(pictures: CurvePictures | ImagePictures, name: str) -> RowPictures:
    """Return `pictures` as HTML. `name` is their table's, and unique on the page."""
    if isinstance(pictures, CurvePictures):
        return _curves(pictures, name)
    image = Markup('<img alt="" loading="lazy" src="{}">')
    rows = [
        image.format(data_uri(own, "image/jpeg")) if own else Markup() for own in pictures.jpegs
    ]
    return RowPictures(pictures.caption, rows, Markup())


def _curves(curves: CurvePictures, name: str) -> RowPictures:
    count, step = len(curves.points), 1 + len(curves.x) // _MOST_POINTS
    nothing = np.full(count, np.nan)
    levels, marks, tops = (
        nothing if own is None else own for own in (curves.levels, curves.marks, curves.tops)
    )
    scales = pd.Series([0] * count if curves.scales is None else list(curves.scales), dtype=object)
    scale_of, _ = scales.factorize(use_na_sentinel=False)
    across = PictureAxis.spanning(curves.x, 0, _WIDTH)
    ups = [
        PictureAxis.spanning(np.c_[curves.points, levels, tops][own], _HEIGHT, 0)
        for own in (scale_of == scale for scale in np.unique(scale_of))
    ]
    x = across.place(curves.x[::step])
    rows = []
    for row, scale in enumerate(scale_of):
        up = ups[scale]
        dots = "".join(f"M{pair}h0" for pair in _pairs(x, up.place(curves.points[row, ::step])))
        line = [] if curves.lines is None else _pairs(x, up.place(curves.lines[row, ::step]))
        guides = f"M0 {up.place(levels[row]):.0f}H{_WIDTH}" if np.isfinite(levels[row]) else ""
        guides += f"M{across.place(marks[row]):.0f} 0V{_HEIGHT}" if np.isfinite(marks[row]) else ""
        rows.append(
            Markup(
                '<svg viewBox="0 0 {} {}" preserveAspectRatio="none"><use href="#axes-{}-{}"/>'
                '<path class="guides" d="{}"/><path class="dots" d="{}"/><polyline points="{}"/>'
                "</svg>"
            ).format(_WIDTH, _HEIGHT, name, scale, guides, dots, " ".join(line))
        )
    axes = (_axes(f"axes-{name}-{scale}", across, up, curves) for scale, up in enumerate(ups))
    shared = Markup('<svg class="shared"><defs>{}</defs></svg>').format(Markup().join(axes))
    return RowPictures(curves.caption, rows, shared)


def _pairs(x: Floats, y: Floats) -> list[str]:
    known = np.isfinite(x + y)
    return [f"{a},{b}" for a, b in np.column_stack([x, y])[known].astype(int).tolist()]


def _axes(identifier: str, across: PictureAxis, up: PictureAxis, curves: CurvePictures) -> Markup:
    grid = "".join(f"M{place} 0V{_HEIGHT}" for place, _ in across.ticks())
    grid += "".join(f"M0 {place}H{_WIDTH}" for place, _ in up.ticks())
    labels = [(place, str(_HEIGHT + 20), "middle", text) for place, text in across.ticks()]
    labels += [("-6", str(int(place) + 5), "end", text) for place, text in up.ticks()]
    labels += [(str(_WIDTH // 2), str(_HEIGHT + 42), "middle", curves.x_label)]
    labels += [("0", "-10", "start", curves.y_label)]
    text = Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>')
    return Markup('<g id="{}" class="axes"><path d="{}"/>{}</g>').format(
        identifier, grid, Markup().join(text.format(*label) for label in labels)
    )

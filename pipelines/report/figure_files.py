"""Saving a figure as PNG, SVG and PDF, with its layout worked out once for all three."""

from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from swarm.reporting.fonts import add_fallback_fonts

_DPI = 130


def save_figure(figure: Figure, png: Path) -> None:
    """Write `figure` to the file `png`, and beside that as SVG and PDF."""
    add_fallback_fonts(figure)
    FigureCanvasAgg(figure)  # The layout and the PNG then share their measurements of text.
    figure.set_dpi(_DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)  # Any engine, even "none", makes each save draw twice.
    figure.savefig(png, dpi=_DPI)
    _pin_axis_labels(figure)
    figure.savefig(png.with_suffix(".svg"), dpi=_DPI, metadata={"Date": None})
    figure.savefig(png.with_suffix(".pdf"), dpi=_DPI, metadata={"CreationDate": None})


def _pin_axis_labels(figure: Figure) -> None:
    """Keep each label where it was last drawn, or every draw would measure the ticks again."""
    for axes in figure.axes:
        for axis in axes.xaxis, axes.yaxis:
            pixels = axis.label.get_transform().transform(axis.label.get_position())
            axis.set_label_coords(*axes.transAxes.inverted().transform(pixels))

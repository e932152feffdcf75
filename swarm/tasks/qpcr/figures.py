"""Figures of the plate, the fits and the standard curves."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from swarm.arrays import Floats
from swarm.curves.models import MODELS
from swarm.reporting import drawing
from swarm.reporting.blocks import CurvePictures, FigureBlock
from swarm.tasks.qpcr.baseline import baseline_values
from swarm.tasks.qpcr.findings import PlateFindings, QpcrResult
from swarm.tasks.qpcr.plate import (
    INCONCLUSIVE,
    NEGATIVE,
    NOT_AMPLIFIED,
    POSITIVE,
    STANDARD,
    UNKNOWN,
)

_MOST_PANELS = 12  # Bounds the height of a figure.
_GREY = "#aaaaaa"
_COLOURS = {UNKNOWN: 0, NEGATIVE: 1, STANDARD: 2, POSITIVE: 3, INCONCLUSIVE: 4}
_SCALE = (-0.15, 1.05)  # The ends of a shared scale, as shares of the tallest amplified curve.


class PlateFigures:
    """The figures of a study's wells, drawn from their readings and results."""

    def __init__(self, data: PlateFindings, result: QpcrResult) -> None:
        self.wells, plates = result.called_wells, data.plates
        baselines = self.wells.rename(columns=lambda name: name.removeprefix("baseline_"))
        self.cycles = plates.cycles
        self.corrected = plates.readings - baseline_values(baselines, plates.cycles)
        self.model = MODELS[result.model].function
        self.fitted = self._drawn(self.wells.filter(regex="^fit_").to_numpy(float))

    def _drawn(self, params: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.model(self.cycles, *params.T[:, :, None]))

    @cached_property
    def _channels(self) -> pd.Series:
        """Each well's dye, or where the file names none its target."""
        return self.wells["dye"].where(self.wells["dye"] != "", self.wells["target"])

    @cached_property
    def _panels(self) -> dict[str, pd.DataFrame]:
        """The wells of each plate and channel, by a title."""
        several, panels = self.wells["plate"].nunique() > 1, {}
        groups = self.wells.groupby([self.wells["plate"], self._channels], sort=False)
        for (plate, channel), rows in list(groups)[:_MOST_PANELS]:
            targets = rows["target"].unique()
            name = (
                " ".join(dict.fromkeys([*targets, str(channel)])) if len(targets) == 1 else channel
            )
            panels[f"{plate}, " * several + str(name)] = rows
        return panels

    @cached_property
    def _tops(self) -> pd.Series:
        """The tallest amplified curve of each well's plate and channel, or else of its plate.

        On its own scale, any blank looks like a rise. And one wild well would flatten all others.
        """
        heights = pd.DataFrame(self.corrected).max(axis=1).where(self.wells["amplified"])
        plates = self.wells["plate"]
        tops = heights.groupby([plates, self._channels]).transform("max")
        return tops.fillna(tops.groupby(plates).transform("min"))

    def curves(self) -> FigureBlock:
        """Draw every curve above its baseline, in a panel for each plate and channel."""
        figure, grid = drawing.panels(list(self._panels), across=2, height=3.2)
        for axes, rows in zip(grid, self._panels.values(), strict=True):
            kinds = rows["role"].where(rows["amplified"], rows["call"])[~rows["omitted"]]
            for kind, own in kinds.groupby(kinds):
                colour = drawing.colour(_COLOURS[str(kind)]) if kind in _COLOURS else _GREY
                label = f"{kind} that amplified" if kind == NEGATIVE else kind
                paths = np.stack(np.broadcast_arrays(self.cycles, self.corrected[own.index]), -1)
                style: Any = {"colors": colour, "lw": 0.7, "label": label, "rasterized": True}
                axes.add_collection(LineCollection(list(paths), zorder=kind in _COLOURS, **style))
            for level in rows["threshold"].dropna().unique():
                axes.axhline(level, color="black", lw=0.6, ls="--", label="threshold")
            axes.autoscale_view()
            if np.isfinite(top := self._tops[rows.index[0]]):
                axes.set_ylim(_SCALE[0] * top, _SCALE[1] * top)
            axes.set(xlabel="cycle", ylabel="signal above the baseline")
        drawing.shared_legend(figure, grid)
        return FigureBlock("curves", "The readings, less each well's baseline.", figure)

    def plate(self) -> list[FigureBlock]:
        """Draw Cq as a heat map of the plate, if the wells are named by row and column."""
        maps = {title: _on_the_plate(rows, "cq") for title, rows in self._panels.items()}
        maps = {title: cq for title, cq in maps.items() if cq.notna().any(axis=None)}
        if not maps:
            return []
        figure, grid = drawing.panels(list(maps), across=2, height=3.2)
        for axes, (title, cq) in zip(grid, maps.items(), strict=True):
            figure.colorbar(axes.imshow(cq, cmap="viridis_r"), ax=axes, label="Cq", shrink=0.8)
            calls = _on_the_plate(self._panels[title], "call")
            for call, marker in (NOT_AMPLIFIED, "_"), (INCONCLUSIVE, "$?$"):
                down, across = np.nonzero(calls.to_numpy() == call)
                axes.plot(across, down, ls="", marker=marker, ms=5, color="#555555")
            axes.set_xticks(range(cq.shape[1]), list(map(str, cq.columns)), fontsize=7)
            axes.set_yticks(range(len(cq)), list(cq.index), fontsize=7)
        caption = "Cq across the plate. A dash is not amplified, and a question mark inconclusive."
        return [FigureBlock("plate", caption, figure)]

    def pictures(self, rows: pd.Index) -> CurvePictures:
        """Describe the readings and fits of these rows of the wells, on shared scales."""
        wells, tops = self.wells.loc[rows], self._tops[rows].to_numpy()[:, None]
        low, high = np.where(np.isnan(tops), [-np.inf, np.inf], tops * _SCALE).T[:, :, None]
        return CurvePictures(
            caption=(
                "The readings less their baseline, an amplified curve's fit, and dashed lines at"
                " the threshold and the Cq. The wells of a plate and dye are on one scale, and a"
                " reading beyond it lies on its edge."
            ),
            x_label="cycle",
            y_label="signal above the baseline",
            x=self.cycles,
            points=self.corrected[rows].clip(low, high),
            lines=np.where(wells[["amplified"]], self.fitted[rows], np.nan),
            scales=list(zip(wells["plate"], self._tops[rows].fillna(0), strict=True)),
            levels=wells["threshold"].to_numpy(float),
            marks=wells["cq"].to_numpy(float),
            tops=tops[:, 0],
        )

    def against_the_instrument(self) -> FigureBlock:
        """Draw the Cq less the instrument's against the instrument's, for wells that have both."""
        figure, axes = drawing.single(6.5, 3.2)
        for turn, (title, rows) in enumerate(self._panels.items()):
            points = rows["instrument_cq"], rows["cq_difference"]
            axes.plot(*points, ".", ms=4, color=drawing.colour(turn), label=title)
        axes.axhline(0, color="black", lw=0.6)
        axes.set(xlabel="the instrument's Cq", ylabel="difference, in cycles")
        drawing.shared_legend(figure, [axes])
        caption = "Cq less the instrument's, less the median difference of the plate and target."
        return FigureBlock("instrument", caption, figure)

    def standard_curves(self, table: pd.DataFrame) -> FigureBlock:
        """Draw Cq against quantity for each standard curve in `table`."""
        curves = table[:_MOST_PANELS].to_dict("records")
        titles = [f"{curve['target']}, {curve['plate']}" for curve in curves]
        figure, grid = drawing.panels(titles, across=2, height=3.4)
        for axes, curve in zip(grid, curves, strict=True):
            wells = self.wells
            own = wells[(wells["plate"] == curve["plate"]) & (wells["target"] == curve["target"])]
            unknown, known = own[own["role"] == UNKNOWN], np.log10(own["known_quantity"])
            ends = np.array([known.min(), known.max()])
            axes.plot(ends, curve["intercept"] + curve["slope"] * ends, color="black", lw=0.8)
            axes.plot(np.log10(unknown["quantity"]), unknown["cq"], "x", ms=4, label="unknown")
            axes.plot(known, own["cq"], "o", ms=4, color=drawing.colour(2), label="standard")
            facts = "slope {slope:.3f}\nefficiency {efficiency:.1%}\nR² {r2:.4f}".format_map(curve)
            axes.text(0.97, 0.95, facts, transform=axes.transAxes, ha="right", va="top")
            axes.set(xlabel="log10 quantity", ylabel="Cq")
        drawing.shared_legend(figure, grid)
        return FigureBlock("standard_curves", "Cq against the quantity.", figure)

    def failures_alone(self, fits: pd.DataFrame) -> FigureBlock:
        """Draw the worst of a local solver's own `fits` beside the best ones."""
        alone = fits.set_axis(self.wells.index[self.wells["sse"].notna()])
        worst = alone[self.wells["amplified"].reindex(alone.index)].nsmallest(3, "r2")
        worst = worst if len(worst) else alone[:3]
        method, drawn = alone["method"].iloc[0], self._drawn(worst.iloc[:, :-2].to_numpy(float))
        figure, grid = drawing.panels(list(self.wells.loc[worst.index, "well"]))
        for axes, row, lone in zip(grid, worst.index, drawn, strict=True):
            axes.plot(
                self.cycles, self.corrected[row], ".", ms=3, color="#888888", label="readings"
            )
            axes.plot(self.cycles, self.fitted[row], label="best fit")
            axes.plot(self.cycles, lone, label=method)
            axes.set(xlabel="cycle")
        drawing.shared_legend(figure, grid)
        return FigureBlock("alone", f"The worst fits of {method}, from one random start.", figure)


def _on_the_plate(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """A column's values by row letter and column number, if all wells are named so."""
    places = [re.fullmatch(r"([A-P])0*([1-9]|1\d|2[0-4])", well.upper()) for well in rows["well"]]
    named = [(place[1], int(place[2])) for place in places if place]
    if len(set(named)) < len(rows):
        return pd.DataFrame()
    is_large = any(letter > "H" or number > 12 for letter, number in named)
    letters, numbers = ("ABCDEFGHIJKLMNOP", 24) if is_large else ("ABCDEFGH", 12)
    values = pd.Series(rows[column].to_numpy(), pd.MultiIndex.from_tuples(named)).unstack()
    return values.reindex(index=list(letters), columns=range(1, numbers + 1))

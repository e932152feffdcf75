"""Figures of the plate, the fits and the standard curves."""

import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from swarm.arrays import Floats
from swarm.curves.models import MODELS
from swarm.reporting import drawing
from swarm.reporting.blocks import CurvePictures, FigureBlock
from swarm.tasks.qpcr.baseline import lines
from swarm.tasks.qpcr.findings import PlateFindings, QpcrResult
from swarm.tasks.qpcr.plate import NEGATIVE, POSITIVE, STANDARD, UNKNOWN

_MOST_PANELS = 12  # Bounds the height of a figure.
_ROLE_COLOURS = {UNKNOWN: 0, NEGATIVE: 1, STANDARD: 2, POSITIVE: 3}


class PlateFigures:
    """The figures of a study's wells, drawn from their readings and results."""

    def __init__(self, data: PlateFindings, result: QpcrResult) -> None:
        self.wells, plates = result.wells, data.plates
        baselines = self.wells.rename(columns=lambda name: name.removeprefix("baseline_"))
        self.cycles, self.readings = plates.cycles, plates.readings
        self.corrected = plates.readings - lines(baselines, plates.cycles)
        self.model = MODELS[result.model].function
        self.fitted = self._drawn(self.wells.filter(regex="^fit_").to_numpy(float))
        several = self.wells["plate"].nunique() > 1
        runs = list(self.wells.groupby(["plate", "target"], sort=False))[:_MOST_PANELS]
        self.runs = {f"{plate}, " * several + str(target): rows for (plate, target), rows in runs}

    def _drawn(self, params: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.model(self.cycles, *params.T[:, :, None]))

    def _segments(self, y: Floats) -> Floats:
        return np.stack(np.broadcast_arrays(self.cycles, y), axis=-1)

    def curves(self) -> FigureBlock:
        """Draw every curve above its baseline, in a panel for each plate and target."""
        figure, grid = drawing.panels(list(self.runs), across=2, height=3.2)
        for axes, rows in zip(grid, self.runs.values(), strict=True):
            for role, own in rows[~rows["omitted"]].groupby("role"):
                colour, paths = drawing.colour(_ROLE_COLOURS[str(role)]), self.corrected[own.index]
                style: Any = {"colors": colour, "lw": 0.7, "label": role, "rasterized": True}
                axes.add_collection(LineCollection(list(self._segments(paths)), **style))
            if np.isfinite(level := rows["threshold"].iloc[0]):
                axes.axhline(level, color="black", lw=0.8, ls="--", label="threshold")
            axes.autoscale_view()
            axes.set(xlabel="cycle", ylabel="signal above the baseline")
        drawing.shared_legend(figure, grid)
        return FigureBlock("curves", "The readings, less each well's baseline.", figure)

    def plate(self) -> list[FigureBlock]:
        """Draw Cq as a heat map of the plate, if the wells are named by row and column."""
        maps = {title: _on_the_plate(rows) for title, rows in self.runs.items()}
        maps = {title: cq for title, cq in maps.items() if cq.notna().any(axis=None)}
        if not maps:
            return []
        figure, grid = drawing.panels(list(maps), across=2, height=3.2)
        for axes, cq in zip(grid, maps.values(), strict=True):
            figure.colorbar(axes.imshow(cq, cmap="viridis_r"), ax=axes, label="Cq", shrink=0.8)
            axes.set_xticks(range(cq.shape[1]), list(map(str, cq.columns)), fontsize=7)
            axes.set_yticks(range(len(cq)), list(cq.index), fontsize=7)
        return [FigureBlock("plate", "Cq across the plate. A well without one is blank.", figure)]

    def pictures(self) -> CurvePictures:
        """Describe each well's readings and fit. The wells of a plate and target share a scale."""
        return CurvePictures(
            caption=(
                "The readings, the fitted curve, and dashed lines at the threshold and the Cq. All"
                " wells of a plate and target are on one scale."
            ),
            x_label="cycle",
            y_label="signal above the baseline",
            x=self.cycles,
            points=self.corrected,
            lines=self.fitted,
            scales=list(zip(self.wells["plate"], self.wells["target"], strict=True)),
            levels=self.wells["threshold"].to_numpy(float),
            marks=self.wells["cq"].to_numpy(float),
        )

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


def _on_the_plate(rows: pd.DataFrame) -> pd.DataFrame:
    """Cq by row letter and column number, if all wells are named so."""
    places = [re.fullmatch(r"([A-P])0*([1-9]|1\d|2[0-4])", well.upper()) for well in rows["well"]]
    named = [(place[1], int(place[2])) for place in places if place]
    if len(set(named)) < len(rows):
        return pd.DataFrame()
    is_large = any(letter > "H" or number > 12 for letter, number in named)
    letters, numbers = ("ABCDEFGHIJKLMNOP", 24) if is_large else ("ABCDEFGH", 12)
    cq = pd.Series(rows["cq"].to_numpy(), pd.MultiIndex.from_tuples(named)).unstack()
    return cq.reindex(index=list(letters), columns=range(1, numbers + 1))

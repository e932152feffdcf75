"""Where a search's evaluations lie: as parallel coordinates, and as a slice for each parameter."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from swarm.arrays import Floats
from swarm.errors import unknown
from swarm.reporting import drawing
from swarm.reporting.blocks import FigureBlock, counted, shown
from swarm.search.summary import Run

_MOST_AXES = 12  # More cannot be read side by side.
_MOST_EVALUATIONS = 600  # More would only cover one another.
_MOST_OPTIONS_NAMED = 12
_COLOUR_MAP = "viridis"


class Coordinate(NamedTuple):
    """One parameter, one entry of a vector, or one objective, over some evaluations.

    `values` are NaN where a parameter is absent. Those of a choice are places among its `options`.
    """

    name: str
    values: Floats
    is_log: bool = False
    options: Sequence[str] = ()

    def heights(self) -> Floats:
        """Return the values, scaled from 0 at the lowest to 1 at the highest."""
        values = np.log(self.values) if self.is_log else self.values
        low, high = np.nanmin(values), np.nanmax(values)
        return (values - low) / (high - low) if high > low else values * 0 + 0.5

    def labels(self) -> list[tuple[float, str]]:
        """Return the height and the text of each option, or else of the two ends."""
        named = 0 < len(self.options) <= _MOST_OPTIONS_NAMED
        ends = [np.nanargmin(self.values), np.nanargmax(self.values)]
        rows = np.unique(self.values, return_index=True)[1] if named else np.unique(ends)
        return [
            (height, self.options[int(value)] if self.options else shown(float(f"{value:.3g}")))
            for height, value in zip(self.heights()[rows], self.values[rows], strict=True)
            if np.isfinite(value)
        ]


class Landscape:
    """The feasible, fully scored evaluations of some searches of one problem.

    Args:
        runs: The searches.
        names: The parameters to show. By default, the first twelve axes of the space.

    Attributes:
        parameters: Empty if there is nothing to show.

    Raises:
        InputError: A name is not in the space.
    """

    def __init__(self, runs: Sequence[Run], names: Sequence[str] | None = None) -> None:
        self._about = about = runs[0].summary
        for name in set(names or ()) - set(about.space):
            raise unknown("parameter", name, about.space)
        table = pd.concat((run.table for run in runs), ignore_index=True)
        usable = table[(table["status"] == "ok") & (table["violation"] == 0)]
        # The worst come first, so that the best are drawn on top. An even sample keeps the best.
        losses = usable[about.value_names[0]] * about.signs[0]
        ranked = usable.loc[losses.sort_values(kind="stable").index]
        self._rows = rows = ranked.iloc[:: 1 + len(ranked) // _MOST_EVALUATIONS].iloc[::-1]
        axes = [
            coordinate
            for name in (names or about.space if len(rows) else ())
            for coordinate in _coordinates(name, about.space[name], rows)
        ]
        self.parameters = axes[:_MOST_AXES]
        labels = about.value_names if len(about.value_names) > 1 else [about.measure]
        self._objectives = [
            Coordinate(label, rows[name].to_numpy(float), drawing.spans_decades(rows[name]))
            for label, name in zip(labels, about.value_names, strict=True)
        ]
        self._scope = counted(len(usable), "complete and feasible evaluation")
        self._scope = (
            f"{len(rows)} of the {self._scope}" if len(rows) < len(usable) else self._scope
        )
        self._scope += f", on {_MOST_AXES} of {len(axes)} axes" * (len(axes) > _MOST_AXES)

    def parallel_coordinates(self) -> FigureBlock:
        """Draw each evaluation as a line across an axis for each parameter and objective."""
        coordinates = [*self.parameters, *self._objectives]
        heights = np.column_stack([own.heights() for own in coordinates])
        lines = np.stack(np.broadcast_arrays(np.arange(len(coordinates)), heights), axis=-1)
        figure, axes = drawing.single(min(2.5 + 1.1 * len(coordinates), 11.0), 3.6)
        style: Any = {"cmap": f"{_COLOUR_MAP}_r", "lw": 0.7, "alpha": 0.6, "rasterized": True}
        axes.add_collection(LineCollection(list(lines), array=np.arange(len(lines)), **style))
        axes.plot(*lines[-1].T, "o-", color=drawing.colour(1), lw=1.8, markersize=4)
        axes.vlines(range(len(coordinates)), 0, 1, color="black", lw=0.8)
        backing = {"facecolor": "white", "alpha": 0.8, "lw": 0, "pad": 1}
        for place, coordinate in enumerate(coordinates):
            for height, text in coordinate.labels():
                text = drawing.short(text, 14)
                axes.text(place + 0.05, height, text, size=8, va="center", bbox=backing)
        names = [drawing.short(own.name) for own in coordinates]
        axes.set_xticks(range(len(names)), names, rotation=20, ha="right", rotation_mode="anchor")
        axes.set(yticks=[], xlim=(-0.2, len(names) - 0.5), ylim=(-0.05, 1.05))
        axes.spines[:].set_visible(False)
        caption = (
            f"Parallel coordinates of {self._about.name}: {self._scope}."
            f" Darker lines have a better {self._objectives[0].name}, and the best is orange."
        )
        return FigureBlock("parallel_coordinates", caption, figure)

    def slices(self) -> FigureBlock:
        """Draw each objective against each parameter, with later evaluations darker."""
        views = [(up, across) for up in self._objectives for across in self.parameters]
        columns = min(len(self.parameters), 4) if len(self._objectives) == 1 else None
        figure, grid = drawing.panels(
            [""] * len(views), across=columns or len(self.parameters), height=2.6, sharey="row"
        )
        order = self._rows["evaluation"]
        for axes, (up, across) in zip(grid, views, strict=True):
            dots = axes.scatter(across.values, up.values, 9, order, cmap=f"{_COLOUR_MAP}_r", lw=0)
            axes.set(xlabel=drawing.short(across.name))
            if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
                axes.set(ylabel=drawing.wrapped(up.name))
            for axis, coordinate in ("x", across), ("y", up):
                if coordinate.is_log:
                    drawing.log_scale(axes, axis)
            if 0 < len(across.options) <= _MOST_OPTIONS_NAMED:
                options = [drawing.short(option, 14) for option in across.options]
                axes.set_xticks(range(len(options)), options, rotation=30, ha="right")
        figure.colorbar(dots, ax=grid, label="evaluation")
        return FigureBlock("slices", f"Each parameter against the value: {self._scope}.", figure)


def _coordinates(name: str, entry: dict[str, Any], rows: pd.DataFrame) -> Iterator[Coordinate]:
    column = rows[entry["column"]]
    if entry["type"] == "choice" and not entry.get("when"):  # The table has a gap for None.
        column = column.astype(object).fillna("None")
    if (present := column.dropna()).empty:
        return
    if entry["type"] == "choice":
        places, options = column.map(str, "ignore").astype("str").factorize(sort=True)
        yield Coordinate(name, np.where(places < 0, np.nan, places), options=list(options))
    elif isinstance(present.iloc[0], np.ndarray):
        vectors = pd.DataFrame(np.stack(present.tolist()), present.index).reindex(column.index)
        for place, values in vectors.items():
            yield Coordinate(f"{name}[{place}]", values.to_numpy(float), bool(entry.get("log")))
    else:
        yield Coordinate(name, column.to_numpy(float), bool(entry.get("log")))

"""How searches progressed, across algorithms and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from swarm.arrays import Floats, Ints
from swarm.candidates import pareto
from swarm.reporting import drawing
from swarm.reporting.blocks import FigureBlock, TableBlock, with_spread
from swarm.search.summary import Run, Summary

_CURVE_POINTS = 150  # About one for every two pixels of a panel.
_FRONT_CURVE_POINTS = 25  # Fewer, since each costs a hypervolume.
_CHECKPOINTS = (0.1, 0.25, 0.5, 0.75, 1.0)  # Shares of the budget.


@dataclass(frozen=True)
class SearchComparison:
    """The searches of one case, compared across algorithms and seeds.

    With several objectives, a search's loss is the share by which its hypervolume falls short of
    that of all their fronts together.
    """

    runs: Sequence[Run]

    @property
    def summary(self) -> Summary:
        """The first search's summary, whose case, space and budget stand for all."""
        return self.runs[0].summary

    @property
    def has_front(self) -> bool:
        """Whether there are several objectives."""
        return len(self.summary.value_names) > 1

    @property
    def measure(self) -> str:
        """What the loss is, in words."""
        return "hypervolume shortfall" if self.has_front else self.summary.measure

    @cached_property
    def by_algorithm(self) -> dict[str, list[Run]]:
        """The runs of each algorithm, in the order in which the algorithms first appear."""
        names = dict.fromkeys(run.summary.algorithm for run in self.runs)
        return {name: [r for r in self.runs if r.summary.algorithm == name] for name in names}

    @cached_property
    def _joint_front(self) -> tuple[Floats, Floats, float]:
        """The reference point, the ideal point, and the hypervolume of all fronts together."""
        joint = np.concatenate([run.front for run in self.runs])
        if not len(joint):
            return np.zeros(joint.shape[1]), np.zeros(joint.shape[1]), 1.0
        joint = joint[pareto.non_dominated(joint)]
        spans = np.ptp(joint, axis=0)
        reference = joint.max(axis=0) + np.where(spans > 0, 0.1 * spans, 1.0)
        return reference, joint.min(axis=0), pareto.hypervolume(joint, reference)

    def _shortfall(self, values: Floats) -> float:
        reference, ideal, whole = self._joint_front
        values = values[np.isfinite(values[:, 0])]
        return 1 - pareto.hypervolume(values, reference, ideal) / whole if len(values) else np.inf

    def final_loss(self, run: Run) -> float:
        """Return the loss that `run` ended with, or infinity if it found nothing feasible."""
        if self.has_front:
            return self._shortfall(run.front)
        return np.inf if run.summary.best_value is None else run.summary.best_value

    def loss_after(self, run: Run, counts: Ints) -> Floats:
        """Return the best loss after each count of evaluations, also past the search's end."""
        if self.has_front:
            return np.array([self._shortfall(run.values[:count]) for count in counts])
        best = np.minimum.accumulate(np.append(np.inf, run.values[:, 0]))
        return best[np.minimum(counts, len(run.values))]

    def curves(self, counts: Ints | None = None) -> pd.DataFrame:
        """Return every search's best loss after these `counts`, or at even steps, in long form."""
        if counts is None:
            longest = max(len(run.values) for run in self.runs)
            points = _FRONT_CURVE_POINTS if self.has_front else _CURVE_POINTS
            counts = np.unique(np.linspace(1, max(longest, 1), points).round().astype(np.int64))
        parts = (
            pd.DataFrame({"evaluations": counts, "best": self.loss_after(run, counts)}).assign(
                case=self.summary.case, algorithm=run.summary.algorithm, seed=run.summary.seed
            )
            for run in self.runs
        )
        return pd.concat(parts)[["case", "algorithm", "seed", "evaluations", "best"]]


def algorithm_colours(comparisons: Sequence[SearchComparison]) -> dict[str, str]:
    """Return a colour for each algorithm, the same in every figure of a report."""
    names = dict.fromkeys(name for comparison in comparisons for name in comparison.by_algorithm)
    return {name: drawing.colour(index) for index, name in enumerate(names)}


def convergence_figure(comparisons: Sequence[SearchComparison]) -> FigureBlock:
    """Draw the best loss against the evaluations, in a panel for each case."""
    figure, grid = drawing.panels([comparison.summary.case for comparison in comparisons])
    colours = algorithm_colours(comparisons)
    for axes, comparison in zip(grid, comparisons, strict=True):
        drawn = []
        for name, rows in comparison.curves().groupby("algorithm", sort=False):
            seeds = rows.groupby("evaluations")["best"]
            finite = rows["best"].replace(np.inf, np.nan).groupby(rows["evaluations"].to_numpy())
            median = seeds.median().replace(np.inf, np.nan)
            colour = colours[str(name)]
            axes.plot(median.index, median, label=name, drawstyle="steps-post", color=colour)
            axes.fill_between(
                median.index,
                finite.min(),
                finite.max(),
                step="post",
                alpha=0.15,
                lw=0,
                color=colour,
            )
            drawn.append(pd.DataFrame({"low": finite.min(), "median": median}))
        _limit_y_axis(axes, pd.concat(drawn).dropna())
        axes.set(xlabel="evaluations", ylabel=comparison.measure)
    drawing.shared_legend(figure, grid)
    caption = "The best feasible value so far: the median over seeds, and their range."
    return FigureBlock("convergence", caption, figure)


def _limit_y_axis(axes: Axes, drawn: pd.DataFrame) -> None:
    """The first few evaluations are often so poor that they would flatten the rest."""
    if drawn.empty:
        return
    low = drawn["low"].min()
    high = drawn.loc[drawn.index >= 0.05 * drawn.index.max(), "median"].max()
    if low > 0 and high / low > 30:
        drawing.log_scale(axes)
    elif high > low:
        axes.set_ylim(low - 0.05 * (high - low), high + 0.3 * (high - low))


def convergence_table(comparisons: Sequence[SearchComparison]) -> TableBlock:
    """Tabulate the best loss at shares of the budget. The CSV file has the whole curves."""
    parts = []
    for comparison in comparisons:
        counts = np.ceil(np.array(_CHECKPOINTS) * comparison.summary.budget).astype(np.int64)
        shares = np.resize(
            [f"{share:.0%}" for share in _CHECKPOINTS], len(counts) * len(comparison.runs)
        )
        parts.append(comparison.curves(counts).assign(share=shares))
    rows = pd.concat(parts).replace(np.inf, np.nan)
    wide = rows.pivot_table("best", ["case", "algorithm"], "share", with_spread, sort=False)
    caption = "The best value after each share of the budget: mean ± standard deviation over seeds."
    everything = pd.concat(comparison.curves() for comparison in comparisons).replace(
        np.inf, np.nan
    )
    return TableBlock("convergence", caption, everything, wide.reset_index())

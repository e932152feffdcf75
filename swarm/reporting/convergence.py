"""How searches progressed, across algorithms and seeds, as a figure and a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from swarm.reporting import drawing
from swarm.reporting.blocks import FigureBlock, TableBlock, with_spread
from swarm.reporting.comparison import SearchComparison

_CHECKPOINTS = (0.1, 0.25, 0.5, 0.75, 1.0)  # Shares of the budget.
_EARLY_SHARE = 0.05  # Of the evaluations. Their values are often so poor as to flatten the rest.
_NOISE = (
    "Under noise the best draw is partly luck, so this is the median of the latest draws, over a"
    " tenth of the budget."
)


def algorithm_colours(comparisons: Sequence[SearchComparison]) -> dict[str, str]:
    """Return a colour for each algorithm, the same in every figure of a report."""
    names = dict.fromkeys(name for comparison in comparisons for name in comparison.by_algorithm)
    return {name: drawing.colour(index) for index, name in enumerate(names)}


def _column(comparison: SearchComparison) -> str:
    return "recent" if comparison.is_noisy else "best"


def convergence_figure(comparisons: Sequence[SearchComparison]) -> FigureBlock:
    """Draw the best value against the evaluations, in a panel for each case."""
    figure, grid = drawing.panels([own.summary.case for own in comparisons], height=3.4)
    colours = algorithm_colours(comparisons)
    for axes, comparison in zip(grid, comparisons, strict=True):
        drawn = [_draw(axes, comparison, name, colours[name]) for name in comparison.by_algorithm]
        _limit_y_axis(axes, pd.concat(drawn), comparison.higher_is_better)
        if comparison.curves["best"].isna().all():
            axes.text(0.5, 0.5, "no feasible point", ha="center", transform=axes.transAxes)
        each = " of each problem" * comparison.is_batch
        measure = comparison.measure + ": median of the latest draws" * comparison.is_noisy
        axes.set(xlabel=f"evaluations{each}", ylabel=drawing.wrapped(measure))
    drawing.shared_legend(figure, grid)
    caption = "The best feasible value so far. A dot marks where a search ended."
    if any(comparison.is_noisy for comparison in comparisons):
        caption = f"{_NOISE} A dot is a search's winner, measured afresh."
    if any(len(runs) > 1 for own in comparisons for runs in own.by_algorithm.values()):
        caption += " A line is the median over seeds, and its band their range."
    return FigureBlock("convergence", caption, figure)


def _draw(axes: Axes, comparison: SearchComparison, algorithm: str, colour: str) -> pd.DataFrame:
    """Draw one algorithm's seeds up to the end of the longest, and return what must be in view."""
    rows, sign = comparison.curves[comparison.curves["algorithm"] == algorithm], comparison.sign
    seeds = rows.pivot(index="evaluations", columns="seed", values=_column(comparison)).ffill()
    # A seed with nothing feasible counts as the worst. Left out, it would make the rest look good.
    losses = (seeds * sign).fillna(np.inf)
    median, best, worst = (
        (own * sign).replace([np.inf, -np.inf], np.nan)
        for own in (losses.median(axis=1), losses.min(axis=1), losses.max(axis=1))
    )
    axes.plot(median.index, median, label=algorithm, drawstyle="steps-post", color=colour)
    axes.fill_between(median.index, best, worst, step="post", alpha=0.15, lw=0, color=colour)
    ends = rows.drop_duplicates("seed", keep="last").set_index("evaluations")["best"]
    axes.plot(ends.index, ends, "o", markersize=3.5, color=colour)
    return pd.concat([median, best, ends]).dropna().to_frame("value")


def _limit_y_axis(axes: Axes, drawn: pd.DataFrame, higher_is_better: bool) -> None:
    values = drawn.loc[drawn.index >= _EARLY_SHARE * drawn.index.max(), "value"]
    low, high = values.min(), values.max()
    if drawing.spans_decades(values):
        drawing.log_scale(axes)
    elif high > low:
        below, above = (0.3, 0.05) if higher_is_better else (0.05, 0.3)
        axes.set_ylim(low - below * (high - low), high + above * (high - low))


def convergence_table(comparisons: Sequence[SearchComparison]) -> TableBlock:
    """Tabulate the best value at shares of the budget. The CSV file has the whole curves."""
    shares, rows = [f"{share:.0%}" for share in _CHECKPOINTS], []
    for comparison in comparisons:
        counts = np.ceil(np.array(_CHECKPOINTS) * comparison.summary.budget).astype(np.int64)
        for name, runs in comparison.by_algorithm.items():
            values = [comparison.values_after(run, counts)[_column(comparison)] for run in runs]
            seeds = pd.DataFrame(values, columns=shares)
            cells = {s: with_spread(seeds[s]) if seeds[s].notna().all() else None for s in shares}
            rows.append({"case": comparison.summary.case, "algorithm": name} | cells)
    table = pd.DataFrame(rows, dtype=object)
    caption = "The best value after each share of the budget: mean ± standard deviation over seeds."
    if any(comparison.is_noisy for comparison in comparisons):
        caption += f" {_NOISE}"
    if table.isna().any(axis=None):
        caption += " A cell is empty until every seed has a feasible point."
    return TableBlock("convergence", caption, pd.concat(own.curves for own in comparisons), table)

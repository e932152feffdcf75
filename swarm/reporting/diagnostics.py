"""Diagnostics that apply to some searches only: fronts, constraints and kinds of move."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from swarm.reporting import drawing
from swarm.reporting.blocks import Block, FigureBlock, TableBlock, spread_by
from swarm.reporting.comparison import SearchComparison
from swarm.reporting.convergence import algorithm_colours
from swarm.search.summary import Run

_MOST_PAIRS = 6  # Of objectives; that is every pair of four.
_MOVE_BINS = 25
_FEWEST_MOVES = 50  # Fewer are only counted: each share would rest on a handful.


def front_blocks(comparisons: Sequence[SearchComparison]) -> list[Block]:
    """Draw the Pareto fronts, two objectives to a panel. A single objective gives no block."""
    views = [
        (comparison, pair)
        for comparison in comparisons
        for pair in itertools.combinations(range(len(comparison.summary.value_names)), 2)
    ][:_MOST_PAIRS]
    if not views:
        return []
    figure, grid = drawing.panels([comparison.summary.case for comparison, _ in views], height=4.2)
    colours = algorithm_colours(comparisons)
    for axes, (comparison, (across, up)) in zip(grid, views, strict=True):
        for place, (name, runs) in enumerate(comparison.by_algorithm.items()):
            points = np.concatenate([run.front for run in runs]) * comparison.summary.signs
            x, y, colour = points[:, across], points[:, up], colours[name]
            axes.scatter(x, y, s=9, c=colour, label=name, alpha=0.6, lw=0, zorder=20 - place)
        axes.set(
            xlabel=comparison.summary.value_names[across], ylabel=comparison.summary.value_names[up]
        )
    drawing.shared_legend(figure, grid)
    return [
        FigureBlock("fronts", "The Pareto front that each seed of each algorithm found.", figure)
    ]


def constraint_blocks(runs: Sequence[Run]) -> list[Block]:
    """Tabulate how soon and how often each method was feasible, if any broke a constraint."""
    if not any(run.table["violation"].any() for run in runs):
        return []
    table = pd.DataFrame(map(_constraint_record, runs))
    caption = "How each method met the constraints: mean ± standard deviation over seeds."
    return [TableBlock("constraints", caption, table, spread_by(table, ["case", "method"]))]


def _constraint_record(run: Run) -> dict[str, Any]:
    feasible, violation = np.flatnonzero(np.isfinite(run.values[:, 0])), run.table["violation"]
    generation = evaluation = np.nan
    if len(feasible):
        generation, evaluation = run.table["generation"].iloc[feasible[0]], feasible[0] + 1
    return {
        "case": run.summary.case,
        "method": run.summary.algorithm,
        "first feasible generation": generation,
        "first feasible evaluation": evaluation,
        "share infeasible": (violation > 0).mean(),
        "mean violation": violation.mean(),
    }


def move_blocks(comparisons: Sequence[SearchComparison]) -> list[Block]:
    """Draw the share of each kind of move over time, for algorithms that have several."""
    shares, counts = {}, {}
    for name, runs in comparisons[-1].by_algorithm.items():
        tables = [run.table[["evaluation", "move"]] for run in runs if len(run.table)]
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame({"move": []})
        kinds = set(table["move"]) - {"scatter", "start", "confirm", "estimate"}
        if len(kinds) > 1:
            counts[name] = table["move"].value_counts(sort=False)
            width = max((table["evaluation"].max() + 1) // _MOVE_BINS, 5)
            bins = table["evaluation"] // width * width + width / 2
            shares[name] = pd.crosstab(bins, table["move"], normalize="index")
    if not shares:
        return []
    case = comparisons[-1].summary.case
    caption = f"The moves behind the evaluations of {case}, over all seeds."
    if all(own.sum() < _FEWEST_MOVES for own in counts.values()):
        rows = pd.concat(counts, names=["method", "move"]).reset_index(name="evaluations")
        return [TableBlock("moves", caption, rows)]
    moves = sorted({str(move) for table in shares.values() for move in table})
    figure, grid = drawing.panels(list(shares), height=2.6, sharey=True)
    for axes, table in zip(grid, shares.values(), strict=True):
        colours = [drawing.colour(moves.index(str(move))) for move in table]
        axes.stackplot(table.index, table.to_numpy().T, labels=table.columns, colors=colours)
        axes.set(xlabel="evaluations", ylabel="share", ylim=(0, 1))
        axes.margins(x=0)
    drawing.shared_legend(figure, grid)
    return [FigureBlock("moves", caption, figure)]

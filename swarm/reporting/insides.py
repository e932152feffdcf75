"""Views into searches that only some have: fronts, constraints and several kinds of move."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from swarm.reporting import drawing
from swarm.reporting.blocks import Block, Picture, Table, spread_by
from swarm.reporting.convergence import Contest, algorithm_colours
from swarm.search.summary import Run

_MOST_PAIRS = 6
_MOVE_BINS = 25


def front_blocks(contests: Sequence[Contest]) -> list[Block]:
    views = [
        (contest, pair)
        for contest in contests
        for pair in itertools.combinations(range(len(contest.about.value_names)), 2)
    ][:_MOST_PAIRS]
    if not views:
        return []
    figure, grid = drawing.panels([contest.about.case for contest, _ in views], height=4.2)
    colours = algorithm_colours(contests)
    for axes, (contest, (across, up)) in zip(grid, views, strict=True):
        for place, (name, runs) in enumerate(contest.by_algorithm.items()):
            points = np.concatenate([run.front for run in runs])
            x, y, ink = points[:, across], points[:, up], colours[name]
            axes.scatter(x, y, s=9, c=ink, label=name, alpha=0.6, lw=0, zorder=20 - place)
        axes.set(xlabel=contest.about.value_names[across], ylabel=contest.about.value_names[up])
    drawing.shared_legend(figure, grid)
    return [Picture("fronts", "The Pareto front that each seed of each algorithm found.", figure)]


def constraint_blocks(runs: Sequence[Run]) -> list[Block]:
    if not any(run.table["violation"].any() for run in runs):
        return []
    table = pd.DataFrame(map(_constraint_record, runs))
    caption = "How each method met the constraints: mean ± standard deviation over seeds."
    return [Table("constraints", caption, table, spread_by(table, ["case", "method"]))]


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


def move_blocks(contests: Sequence[Contest]) -> list[Block]:
    shares = {}
    for name, runs in contests[-1].by_algorithm.items():
        tables = [run.table[["evaluation", "move"]] for run in runs if len(run.table)]
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame({"move": []})
        if len(set(table["move"]) - {"scatter", "start", "confirm", "estimate"}) > 1:
            width = max((table["evaluation"].max() + 1) // _MOVE_BINS, 5)
            bins = table["evaluation"] // width * width + width / 2
            shares[name] = pd.crosstab(bins, table["move"], normalize="index")
    if not shares:
        return []
    moves = sorted({str(move) for table in shares.values() for move in table})
    figure, grid = drawing.panels(list(shares), height=2.6, sharey=True)
    for axes, table in zip(grid, shares.values(), strict=True):
        colours = [drawing.colour(moves.index(str(move))) for move in table]
        axes.stackplot(table.index, table.to_numpy().T, labels=table.columns, colors=colours)
        axes.set(xlabel="evaluations", ylabel="share", ylim=(0, 1))
        axes.margins(x=0)
    drawing.shared_legend(figure, grid)
    caption = f"The moves behind the evaluations of {contests[-1].about.case}, over all seeds."
    return [Picture("moves", caption, figure)]

"""Methods across several problems: mean ranks, and a critical-difference diagram (Demšar 2006)."""

import itertools
import math

import numpy as np
import pandas as pd
import scipy

from swarm.data.table import some
from swarm.reporting import drawing
from swarm.reporting.blocks import Blocks, FigureBlock, TableBlock
from swarm.reporting.comparison import SearchComparison
from swarm.reporting.statistics import LEVEL, levelled

_OVERHANG = 0.005  # Of a bar beyond its methods, as a share of the axis, so that a tie has one.


def mean_losses(comparison: SearchComparison) -> pd.Series:
    """Return each method's mean loss over seeds, with one number for those that are level."""
    means = comparison.finals.groupby("method", sort=False)["loss"].mean()
    return pd.Series(levelled(means.to_numpy(), comparison.tolerance), means.index)


def complete_block(losses: pd.DataFrame) -> pd.DataFrame:
    """Return the most problems (rows) and methods (columns) of `losses` that have no gap."""
    tried = dict.fromkeys(frozenset(row.dropna().index) for _, row in losses.iterrows())
    shared = dict.fromkeys(a & b for a, b in itertools.combinations_with_replacement(tried, 2))
    blocks = (losses.loc[:, losses.columns.isin(methods)].dropna() for methods in shared)
    usable = [block for block in blocks if min(block.shape) > 1]
    return max(usable, key=lambda block: block.size, default=pd.DataFrame())


def critical_difference(methods: int, problems: int) -> float:
    """Return the least gap between two mean ranks that Nemenyi's test takes to be no chance."""
    quantile = scipy.stats.studentized_range.ppf(1 - LEVEL, methods, np.inf)
    return float(quantile * math.sqrt(methods * (methods + 1) / (12 * problems)))


def rank_blocks(losses: pd.DataFrame, noun: str) -> Blocks:
    """Yield the mean ranks and their diagram, if several methods ran on several problems.

    `losses` has a row for each problem and a column for each method. `noun` names the problems.
    """
    if (block := complete_block(losses)).empty:
        return
    ranks, (problems, methods) = block.rank(axis=1), block.shape
    means = ranks.mean().sort_values(kind="stable")
    difference = critical_difference(methods, problems)
    behind = means.index[means - means.min() > difference]
    left_out = [*losses.columns.difference(block.columns), *losses.index.difference(block.index)]
    yield (
        f"Over {problems} {noun}, the best mean rank is {means.min():.2f}, that of"
        f" {' and '.join(means.index[means == means.min()])}. A gap above {difference:.2f} is"
        f" unlikely to be chance (Nemenyi's test, p < {LEVEL}), if the {noun} are independent. "
        + (
            f"That far behind: {', '.join(behind)}."
            if len(behind)
            else "No method is so far behind."
        )
        + f" Left out, since not every method ran everywhere: {some(left_out)}." * bool(left_out)
    )
    yield _diagram(means, difference)
    table = pd.concat([means.rename("mean rank"), ranks.T], axis=1)
    table = table.rename_axis("method").reset_index()
    caption = f"Each method's rank by its mean result on {problems} {noun}, where 1 is the best."
    directions = dict.fromkeys(table.columns[1:], False)
    yield TableBlock("mean_ranks", caption, table, higher_is_better=directions)


def _diagram(means: pd.Series, difference: float) -> FigureBlock:
    """The axis of ranks is at height 0. Bars hang below it, and the names below them."""
    count, ranks = len(means), means.to_numpy()
    # Each group runs from a method to the last one within reach, unless a wider group holds it.
    reach = np.searchsorted(ranks, ranks + difference, side="right") - 1
    lasts, firsts = np.unique(reach, return_index=True)
    groups = [
        ranks[[first, last]] for first, last in zip(firsts, lasts, strict=True) if first < last
    ]
    top, on_left = 0.6 + 0.35 * len(groups), (count + 1) // 2
    figure, axes = drawing.single(7.0, 1.2 + 0.25 * (top + on_left))
    for place, ends in enumerate(groups):
        bar = ends + np.array([-1, 1]) * _OVERHANG * count
        axes.plot(bar, [0.45 + 0.35 * place] * 2, color=drawing.colour(1), lw=3.5, zorder=3)
    for place, (name, rank) in enumerate(means.items()):
        is_left = place < on_left
        depth, edge = (top + place, 0.9) if is_left else (top + count - 1 - place, count + 0.1)
        axes.plot([rank, rank, edge], [0, depth, depth], color="black", lw=0.8, clip_on=False)
        label = f" {drawing.short(str(name))} ({rank:.2f}) "
        axes.text(edge, depth, label, ha="right" if is_left else "left", va="center")
    bottom = top + on_left + 0.2
    ruler = [1, min(1 + difference, count)]
    axes.plot(ruler, [bottom] * 2, "|-", color=drawing.colour(1), clip_on=False)
    beyond = ", longer than the axis" * (1 + difference > count)
    axes.text(1, bottom + 0.25, f"critical difference {difference:.2f}{beyond}", va="top")
    axes.set(xlim=(0.9, count + 0.1), ylim=(bottom + 1, 0), yticks=[], xlabel="mean rank")
    axes.set_xticks(range(1, count + 1))
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.spines["top"].set_visible(True)
    axes.spines[["left", "bottom"]].set_visible(False)
    caption = "Critical-difference diagram. Methods that a thick bar joins are not shown to differ."
    return FigureBlock("critical_difference", caption, figure)

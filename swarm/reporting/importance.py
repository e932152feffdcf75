"""Which parameters matter, judged by a Gaussian process that is fitted to the evaluations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from swarm.algorithms.guided.surrogate import Surrogate
from swarm.arrays import Floats
from swarm.reporting import drawing
from swarm.reporting.bars import named_bars
from swarm.reporting.blocks import Block, FigureBlock, TableBlock
from swarm.reporting.comparison import SearchComparison

_FEWEST_ROWS = 20  # With fewer evaluations, too few are left to hold out.
_MOST_ROWS = 300  # The time to fit grows with their cube, and is a tenth of a second here.
_FITS = 4  # Each carries on from the last. This many find two parameters that matter among 30.
_FEWEST_SHUFFLED_ROWS = 300  # Held-out rows are repeated up to this, to steady the shuffles.
_MOST_PARAMETERS = 30  # Bounds the height of the figure.
_TRUSTED_R2 = 0.3  # A rule of thumb, which the caption gives.


def importances(parameters: pd.DataFrame, values: Floats) -> tuple[pd.Series, float]:
    """Return the permutation importance of each parameter, and the model's held-out R².

    `parameters` has a row for each of the `values`. The importances are shares that sum to one.
    """
    rng = np.random.default_rng(0)
    sample = rng.permutation(len(values))[:_MOST_ROWS]
    blocks = {name: _as_features(column) for name, column in parameters.iloc[sample].items()}
    # Ranks, since a few terrible values would otherwise decide everything.
    target = np.asarray(pd.Series(values[sample]).rank(pct=True), dtype=np.float64)
    fitted, held = np.split(np.arange(len(sample)), [2 * len(sample) // 3])
    model = Surrogate(np.repeat(np.arange(len(blocks)), [b.shape[1] for b in blocks.values()]))

    def error(shuffled: object) -> float:
        rows = np.tile(held, 1 + _FEWEST_SHUFFLED_ROWS // len(held))
        parts = [b[rng.permutation(rows) if n == shuffled else rows] for n, b in blocks.items()]
        return float(np.mean((model.predict(np.hstack(parts)) - target[rows]) ** 2))

    with threadpool_limits(1, "blas"):  # One result on any number of cores.
        features, every = np.hstack(list(blocks.values()))[fitted], np.ones(len(fitted), bool)
        for _ in range(_FITS):
            model.fit(features, target[fitted], is_estimate=~every, may_win=every)
        baseline = error(None)
        added = pd.Series({name: max(error(name) - baseline, 0.0) for name in blocks})
    return added / (added.sum() or 1.0), 1 - baseline / (target[held].var() or 1.0)


def _as_features(column: pd.Series) -> Floats:
    """A choice's indicators, or else ranks, which serve linear and logarithmic ranges alike."""
    present = column.dropna()
    if len(present) and isinstance(present.iloc[0], np.ndarray):
        cells = pd.DataFrame(np.stack(present.tolist()), index=present.index).reindex(column.index)
    elif pd.api.types.is_numeric_dtype(column):
        cells = column.to_frame()
    else:
        cells = pd.get_dummies(column.astype(str), dummy_na=True)
    ranks = cells.astype(float).rank(pct=True).fillna(0).to_numpy()
    # A parameter with many entries starts with the same weight as any other.
    return np.asarray(ranks / np.sqrt(ranks.shape[1]))


def importance_blocks(comparisons: Sequence[SearchComparison]) -> list[Block]:
    """Draw and tabulate parameter importance, for the cases that have enough evaluations."""
    found = {}
    for comparison in comparisons:
        if comparison.summary.settings["problems"]:  # Each has a landscape of its own.
            continue
        names = {entry["column"]: name for name, entry in comparison.summary.space.items()}
        table = pd.concat((run.table for run in comparison.runs), ignore_index=True)
        table = table[table["status"] == "ok"]
        if len(table) < _FEWEST_ROWS or not 1 < len(names) <= _MOST_PARAMETERS:
            continue
        parameters = table[list(names)].rename(columns=names)
        for value in comparison.summary.value_names:
            title = comparison.summary.case + (f", {value}" if comparison.has_front else "")
            found[title] = importances(parameters, table[value].to_numpy())
    if not found:
        return []
    shares = pd.DataFrame({title: share for title, (share, _) in found.items()})
    shares = shares.loc[shares.mean(axis=1).sort_values(ascending=False).index]
    titles = [f"{title} (R² {r2:.2f})" for title, (_, r2) in found.items()]
    figure, grid = drawing.panels(titles, height=1.0 + 0.22 * len(shares), sharey=True)
    for axes, title in zip(grid, found, strict=True):
        named_bars(axes, shares.index, shares[title])
        axes.set(xlabel="share of importance")
    caption = (
        "Parameter importance: the error that shuffling each adds to a Gaussian process fitted to"
        f" the evaluations. Below an R² of {_TRUSTED_R2} on held-out evaluations, it says little."
    )
    table = shares.rename_axis("parameter").reset_index()
    return [
        FigureBlock("importance", caption, figure),
        TableBlock("importance", "Each parameter's share of the importance.", table),
    ]

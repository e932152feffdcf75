"""Which parameters matter, judged by a forest that is fitted to the evaluations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.reporting import drawing
from swarm.reporting.bars import named_bars
from swarm.reporting.blocks import Block, Picture, Table
from swarm.reporting.convergence import Contest

_FEWEST_ROWS, _MOST_ROWS, _MOST_PARAMETERS = 20, 1500, 30
_TRUSTED_R2 = 0.3


def importances(parameters: pd.DataFrame, values: Floats) -> tuple[pd.Series, float]:
    """Each column's share of the error that shuffling adds, and the forest's held-out R²."""
    from sklearn.ensemble import ExtraTreesRegressor

    rng = np.random.default_rng(0)
    blocks = {name: _as_numbers(column) for name, column in parameters.items()}
    # Ranks, since a few terrible values would otherwise decide everything.
    target = pd.Series(values).rank(pct=True).to_numpy()
    fitted, held = np.split(rng.permutation(len(target)), [2 * len(target) // 3])
    forest = ExtraTreesRegressor(40, min_samples_leaf=2, max_features=0.5, random_state=0)
    forest.fit(np.hstack([block[fitted] for block in blocks.values()]), target[fitted])

    def error(shuffled: object) -> float:
        rows = np.tile(held, 1 + 300 // len(held))
        parts = [b[rng.permutation(rows) if n == shuffled else rows] for n, b in blocks.items()]
        return float(np.mean((forest.predict(np.hstack(parts)) - target[rows]) ** 2))

    baseline = error(None)
    added = pd.Series({name: max(error(name) - baseline, 0.0) for name in blocks})
    return added / (added.sum() or 1.0), 1 - baseline / (target[held].var() or 1.0)


def _as_numbers(column: pd.Series) -> Floats:
    """Trees need only an order, so ranks serve for linear and logarithmic ranges alike."""
    present = column.dropna()
    if len(present) and isinstance(present.iloc[0], np.ndarray):
        cells = pd.DataFrame(np.stack(present.tolist()), index=present.index).reindex(column.index)
        return cells.astype(float).rank().fillna(0).to_numpy()
    return np.asarray(column.rank().fillna(0), dtype=float)[:, None]


def importance_blocks(contests: Sequence[Contest]) -> list[Block]:
    found = {}
    for contest in contests:
        if contest.about.settings["problems"]:  # Each has a landscape of its own.
            continue
        names = {entry["column"]: name for name, entry in contest.about.space.items()}
        table = pd.concat((run.table for run in contest.runs), ignore_index=True)
        table = table[table["status"] == "ok"]
        if len(table) < _FEWEST_ROWS or not 1 < len(names) <= _MOST_PARAMETERS:
            continue
        table = table.iloc[:: 1 + len(table) // _MOST_ROWS]
        parameters = table[list(names)].rename(columns=names)
        for value in contest.about.value_names:
            title = contest.about.case + (f", {value}" if contest.has_front else "")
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
        "Parameter importance: the error that shuffling each adds to a forest fitted to the"
        f" evaluations. Below an R² of {_TRUSTED_R2} on held-out evaluations, it says little."
    )
    table = shares.rename_axis("parameter").reset_index()
    return [Picture("importance", caption, figure), Table("importance", "The same shares.", table)]

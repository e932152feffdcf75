"""What is known of boosted trees before any search: good cheap settings, and what a fit costs.

Parameters go by their scikit-learn names, with or without a pipeline's prefix.
"""

from collections.abc import Mapping

import numpy as np

from swarm.arrays import Array, Floats, Params
from swarm.models.learner import ROUNDS
from swarm.space import Space

_NAMES = (
    *(ROUNDS, "learning_rate", "max_depth", "num_leaves", "min_child_weight"),
    *("min_child_samples", "subsample", "colsample_bytree", "reg_lambda", "reg_alpha", "gamma"),
)
# Middling, deep, cautious and bold: one of them suits most tables.
_STARTS = (
    (200, 0.12, 4, 16, 3, 20, 0.8, 0.8, 1, 0, 0),
    (200, 0.1, 7, 64, 1, 10, 0.8, 0.6, 1, 0, 0),
    (300, 0.06, 2, 4, 10, 40, 0.6, 0.5, 5, 0, 0),
    (100, 0.25, 6, 32, 10, 40, 1.0, 1.0, 5, 0, 0),
)


def bare(name: str) -> str:
    """Return a parameter's name without the prefix of its step in a pipeline."""
    return name.rpartition("__")[2]


def good_starts(space: Space) -> list[Params]:
    """Return the nearest points of `space` to settings that work well on many tables."""
    starts = [dict(zip(_NAMES, values, strict=True)) for values in _STARTS]
    names = [name for name in space.parameters if bare(name) in _NAMES]
    return [space.nearest({name: start[bare(name)] for name in names}) for start in starts if names]


def fit_cost(candidates: Mapping[str, Array]) -> Floats:
    """Return what is proportional to each candidate's time: its trees, times the work of each."""
    given = {bare(name): values for name, values in candidates.items()}

    def value(name: str, usual: float) -> Floats:
        values = given.get(name, np.array(usual))
        return np.asarray(values if values.dtype.kind in "iuf" else usual, dtype=float)

    # Without a set number of trees, boosting runs until the rate has done its work.
    trees = value(ROUNDS, 0) + (ROUNDS not in given) * (
        40 + 8 / np.maximum(value("learning_rate", 0.1), 0.02)
    )
    depth = np.where(value("max_depth", 6) > 0, value("max_depth", 6), 10)
    depth = np.minimum(depth, np.log2(np.maximum(value("num_leaves", 2**20), 2)))
    return trees * (1 + depth) * np.sqrt(value("colsample_bytree", 1))

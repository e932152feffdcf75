"""Thinning the rows that a model learns from."""

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.data.cells import Names
from swarm.data.dataset import Training
from swarm.data.settings import DataSettings, Dedup, listed
from swarm.errors import InputError


def clean(
    training: Training, settings: DataSettings, rng: np.random.Generator
) -> dict[str, Floats]:
    """Merge duplicates and undersample the commonest class, as far as the settings ask.

    Args:
        training: The rows to clean, already in their folds.
        settings: The study's, of which `dedup` and `undersample` apply.
        rng: Draws the rows that undersampling removes.

    Returns:
        The weight of each row after each step, by the step's name. A removed row weighs zero.

    Raises:
        InputError: A setting names no such column, or undersamples a numeric target.
    """
    steps = {}
    labels, weights, classes = training.rows.labels, training.rows.weight, training.target.classes
    if settings.dedup.window:
        weights = steps["Duplicates"] = _merge_duplicates(training, settings.dedup)
    if settings.undersample < 1:
        if not classes:
            raise InputError("data.undersample needs a target with classes")
        dominant = np.bincount(labels.astype(int), weights).argmax()
        rows = np.flatnonzero((labels == dominant) & (weights > 0))
        surplus = len(rows) - max(1, round(len(rows) * settings.undersample))
        weights = steps[f"Undersampling of class {classes[dominant]}"] = weights.copy()
        weights[rng.choice(rows, surplus, replace=False)] = 0
    return steps


def _merge_duplicates(training: Training, rule: Dedup) -> Floats:
    from swarm.data.deduplication import representatives

    rows, encoder, target = training.rows, training.encoder, training.target
    frame = pd.DataFrame(rows.features, columns=encoder.names, copy=False)
    frame = frame.assign(**{target.name: rows.labels})
    columns = Names(frame)
    keys = [
        [columns.find(name, "deduplication key") for name in listed(key)]
        for key in [rule.key or target.name, *rule.passes]
    ]
    numeric = [feature.name for feature in encoder.features if feature.categories is None]
    given = rule.tolerance
    tolerance = (
        {Names(numeric).find(name, "numeric feature"): given[name] for name in given}
        if isinstance(given, dict)
        else dict.fromkeys(numeric, given)
    )
    kept_as = representatives(frame, keys, rule.window, tolerance)
    if not rule.weigh:
        return rows.weight * (kept_as == np.arange(len(kept_as)))
    # How often a row occurs is evidence about its label, which a weight preserves. Each fold keeps
    # a copy of its own, or its evidence would vanish whenever another fold is held out.
    pair = kept_as + len(kept_as) * (rows.fold - rows.fold.min())
    _, first, copy_of = np.unique(pair, return_index=True, return_inverse=True)
    return np.bincount(first[copy_of], rows.weight, minlength=len(kept_as)).astype(float)

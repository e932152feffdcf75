"""Thinning the rows that a model learns from."""

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.data.cells import Names
from swarm.data.features import Encoder
from swarm.data.settings import DataSettings, listed
from swarm.data.target import Target
from swarm.errors import require


def clean(
    features: Floats,
    labels: Floats,
    encoder: Encoder,
    target: Target,
    settings: DataSettings,
    rng: np.random.Generator,
) -> dict[str, Floats]:
    """The weight of each row after each step, by the step's name. A removed row weighs zero."""
    steps = {}
    weights = np.ones(len(labels))
    if settings.dedup.window:
        weights = steps["Duplicates"] = _merge_duplicates(
            features, labels, encoder, target, settings
        )
    if settings.undersample < 1:
        require(target.classes, "data.undersample needs a target with classes")
        assert target.classes
        dominant = np.bincount(labels.astype(int), weights).argmax()
        rows = np.flatnonzero((labels == dominant) & (weights > 0))
        surplus = len(rows) - max(1, round(len(rows) * settings.undersample))
        weights = steps[f"Undersampling of class {target.classes[dominant]}"] = weights.copy()
        weights[rng.choice(rows, surplus, replace=False)] = 0
    return steps


def _merge_duplicates(
    features: Floats, labels: Floats, encoder: Encoder, target: Target, settings: DataSettings
) -> Floats:
    from swarm.data.deduplication import representatives

    rule = settings.dedup
    frame = pd.DataFrame(features, columns=encoder.names, copy=False).assign(
        **{target.name: labels}
    )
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
    twin = representatives(frame, keys, rule.window, tolerance)
    copies = np.bincount(twin, minlength=len(twin)).astype(float)
    # How often a row occurs is evidence about its label, which a weight preserves.
    return copies if rule.weigh else np.minimum(copies, 1)

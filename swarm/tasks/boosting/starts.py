"""The settings that task=boosting begins with, and those that it falls back on."""

import numpy as np

from swarm.arrays import Params
from swarm.data.dataset import Training
from swarm.models.booster import Booster
from swarm.models.priors import good_starts
from swarm.space import Space
from swarm.tasks.boosting.settings import BoostingSettings

_DEEP_START = 1  # Of `good_starts`, the one with deep trees and small leaves.
# These were chosen on sensor logs, under other splits than those of benchmarks/tables_logs.py.
# A log's rows are near copies of their neighbours, so a small leaf can describe a single moment.
# A large leaf is a share of the rarest class, which it would otherwise swallow unnoticed.
_LARGE_LEAF_SHARE = 0.01
_COLUMN_SHARE = 0.8
# A rare class learns from the others' rows if all classes share each tree.
_FOR_SHARED_TREES = {"learning_rate": 0.15, "max_depth": 6}


def start_points(settings: BoostingSettings) -> list[Params]:
    """Return the settings with which every search begins."""
    has_starts = settings.good_starts and settings.is_booster
    return good_starts(Space(settings.family.searched)) if has_starts else []


def sound_starts(settings: BoostingSettings, training: Training) -> list[Params]:
    """Return the settings that may be handed over without evidence, as far as the space allows.

    All have deep trees: with small leaves, with large ones, or shared by three or more classes.
    """
    starts, space = start_points(settings), Space(settings.family.searched)
    if not starts:
        return []

    def deep_with(changes: Params) -> Params:
        changes = changes | {"colsample_bytree": _COLUMN_SHARE}
        allowed = {name: value for name, value in changes.items() if name in space.parameters}
        return space.nearest(starts[_DEEP_START] | allowed)

    large_leaf = max(_LARGE_LEAF_SHARE * _weight_of_rarest_class(training), 1)
    sound = [starts[_DEEP_START], deep_with({"min_child_weight": large_leaf})]
    if _can_share_trees(settings, training):
        sound.append(deep_with(_FOR_SHARED_TREES) | {"multi_strategy": "multi_output_tree"})
    return sound


def _weight_of_rarest_class(training: Training) -> float:
    """Where the target is a number, all the rows are one class."""
    rows = training.rows
    if not training.target.classes:
        return float(rows.weight.sum())
    return float(np.bincount(rows.labels.astype(int), rows.weight).min())


def _can_share_trees(settings: BoostingSettings, training: Training) -> bool:
    """XGBoost's shared trees take no categories, and refuse or ignore many further parameters."""
    return (
        settings.library == "xgboost"
        and len(training.target.classes or ()) > 2
        and not any(training.encoder.categorical)
        and {*settings.family.parameters, *settings.fixed} <= {*Booster.space}
    )

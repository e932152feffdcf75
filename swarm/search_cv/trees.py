"""Scoring an XGBoost or LightGBM estimator as if it had been given fewer trees."""

from collections.abc import Mapping
from typing import Any

from sklearn.pipeline import Pipeline

from swarm.models.cross_validation import RoundRange
from swarm.models.learner import ROUNDS
from swarm.parameters import Int, Parameter

# A scorer predicts with every tree anew, so it is asked about few counts, and only the next ones.
_GROWTH = 1.43
_PATIENCE = 1
# Boosting has usually done its work once the learning rates add up to this.
_USUAL_TOTAL_RATE = 12
# Under these, the first trees of a fit are not what a shorter fit would grow.
_KINDS = ("booster", "boosting", "boosting_type", "boost")
_SPECIAL = ("early_stopping", "n_iter_no_change", "callbacks", "num_iteration", "rate_drop")


def _last_step(estimator: Any, prefix: str = "") -> tuple[Any, str]:
    if not isinstance(estimator, Pipeline):
        return estimator, prefix
    name, step = estimator.steps[-1]
    return _last_step(step, f"{prefix}{name}__")


def is_boosted(estimator: Any) -> bool:
    """Whether the estimator, or a pipeline's last step, is XGBoost's or LightGBM's booster."""
    kind = type(_last_step(estimator)[0])
    return kind.__module__.startswith(("xgboost", "lightgbm")) and "RF" not in kind.__name__


def readable_rounds(estimator: Any, space: Mapping[str, Parameter]) -> RoundRange | None:
    """Return the space's range of tree counts, if the best can be read off one fit."""
    step, prefix = _last_step(estimator)
    count = space.get(f"{prefix}{ROUNDS}")
    if not is_boosted(step) or not isinstance(count, Int) or count.when or len(space) == 1:
        return None
    fixed = {name: value for name, value in step.get_params().items() if value is not None}
    searched = [name.removeprefix(prefix) for name in space]
    if (
        any(name.startswith(_SPECIAL) for name in [*fixed, *searched])
        or any(
            name in searched or fixed.get(name, "gbdt") not in ("gbdt", "gbtree") for name in _KINDS
        )
        or prefix.removesuffix("__") in space
    ):
        return None
    fewest, most = max(int(count.low), 1), int(count.high)
    return RoundRange(fewest, most, _PATIENCE, _GROWTH, f"{prefix}{ROUNDS}")


def usual_rounds(model: Any) -> int:
    """Guess the best number of trees from the learning rate."""
    return round(_USUAL_TOTAL_RATE / (_last_step(model)[0].get_params()["learning_rate"] or 0.3))


def limit_trees(fitted: Any, trees: int) -> None:
    """Make a fitted estimator predict with its first `trees` alone."""
    model = _last_step(fitted)[0]
    if hasattr(model, "get_booster"):
        model.get_booster().best_iteration = trees - 1
    else:
        model.booster_.best_iteration = trees

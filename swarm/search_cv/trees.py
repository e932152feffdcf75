"""Scoring an XGBoost or LightGBM estimator as if it had been given fewer trees."""

from collections.abc import Iterable, Mapping
from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline

from swarm.models.cross_validation import RoundRange
from swarm.models.learner import DEFAULT_ROUNDS, ROUNDS
from swarm.models.lightgbm import LightGBM
from swarm.parameters import Int, Parameter

# A scorer predicts with every tree anew, so it is asked about few counts, and only the next ones.
_GROWTH = 1.43
_PATIENCE = 1
_XGBOOSTS_RATE = 0.3
# With any of these, the first trees of a fit are not what a shorter fit would grow. The first is
# the main name of LightGBM's other ways to count trees, which overrule n_estimators.
_UNREADABLE = {
    *("num_iterations", "early_stopping_round", "early_stopping_rounds", "callbacks"),
    *("init_model", "xgb_model", "rate_drop"),
}
_KINDS = {"booster", "boosting"}


def last_step(estimator: Any, prefix: str = "") -> tuple[Any, str]:
    """Return a pipeline's last step, or else the estimator, and the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        return estimator, prefix
    name, step = estimator.steps[-1]
    return last_step(step, f"{prefix}{name}__")


def is_boosted(estimator: Any) -> bool:
    """Whether the estimator, or a pipeline's last step, is XGBoost's or LightGBM's booster."""
    kind = type(last_step(estimator)[0])
    return kind.__module__.startswith(("xgboost", "lightgbm")) and "RF" not in kind.__name__


def is_lightgbm(step: Any) -> bool:
    """Whether this is one of LightGBM's own estimators."""
    return type(step).__module__.startswith("lightgbm")


def readable_rounds(
    estimator: Any, space: Mapping[str, Parameter], fit_params: Iterable[str]
) -> RoundRange | None:
    """Return the space's range of tree counts, if the best can be read off one fit."""
    step, prefix = last_step(estimator)
    count = space.get(f"{prefix}{ROUNDS}")
    if not is_boosted(step) or not isinstance(count, Int) or count.when or len(space) == 1:
        return None
    # Routing would not let a pipeline pass on the callback that counts LightGBM's trees.
    is_routed = prefix and is_lightgbm(step) and get_config()["enable_metadata_routing"]
    given = {name: value for name, value in step.get_params().items() if value is not None}
    given |= {name.removeprefix(prefix): "varies" for name in [*space, *fit_params]}
    for name, value in given.items():
        main = LightGBM.main_name(name) if is_lightgbm(step) and name != ROUNDS else name
        if main in _UNREADABLE or (main in _KINDS and value not in ("gbdt", "gbtree")):
            return None
    if is_routed or prefix.removesuffix("__") in space:
        return None
    fewest, most = max(int(count.low), 1), int(count.high)
    return RoundRange(fewest, most, _PATIENCE, _GROWTH, f"{prefix}{ROUNDS}")


def most_trees(estimator: Any, space: Mapping[str, Parameter]) -> int:
    """Return the most trees that a candidate may have."""
    step, prefix = last_step(estimator)
    count = space.get(f"{prefix}{ROUNDS}")
    if isinstance(count, Int):
        return max(int(count.high), 1)
    return (
        max(getattr(count, "options", [step.n_estimators]), key=lambda n: n or 0) or DEFAULT_ROUNDS
    )


def learning_rate(model: Any) -> float:
    """Return a booster's learning rate, where XGBoost's None stands for its default."""
    return last_step(model)[0].learning_rate or _XGBOOSTS_RATE


class TreeLimiter:
    """Makes a booster, once it is fitted with `fit_params`, predict as a shorter fit would."""

    def __init__(self, estimator: Any) -> None:
        self._step, prefix = last_step(estimator)
        # A round in which LightGBM finds no split adds no tree, so they are counted as they grow.
        self._trees_after: list[int] = []
        self.fit_params = {f"{prefix}callbacks": [self._count]} if is_lightgbm(self._step) else {}

    def _count(self, progress: Any) -> None:
        self._trees_after.append(progress.model.current_iteration())

    def limit(self, rounds: int) -> None:
        """Use only the trees of the first `rounds`."""
        if is_lightgbm(self._step):
            self._step.booster_.best_iteration = self._trees_after[rounds - 1]
        else:
            self._step.get_booster().best_iteration = rounds - 1

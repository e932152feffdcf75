"""Scoring an XGBoost or LightGBM estimator as if it had been given fewer trees."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from swarm.models.priors import TREES
from swarm.parameters import Int, Parameter

_SHRINK = 0.7
# Boosting has usually done its work once the learning rates add up to this.
_USUAL_TOTAL_RATE = 24
# Under these, the first trees of a fit are not what a shorter fit would grow.
_KINDS = ("booster", "boosting", "boosting_type")
_SPECIAL = ("early_stopping", "n_iter_no_change", "callbacks", "num_iteration", "rate_drop")


def _last_step(estimator: Any, prefix: str = "") -> tuple[Any, str]:
    if not isinstance(estimator, Pipeline):
        return estimator, prefix
    name, step = estimator.steps[-1]
    return _last_step(step, f"{prefix}{name}__")


def is_boosted(estimator: Any) -> bool:
    kind = type(_last_step(estimator)[0])
    return kind.__module__.startswith(("xgboost", "lightgbm")) and "RF" not in kind.__name__


@dataclass(frozen=True)
class Trees:
    """The parameter that counts an estimator's trees, and its range."""

    name: str
    fewest: int
    most: int

    @classmethod
    def readable(cls, estimator: Any, space: Mapping[str, Parameter]) -> "Trees | None":
        """None unless the best count in the space can be read off one fit."""
        step, prefix = _last_step(estimator)
        count = space.get(f"{prefix}{TREES}")
        if not is_boosted(step) or not isinstance(count, Int) or count.when or len(space) == 1:
            return None
        fixed = {name: value for name, value in step.get_params().items() if value is not None}
        searched = [name.removeprefix(prefix) for name in space]
        if (
            any(name.startswith(_SPECIAL) for name in [*fixed, *searched])
            or any(
                name in searched or fixed.get(name, "gbdt") not in ("gbdt", "gbtree")
                for name in _KINDS
            )
            or prefix.removesuffix("__") in space
        ):
            return None
        return cls(f"{prefix}{TREES}", max(int(count.low), 1), int(count.high))

    def first_guess(self, model: Any) -> int:
        rate = _last_step(model)[0].get_params()["learning_rate"] or 0.3
        return min(max(round(_USUAL_TOTAL_RATE / rate), self.fewest), self.most)

    def sizes_below(self, trees: int) -> list[int]:
        sizes = [trees]
        while sizes[-1] > self.fewest:
            sizes.append(max(int(sizes[-1] * _SHRINK), self.fewest))
        return sizes

    def limit(self, fitted: Any, trees: int) -> None:
        """Both libraries predict with the trees up to the booster's `best_iteration`."""
        model = _last_step(fitted)[0]
        if hasattr(model, "get_booster"):
            model.get_booster().best_iteration = trees - 1
        else:
            model.booster_.best_iteration = trees

"""Scoring an XGBoost or LightGBM estimator as if it had been given fewer trees."""

from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

_SHRINK = 0.72


@dataclass(frozen=True)
class Booster:
    """Where in an estimator its booster is: the prefix of that step's parameters."""

    prefix: str
    library: str

    @classmethod
    def within(cls, estimator: Any) -> "Booster | None":
        prefix = ""
        while isinstance(estimator, Pipeline):
            prefix, estimator = f"{prefix}{estimator.steps[-1][0]}__", estimator.steps[-1][1]
        library = type(estimator).__module__.partition(".")[0]
        is_boosted = library in ("xgboost", "lightgbm") and "RF" not in type(estimator).__name__
        return cls(prefix, library) if is_boosted else None

    def has_plain_prefixes(self, estimator: Any) -> bool:
        """Whether the first trees of a fit are what a shorter fit would grow."""
        params = {k: v for k, v in _last_step(estimator).get_params().items() if v is not None}
        kinds = {
            params[name] for name in ("booster", "boosting", "boosting_type") if name in params
        }
        special = ("early_stopping", "n_iter_no_change", "callbacks", "num_iteration", "rate_drop")
        return kinds <= {"gbtree", "gbdt"} and not any(name.startswith(special) for name in params)

    def limit(self, fitted: Any, trees: int) -> None:
        """Both libraries predict with the trees up to the booster's `best_iteration`."""
        model = _last_step(fitted)
        if self.library == "xgboost":
            model.get_booster().best_iteration = trees - 1
        else:
            model.booster_.best_iteration = trees


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def sizes_below(trees: int, fewest: int) -> list[int]:
    sizes = [trees]
    while sizes[-1] > fewest:
        sizes.append(max(int(sizes[-1] * _SHRINK), fewest))
    return sizes

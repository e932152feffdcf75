"""Cross-validating XGBoost and LightGBM without their scikit-learn wrappers.

Each fold is prepared and binned once. A fit grows only until its loss has turned, and the held rows
are predicted by the new trees alone.
"""

import math
import time
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import clone
from sklearn.base import is_classifier
from sklearn.utils import _safe_indexing, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight

from swarm.arrays import Floats, Params
from swarm.data.target import Target
from swarm.models.booster import Booster
from swarm.models.lightgbm import LightGBM
from swarm.models.metrics import METRICS
from swarm.models.xgboost import XGBoost
from swarm.search_cv import trees
from swarm.search_cv.folds import EstimatorFit, EstimatorValidation
from swarm.space import Space

# The scorers that `METRICS` has too.
_METRIC_OF = {
    **{name: name for name in ("accuracy", "balanced_accuracy", "average_precision", "r2")},
    "f1_macro": "macro_f1",
    "roc_auc": "auc",
    "neg_log_loss": "log_loss",
    "neg_mean_absolute_error": "mae",
    "neg_mean_squared_error": "rmse",
    "neg_root_mean_squared_error": "rmse",
}
# The parameters that a wrapper hands to its library as they are.
_PLAIN = {
    *("learning_rate", "max_depth", "num_leaves", "max_leaves", "grow_policy", "max_delta_step"),
    *("min_child_weight", "min_child_samples", "gamma", "min_split_gain", "scale_pos_weight"),
    *("subsample", "subsample_freq", "colsample_bytree", "colsample_bylevel", "colsample_bynode"),
    *("reg_alpha", "reg_lambda", "extra_trees", "path_smooth"),
}
# These three lost 0.05% of the best count's score on the tuning benchmark's design tables.
_GROWTH = 1.15  # From one scored count of trees to the next.
_FIRST_OVERRUN = (
    1.5  # The first fold grows to this many times its best count, for the others' sake.
)
_LATER_OVERRUN = 1.1
_LEAST_OVERRUN = 20  # In trees. The first few may do nothing for the loss.
_ROUNDING = 1e-6  # XGBoost predicts in single precision, and scikit-learn then scores in it.


class PreparedRows(NamedTuple):
    """One side of a split, as a learner takes it."""

    features: Floats
    labels: Floats
    weights: Floats | None


@dataclass(frozen=True)
class BoosterValidation(EstimatorValidation):
    """The same scores as an `EstimatorValidation`, from the library's own training loop."""

    def __getstate__(self) -> dict[str, Any]:
        # Binned data cannot be pickled, so each worker bins once for itself.
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    def expected_rounds(self, params: Params) -> int:
        return 0

    def fit_fold(self, params: Params, fold: int, rounds: int) -> "BoosterFit":
        own = {name.removeprefix(self._prefix): value for name, value in params.items()}
        fitted, held, categorical = self._prepared(fold)
        is_lightgbm = trees.is_lightgbm(self._step)
        learner = (LightGBM if is_lightgbm else XGBoost)(
            self._settings | own, len(self._classes), categorical=categorical, threads=0
        )
        weights = np.ones(len(fitted.labels)) if fitted.weights is None else fitted.weights
        learner.start(fitted.features, fitted.labels, weights, held.features, self._binned[fold])
        return BoosterFit(self, learner, held, rounds)

    @cached_property
    def _step(self) -> Any:
        return trees.last_step(self.estimator)[0]

    @cached_property
    def _prefix(self) -> str:
        return trees.last_step(self.estimator)[1]

    @cached_property
    def _classes(self) -> Any:
        return np.unique(self.y) if is_classifier(self._step) else ()

    @cached_property
    def _labels(self) -> Floats:
        y = column_or_1d(self.y)
        return np.asarray(np.searchsorted(self._classes, y) if len(self._classes) else y, float)

    @cached_property
    def _binned(self) -> list[dict[Any, Any]]:
        return [{} for _ in self.splits]

    @cached_property
    def _settings(self) -> Params:
        """What the wrapper gives its library, with the defaults that a learner would change."""
        if trees.is_lightgbm(self._step):
            given = {"feature_pre_filter": True} | self._step.get_params()
            given |= dict.fromkeys(["class_weight", "importance_type", "metric"])
        else:
            given = {"seed_per_iteration": False} | clone(self._step).get_xgb_params()
            given["missing"] = None if np.isnan(self._step.missing) else self._step.missing
            if len(self._classes) > 2:
                given["objective"] = None
        return {name: value for name, value in given.items() if value is not None}

    @cached_property
    def _transformed(self) -> dict[int, tuple[PreparedRows, PreparedRows, list[bool]]]:
        return {}

    def _prepared(self, fold: int) -> tuple[PreparedRows, PreparedRows, list[bool]]:
        """A split's training and held rows, and which of their features are categories."""
        if fold in self._transformed:
            return self._transformed[fold]
        train, test = self.splits[fold]
        x, held_x = (_safe_indexing(self.x, rows) for rows in (train, test))
        y = _safe_indexing(self.y, train)
        has_transformers = len(getattr(self.estimator, "steps", ())) > 1
        if has_transformers:
            transformers = clone(self.estimator[:-1])
            x, held_x = transformers.fit_transform(x, y), transformers.transform(held_x)
        weights = self.rows_of(self.fit_params, train).get(f"{self._prefix}sample_weight")
        if class_weight := getattr(self._step, "class_weight", None):
            weights = compute_sample_weight(class_weight, y) * (1 if weights is None else weights)
        held_weights = self.rows_of(self.score_params, test).get("sample_weight")
        fitted, held = (
            PreparedRows(_matrix(part), self._labels[rows], None if w is None else np.asarray(w))
            for part, rows, w in ((x, train, weights), (held_x, test, held_weights))
        )
        kinds = getattr(x, "dtypes", [None] * fitted.features.shape[1])
        prepared = fitted, held, [isinstance(kind, pd.CategoricalDtype) for kind in kinds]
        if has_transformers:  # Plain rows are quick to take again, and would cost much memory.
            self._transformed[fold] = prepared
        return prepared

    @cached_property
    def _target(self) -> Target:
        return Target("y", [str(label) for label in self._classes] or None)

    @cached_property
    def _scoring_name(self) -> str:
        return str(self.scoring or ("accuracy" if len(self._classes) else "r2"))

    def losses(self, held: PreparedRows, predicted: Floats) -> tuple[float, float]:
        """Return the negative of the scorer's score, and a loss that moves with every tree."""
        metric, name = METRICS[_METRIC_OF[self._scoring_name]], self._scoring_name
        if name == "neg_log_loss":  # As scikit-learn does.
            predicted = np.maximum(predicted, np.finfo(predicted.dtype).eps)
        scored = held.labels, predicted, self._target, held.weights
        score = metric.score(*scored) ** (2 if name == "neg_mean_squared_error" else 1)
        loss = -score if metric.higher_is_better else score
        return loss, loss if metric.smooth is metric else metric.smooth.score(*scored)

    def agrees_with_estimator(self, params: Params) -> bool:
        """Whether every split has a score, and a short fit scores as the estimator's own does."""
        for rows in (rows for split in self.splits for rows in split):
            if len(np.unique(self._labels[rows])) < max(len(self._classes), 2):
                return False
        assert self.rounds
        fewest = self.rounds.counts[:2][-1]
        short = replace(self, rounds=replace(self.rounds, fewest=fewest, most=fewest))
        own = EstimatorFit(short, params, *self.splits[0], fewest).loss(fewest)
        return math.isclose(short.fit_fold(params, 0, 0).loss(fewest), own, rel_tol=_ROUNDING)


def _matrix(x: Any) -> Floats:
    """Features as floats, with a category's code in its place."""
    if isinstance(x, pd.DataFrame):
        codes = {n: c.cat.codes.where(c.notna()) for n, c in x.select_dtypes("category").items()}
        return np.column_stack([codes.get(n, c).astype(float) for n, c in x.items()])
    return np.asarray(x, dtype=np.result_type(np.asarray(x), np.float32))


class BoosterFit:
    """One booster on one split, grown until more trees no longer help.

    XGBoost's boosters share one random generator, so a fit cannot go on once the next has begun.
    Counts beyond its last therefore have an infinite loss.
    """

    def __init__(
        self, validation: BoosterValidation, learner: Booster, held: PreparedRows, rounds: int
    ) -> None:
        assert validation.rounds
        started, self._score_time = time.perf_counter(), 0.0
        self._losses: dict[int, float] = {}
        smooth_losses: dict[int, float] = {}
        for count in validation.rounds.counts:
            learner.grow(count)
            grown = time.perf_counter()
            self._losses[count], smooth_losses[count] = validation.losses(
                held, learner.predict_held()
            )
            self._score_time += time.perf_counter() - grown
            # Accuracy may be flat for many trees, during which the smooth loss still falls.
            best = max(min(own, key=own.__getitem__) for own in (self._losses, smooth_losses))
            overrun = _LATER_OVERRUN if rounds else _FIRST_OVERRUN
            if count >= overrun * max(best, rounds) + _LEAST_OVERRUN:
                break
        self._fit_time = time.perf_counter() - started - self._score_time

    def loss(self, rounds: int) -> float:
        loss = self._losses.get(rounds, math.inf)
        return math.inf if math.isnan(loss) else loss

    stopping_loss = loss

    def results(self, rounds: int) -> dict[str, Any]:
        times = {"fit_time": self._fit_time, "score_time": self._score_time}
        return {"test_scores": {"score": -self.loss(rounds)}, **times}


def quickest_form(validation: EstimatorValidation, space: Space) -> EstimatorValidation:
    """Return a `BoosterValidation` where it is known to score alike, or else `validation` itself.

    Args:
        validation: The cross-validation by the estimator's own `fit`, and the user's scorer.
        space: The parameters that vary, but for the number of trees.
    """
    prefix = trees.last_step(validation.estimator)[1]
    if not (
        validation.rounds
        and set(space.parameters) <= {prefix + name for name in _PLAIN}
        and set(validation.fit_params) <= {f"{prefix}sample_weight"}
        and set(validation.score_params) <= {"sample_weight"}
        and validation.scoring in (None, *_METRIC_OF)
        and not validation.with_train_scores
    ):
        return validation
    given = {entry.name: getattr(validation, entry.name) for entry in fields(validation)}
    given["rounds"] = replace(validation.rounds, patience=None, growth=_GROWTH)
    quick = BoosterValidation(**given)
    try:
        return quick if quick.agrees_with_estimator(space.nearest({})) else validation
    except Exception:  # Such as sparse features. If the input is at fault, the estimator says so.
        return validation

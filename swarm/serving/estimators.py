"""The blend of `task=table` as a scikit-learn classifier and regressor."""

import logging
import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from swarm.algorithms import Algorithm
from swarm.arrays import Array, Floats
from swarm.data import cells
from swarm.data.dataset import Training
from swarm.data.layout import distinct_names
from swarm.data.preparation import FEWEST_ROWS, prepare
from swarm.data.settings import DataSettings, listed
from swarm.data.table import some, table_of_frame
from swarm.errors import require
from swarm.models.blend_search import USUAL_BUDGET, BlendSearch
from swarm.models.blend_settings import BlendSettings
from swarm.optimize import execute
from swarm.serving.mlmodel import write_mlmodel
from swarm.validation import validated
from swarm.workers import Workers

_log = logging.getLogger(__name__)
# Settings that concern files, test rows or a study's stages, or that `fit` has an argument for.
_NOT_FOR_FIT = {
    "data": {
        *("name", "path", "test_path", "simulate", "bundled", "layout", "encoding", "test_share"),
        *("target", "kind", "censored", "min_rows", "selection", "feature_counts"),
    },
    "task": {"refit"},
}


class BlendEstimator(BaseEstimator):  # type: ignore[misc]
    """What `SwarmClassifier` and `SwarmRegressor` share. The former describes the arguments."""

    def __init__(
        self,
        *,
        metric: str = "auto",
        budget: int = USUAL_BUDGET,
        time_limit: float | None = None,
        latency_ms: float | None = None,
        algorithm: str | Algorithm = "auto",
        data: Mapping[str, Any] | None = None,
        task: Mapping[str, Any] | None = None,
        n_jobs: int | None = 1,
        random_state: Any = 0,
    ) -> None:
        self.metric, self.budget, self.algorithm = metric, budget, algorithm
        self.time_limit, self.latency_ms = time_limit, latency_ms
        self.data, self.task, self.n_jobs, self.random_state = data, task, n_jobs, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:  # noqa: N803
        """Search for the blend, and fit it on all the rows.

        Args:
            X: A DataFrame of numbers, text, categories and dates, or an array. Cells may be empty.
            y: The target of each row.
            sample_weight: How much each row counts, as `data.weight` does.
            groups: Rows of one group stay in one fold. Without them, units, copies and an order in
                time are looked for, as in a study.

        Raises:
            InputError: A setting or the data cannot be used. It is a `ValueError`.
            SearchError: No learner could be fitted.
        """
        require(y is not None, "fit requires y to be passed, but the target y is None")
        frame = self._frame(X, reset=True)
        seed = self.random_state
        seed = int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31))
        limits = {name: getattr(self, name) for name in ("metric", "time_limit", "latency_ms")}
        given = {"recall": True} | self._further("task", limits) | limits
        settings = validated(BlendSettings, given, "task")
        training, data = self._training(frame, y, sample_weight, groups, seed)
        settings.check_against(training)
        with (
            tempfile.TemporaryDirectory() as folder,
            Workers(effective_n_jobs(self.n_jobs)) as workers,
        ):
            search = BlendSearch(training, settings, Path(folder))
            portfolio = search.fit_portfolio(workers)
            plan = replace(
                search.plan(portfolio), algorithm=self.algorithm, budget=self.budget, seed=seed
            )
            (result,) = execute(search.objective(portfolio), plan, workers=workers, name="blend")
            blend = search.hand_over(portfolio, search.candidates(portfolio, result.history))
            blend.prefit(workers)
            model = blend.fit(training).with_rule(search.decision_rule(blend))
            self.validation_score_, self.members_ = search.score(blend), blend.description()
        self.model_, self.history_ = replace(model, decimal=data.decimal), result.history
        return self

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model, with no pickle, for `swarm.load_model`, `swarm predict` and MLflow.

        Raises:
            InputError: The folder holds something other than a model.
        """
        check_is_fitted(self)
        path = Path(folder)
        is_free = (path / "model.json").exists() or not any(path.glob("*"))
        require(is_free, f"{path} is not empty and holds no model; choose another folder")
        self.model_.save(path)
        write_mlmodel(path, self.model_)

    def _frame(self, features: Any, *, reset: bool) -> pd.DataFrame:
        """The rows as a frame, whose columns have the names that they had in `fit`."""
        if not isinstance(features, pd.DataFrame):
            fewest = FEWEST_ROWS if reset else 1
            features = check_array(
                features, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest
            )
        validate_data(self, features, reset=reset, skip_check_array=True)
        numbered = [f"x{column}" for column in range(features.shape[1])]
        names = distinct_names(list(getattr(self, "feature_names_in_", numbered)))
        return pd.DataFrame(features).set_axis(names, axis=1).reset_index(drop=True)

    def _further(self, group: str, own: Mapping[str, Any]) -> dict[str, Any]:
        """The settings in the argument `data` or `task`, none of which may be among one's `own`."""
        given = dict(getattr(self, group) or {})
        unusable = sorted(given.keys() & {*own, *_NOT_FOR_FIT[group]})
        require(not unusable, f"{group} cannot set {some(unusable)} here")
        return given

    def _training(
        self, frame: pd.DataFrame, y: Any, sample_weight: Any, groups: Any, seed: int
    ) -> tuple[Training, DataSettings]:
        """The rows as a study would prepare them, but with none held out."""
        kind, target = self._target(column_or_1d(y, warn=True))
        roles = {"target": target}
        if sample_weight is not None:
            roles["weight"] = pd.Series(_floats(sample_weight, "sample_weight"))
        if groups is not None:
            codes = pd.factorize(column_or_1d(groups))[0]
            roles["group"] = pd.Series(codes, dtype=float).where(codes >= 0)
        check_consistent_length(frame, *roles.values())
        names = dict(zip(roles, distinct_names([*frame, *roles])[frame.shape[1] :], strict=True))
        usual = {"folds": "auto", "seed": seed}
        if not hasattr(self, "feature_names_in_"):  # Nameless columns hold no row numbers or IDs.
            usual["keep"] = list(frame.select_dtypes("number").loc[:, lambda f: f.nunique() > 1])
        own = {"path": "X", "kind": kind, **names}
        data = validated(DataSettings, usual | self._further("data", own) | own, "data")
        categorical = [*listed(data.categorical), *frame.select_dtypes("category")]
        data = replace(data, categorical=categorical)
        table = table_of_frame(frame, data.decimal, [*categorical, *listed(data.group)])
        whole = table.frame.assign(**{names[role]: column for role, column in roles.items()})
        dataset, log = prepare(
            data, hold_out=False, calendar=True, table=replace(table, frame=whole)
        )
        for warning in log.warnings:
            _log.warning(warning)
        self.notes_ = [*log.notes, *log.warnings]
        return dataset.training, data

    def _target(self, y: Array) -> tuple[str, pd.Series]:
        """The `data.kind`, and the target as a column of floats or text."""
        raise NotImplementedError

    def _predictions(self, features: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self.model_.predict(self._frame(features, reset=False), allow_empty=True)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.non_deterministic = bool(self.time_limit or self.latency_ms)
        return tags


def _floats(values: Any, name: str) -> Floats:
    floats: Floats = check_array(values, dtype=float, ensure_2d=False, input_name=name)
    require(floats.ndim == 1, f"{name} must have one number for each row")
    return floats


class SwarmClassifier(ClassifierMixin, BlendEstimator):  # type: ignore[misc]
    """The best classifier of a table that swarmtune can make: the blend of `task=table`.

    Args:
        metric: The score to optimise, as `task.metric`. `auto` is macro-F1.
        budget: The candidates to cross-validate, the portfolio included.
        time_limit: Seconds for all the fitting, roughly. The result then depends on the clock.
        latency_ms: The most milliseconds that the model may take to predict one row.
        algorithm: The search algorithm, as in `swarm.minimize`.
        data: Further `data` settings of a study, such as `{"time": "date", "positive": "bad"}`.
        task: Further `task` settings, such as `{"families": ["linear"], "thresholds": False}`.
        n_jobs: Processes, as in scikit-learn. They change only the speed.
        random_state: The seed of the folds and the search.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        model_: The blend, as `swarm.load_model` gives it.
        members_: Each member's family, weight and parameters.
        validation_score_: The blend's out-of-fold score by the metric, without thresholds.
        history_: The search's evaluations.
        notes_: Sentences on how the columns were read and the folds made.
    """

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        """Return, for each row, the probability of each of the `classes_`."""
        probabilities = self._predictions(X).iloc[:, 1:].to_numpy(float) @ self._to_classes()
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Array:  # noqa: N803
        """Return each row's class. With fitted thresholds, that need not be the likeliest."""
        probabilities = self._predictions(X).iloc[:, 1:].to_numpy()
        chosen = self.model_.target.choose(probabilities)
        return np.asarray(self.classes_[self._to_classes().argmax(axis=1)[chosen]])

    def _to_classes(self) -> Floats:
        """A row of flags for each of the model's classes. It lacks any whose rows weigh nothing."""
        target = self.model_.target
        return np.equal.outer(range(len(target.classes or ())), target.encode(self._labels())) / 1

    def _labels(self) -> pd.Series:
        return cells.as_text(pd.Series(self.classes_).astype("str"))

    def _target(self, y: Array) -> tuple[str, pd.Series]:
        require(not pd.isna(y).any(), "y contains NaN or None")
        check_classification_targets(y)
        self.classes_, index = np.unique(y, return_inverse=True)
        labels = self._labels()
        keys = cells.label_keys(labels, bool((self.data or {}).get("match_case")))
        alike = labels[keys.duplicated(keep=False)]
        require(
            alike.empty,
            f"y has labels that differ only in spelling: {some(map(repr, alike))}; mend them, or"
            " see data.match_case",
        )
        return "classes", labels.iloc[index].reset_index(drop=True)


class SwarmRegressor(RegressorMixin, BlendEstimator):  # type: ignore[misc]
    """The best regressor of a table that swarmtune can make: the blend of `task=table`.

    Its arguments and attributes are those of `SwarmClassifier`, except `classes_`. The metric
    `auto` is RMSE.
    """

    def predict(self, X: Any) -> Floats:  # noqa: N803
        """Return a number for each row."""
        return self._predictions(X)["prediction"].to_numpy(float, copy=True)

    def _target(self, y: Array) -> tuple[str, pd.Series]:
        return "numbers", pd.Series(_floats(y, "y"))

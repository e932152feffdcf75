"""XGBoost and LightGBM behind one interface: bin once, then grow a few trees at a time.

Parameters go by their scikit-learn names, which both libraries accept.
"""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from swarm.arrays import Floats, Params
from swarm.data.dataset import Rows
from swarm.errors import InputError, require, unknown
from swarm.models.priors import TREES

_BINNING = {"max_bin", "max_bins", "subsample_for_bin", "min_data_in_bin"}


@dataclass(frozen=True)
class Library(ABC):
    """A library set up for one problem. `classes` is zero for numbers."""

    classes: int
    categorical: Sequence[bool]
    bins: int = 256
    threads: int = 1

    name: ClassVar[str]
    model_file: ClassVar[str]

    @property
    def module(self) -> Any:
        return importlib.import_module(self.name)

    def check_names(self, names: Sequence[str]) -> None:
        """Refuse what the library would silently ignore."""
        meanings = self._meanings()
        taken = {meanings[TREES]: TREES}
        for name in names:
            if name in _BINNING:
                raise InputError(f"{name} cannot vary, since data is binned once; set task.bins")
            if name not in meanings:
                raise unknown(f"{self.name} parameter", name, sorted(meanings))
            other = taken.setdefault(meanings[name], name)
            require(other == name, f"{name} and {other} are one parameter; use {other}")

    def fit(self, rows: Rows, params: Mapping[str, Any], trees: int) -> Any:
        booster = self.start(params, self.binned(rows))
        self.grow(booster, trees)
        return booster.model

    def predict(self, model: Any, features: Floats) -> Floats:
        return self._as_prediction(self._predict(model, features))

    def _as_prediction(self, output: Any) -> Floats:
        two_classes = self.classes == 2 and output.ndim == 1
        return np.column_stack([1 - output, output]) if two_classes else np.asarray(output)

    def contributions(self, model: Any, features: Floats) -> Floats:
        """The mean size of each feature's SHAP value, over rows and classes."""
        values = self._shap(model, features).reshape(-1, features.shape[1] + 1)
        return np.asarray(np.abs(values[:, :-1]).mean(axis=0, dtype=float))

    @abstractmethod
    def completed(self, params: Mapping[str, Any]) -> Params:
        """`params`, and what must go with them to have their usual effect."""

    @abstractmethod
    def binned(self, rows: Rows, like: Any = None) -> Any: ...

    @abstractmethod
    def start(self, params: Mapping[str, Any], fitted: Any, held: Any = None) -> "Growing": ...

    @abstractmethod
    def grow(self, booster: "Growing", trees: int) -> None:
        """Boost until there are `trees` rounds."""

    @abstractmethod
    def predict_held(self, booster: "Growing") -> Floats:
        """For the held-out rows, at the cost of the new trees alone."""

    @abstractmethod
    def load(self, path: Path) -> Any: ...

    @abstractmethod
    def _predict(self, model: Any, features: Floats) -> Any: ...

    @abstractmethod
    def _shap(self, model: Any, features: Floats) -> Any: ...

    @abstractmethod
    def _meanings(self) -> dict[str, str]:
        """For each name that the library knows, one name that its aliases share."""


@dataclass
class Growing:
    model: Any
    fitted: Any
    held: Any
    trees: int = 0


class XGBoost(Library):
    name = "xgboost"
    model_file = "booster.ubj"

    def _options(self) -> Params:
        kinds = ["c" if is_category else "q" for is_category in self.categorical]
        return {"feature_types": kinds, "enable_categorical": True, "nthread": self.threads}

    def completed(self, params: Mapping[str, Any]) -> Params:
        # Boosters share one generator, so folds that grow in turn would alter each other's draws.
        return {"seed_per_iteration": True, **params}

    def binned(self, rows: Rows, like: Any = None) -> Any:
        if like is not None:  # Prediction is several times faster from the raw values.
            return self.module.DMatrix(rows.features, **self._options())
        return self.module.QuantileDMatrix(
            rows.features, rows.labels, weight=rows.weight, max_bin=self.bins, **self._options()
        )

    def start(self, params: Mapping[str, Any], fitted: Any, held: Any = None) -> Growing:
        goal = {"objective": "binary:logistic" if self.classes else "reg:squarederror"}
        if self.classes > 2:
            goal = {"objective": "multi:softprob", "num_class": str(self.classes)}
        settings = goal | {"max_bin": self.bins, "nthread": self.threads, "verbosity": 0}
        cached = [fitted] if held is None else [fitted, held]
        return Growing(self.module.Booster(settings | self.completed(params), cached), fitted, held)

    def grow(self, booster: Growing, trees: int) -> None:
        for iteration in range(booster.trees, trees):
            booster.model.update(booster.fitted, iteration)
        booster.trees = trees

    def predict_held(self, booster: Growing) -> Floats:
        return self._as_prediction(booster.model.predict(booster.held, validate_features=False))

    def load(self, path: Path) -> Any:
        return self.module.Booster(
            {"nthread": self.threads}, model_file=bytearray(path.read_bytes())
        )

    def _predict(self, model: Any, features: Floats) -> Any:
        return model.inplace_predict(features, validate_features=False)

    def _shap(self, model: Any, features: Floats) -> Any:
        return model.predict(self.module.DMatrix(features, **self._options()), pred_contribs=True)

    def _meanings(self) -> dict[str, str]:
        aliases = {"eta": "learning_rate", "lambda": "reg_lambda", "alpha": "reg_alpha"}
        return {name: name for name in self.module.XGBRegressor().get_params()} | aliases


class LightGBM(Library):
    name = "lightgbm"
    model_file = "booster.txt"

    def _options(self) -> Params:
        return {
            "max_bin": self.bins - 1,
            "num_threads": self.threads,
            "verbosity": -1,
            # Without these, binning fixes the least leaf size, and a clock picks the method.
            "feature_pre_filter": False,
            "force_col_wise": True,
            "deterministic": True,
        }

    def completed(self, params: Mapping[str, Any]) -> Params:
        meanings = self._meanings()
        given = {meanings[name]: value for name, value in params.items()}
        implied: Params = {}
        if given.get("bagging_fraction", 1) < 1 and "bagging_freq" not in given:
            implied["subsample_freq"] = 1
        if given.get("max_depth", -1) > 0 and "num_leaves" not in given:
            implied["num_leaves"] = 2 ** min(given["max_depth"], 8)
        return implied | dict(params)

    def binned(self, rows: Rows, like: Any = None) -> Any:
        dataset = self.module.Dataset(
            rows.features,
            rows.labels,
            reference=like,
            weight=rows.weight if like is None else None,
            categorical_feature=np.flatnonzero(self.categorical).tolist(),
            params=self._options(),
        )
        return dataset.construct()

    def start(self, params: Mapping[str, Any], fitted: Any, held: Any = None) -> Growing:
        goal: Params = {"objective": "binary" if self.classes else "regression", "metric": "None"}
        if self.classes > 2:
            goal |= {"objective": "multiclass", "num_class": self.classes}
        model = self.module.Booster(goal | self._options() | self.completed(params), fitted)
        return Growing(model if held is None else model.add_valid(held, "held"), fitted, held)

    def grow(self, booster: Growing, trees: int) -> None:
        for _ in range(booster.trees, trees):
            booster.model.update()
        booster.trees = trees

    def predict_held(self, booster: Growing) -> Floats:
        # The running scores of a validation set are given out only to a metric.
        ((_, _, output, _),) = booster.model.eval_valid(lambda out, _: ("", out.copy(), False))
        return self._as_prediction(output)

    def load(self, path: Path) -> Any:
        return self.module.Booster(model_str=path.read_text(encoding="utf-8"))

    def _predict(self, model: Any, features: Floats) -> Any:
        return model.predict(features, num_threads=self.threads)

    def _shap(self, model: Any, features: Floats) -> Any:
        return model.predict(features, pred_contrib=True, num_threads=self.threads)

    def _meanings(self) -> dict[str, str]:
        return _lightgbm_meanings()


@cache
def _lightgbm_meanings() -> dict[str, str]:
    from lightgbm.basic import _ConfigAliases

    aliases = _ConfigAliases._get_all_param_aliases()
    return {alias: main for main, names in aliases.items() for alias in names}


LIBRARIES: dict[str, type[Library]] = {kind.name: kind for kind in (XGBoost, LightGBM)}

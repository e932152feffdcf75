"""XGBoost as a learner."""

import difflib
import json
import warnings
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from swarm.arrays import Floats, Params
from swarm.errors import InputError, unknown
from swarm.models.booster import (
    COLUMNS,
    NO_PART,
    STOPPING,
    Booster,
    binned_once,
    gist,
    mean_sizes,
)

_MODEL_FILE = "booster.ubj"
_ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "n_jobs": "nthread",
    "random_state": "seed",
}


class XGBoost(Booster):
    """XGBoost, with any of its boosters and tree methods."""

    library = "xgboost"
    refused: ClassVar = {
        **dict.fromkeys(["early_stopping_rounds", "eval_metric"], STOPPING),
        **dict.fromkeys(["enable_categorical", "feature_types", "num_class"], COLUMNS),
        **dict.fromkeys(["callbacks", "importance_type"], NO_PART),
    }

    @classmethod
    def main_name(cls, name: str) -> str:
        return _ALIASES.get(name, name)

    def full_params(self) -> Params:
        # Boosters share one generator, so folds that grow in turn would alter each other's draws.
        params: Params = {"seed_per_iteration": True} | super().full_params()
        if "monotone_constraints" in params:
            params["monotone_constraints"] = str(tuple(params["monotone_constraints"]))
        if "interaction_constraints" in params:
            params["interaction_constraints"] = json.dumps(params["interaction_constraints"])
        return params

    def start(
        self,
        features: Floats,
        labels: Floats,
        weights: Floats,
        held: Floats | None,
        cache: dict[Any, Any],
    ) -> None:
        xgboost, settings = self.module(), self._goal() | self._native_params()
        missing, chances = settings.pop("missing", None), settings.pop("feature_weights", None)
        first_class = self._weight_of_first_class(settings)
        bins = None
        if settings.get("booster") != "gblinear":
            settings.setdefault("max_bin", self.bins)
            if settings.get("tree_method", "auto") in ("auto", "hist"):
                bins = settings["max_bin"]

        def binned() -> tuple[Any, Any]:
            kind = xgboost.QuantileDMatrix if bins else xgboost.DMatrix
            fitted = kind(
                _blanked(features, missing),
                labels,
                weight=np.where(labels == 0, first_class, 1) * weights,
                feature_weights=chances,
                **self._matrix_options() | ({"max_bin": bins} if bins else {}),
            )
            # Prediction is several times faster from the raw values.
            return fitted, None if held is None else self._matrix(held, missing)

        shape = [bins, missing, chances, first_class]
        self._fitted, self._held = matrices = binned_once(cache, shape, binned)
        self.booster = xgboost.Booster(settings, [m for m in matrices if m is not None])
        self._rounds = 0
        # As attributes, these are saved with the model.
        if missing is not None:
            self.booster.set_attr(missing=missing)
        if settings.get("booster", "gbtree") != "gbtree":
            self.booster.set_attr(kind=settings["booster"])

    def _goal(self) -> Params:
        goal: Params = {"objective": "binary:logistic" if self.classes else "reg:squarederror"}
        if self.classes > 2:
            goal = {"objective": "multi:softprob", "num_class": self.classes}
        return goal | {"nthread": self.threads, "verbosity": 0}

    def _matrix_options(self) -> Params:
        kinds = ["c" if is_category else "q" for is_category in self.categorical]
        return {"feature_types": kinds, "enable_categorical": True, "nthread": self.threads}

    def _matrix(self, features: Floats, missing: Any) -> Any:
        return self.module().DMatrix(_blanked(features, missing), **self._matrix_options())

    def grow(self, rounds: int) -> None:
        for iteration in range(self._rounds, rounds):
            self.booster.update(self._fitted, iteration)
        self._rounds = rounds

    def truncate(self, rounds: int) -> bool:
        if self.booster.attr("kind"):  # Later rounds of dart and gblinear alter the earlier ones.
            return False
        self.booster = self.booster[:rounds]
        return True

    def predict_held(self) -> Floats:
        return self._as_prediction(self.booster.predict(self._held, validate_features=False))

    def predict(self, features: Floats) -> Floats:
        booster, missing = self.booster, self.booster.attr("missing")
        if booster.attr("kind") == "gblinear":
            return self._as_prediction(booster.predict(self._matrix(features, missing)))
        output = booster.inplace_predict(_blanked(features, missing), validate_features=False)
        return self._as_prediction(output)

    def contributions(self, features: Floats) -> Floats | None:
        if self.params.get("multi_strategy") == "multi_output_tree":  # XGBoost has none for these.
            return None
        matrix = self._matrix(features, self.booster.attr("missing"))
        return mean_sizes(self.booster.predict(matrix, pred_contribs=True), features.shape[1])

    def save(self, folder: Path) -> None:
        (folder / _MODEL_FILE).write_bytes(self.booster.save_raw("ubj"))

    def load(self, folder: Path) -> None:
        stored = bytearray((folder / _MODEL_FILE).read_bytes())
        self.booster = self.module().Booster({"nthread": self.threads}, model_file=stored)

    def _try_fit(self, features: Floats, labels: Floats, weights: Floats) -> None:
        xgboost = self.module()
        # XGBoost then warns of a setting that it does not use, and of a device that is not there.
        self.params = self.params | {"validate_parameters": True, "verbosity": 1}
        with xgboost.config_context(verbosity=1), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.start(features, labels, weights, None, {})
            self.grow(1)
        known = xgboost.XGBRegressor().get_params()
        for complaint in (gist(warning.message) for warning in caught):
            for name in (n for n in self.params if f'"{n}"' in complaint and n not in known):
                if difflib.get_close_matches(name, known, cutoff=0.8):
                    raise unknown("xgboost parameter", name, known)
            if "not used" in complaint or "GPU" in complaint:
                raise InputError(f"xgboost would ignore some of these settings: {complaint}")


def _blanked(features: Floats, missing: Any) -> Floats:
    """XGBoost takes one mark of a missing value, and NaN is in use already."""
    return features if missing is None else np.where(features == float(missing), np.nan, features)

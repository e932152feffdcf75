"""LightGBM as a learner."""

from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from swarm.arrays import Floats, Params
from swarm.errors import InputError, require, unknown
from swarm.models.booster import COLUMNS, NO_PART, STOPPING, Booster, binned_once, mean_sizes

_MODEL_FILE = "booster.txt"
# A depth without a number of leaves gets all that it can hold, up to those of this depth.
_DEEPEST_FULL_TREE = 8
_OF_OTHER_CLASS = {
    "pos_bagging_fraction": "neg_bagging_fraction",
    "neg_bagging_fraction": "pos_bagging_fraction",
}
_STOPPING = ["early_stopping_round", "early_stopping_min_delta", "first_metric_only", "metric"]
_COLUMNS = ["categorical_feature", "num_class", "header"]
# The settings of LightGBM's command line, by how their names start or end.
_COMMAND_LINE_STARTS = ("predict_", "pred_", "output_", "convert_", "input_", "task", "config")
_COMMAND_LINE_ENDS = ("_column", "_predict", "data", "valid", "snapshot_freq", "save_binary")


class LightGBM(Booster):
    """LightGBM. `subsample` and `max_depth` get what they need to act as they do in XGBoost."""

    library = "lightgbm"
    refused: ClassVar = dict.fromkeys(_STOPPING, STOPPING) | dict.fromkeys(_COLUMNS, COLUMNS)

    @classmethod
    def main_name(cls, name: str) -> str:
        return _main_names().get(name, name)

    @property
    def _by_main_name(self) -> Params:
        return {self.main_name(name): value for name, value in self.params.items()}

    def full_params(self) -> Params:
        given = self._by_main_name
        fractions = [value for name, value in given.items() if name.endswith("bagging_fraction")]
        implied: Params = {}
        if min(fractions, default=1) < 1 and "bagging_freq" not in given:
            implied["subsample_freq"] = 1
        if given.get("max_depth", -1) > 0 and "num_leaves" not in given:
            implied["num_leaves"] = 2 ** min(given["max_depth"], _DEEPEST_FULL_TREE)
        return implied | super().full_params()

    def start(
        self,
        features: Floats,
        labels: Floats,
        weights: Floats,
        held: Floats | None,
        cache: dict[Any, Any],
    ) -> None:
        lightgbm, given = self.module(), self._native_params()
        settings = self._defaults(row_wise=given.get("force_row_wise", False)) | given
        first_class = self._weight_of_first_class(settings)
        if self.positive == 0:
            settings = {_OF_OTHER_CLASS.get(name, name): v for name, v in settings.items()}
        binning = lightgbm.Dataset(None, params=settings).get_params()
        if settings["feature_pre_filter"]:  # It drops the features that such leaves cannot split.
            binning["min_data_in_leaf"] = settings.get("min_data_in_leaf")
        options = binning | {"num_threads": self.threads, "verbosity": -1}

        def binned() -> tuple[Any, Any]:
            shared = {"categorical_feature": np.flatnonzero(self.categorical).tolist()}
            weight = np.where(labels == 0, first_class, 1) * weights
            fitted = lightgbm.Dataset(features, labels, weight=weight, params=options, **shared)
            valid = held is not None and lightgbm.Dataset(
                held, reference=fitted, params=options, **shared
            )
            return fitted.construct(), valid and valid.construct()

        fitted, valid = binned_once(cache, [binning, first_class], binned)
        self.booster = lightgbm.Booster(settings, fitted)
        self._trees_after = {0: 0}  # A round that finds no split adds no tree.
        if valid:
            self.booster.add_valid(valid, "held")

    def _defaults(self, *, row_wise: bool) -> Params:
        goal: Params = {"objective": "binary" if self.classes else "regression"}
        if self.classes > 2:
            goal = {"objective": "multiclass", "num_class": self.classes}
        return goal | {
            "metric": "None",
            "max_bin": self.bins - 1,
            "num_threads": self.threads,
            "verbosity": -1,
            # Without these, binning fixes the least leaf size, and a clock picks the method.
            "feature_pre_filter": False,
            "force_col_wise": not row_wise,
            "deterministic": True,
        }

    def grow(self, rounds: int) -> None:
        for _ in range(max(self._trees_after), rounds):
            self.booster.update()
        self._trees_after[rounds] = self.booster.current_iteration()

    def truncate(self, rounds: int) -> bool:
        if self._by_main_name.get("boosting") == "dart":  # Its later trees rescale the earlier.
            return False
        shorter = self.booster.model_to_string(self._trees_after[rounds])
        self.booster = self.module().Booster(model_str=shorter)
        return True

    def predict_held(self) -> Floats:
        # The running scores of a validation set are given out only to a metric.
        ((_, _, output, _),) = self.booster.eval_valid(lambda out, _: ("", out.copy(), False))
        return self._as_prediction(output)

    def predict(self, features: Floats) -> Floats:
        return self._as_prediction(self.booster.predict(features, num_threads=self.threads))

    def contributions(self, features: Floats) -> Floats | None:
        if self._by_main_name.get("linear_tree"):  # LightGBM has none for these.
            return None
        values = self.booster.predict(features, pred_contrib=True, num_threads=self.threads)
        return mean_sizes(values, features.shape[1])

    def save(self, folder: Path) -> None:
        (folder / _MODEL_FILE).write_bytes(self.booster.model_to_string().encode())

    def load(self, folder: Path) -> None:
        stored = (folder / _MODEL_FILE).read_text(encoding="utf-8")
        self.booster = self.module().Booster(model_str=stored)

    def _try_fit(self, features: Floats, labels: Floats, weights: Floats) -> None:
        for name in self.params:
            if name not in _main_names():
                raise unknown("lightgbm parameter", name, sorted(_main_names()))
            main = self.main_name(name)
            if main.startswith(_COMMAND_LINE_STARTS) or main.endswith(_COMMAND_LINE_ENDS):
                raise InputError(f"{name} cannot be set: {NO_PART}")
        given = self._by_main_name
        is_goss = "goss" in (given.get("boosting"), given.get("data_sample_strategy"))
        require(
            not is_goss or given.get("bagging_fraction", 1) == 1,
            "GOSS samples the rows itself; take subsample out with task.space.subsample=null",
        )
        self.start(features, labels, weights, None, {})
        self.grow(1)


@cache
def _main_names() -> dict[str, str]:
    from lightgbm.basic import _ConfigAliases  # LightGBM has no public list of its aliases.

    aliases = _ConfigAliases._get_all_param_aliases()
    return {alias: main for main, names in aliases.items() for alias in names}

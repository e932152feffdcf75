"""What XGBoost and LightGBM have in common. Their settings go by their scikit-learn names."""

import importlib
import re
import sys
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from swarm.arrays import Floats, Params
from swarm.errors import InputError, require
from swarm.fingerprint import fingerprint
from swarm.models.learner import ROUNDS, StagedLearner
from swarm.parameters import Float, Int

STOPPING = "stopping follows task.metric and task.patience"
COLUMNS = "the data settings say what each column is"
NO_PART = "it has no part in a fit here"
_CLASS_WEIGHT = "use scale_pos_weight for two classes, or data.undersample"
# Settings with a value for each feature, and the value of a feature that they do not name.
_PER_FEATURE = {
    "monotone_constraints": 0,
    "feature_weights": 1.0,
    "feature_contri": 1.0,
    "cegb_penalty_feature_lazy": 0.0,
    "cegb_penalty_feature_coupled": 0.0,
    "max_bin_by_feature": None,  # The usual number of bins.
}
_LONGEST_MESSAGE = 200
_NO_OPENMP = re.compile(r"not loaded: \S*libomp|libgomp\S*: cannot open")  # macOS's, and Linux's.


class Booster(StagedLearner):
    """Gradient-boosted trees that bin their rows once and then grow a few trees at a time.

    Attributes:
        booster: The library's own model, once there is one.
        library: The name of the library's module.
        refused: Settings that the library knows but that cannot act here, each with the reason.
    """

    booster: Any
    library: ClassVar[str]
    refused: ClassVar[Mapping[str, str]]
    space: ClassVar = {
        ROUNDS: Int(10, 500),
        "learning_rate": Float(0.02, 0.5, log=True),
        "max_depth": Int(2, 10),
        "min_child_weight": Float(0.1, 100.0, log=True),
        "subsample": Float(0.5, 1.0),
        "colsample_bytree": Float(0.3, 1.0),
        "reg_lambda": Float(0.1, 30.0, log=True),
    }

    @classmethod
    def module(cls) -> Any:
        """Import the library, which takes a while, only when it is needed.

        Raises:
            InputError: It needs OpenMP, which pip does not install.
        """
        try:
            return importlib.import_module(cls.library)
        except (OSError, ValueError) as error:
            if not _NO_OPENMP.search(str(error)):
                raise
            install = "brew install libomp" if sys.platform == "darwin" else "apt install libgomp1"
            raise InputError(f"{cls.library} needs OpenMP: run {install}") from error

    @classmethod
    def library_version(cls) -> str:
        return str(cls.module().__version__)

    @classmethod
    @abstractmethod
    def main_name(cls, name: str) -> str:
        """Return the one name that a setting's aliases share."""

    @abstractmethod
    def _try_fit(self, features: Floats, labels: Floats, weights: Floats) -> None:
        """Grow one round, and raise if the library ignores a setting."""

    def check(self, features: Floats, labels: Floats, weights: Floats) -> None:
        spelled = {self.main_name(ROUNDS): ROUNDS}
        for name in reversed(self.params):  # The searched ones come last, and are preferred.
            main = self.main_name(name)
            reason = {"class_weight": _CLASS_WEIGHT, **self.refused}.get(main)
            require(not reason, f"{name} cannot be set: {reason}")
            other = spelled.setdefault(main, name)
            require(other == name, f"{name} and {other} are one parameter; use {other}")
        require(
            self.classes == 2 or "scale_pos_weight" not in spelled,
            "scale_pos_weight needs a target with two classes",
        )
        try:
            self._try_fit(features, labels, weights)
            predicted = self.predict(features)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{self.library} refuses these settings: {gist(error)}") from error
        fits = predicted.shape[1:] == ((self.classes,) if self.classes else ())
        require(
            fits and not (self.classes and predicted.min() < 0),
            f"this objective does not give {'probabilities' if self.classes else 'a number a row'}",
        )

    def full_params(self) -> Params:
        return {name: self._by_position(name, value) for name, value in self.params.items()}

    def _by_position(self, name: str, value: Any) -> Any:
        """Turn a setting that names features into the library's list, for the features in use."""
        main, names = self.main_name(name), list(self.names)
        why = "columns are sorted and selected, so name them"
        if main == "interaction_constraints":
            named = isinstance(value, list) and all(isinstance(n, str) for g in value for n in g)
            require(named, f"{name}: {why}, as in [[age,weight],[dose]]")
            return [[names.index(n) for n in group if n in names] for group in value]
        if main not in _PER_FEATURE:
            return value
        require(isinstance(value, Mapping), f"{name}: {why}, as in {{age:1}}")
        usual = self.bins - 1 if _PER_FEATURE[main] is None else _PER_FEATURE[main]
        return [value.get(feature, usual) for feature in names]

    @classmethod
    def is_per_feature(cls, name: str) -> bool:
        """Whether a setting's value refers to single features."""
        return cls.main_name(name) in (*_PER_FEATURE, "interaction_constraints")

    @classmethod
    def named_features(cls, params: Params) -> set[str]:
        """Return the features that these settings mention by name."""
        names: set[str] = set()
        for name, value in params.items():
            if cls.main_name(name) in _PER_FEATURE and isinstance(value, Mapping):
                names.update(value)
            elif name == "interaction_constraints" and isinstance(value, list):
                names.update(n for group in value for n in group if isinstance(n, str))
        return names

    def _native_params(self) -> Params:
        """The settings by their main names, without the number of rounds."""
        given = self.full_params().items()
        return {self.main_name(name): value for name, value in given if name != ROUNDS}

    def _weight_of_first_class(self, settings: Params) -> float:
        """Take `scale_pos_weight` out of `settings` if it would weigh the wrong class."""
        return float(settings.pop("scale_pos_weight", 1)) if self.positive == 0 else 1.0

    def _as_prediction(self, output: Any) -> Floats:
        two_classes = self.classes == 2 and output.ndim == 1
        return np.column_stack([1 - output, output]) if two_classes else np.asarray(output)


def binned_once(cache: dict[Any, Any], settings: Any, binned: Callable[[], Any]) -> Any:
    """Return the cached `binned()` data, made anew if the `settings` that shape it have changed."""
    key = fingerprint(settings)
    if cache.get("settings") != key:
        cache.update(settings=key, binned=binned())
    return cache["binned"]


def mean_sizes(shap_values: Any, features: int) -> Floats:
    """Average SHAP values' sizes over rows and classes. Each row's last value is the bias."""
    return np.abs(shap_values.reshape(-1, features + 1)[:, :-1]).mean(axis=0, dtype=float)


def gist(problem: object) -> str:
    """Shorten a library's message to one line, without its time, source file and stack trace."""
    words = str(problem).partition("Stack trace")[0].split()
    kept = (word for word in words if "/src/" not in word and not word.endswith("]"))
    return " ".join(kept).removeprefix("WARNING: ")[:_LONGEST_MESSAGE]

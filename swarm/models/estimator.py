"""Any scikit-learn estimator as a learner, and the settings that its caller expects it to see."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from swarm.arrays import Floats
from swarm.errors import InputError
from swarm.models.learner import Learner


class CallerSettings:
    """scikit-learn's config and the warning filters, as they are now, to take to a worker."""

    def __init__(self) -> None:
        from sklearn import get_config

        self._config, self._filters = get_config(), list(warnings.filters)

    @property
    def swarm_key(self) -> object:
        return self._config

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Put them in force for a while."""
        from sklearn import config_context

        with config_context(**self._config), warnings.catch_warnings():
            warnings.filters[:] = self._filters  # type: ignore[index]
            yield


class EstimatorLearner(Learner):
    """Fits a clone of `params["estimator"]`. It cannot be saved, since that would take a pickle."""

    def fit(self, features: Floats, labels: Floats, weights: Floats) -> None:
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        self._estimator = estimator = clone(self.params["estimator"])
        weighs = np.ptp(weights) > 0 and has_fit_parameter(estimator, "sample_weight")
        estimator.fit(features, labels, **({"sample_weight": weights} if weighs else {}))

    def predict(self, features: Floats) -> Floats:
        from scipy.special import softmax

        estimator = self._estimator
        if not self.classes:
            return np.ravel(estimator.predict(features))
        if hasattr(estimator, "predict_proba"):
            shares = estimator.predict_proba(features)
        else:
            margins = estimator.decision_function(features)
            shares = softmax(margins if margins.ndim == 2 else np.outer(margins, [0, 1]), axis=1)
        of_every_class = np.zeros((len(features), self.classes))
        of_every_class[:, estimator.classes_.astype(int)] = shares
        return of_every_class

    def save(self, folder: Path) -> None:
        raise InputError("a scikit-learn estimator can be stored only as a pickle")

    def load(self, folder: Path) -> None:
        raise InputError("a scikit-learn estimator can be stored only as a pickle")

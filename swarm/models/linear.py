"""Ridge and logistic regression as a learner."""

import warnings
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from swarm.arrays import Floats
from swarm.models.built_in import sample_of
from swarm.models.smooth import SmoothLearner
from swarm.parameters import Choice, Float

_MOST_ROWS = 100_000  # Ample for a few hundred coefficients.
_ABSENT_LOGIT = -20.0  # Of a class that the fitted rows lack.


class Linear(SmoothLearner):
    """A linear model with the L2 penalty `alpha`. With `bins`, it fits a curve to each number."""

    defaults: ClassVar = {"alpha": 1.0, "scaling": "standard", "bins": 0}
    space: ClassVar = {
        "alpha": Float(0.01, 300.0, log=True),
        "scaling": Choice(["standard", "robust", "rank"]),
        "bins": Choice([0, 4, 8, 16]),
    }

    def fit(self, features: Floats, labels: Floats, weights: Floats) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression, Ridge

        used, alpha = sample_of(len(labels), _MOST_ROWS), self.full_params()["alpha"]
        labels = labels[used]
        with self._own_threads(), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Validation judges the fit.
            inputs, targets, weights = self._prepared(features[used], labels, weights[used])
            if not self.classes:
                ridge = Ridge(alpha).fit(inputs.astype(float), targets[:, 0], weights)
                self.state["coefficients"] = np.append(ridge.coef_, ridge.intercept_)[:, None]
                return
            model = LogisticRegression(C=1 / alpha, max_iter=200).fit(inputs, labels, weights)
        fitted = np.vstack([model.coef_.T, model.intercept_])
        coefficients = np.zeros((len(fitted), self.classes))
        coefficients[-1] = _ABSENT_LOGIT
        # For two classes, scikit-learn gives the second's logit against a first of zero.
        of_each = np.outer(fitted, [0, 1]) if len(model.classes_) == 2 else fitted
        coefficients[:, model.classes_.astype(int)] = of_each
        self.state["coefficients"] = coefficients

    def _outputs(self, inputs: Floats) -> Floats:
        coefficients = self.state["coefficients"]
        scores = inputs @ coefficients[:-1] + coefficients[-1]
        return softmax(scores, axis=1) if self.classes else scores

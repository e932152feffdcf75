"""A linear model of the chosen features."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from swarm.arrays import Floats
from swarm.data.dataset import Training
from swarm.data.features import Encoder
from swarm.data.prediction import TablePredictor
from swarm.data.scaling import Scaler
from swarm.data.target import Target
from swarm.formats import write_json

_NEVER = -1e3  # The intercept of a class that the rows lack.


@dataclass(frozen=True)
class LinearModel(TablePredictor):
    """Logistic regression for classes and ridge for numbers, with scikit-learn's defaults."""

    encoder: Encoder
    scaler: Scaler
    target: Target
    weights: Floats
    intercepts: Floats
    decimal: str | None = None

    @classmethod
    def fit(cls, training: Training) -> "LinearModel":
        """Fit on the cleaned rows."""
        from sklearn.linear_model import LogisticRegression, Ridge

        rows, classes = training.rows.cleaned, training.target.classes
        scaler = Scaler.learn(rows.features, training.encoder)
        model = LogisticRegression(max_iter=1000) if classes else Ridge()
        model.fit(scaler(rows.features), rows.labels, rows.weight)
        weights, intercepts = np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)
        if classes:
            seen = model.classes_.astype(int)
            whole = np.zeros((len(classes), weights.shape[1] + 1))
            whole[np.setdiff1d(range(len(classes)), seen), -1] = _NEVER
            whole[seen[-len(weights) :]] = np.column_stack([weights, intercepts])
            weights, intercepts = whole[:, :-1], whole[:, -1]
        return cls(training.encoder, scaler, training.target, weights, intercepts)

    def predict_encoded(self, features: Floats) -> Floats:
        margins = self.scaler(features) @ self.weights.T + self.intercepts
        return np.asarray(softmax(margins, axis=1) if self.target.classes else margins[:, 0])

    def save(self, folder: Path) -> None:
        """Write the whole model into model.json."""
        about = vars(self) | {"scaler": vars(self.scaler), "target": vars(self.target)}
        write_json(folder / "model.json", about | {"task": "features"}, "model")

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> "LinearModel":
        """Open a saved model, given the content of its model.json."""
        return cls(
            Encoder.from_json(stored["encoder"]),
            Scaler.from_json(stored["scaler"]),
            Target(**stored["target"]),
            np.array(stored["weights"]),
            np.array(stored["intercepts"]),
            stored["decimal"],
        )

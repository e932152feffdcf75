"""A closer look at the final model: its errors on the test rows, and the features that it uses."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.data.dataset import Rows
from swarm.models import metrics
from swarm.models.model import LearnerModel

SHAP = "mean |SHAP|"
SHUFFLED = "mean change when shuffled"
_SHAP_ROWS = 500
_SCATTER_ROWS = 2000
_SHUFFLED_ROWS = 4000  # For all the features together; a blend predicts them in about a second.
_MOST_SHUFFLED_FEATURES = 100


def details(
    model: LearnerModel, test: Rows, predicted: Floats, unseen_classes: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """Return the tables of `SupervisedResult` that describe the model, by their field."""
    tables = _contributions(model, test.features[:: 1 + len(test) // _SHAP_ROWS])
    if not model.target.classes:
        pairs = pd.DataFrame({"true": test.labels, "predicted": predicted})
        return tables | {"predictions": pairs.iloc[:: 1 + len(test) // _SCATTER_ROWS]}
    classes = [*model.target.classes, *unseen_classes]
    counts = metrics.confusion(test.labels, predicted)
    scores = {"class": classes, "rows": counts.sum(axis=1), **metrics.per_class(counts)}
    matrix = pd.DataFrame(counts, columns=[f"predicted {label}" for label in classes])
    matrix.insert(0, "true", classes)
    return tables | {"per_class": pd.DataFrame(scores), "confusion": matrix}


def _contributions(model: LearnerModel, sample: Floats) -> dict[str, pd.DataFrame]:
    is_one = len(model.parts) == 1
    if is_one and (sizes := model.parts[0].learner.contributions(sample)) is not None:
        measured = {SHAP: sizes}
    elif not is_one and sample.shape[1] <= _MOST_SHUFFLED_FEATURES:
        measured = {SHUFFLED: _changes_when_shuffled(model, sample)}
    else:
        return {}
    return {"contributions": pd.DataFrame({"feature": model.encoder.names, **measured})}


def _changes_when_shuffled(model: LearnerModel, sample: Floats) -> Floats:
    """For each feature, how far the prediction moves when a row gets another row's value."""
    rng, features = np.random.default_rng(0), sample.shape[1]
    sample = rng.permutation(sample)[: _SHUFFLED_ROWS // features]
    copies = np.tile(sample, (features + 1, 1, 1))
    for column in range(features):
        copies[column + 1, :, column] = np.roll(sample[:, column], 1)
    predicted = model.predict_encoded(copies.reshape(-1, features)).reshape(features + 1, -1)
    return np.abs(predicted[1:] - predicted[0]).mean(axis=1)

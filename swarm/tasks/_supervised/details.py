"""A closer look at the final model: its errors on the test rows, and the features that it uses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Flags, Floats
from swarm.data.dataset import Rows
from swarm.models import metrics
from swarm.models.model import LearnerModel

SHAP = "mean |SHAP|"
SHUFFLED = "mean change when shuffled"
MOST_CURVES = 8  # More cannot be told apart.
_CURVE_POINTS = 400
_MOST_BINS = 10
_ROWS_FOR_EACH_BIN = 30
_SHAP_ROWS = 500
_SCATTER_ROWS = 2000
_SHUFFLED_ROWS = 4000  # For all the features together; a blend predicts them in about a second.
_MOST_SHUFFLED_FEATURES = 100


def details(
    model: LearnerModel, test: Rows, predicted: Floats, unseen_classes: Sequence[str]
) -> dict[str, Any]:
    """Return the tables of `SupervisedResult` that describe the model, by their field."""
    tables = _contributions(model, test.features[:: 1 + len(test) // _SHAP_ROWS])
    if not model.target.classes:
        pairs = pd.DataFrame({"true": test.labels, "predicted": predicted})
        return tables | {"predictions": pairs.iloc[:: 1 + len(test) // _SCATTER_ROWS]}
    classes = [*model.target.classes, *unseen_classes]
    chosen = model.target.choose(predicted)
    counts, weights = (
        metrics.confusion(test.labels, chosen, len(classes), own)
        for own in (None, test.sample_weight)
    )
    scores = {"class": classes, "rows": counts.sum(axis=1), **metrics.per_class(weights)}
    matrix = pd.DataFrame(counts, columns=[f"predicted {label}" for label in classes])
    matrix.insert(0, "true", classes)
    tables |= {"per_class": pd.DataFrame(scores), "confusion": matrix}
    ranked = dict(metrics.rankings(test.labels, predicted, model.target, test.sample_weight))
    commonest = sorted(ranked, key=lambda index: -ranked[index].hits[-1])[:MOST_CURVES]
    curves, bins = [], []
    for index in sorted(commonest):
        label, is_member = {"class": classes[index]}, test.labels == index
        decided = metrics.ThresholdCounts.of(is_member, (chosen == index) / 1, test.sample_weight)
        # The second point of a ranking by yes and no is that of the yes.
        point = _curve(decided).iloc[: int((chosen == index).any())]
        curve = _thinned(_curve(ranked[index]))
        curves += [curve.assign(**label, chosen=False), point.assign(**label, chosen=True)]
        bins.append(
            _reliability(is_member, predicted[:, index], test.sample_weight).assign(**label)
        )
    return tables | ({"curves": pd.concat(curves), "calibration": pd.concat(bins)} if bins else {})


def _curve(ranking: metrics.ThresholdCounts) -> pd.DataFrame:
    """The points of the ROC and the precision-recall curve, from the highest threshold down."""
    recall, false_positives = (own[1:] / own[-1] for own in ranking)
    return pd.DataFrame(
        {"recall": recall, "false positive rate": false_positives, "precision": ranking.precision}
    )


def _thinned(curve: pd.DataFrame) -> pd.DataFrame:
    """Points at even distances along the ROC curve, few enough to draw."""
    distance = (curve["recall"] + curve["false positive rate"]) / 2
    return curve[~np.floor(_CURVE_POINTS * distance).duplicated()]


def _reliability(is_member: Flags, chances: Floats, weights: metrics.Weights) -> pd.DataFrame:
    """The mean predicted and the observed share of a class, in bins of its probability.

    Bins are even in rank and in probability together. By rank alone, a rare class would have all
    its high probabilities in one; by probability alone, most would be empty.
    """
    weights = np.ones(len(chances)) if weights is None else weights
    rank = np.sort(chances).searchsorted(chances) / len(chances)
    place = (rank + chances / (chances.max() or 1)) / 2
    count = np.clip(len(chances) // _ROWS_FOR_EACH_BIN, 2, _MOST_BINS)
    _, bin_of = np.unique(np.floor(count * place), return_inverse=True)
    total = np.bincount(bin_of, weights)
    return pd.DataFrame(
        {
            "predicted": np.bincount(bin_of, weights * chances) / total,
            "observed": np.bincount(bin_of, weights * is_member) / total,
            "rows": np.bincount(bin_of),
        }
    )


def _contributions(model: LearnerModel, sample: Floats) -> dict[str, pd.DataFrame]:
    is_one = len(model.parts) == 1
    if is_one and (sizes := model.parts[0].learner.contributions(sample)) is not None:
        measured = {SHAP: sizes}
    elif sample.shape[1] <= _MOST_SHUFFLED_FEATURES:
        measured = {SHUFFLED: _changes_when_shuffled(replace(model, memory=None), sample)}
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

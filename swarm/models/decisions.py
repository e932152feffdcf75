"""Calibration and thresholds, fitted on out-of-fold predictions.

Each has one parameter, so that little is flattered by being judged on the rows that chose it, and
each is used only if it gains more than chance would explain.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from swarm.arrays import Floats
from swarm.data.dataset import Rows, Training
from swarm.data.target import Target
from swarm.models.metrics import METRICS, Metric
from swarm.models.uncertainty import gain_in_standard_errors

_TEMPERATURES = 2 ** np.linspace(-1.5, 1.5, 25)
_SHIFT_STEP = 0.1  # In log odds.
_SHIFT_MARGIN = 3.0  # How far to look beyond equal odds, and beyond the odds of the classes.
_SMOOTHING = 0.2  # In log odds. The best point of a jagged curve is mostly luck.
_LEAST_EVIDENCE = 2.0  # In standard errors. At one, half of all right thresholds were moved.
# A metric that counts each class alike is known to gain by favouring a rare one.
_LEAST_EVIDENCE_OF_THE_EXPECTED = 1.0
_MEANS_OVER_CLASSES = ("macro_f1", "balanced_accuracy")
_RARE = 2.0  # How many times more rows the commonest class has than a rare one, at least.


@dataclass(frozen=True)
class DecisionRule:
    """What becomes of a model's probabilities. The default leaves them as they are.

    Attributes:
        temperature: See `tempered`.
        class_weights: Factors on the tempered probabilities, of which the largest product is the
            predicted class. None predicts the likeliest.
    """

    temperature: float = 1.0
    class_weights: list[float] | None = None

    def preferences(self, predicted: Floats) -> Floats:
        """Return numbers whose largest, in each row, is the class that the rule predicts."""
        calibrated = tempered(predicted, self.temperature)
        return calibrated * self.class_weights if self.class_weights else calibrated


def tempered(predicted: Floats, temperature: float) -> Floats:
    """Divide the logits by `temperature`: above 1 softens probabilities, and no rank changes."""
    if temperature == 1:
        return predicted
    powers = predicted.astype(float) ** (1 / temperature)
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def fit_decision_rule(
    training: Training, out_of_fold: Floats, metric: Metric, *, calibrate: bool, thresholds: bool
) -> DecisionRule:
    """Return the rule that serves `metric` best.

    Args:
        training: The rows.
        out_of_fold: A prediction for each of those that some fold holds out, in order.
        metric: Thresholds are fitted only for one that scores the predicted classes.
        calibrate: Whether a temperature may be fitted, for the log loss.
        thresholds: Whether class weights may be fitted.
    """
    target, rows = training.target, training.validated
    if not target.classes:
        return DecisionRule()
    temperature = _temperature(target, rows, out_of_fold) if calibrate else 1.0
    if not (thresholds and metric.scores_choices):
        return DecisionRule(temperature)
    calibrated = tempered(out_of_fold, temperature)
    return DecisionRule(temperature, _class_weights(metric, target, rows, calibrated))


def _temperature(target: Target, rows: Rows, predicted: Floats) -> float:
    log_loss = METRICS["log_loss"]
    best = min(_TEMPERATURES, key=lambda t: log_loss.on_rows(rows, tempered(predicted, t), target))
    gain = gain_in_standard_errors(log_loss, target, rows, tempered(predicted, best), predicted)
    return float(best) if gain > _LEAST_EVIDENCE else 1.0


def _class_weights(
    metric: Metric, target: Target, rows: Rows, predicted: Floats
) -> list[float] | None:
    """Shift the odds towards the rare classes, or away from them, as far as scores best."""
    classes = predicted.shape[1]
    counts = np.bincount(rows.labels.astype(int), rows.sample_weight, minlength=classes)
    rarity = np.log((counts.max() + 1) / (counts + 1))
    direction = rarity / rarity.max() if rarity.any() else np.arange(classes) / (classes - 1)
    shifts = np.arange(-_SHIFT_MARGIN, rarity.max() + _SHIFT_MARGIN, _SHIFT_STEP)
    candidates = np.exp(np.outer(shifts, direction))
    losses = [
        metric.loss(metric.on_rows(rows, predicted, replace(target, class_weights=list(weights))))
        for weights in candidates
    ]
    smoothed = scipy.ndimage.gaussian_filter1d(losses, _SMOOTHING / _SHIFT_STEP, mode="nearest")
    best = candidates[smoothed.argmin()]
    gain = gain_in_standard_errors(metric, target, rows, predicted * best, predicted)
    is_expected = (
        metric.name in _MEANS_OVER_CLASSES and rarity.max() >= np.log(_RARE) and max(best) > 1
    )
    least = _LEAST_EVIDENCE_OF_THE_EXPECTED if is_expected else _LEAST_EVIDENCE
    return list(map(float, best)) if gain > least else None

"""The weights of a blend, chosen greedily on out-of-fold predictions (Caruana et al. 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swarm.arrays import Floats
from swarm.models.metrics import Metric

STEPS = 20  # So no weight is below a twentieth. More steps gained nothing on the design tables.
_STRETCHES = np.linspace(1, 1.1, 11)  # On the design tables the best lay from 1.01 to 1.09.
_SMALLEST_PROBABILITY = 1e-7  # One surprising row must not outweigh all the others.


@dataclass(frozen=True)
class BlendLoss:
    """A smooth loss, arranged so that many blends can be scored at once.

    Each row of a prediction is reduced to one *term* that blends linearly: the probability of the
    true class, or the error of a number.

    Attributes:
        metric: `log_loss`, `rmse` or `mae`.
        truth: The labels of the rows.
        weights: How much each row counts, or None if all count alike.
    """

    metric: Metric
    truth: Floats
    weights: Floats | None = None

    def terms(self, predicted: Floats) -> Floats:
        """Return the term of each row."""
        if predicted.ndim == 1:
            return predicted - self.truth
        return predicted[np.arange(len(predicted)), self.truth.astype(np.intp)]

    def __call__(self, terms: Floats) -> Floats:
        """Return the loss of terms whose last axis is the rows."""
        if self.metric.name == "log_loss":
            return -self.mean(np.log(np.maximum(terms, _SMALLEST_PROBABILITY)))
        if self.metric.name == "mae":
            return self.mean(np.abs(terms))
        return np.sqrt(self.mean(terms**2))

    def mean(self, values: Floats) -> Floats:
        """Return the weighted mean of values whose last axis is the rows."""
        return np.asarray(np.average(values, axis=-1, weights=self.weights))


def blend_weights(
    loss: BlendLoss, terms: Floats, costs: Sequence[float] | None = None, most_cost: float = np.inf
) -> Floats:
    """Add the candidate that helps most, `STEPS` times over, and return each one's share.

    Args:
        loss: What to lower.
        terms: A row for each candidate, from `loss.terms`.
        costs: What each candidate costs if it has any share, such as its latency.
        most_cost: The bound on the members' total cost. At least one candidate must be within it.
    """
    counts, total = np.zeros(len(terms)), np.zeros(terms.shape[1])
    cost = np.zeros(len(terms)) if costs is None else np.asarray(costs)
    best_loss, best_counts = np.inf, counts
    for step in range(1, STEPS + 1):
        is_affordable = (counts > 0) | (cost[counts > 0].sum() + cost <= most_cost)
        losses = np.where(is_affordable, loss((total + terms) / step), np.inf)
        chosen = losses.argmin()
        counts[chosen] += 1
        total += terms[chosen]
        if losses[chosen] < best_loss:
            best_loss, best_counts = losses[chosen], counts.copy()
    return best_counts / best_counts.sum()


def best_stretch(loss: BlendLoss, terms: Floats) -> tuple[float, float]:
    """Return the factor and the offset that spread a blend's numbers about their mean best.

    Each member is drawn towards the mean to tame its noise, which averaging has partly done.
    """
    if loss.metric.needs != "numbers":
        return 1.0, 0.0
    predicted = terms + loss.truth
    centre = loss.mean(predicted)
    factor = _STRETCHES[loss(terms + np.outer(_STRETCHES - 1, predicted - centre)).argmin()]
    return float(factor), float((1 - factor) * centre)

"""The smooth loss on which a booster's number of trees is chosen."""

import numpy as np

from swarm.arrays import Floats
from swarm.data.target import Target
from swarm.models.metrics import Metric


def _brier(truth: Floats, predicted: Floats, _: Target, weights: Floats | None = None) -> float:
    errors = predicted - (truth[:, None] == np.arange(predicted.shape[1]))
    return float(np.average((errors**2).sum(axis=1), weights=weights))


BRIER = Metric("brier", _brier, "classes", higher_is_better=False)


def smooth_loss_for(metric: Metric) -> Metric:
    """Return the Brier score for a metric of labels, and otherwise log loss, RMSE or MAE.

    Like a count of wrong labels, the Brier score is bounded. Log loss would stop a fit at a few
    confident errors, while its labels are still getting better.
    """
    return BRIER if metric.scores_choices else metric.smooth

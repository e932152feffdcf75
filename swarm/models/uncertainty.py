"""How far a score could be off, by resampling whole groups of the rows that it was measured on."""

from collections.abc import Sequence

import numpy as np

from swarm.arrays import Floats
from swarm.data.dataset import Rows
from swarm.data.target import Target
from swarm.models.metrics import Metric

_MOST_DRAWS = 400
_FEWEST_DRAWS = 60
_RESAMPLED_ROWS = 2_000_000  # In all the draws, as far as the two bounds above allow.
_FEWEST_GROUPS = 5  # With fewer, single rows are resampled.


def resampled_scores(
    metric: Metric, target: Target, rows: Rows, predictions: Sequence[Floats]
) -> Floats:
    """Return the scores of bootstrap samples: a row a sample, and a column for each prediction.

    Rows of one group are near copies, so they are drawn together. A sample on which the metric has
    no value is left out.
    """
    _, group, sizes = np.unique(rows.group, return_inverse=True, return_counts=True)
    if len(sizes) < _FEWEST_GROUPS:
        group = np.arange(len(rows))
    rows = rows.columns([])
    rng, groups, scores = np.random.default_rng(0), group.max() + 1, []
    for _ in range(np.clip(_RESAMPLED_ROWS // len(rows), _FEWEST_DRAWS, _MOST_DRAWS)):
        times = np.bincount(rng.integers(groups, size=groups), minlength=groups)
        drawn = np.repeat(np.arange(len(rows)), times[group])
        sample = rows[drawn]
        scores.append([metric.on_rows(sample, own[drawn], target) for own in predictions])
    table = np.array(scores)
    return table[np.isfinite(table).all(axis=1)]


def score_interval(
    metric: Metric, target: Target, rows: Rows, predicted: Floats
) -> tuple[float, float]:
    """Return the 95% percentile interval of a score, or NaN twice where it has no value."""
    scores = resampled_scores(metric, target, rows, [predicted])
    low, high = np.quantile(scores, [0.025, 0.975]) if len(scores) else (np.nan, np.nan)
    return float(low), float(high)


def gain_in_standard_errors(
    metric: Metric, target: Target, rows: Rows, new: Floats, old: Floats
) -> float:
    """Return by how many standard errors `new` predicts these rows better than `old`."""
    scores = resampled_scores(metric, target, rows, [old, new])
    old_loss, new_loss = (metric.loss(metric.on_rows(rows, p, target)) for p in (old, new))
    if not len(scores) or old_loss == new_loss:
        return 0.0
    return float((old_loss - new_loss) / max(np.diff(scores).std(), np.finfo(float).tiny ** 0.5))

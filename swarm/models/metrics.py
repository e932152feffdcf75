"""Scores of predictions. For classes, a prediction is a row of probabilities."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from swarm.arrays import Array, Flags, Floats, Ints
from swarm.data.dataset import Rows
from swarm.data.target import Target
from swarm.errors import InputError, unknown

# The weight of each row, or None if all count alike.
Weights = Floats | None


def confusion(truth: Floats, chosen: Ints, classes: int, weights: Weights = None) -> Array:
    """Counts with a row for each true class and a column for each `chosen` one."""
    size = max(classes, int(truth.max()) + 1)
    cells = truth.astype(np.int64) * size + chosen
    return np.bincount(cells, weights, minlength=size**2).reshape(size, size)


def per_class(counts: Array) -> dict[str, Floats]:
    """Precision, recall and F1; NaN where there is nothing to divide by."""
    hits, rows, calls = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    with np.errstate(invalid="ignore"):
        return {"precision": hits / calls, "recall": hits / rows, "f1": 2 * hits / (rows + calls)}


class ThresholdCounts(NamedTuple):
    """One class against the rest, as its threshold falls from above every score to the lowest.

    Attributes:
        hits: At each threshold, the weight of the class's rows that reach it.
        false_alarms: That of the other rows.
    """

    hits: Floats
    false_alarms: Floats

    @classmethod
    def of(cls, is_member: Flags, scores: Floats, weights: Weights) -> "ThresholdCounts":
        """Rank the rows by their `scores` for the class. Tied rows pass a threshold together."""
        order = np.argsort(-scores)
        ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
        weight, inside = 1.0 if weights is None else weights[order], is_member[order]
        return cls(*(np.append(0, np.cumsum(weight * own)[ends]) for own in (inside, ~inside)))

    @property
    def auc(self) -> float:
        """The area under the ROC curve."""
        heights = (self.hits[1:] + self.hits[:-1]) / 2
        return float(heights @ np.diff(self.false_alarms) / self.hits[-1] / self.false_alarms[-1])

    @property
    def precision(self) -> Floats:
        """At each threshold but the first, which no row reaches."""
        return self.hits[1:] / (self.hits + self.false_alarms)[1:]

    @property
    def average_precision(self) -> float:
        """The mean, over the class's rows, of the precision at which each is found."""
        return float(self.precision @ np.diff(self.hits) / self.hits[-1])


def rankings(
    truth: Floats, predicted: Floats, target: Target, weights: Weights
) -> Iterator[tuple[int, ThresholdCounts]]:
    """Yield the positive class, or each of three or more, if some rows are in it and some not."""
    classes = predicted.shape[1]
    for index in [target.positive] if classes == 2 else range(classes):
        if 0 < np.count_nonzero(is_member := truth == index) < len(truth):
            yield index, ThresholdCounts.of(is_member, predicted[:, index], weights)


def _accuracy(truth: Floats, predicted: Floats, target: Target, weights: Weights) -> float:
    return float(np.average(target.choose(predicted) == truth, weights=weights))


def _macro_f1(truth: Floats, predicted: Floats, target: Target, weights: Weights) -> float:
    counts = confusion(truth, target.choose(predicted), predicted.shape[1], weights)
    return float(np.nanmean(per_class(counts)["f1"]))


def _balanced_accuracy(truth: Floats, predicted: Floats, target: Target, weights: Weights) -> float:
    counts = confusion(truth, target.choose(predicted), predicted.shape[1], weights)
    return float(np.nanmean(per_class(counts)["recall"]))


def _auc(truth: Floats, predicted: Floats, target: Target, weights: Weights) -> float:
    areas = [own.auc for _, own in rankings(truth, predicted, target, weights)]
    return float(np.mean(areas)) if areas else math.nan


def _average_precision(truth: Floats, predicted: Floats, target: Target, weights: Weights) -> float:
    areas = [own.average_precision for _, own in rankings(truth, predicted, target, weights)]
    return float(np.mean(areas)) if areas else math.nan


def _log_loss(truth: Floats, predicted: Floats, _: Target, weights: Weights) -> float:
    known = truth < predicted.shape[1]
    chance = predicted[np.arange(len(truth)), np.where(known, truth, 0).astype(np.intp)] * known
    return float(np.average(-np.log(np.maximum(chance, 1e-15), dtype=float), weights=weights))


def _level_error(truth: Floats, predicted: Floats, target: Target, weights: Weights) -> float:
    levels, known = np.array(target.levels), truth < predicted.shape[1]
    if not known.any():
        return math.nan
    errors = levels[truth[known].astype(np.intp)] - levels[target.choose(predicted[known])]
    return float(np.average(np.abs(errors), weights=None if weights is None else weights[known]))


def _rmse(truth: Floats, predicted: Floats, _: Target, weights: Weights) -> float:
    return float(np.sqrt(np.average((truth - predicted) ** 2, weights=weights)))


def _mae(truth: Floats, predicted: Floats, _: Target, weights: Weights) -> float:
    return float(np.average(np.abs(truth - predicted), weights=weights))


def _r2(truth: Floats, predicted: Floats, _: Target, weights: Weights) -> float:
    if not np.ptp(truth):
        return math.nan
    unexplained, total = (
        np.average((truth - guess) ** 2, weights=weights)
        for guess in (predicted, np.average(truth, weights=weights))
    )
    return float(1 - unexplained / total)


class Metric(NamedTuple):
    """A score of predictions.

    Attributes:
        name: As settings and reports spell it.
        formula: Computes it.
        needs: The kind of target: "classes", "ordered classes" or "numbers".
        higher_is_better: Whether it is a gain, of at most 1, and not a loss.
        scores_choices: Whether it sees only the class that is chosen, so that thresholds move it.
    """

    name: str
    formula: Callable[[Floats, Floats, Target, Weights], float]
    needs: str
    higher_is_better: bool
    scores_choices: bool = False

    def score(
        self, truth: Floats, predicted: Floats, target: Target, weights: Weights = None
    ) -> float:
        """Return the score, or NaN where it has no value, as AUC has none on one class."""
        return self.formula(truth, predicted, target, weights)

    def on_rows(self, rows: Rows, predicted: Floats, target: Target) -> float:
        """Return the score of a prediction of these rows, each with its weight."""
        return self.formula(rows.labels, predicted, target, rows.sample_weight)

    def loss(self, score: float) -> float:
        """What a search minimises. Applied twice, it gives the score back."""
        return 1 - score if self.higher_is_better else score

    @property
    def loss_name(self) -> str:
        """What `loss` is called."""
        return f"1 - {self.name}" if self.higher_is_better else self.name

    @property
    def smooth(self) -> "Metric":
        """The loss to stop and blend on: one that every small change of a prediction moves."""
        if self.needs != "numbers":
            return METRICS["log_loss"]
        return METRICS["rmse"] if self.higher_is_better else self

    def suits(self, target: Target) -> bool:
        """Whether it can score this target."""
        kinds = {"numbers": not target.classes, "classes": target.classes}
        return bool((kinds | {"ordered classes": target.levels})[self.needs])


METRICS = {
    metric.name: metric
    for metric in (
        Metric("macro_f1", _macro_f1, "classes", higher_is_better=True, scores_choices=True),
        Metric("accuracy", _accuracy, "classes", higher_is_better=True, scores_choices=True),
        Metric(
            "balanced_accuracy",
            _balanced_accuracy,
            "classes",
            higher_is_better=True,
            scores_choices=True,
        ),
        Metric("auc", _auc, "classes", higher_is_better=True),
        Metric("average_precision", _average_precision, "classes", higher_is_better=True),
        Metric("log_loss", _log_loss, "classes", higher_is_better=False),
        Metric(
            "level_error",
            _level_error,
            "ordered classes",
            higher_is_better=False,
            scores_choices=True,
        ),
        Metric("rmse", _rmse, "numbers", higher_is_better=False),
        Metric("mae", _mae, "numbers", higher_is_better=False),
        Metric("r2", _r2, "numbers", higher_is_better=True),
    )
}


def metric_for(name: str, target: Target) -> Metric:
    """Return the metric of this name. `auto` is macro-F1 for classes and RMSE for numbers.

    Raises:
        InputError: There is none, or it does not suit the target.
    """
    if name == "auto":
        return next(metric for metric in METRICS.values() if metric.suits(target))
    if name not in METRICS:
        raise unknown("metric", name, METRICS)
    if not METRICS[name].suits(target):
        raise InputError(
            f"{name} needs {METRICS[name].needs}, but {target.name!r} is read as"
            f" {'classes' if target.classes else 'numbers'}; see data.kind and data.order"
        )
    return METRICS[name]


def all_scores(
    truth: Floats, predicted: Floats, target: Target, weights: Weights = None
) -> dict[str, float]:
    """Return the score by every metric that suits the target."""
    suitable = (metric for metric in METRICS.values() if metric.suits(target))
    return {metric.name: metric.score(truth, predicted, target, weights) for metric in suitable}

"""Scores of predictions. For classes, a prediction is a row of probabilities."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.data.target import Target
from swarm.errors import InputError, unknown


def confusion(truth: Floats, predicted: Floats) -> Ints:
    """Counts with a row for each true class and a column for each predicted one."""
    size = max(predicted.shape[1], int(truth.max()) + 1)
    cells = truth.astype(np.int64) * size + predicted.argmax(axis=1)
    return np.bincount(cells, minlength=size**2).reshape(size, size)


def per_class(counts: Ints) -> dict[str, Floats]:
    """Precision, recall and F1; NaN where there is nothing to divide by."""
    hits, rows, calls = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    with np.errstate(invalid="ignore"):
        return {"precision": hits / calls, "recall": hits / rows, "f1": 2 * hits / (rows + calls)}


def _accuracy(truth: Floats, predicted: Floats, _: Target) -> float:
    return float(np.mean(predicted.argmax(axis=1) == truth))


def _macro_f1(truth: Floats, predicted: Floats, _: Target) -> float:
    return float(np.nanmean(per_class(confusion(truth, predicted))["f1"]))


def _balanced_accuracy(truth: Floats, predicted: Floats, _: Target) -> float:
    return float(np.nanmean(per_class(confusion(truth, predicted))["recall"]))


def _auc(truth: Floats, predicted: Floats, _: Target) -> float:
    """The mean over the classes present, each against the rest."""
    areas = []
    for index in range(1 if predicted.shape[1] == 2 else 0, predicted.shape[1]):
        inside = np.sort(predicted[truth == index, index])
        outside = np.sort(predicted[truth != index, index])
        if len(inside) and len(outside):
            below = outside.searchsorted(inside, "left") + outside.searchsorted(inside, "right")
            areas.append(below.mean() / 2 / len(outside))
    return float(np.mean(areas)) if areas else math.nan


def _log_loss(truth: Floats, predicted: Floats, _: Target) -> float:
    known = truth < predicted.shape[1]
    chance = predicted[np.arange(len(truth)), np.where(known, truth, 0).astype(np.intp)] * known
    return float(-np.log(np.maximum(chance, 1e-15), dtype=float).mean())


def _level_error(truth: Floats, predicted: Floats, target: Target) -> float:
    levels, known = np.array(target.levels), truth < predicted.shape[1]
    errors = levels[truth[known].astype(np.intp)] - levels[predicted[known].argmax(axis=1)]
    return float(np.abs(errors).mean())


def _rmse(truth: Floats, predicted: Floats, _: Target) -> float:
    return float(np.sqrt(np.mean((truth - predicted) ** 2)))


def _mae(truth: Floats, predicted: Floats, _: Target) -> float:
    return float(np.mean(np.abs(truth - predicted)))


def _r2(truth: Floats, predicted: Floats, _: Target) -> float:
    return float(1 - np.mean((truth - predicted) ** 2) / truth.var()) if truth.var() else math.nan


class Metric(NamedTuple):
    name: str
    score: Callable[[Floats, Floats, Target], float]
    needs: str
    higher_is_better: bool

    def loss(self, score: float) -> float:
        """What a search minimises. Applied twice, it gives the score back."""
        return 1 - score if self.higher_is_better else score

    @property
    def loss_name(self) -> str:
        return f"1 - {self.name}" if self.higher_is_better else self.name

    @property
    def smooth(self) -> "Metric":
        """The loss to stop and blend on: one that every small change of a prediction moves."""
        if self.needs != "numbers":
            return METRICS["log_loss"]
        return METRICS["rmse"] if self.higher_is_better else self

    def suits(self, target: Target) -> bool:
        kinds = {"numbers": not target.classes, "classes": target.classes}
        return bool((kinds | {"ordered classes": target.levels})[self.needs])


METRICS = {
    metric.name: metric
    for metric in (
        Metric("macro_f1", _macro_f1, "classes", higher_is_better=True),
        Metric("accuracy", _accuracy, "classes", higher_is_better=True),
        Metric("balanced_accuracy", _balanced_accuracy, "classes", higher_is_better=True),
        Metric("auc", _auc, "classes", higher_is_better=True),
        Metric("log_loss", _log_loss, "classes", higher_is_better=False),
        Metric("level_error", _level_error, "ordered classes", higher_is_better=False),
        Metric("rmse", _rmse, "numbers", higher_is_better=False),
        Metric("mae", _mae, "numbers", higher_is_better=False),
        Metric("r2", _r2, "numbers", higher_is_better=True),
    )
}


def metric_for(name: str, target: Target) -> Metric:
    """`auto` is macro-F1 for classes and RMSE for numbers."""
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


def all_scores(truth: Floats, predicted: Floats, target: Target) -> dict[str, float]:
    suitable = (metric for metric in METRICS.values() if metric.suits(target))
    return {metric.name: metric.score(truth, predicted, target) for metric in suitable}

"""The feature study's sections."""

import numpy as np
import pandas as pd

from swarm.models.metrics import METRICS
from swarm.reporting import drawing, statistics
from swarm.reporting.bars import named_bars
from swarm.reporting.blocks import Blocks, FigureBlock, Section, TableBlock, shown, spread_by
from swarm.reporting.data import table_section
from swarm.reporting.findings import StoredFindings
from swarm.reporting.scores import score_figure
from swarm.tasks.features.findings import SubsetResult

_MOST_BARS = 30
_SHOWN_SCORES = ("auc", "accuracy", "macro_f1", "r2", "rmse")


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    result = findings.read(SubsetResult)
    return [
        Section("Result", _result(result), place=10),
        Section("Against the baselines", _baselines(result), place=15),
        table_section(findings),
    ]


def _result(result: SubsetResult) -> Blocks:
    metrics = result.metrics
    yield (
        f"On all the rows, {result.final.method} chose {metrics.features} features. Inside"
        f" each outer fold it chose {metrics.features_in_outer_folds:.1f} on average, and those"
        f" score {result.metric} {shown(metrics.test[result.metric])} on the rows left out."
    )
    top = result.chosen[:_MOST_BARS]
    figure, axes = drawing.single(6, 0.9 + 0.18 * len(top))
    colours = np.where(top["final"], drawing.colour(0), "#BBBBBB")
    named_bars(axes, top["feature"], top["share"], color=colours)
    axes.set(xlabel="share of the outer folds", xlim=(0, 1))
    caption = "How often each feature was chosen. The blue ones are in the final subset."
    yield FigureBlock("chosen", caption, figure)
    yield TableBlock("chosen", "The same, in full.", result.chosen)


def _baselines(result: SubsetResult) -> Blocks:
    scores, metric = result.scores, METRICS[result.metric]
    others = [name for name in _SHOWN_SCORES if name in scores and name != metric.name]
    names = ["features", metric.name, *others]
    folds = scores.groupby(["method", "case"], sort=False)[names].mean().reset_index()
    table = spread_by(folds, "method", names)
    caption = (
        "Outer scores: mean ± standard deviation over the folds. A baseline has as many features as"
        " the swarm had in that fold, unless it says otherwise. The start is the ranking that the"
        " search sets out from."
    )
    paired = folds.assign(
        seed=folds["case"], case="outer", loss=folds[metric.name].map(metric.loss)
    )
    paired = paired.dropna(subset="loss")
    method, measure = result.final.method, f"outer {metric.name}"
    yield TableBlock("baselines", caption, scores.drop(columns="search"), table)
    yield score_figure(paired.assign(case="outer folds"), metric.name, "fold")
    yield from statistics.comparison(paired, method, measure, "baseline_tests", "fold")
    if len(result.front):
        yield from _score_by_size(result.front, metric.name)


def _score_by_size(front: pd.DataFrame, metric: str) -> Blocks:
    means = front.groupby("features")[metric].agg(["mean", "count"]).reset_index()
    figure, axes = drawing.single()
    axes.plot(front["features"], front[metric], ".", color="#BBBBBB")
    axes.plot(means["features"], means["mean"])
    axes.set(xlabel="features", ylabel=f"outer {metric}")
    caption = "The outer score of every subset on the folds' fronts, and the mean at each size."
    yield FigureBlock("score_by_size", caption, figure)
    yield TableBlock("score_by_size", caption, means)

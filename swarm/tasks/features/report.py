"""The feature study's sections."""

import numpy as np
import pandas as pd

from swarm.findings import Findings
from swarm.models.metrics import METRICS
from swarm.reporting import drawing, statistics
from swarm.reporting.bars import named_bars
from swarm.reporting.blocks import Block, Picture, Section, Table, shown, spread_by
from swarm.reporting.data import data_section
from swarm.reporting.scores import score_figure

_MOST_BARS = 30
_SHOWN_SCORES = ("auc", "accuracy", "macro_f1", "r2", "rmse")


def sections(findings: Findings) -> list[Section]:
    facts, metrics = findings.facts, findings.facts["metrics"]
    text = (
        f"On all the rows, {facts['final']['method']} chose {metrics['features']} features. Inside"
        f" each outer fold it chose {metrics['features_in_outer_folds']:.1f} on average, and those"
        f" score {facts['metric']} {shown(metrics['test'][facts['metric']])} on the rows left out."
    )
    return [
        Section("Result", [text, *_chosen(findings.tables["chosen"])], place=10),
        Section("Against the baselines", _baselines(findings), place=15),
        data_section(findings),
    ]


def _chosen(chosen: pd.DataFrame) -> list[Block]:
    top = chosen[:_MOST_BARS]
    figure, axes = drawing.single(6, 0.9 + 0.18 * len(top))
    inks = np.where(top["final"], drawing.colour(0), "#BBBBBB")
    named_bars(axes, top["feature"], top["share"], color=inks)
    axes.set(xlabel="share of the outer folds", xlim=(0, 1))
    caption = "How often each feature was chosen. The blue ones are in the final subset."
    return [Picture("chosen", caption, figure), Table("chosen", "The same, in full.", chosen)]


def _baselines(findings: Findings) -> list[Block]:
    scores, metric = findings.tables["scores"], METRICS[findings.facts["metric"]]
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
    method = findings.facts["final"]["method"]
    return [
        Table("baselines", caption, scores.drop(columns="search"), table),
        score_figure(paired.assign(case="outer folds"), metric.name, "fold"),
        *statistics.comparison(paired, method, f"outer {metric.name}", "baseline_tests", "fold"),
        *_score_by_size(findings.tables["front"], metric.name),
    ]


def _score_by_size(front: pd.DataFrame, metric: str) -> list[Block]:
    if front.empty:
        return []
    means = front.groupby("features")[metric].agg(["mean", "count"]).reset_index()
    figure, axes = drawing.single()
    axes.plot(front["features"], front[metric], ".", color="#BBBBBB")
    axes.plot(means["features"], means["mean"])
    axes.set(xlabel="features", ylabel=f"outer {metric}")
    caption = "The outer score of every subset on the folds' fronts, and the mean at each size."
    return [Picture("score_by_size", caption, figure), Table("score_by_size", caption, means)]

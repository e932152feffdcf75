"""The feature study's sections."""

import numpy as np
import pandas as pd

from swarm.findings import Findings
from swarm.metrics import METRICS
from swarm.reporting import drawing, statistics
from swarm.reporting.blocks import Block, Picture, Section, Table, shown, with_spread
from swarm.reporting.data import data_section
from swarm.reporting.scores import score_figure

_MOST_BARS = 30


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
    axes.barh(
        range(len(top)), top["share"], color=inks, tick_label=[*map(drawing.short, top["feature"])]
    )
    axes.set(xlabel="share of the outer folds", xlim=(0, 1), ylim=(len(top) - 0.4, -0.6))
    caption = "How often each feature was chosen. The blue ones are in the final subset."
    return [Picture("chosen", caption, figure), Table("chosen", "The same, in full.", chosen)]


def _baselines(findings: Findings) -> list[Block]:
    scores, metric = findings.tables["scores"], METRICS[findings.facts["metric"]]
    others = [
        n for n in ("auc", "accuracy", "macro_f1", "r2", "rmse") if n in scores and n != metric.name
    ]
    names = ["features", metric.name, *others]
    folds = scores.groupby(["method", "case"], sort=False)[names].mean().reset_index()
    table = folds.groupby("method", sort=False)[names].agg(with_spread).reset_index()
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
    blocks: list[Block] = [
        Table("baselines", caption, scores.drop(columns="search"), table),
        score_figure(paired.assign(case="outer folds"), metric.name, "fold"),
        *statistics.comparison(paired, method, f"outer {metric.name}", "baseline_tests", "fold"),
    ]
    if len(front := findings.tables["front"]):
        means = front.groupby("features")[metric.name].agg(["mean", "count"]).reset_index()
        figure, axes = drawing.single()
        axes.plot(front["features"], front[metric.name], ".", color="#BBBBBB")
        axes.plot(means["features"], means["mean"])
        axes.set(xlabel="features", ylabel=f"outer {metric.name}")
        caption = "The outer score of every subset on the folds' fronts, and the mean at each size."
        blocks += [
            Picture("score_by_size", caption, figure),
            Table("score_by_size", caption, means),
        ]
    return blocks

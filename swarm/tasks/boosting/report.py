"""The boosting study's sections."""

import numpy as np
import pandas as pd

from swarm.findings import Findings
from swarm.models.metrics import METRICS
from swarm.models.priors import TREES
from swarm.reporting import drawing
from swarm.reporting.bars import named_bars
from swarm.reporting.blocks import Block, Picture, Section, Table, shown, spread_by
from swarm.reporting.data import data_section
from swarm.reporting.scores import (
    against_baselines,
    final_scores,
    predicted_against_true,
)
from swarm.tasks.boosting.evaluation import LATENCY

_MOST_BARS = 25
_MOST_CLASSES_WITH_COUNTS = 20


def sections(findings: Findings) -> list[Section]:
    return [
        Section("Result", _result(findings), place=10),
        Section("Against the baselines", _baselines(findings), place=30),
        Section("The final model on the test rows", _final_model(findings), place=60),
        data_section(findings),
        Section("Feature selection", _selection(findings), place=80),
    ]


def _result(findings: Findings) -> list[Block]:
    facts = findings.facts
    metrics, final, metric = facts["metrics"], facts["final"], facts["metric"]
    blocks: list[Block] = [
        f"The final model is {facts['library']} on {metrics['features']} features, tuned by"
        f" {final['method']} (seed {final['seed']}) and chosen on validation, where its {metric} is"
        f" {shown(metrics['validation'][metric])}. On the test rows it is"
        f" {shown(metrics['test'][metric])}."
    ]
    fewest, most = facts["trees"]
    if fewest < most == metrics["best_params"][TREES]:
        blocks.append(f"It has the most trees allowed ({most}), and more might do better.")
    return blocks + final_scores(facts)


def _baselines(findings: Findings) -> list[Block]:
    scores, metric = findings.tables["scores"], METRICS[findings.facts["metric"]]
    scores = scores.sort_values("features", kind="stable")
    others = [n for n in METRICS if n in scores and n not in (metric.name, "balanced_accuracy")]
    table = spread_by(scores, ["features", "method"], [metric.name, *others])
    latency = scores.groupby(["features", "method"], sort=False)[LATENCY].median()
    table["ms a sample"] = [f"{ms:.2g}" for ms in latency]
    caption = (
        "Test scores, and the time to predict one sample, at each feature count. Each count has its"
        " own searches; ± is the standard deviation over their seeds."
    )
    return [
        Table("baselines", caption, scores.drop(columns=["case", "search"]), table),
        *against_baselines(scores, metric, findings.facts["final"]["method"]),
    ]


def _final_model(findings: Findings) -> list[Block]:
    tables = findings.tables
    blocks: list[Block] = []
    if "confusion" in tables:
        blocks += [
            _confusion(tables["confusion"]),
            Table("confusion", "Test rows by true and predicted class.", tables["confusion"]),
            Table("per_class", "Scores of each class.", tables["per_class"]),
        ]
    else:
        blocks.append(predicted_against_true(tables["predictions"]))
    sizes = tables["contributions"].sort_values("mean |SHAP|", ascending=False)
    top = sizes.iloc[:_MOST_BARS]
    figure, axes = drawing.single(6, 0.9 + 0.22 * len(top))
    named_bars(axes, top["feature"], top["mean |SHAP|"])
    axes.set(xlabel="mean |SHAP value|")
    caption = "Each feature's contribution: the booster's own SHAP values, on up to 500 test rows."
    return [
        *blocks,
        Picture("contributions", caption, figure),
        Table("contributions", caption, sizes),
    ]


def _confusion(table: pd.DataFrame) -> Picture:
    classes, counts = list(map(drawing.short, table["true"])), table.iloc[:, 1:].to_numpy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(3.0 + 0.28 * len(classes), 12)
    figure, axes = drawing.single(side + 1.0, side)
    figure.colorbar(axes.imshow(shares, "Blues", vmin=0, vmax=1), label="share of the true class")
    axes.set_xticks(range(len(classes)), classes, rotation=90 * (len("".join(classes)) > 30))
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="predicted", ylabel="true")
    for row, column in np.argwhere(counts * (len(classes) <= _MOST_CLASSES_WITH_COUNTS)):
        ink = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=ink, size=7.5)
    return Picture("confusion", "The confusion matrix.", figure)


def _selection(findings: Findings) -> list[Block]:
    tables, final = findings.tables, findings.facts["final"]["features"]
    ranking = tables["ranking"].copy()
    ranking["in the final model"] = np.where(ranking["feature"].isin(final), "yes", "")
    how = (
        "a ridge, which the swarm's searches set out from"
        if findings.facts.get("selection") == "swarm"
        else "a linear SVM"
    )
    blocks: list[Block] = [
        Table("ranking", f"Features ranked by recursive elimination with {how}.", ranking)
    ]
    if "screen" in tables:
        caption = "An untuned booster at each count. The best with no worse fold was searched."
        blocks.append(Table("screen", caption, tables["screen"]))
    return blocks

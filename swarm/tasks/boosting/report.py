"""The boosting study's sections."""

import numpy as np
import pandas as pd

from swarm.models.learner import ROUNDS
from swarm.models.metrics import METRICS
from swarm.reporting import drawing
from swarm.reporting.bars import named_bars
from swarm.reporting.blocks import Blocks, FigureBlock, Section, TableBlock, shown, spread_by
from swarm.reporting.data import table_section
from swarm.reporting.findings import StoredFindings
from swarm.reporting.scores import (
    against_baselines,
    final_scores,
    predicted_against_true,
)
from swarm.tasks.boosting.evaluation import LATENCY
from swarm.tasks.boosting.findings import BoostingResult, FeatureSelection

_MOST_BARS = 25
_MOST_CLASSES_WITH_COUNTS = 20


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    result, selection = findings.read(BoostingResult), findings.read(FeatureSelection)
    return [
        Section("Result", _result(result), place=10),
        Section("Against the baselines", _baselines(result), place=30),
        Section("The final model on the test rows", _final_model(result), place=60),
        table_section(findings),
        Section("Feature selection", _selection(selection, result), place=80),
    ]


def _result(result: BoostingResult) -> Blocks:
    metrics, final, metric = result.metrics, result.final, result.metric
    assert metrics.validation
    yield (
        f"The final model is {result.library} on {metrics.features} features, tuned by"
        f" {final.method} (seed {final.seed}) and chosen on validation, where its {metric} is"
        f" {shown(metrics.validation[metric])}. On the test rows it is"
        f" {shown(metrics.test[metric])}."
    )
    fewest, most = result.trees or (0, 0)
    if fewest < most == metrics.best_params[ROUNDS]:
        yield f"It has the most trees allowed ({most}), and more might do better."
    yield from final_scores(result)


def _baselines(result: BoostingResult) -> Blocks:
    scores, metric = result.scores.sort_values("features", kind="stable"), METRICS[result.metric]
    others = [n for n in METRICS if n in scores and n not in (metric.name, "balanced_accuracy")]
    table = spread_by(scores, ["features", "method"], [metric.name, *others])
    latency = scores.groupby(["features", "method"], sort=False)[LATENCY].median()
    table["ms a sample"] = [f"{ms:.2g}" for ms in latency]
    caption = (
        "Test scores, and the time to predict one sample, at each feature count. Each count has its"
        " own searches; ± is the standard deviation over their seeds."
    )
    yield TableBlock("baselines", caption, scores.drop(columns=["case", "search"]), table)
    yield from against_baselines(scores, metric, result.final.method)


def _final_model(result: BoostingResult) -> Blocks:
    if result.confusion is not None and result.per_class is not None:
        yield _confusion(result.confusion)
        yield TableBlock("confusion", "Test rows by true and predicted class.", result.confusion)
        yield TableBlock("per_class", "Scores of each class.", result.per_class)
    if result.predictions is not None:
        yield predicted_against_true(result.predictions)
    if result.contributions is None:
        return
    sizes = result.contributions.sort_values("mean |SHAP|", ascending=False)
    top = sizes.iloc[:_MOST_BARS]
    figure, axes = drawing.single(6, 0.9 + 0.22 * len(top))
    named_bars(axes, top["feature"], top["mean |SHAP|"])
    axes.set(xlabel="mean |SHAP value|")
    caption = "Each feature's contribution: the booster's own SHAP values, on up to 500 test rows."
    yield FigureBlock("contributions", caption, figure)
    yield TableBlock("contributions", caption, sizes)


def _confusion(table: pd.DataFrame) -> FigureBlock:
    classes, counts = list(map(drawing.short, table["true"])), table.iloc[:, 1:].to_numpy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(3.0 + 0.28 * len(classes), 12)
    figure, axes = drawing.single(side + 1.0, side)
    figure.colorbar(axes.imshow(shares, "Blues", vmin=0, vmax=1), label="share of the true class")
    axes.set_xticks(range(len(classes)), classes, rotation=90 * (len("".join(classes)) > 30))
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="predicted", ylabel="true")
    for row, column in np.argwhere(counts * (len(classes) <= _MOST_CLASSES_WITH_COUNTS)):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(
            column, row, counts[row, column], ha="center", va="center", color=colour, size=7.5
        )
    return FigureBlock("confusion", "The confusion matrix.", figure)


def _selection(found: FeatureSelection, result: BoostingResult) -> Blocks:
    ranking, final = found.ranking.copy(), result.final.features or []
    ranking["in the final model"] = np.where(ranking["feature"].isin(final), "yes", "")
    how = (
        "a ridge, which the swarm's searches set out from"
        if found.selection == "swarm"
        else "a linear SVM"
    )
    yield TableBlock("ranking", f"Features ranked by recursive elimination with {how}.", ranking)
    if found.screen is not None:
        caption = "An untuned booster at each count. The best with no worse fold was searched."
        yield TableBlock("screen", caption, found.screen)

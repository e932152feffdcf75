"""The sections that task=table and task=boosting share."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd

from swarm.models.metrics import METRICS
from swarm.reporting import drawing
from swarm.reporting.bars import named_bars
from swarm.reporting.blocks import Block, Blocks, FigureBlock, Section, TableBlock, shown, spread_by
from swarm.reporting.data import table_section
from swarm.reporting.findings import StoredFindings
from swarm.reporting.scores import (
    against_baselines,
    final_scores,
    predicted_against_true,
)
from swarm.tasks._supervised.class_report import class_curves, decision_rule
from swarm.tasks._supervised.details import SHAP, SHUFFLED
from swarm.tasks._supervised.evaluation import LATENCY
from swarm.tasks._supervised.findings import FeatureSelection, SupervisedResult

_MOST_BARS = 25
_MOST_CLASSES_WITH_COUNTS = 20
_CONTRIBUTIONS = {
    SHAP: "the booster's own SHAP values",
    SHUFFLED: "how far the prediction moves when a row is given another row's value",
}


def shared_sections(findings: StoredFindings, opening: Iterable[Block]) -> list[Section]:
    """Return the task's sections of a report. `opening` says what the final model is."""
    result, selection = findings.read(SupervisedResult), findings.read(FeatureSelection)
    return [
        Section("Result", chain(opening, _result(result)), place=10),
        Section("Against the baselines", _baselines(result), place=30),
        Section("The final model on the test rows", _final_model(result), place=60),
        table_section(findings),
        Section("Feature selection", _selection(selection, result), place=80),
    ]


def _result(result: SupervisedResult) -> Blocks:
    metrics, metric = result.metrics, METRICS[result.metric]
    assert metrics.validation
    yield (
        f"Its {metric.name} is {shown(metrics.validation[metric.name])} on validation"
        f"{' without thresholds' * bool(metrics.class_weights)}, and"
        f" {shown(metrics.test[metric.name])} on the test rows."
        + " The saved model was then fitted anew, on the test rows too."
        * result.refitted
    )
    if result.weighted:
        yield "Every fit and every score weighs the rows by data.weight."
    if (finalists := result.finalists) is not None:
        losses = finalists[metric.name].map(metric.loss)
        if ahead := ", ".join(finalists["model"][losses < losses[0]]):
            yield f"On the test rows it is behind: {ahead}."
        table = {
            "model": finalists["model"],
            f"test {metric.name}": finalists[metric.name],
            "95% interval": finalists["low"].map(shown) + " to " + finalists["high"].map(shown),
            "ms a sample": finalists[LATENCY].map("{:.2g}".format),
        }
        caption = (
            "The final model, first, and others on its features. An interval shows how much the"
            " score depends on which rows are tested; the models share those rows."
        )
        yield TableBlock("finalists", caption, finalists, pd.DataFrame(table))
    yield from final_scores(result)
    yield from decision_rule(result)


def _baselines(result: SupervisedResult) -> Blocks:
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


def _final_model(result: SupervisedResult) -> Blocks:
    if result.confusion is not None and result.per_class is not None:
        yield _confusion(result.confusion)
        yield TableBlock("confusion", "Test rows by true and predicted class.", result.confusion)
        yield TableBlock("per_class", "Scores of each class.", result.per_class)
    yield from class_curves(result)
    if result.predictions is not None:
        yield predicted_against_true(result.predictions)
    if result.contributions is None:
        return
    measure = result.contributions.columns[1]
    sizes = result.contributions.sort_values(measure, ascending=False)
    top = sizes.iloc[:_MOST_BARS]
    figure, axes = drawing.single(6, 0.9 + 0.22 * len(top))
    named_bars(axes, top["feature"], top[measure])
    axes.set(xlabel=measure)
    caption = f"Each feature's contribution, on up to 500 test rows: {_CONTRIBUTIONS[measure]}."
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


def _selection(found: FeatureSelection, result: SupervisedResult) -> Blocks:
    if found.ranking is None:
        return
    ranking, final = found.ranking.copy(), result.final.features or []
    ranking["in the final model"] = np.where(ranking["feature"].isin(final), "yes", "")
    how = (
        "a ridge, which the swarm's searches set out from"
        if found.selection == "swarm"
        else "a linear SVM"
    )
    yield TableBlock("ranking", f"Features ranked by recursive elimination with {how}.", ranking)
    if found.screen is not None:
        caption = "An untuned learner at each count."
        if found.supported:
            caption += (
                " Each fold ranked the features without the rows that it is scored on. Features"
                " are dropped only for a gain of more than two standard errors."
            )
        yield TableBlock("screen", caption, found.screen)

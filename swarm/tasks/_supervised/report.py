"""The verdict and the sections that task=table and task=boosting share."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from swarm.models.metrics import METRICS
from swarm.reporting import drawing
from swarm.reporting.bars import named_bars
from swarm.reporting.blocks import (
    Blocks,
    FigureBlock,
    Section,
    TableBlock,
    ValueRange,
    counted,
    shown,
    spread_by,
)
from swarm.reporting.comparison import StudySearches
from swarm.reporting.data import table_section
from swarm.reporting.findings import StoredFindings, WithheldError
from swarm.reporting.scores import (
    against_baselines,
    best_model_baseline,
    final_scores,
    predicted_against_true,
    score_doubts,
    score_on_test_rows,
)
from swarm.reporting.search_verdict import search_gain
from swarm.reporting.verdict import ReportedScore, SearchGain, Verdict, standing
from swarm.tasks._supervised.class_report import class_curves, decision_rule
from swarm.tasks._supervised.details import SHAP, SHUFFLED
from swarm.tasks._supervised.evaluation import LATENCY
from swarm.tasks._supervised.findings import FeatureSelection, SupervisedResult

_MOST_BARS = 25
_FEW_TEST_ROWS = 10  # With fewer in a class, one row moves its recall by more than a tenth.
_MOST_CLASSES_WITH_COUNTS = 20
_CONTRIBUTIONS = {
    SHAP: "the booster's own SHAP values",
    SHUFFLED: "how far the prediction moves when a row is given another row's value",
}


def shared_verdict(result: SupervisedResult, subject: str, gain: SearchGain | None) -> Verdict:
    """Return the verdict on a final model, which the `subject` describes."""
    score = _score(result)
    if result.refitted:
        subject += " After it was scored, it was fitted anew on the test rows too."
    return Verdict(
        score=score,
        subject=subject,
        baseline=best_model_baseline(result, score),
        gain=gain,
        doubts=[*score_doubts(result, score), *_class_doubts(result)],
        picture="baselines",
    )


def final_gain(result: SupervisedResult, searches: StudySearches, start: str) -> SearchGain | None:
    """Return what the search added to the final model. `start` names what it had to beat."""
    metrics, metric = result.metrics, METRICS[result.metric]
    gain = search_gain(searches, final_case(result))
    if not gain or metrics.start_validation is None or not metrics.validation:
        return gain
    end, remark = metrics.validation[metric.name], ""
    if metrics.is_start:
        remark = "No candidate was better beyond chance, so the start was kept."
    elif metric.loss(end) > metric.loss(metrics.start_validation):
        remark = "It was chosen for its gain in a smooth loss, which is less noisy."
    return replace(
        gain,
        measure=f"validation {metric.name}",
        start_name=start,
        start=metrics.start_validation,
        end=end,
        higher_is_better=metric.higher_is_better,
        remark=remark,
    )


def final_case(result: SupervisedResult) -> str:
    """Return the name of the case whose search led to the final model."""
    scores = result.scores
    return str(scores["case"][scores["features"] == result.metrics.features].iloc[0])


def _score(result: SupervisedResult) -> ReportedScore:
    ends = () if result.finalists is None else result.finalists[["low", "high"]].iloc[0]
    return score_on_test_rows(result, METRICS[result.metric], *ends)


def _class_doubts(result: SupervisedResult) -> Iterator[str]:
    with suppress(WithheldError):
        if result.per_class is None:
            return
        rows = result.per_class["rows"]
        if rare := int((rows < _FEW_TEST_ROWS).sum()):
            yield (
                f"{rare} of the {len(rows)} classes {'has' if rare == 1 else 'have'} fewer than"
                f" {_FEW_TEST_ROWS} test rows."
            )
        share, accuracy = rows.max() / rows.sum(), result.metrics.test["accuracy"]
        if result.metric == "accuracy" and not result.weighted and accuracy <= share:
            yield f"Always to predict the commonest class would score {shown(share)}."


def shared_sections(findings: StoredFindings, model: Blocks) -> list[Section]:
    """Return the task's sections of a report. `model` shows what the final model is made of."""
    result, selection = findings.read(SupervisedResult), findings.read(FeatureSelection)
    return [
        Section("Result", _result(result, model), place=10),
        Section("Against the baselines", _baselines(result), place=30),
        Section("The final model on the test rows", _final_model(result), place=60),
        table_section(findings),
        Section("Feature selection", _selection(selection, result), place=80),
    ]


def _result(result: SupervisedResult, model: Blocks) -> Blocks:
    metrics, metric = result.metrics, METRICS[result.metric]
    assert metrics.validation
    yield (
        f"The final model's {metric.name} is {shown(metrics.validation[metric.name])} on validation"
        f"{' without thresholds' * bool(metrics.class_weights)}, and"
        f" {shown(metrics.test[metric.name])} on the test rows."
    )
    if result.weighted:
        yield "Every fit and every score weighs the rows by data.weight."
    if metrics.recalled_rows:
        yield (
            f"The model stores the targets of {counted(metrics.recalled_rows, 'training row')} by"
            " their hashes, and recalls one when it meets that row again. task.recall=false turns"
            " that off."
        )
    if result.finalists is not None:
        yield from _finalists(result.finalists, _score(result), metric.name)
    yield from final_scores(result)
    yield from model
    yield from decision_rule(result)


def _finalists(finalists: pd.DataFrame, score: ReportedScore, metric: str) -> Blocks:
    ahead = [
        name
        for name, value in zip(finalists["model"], finalists[metric], strict=True)
        if pd.notna(value) and standing(score.value, value, score.higher_is_better) == "behind"
    ]
    if ahead:
        yield f"On the test rows it is behind: {', '.join(ahead)}."
    table = {
        "model": finalists["model"],
        score.measure: finalists[metric],
        "95% interval": list(map(ValueRange, finalists["low"], finalists["high"])),
        "ms a sample": finalists[LATENCY],
    }
    caption = (
        "The final model, first, and others on its features. An interval shows how much the score"
        " depends on which rows are tested; the models share those rows."
    )
    directions = {score.measure: score.higher_is_better}
    yield TableBlock(
        "finalists", caption, finalists, pd.DataFrame(table), higher_is_better=directions
    )


def _baselines(result: SupervisedResult) -> Blocks:
    scores, metric = result.scores.sort_values("features", kind="stable"), METRICS[result.metric]
    others = [n for n in METRICS if n in scores and n not in (metric.name, "balanced_accuracy")]
    table = spread_by(scores, ["features", "method"], [metric.name, *others])
    latency = scores.groupby(["features", "method"], sort=False)[LATENCY].median()
    table["ms a sample"] = latency.to_numpy()
    caption = (
        "Test scores of each search's own winner and of the untuned baselines, and the time to"
        " predict one sample. ± is the standard deviation over seeds."
    )
    if (counts := scores["features"].nunique()) > 1:
        caption += f" Each of the {counted(counts, 'feature count')} has its own searches."
    directions = {name: METRICS[name].higher_is_better for name in (metric.name, *others)}
    data = scores.drop(columns=["case", "search"])
    yield TableBlock("baselines", caption, data, table, higher_is_better=directions)
    yield from against_baselines(result, metric, _score(result))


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

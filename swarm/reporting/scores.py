"""Test scores, as several studies show them: in the verdict, in figures and in tables."""

import math
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from swarm.models.metrics import Metric
from swarm.reporting import drawing, statistics
from swarm.reporting.blocks import Blocks, FigureBlock, TableBlock, ValueRange, shown
from swarm.reporting.findings import ModelResult
from swarm.reporting.verdict import BestBaseline, ReportedScore, standing

# Scores up to these are too near to those of guessing, 0.5 and 0, to pass without a remark.
_WEAK_AUC = 0.55
_WEAK_R2 = 0.05


def score_on_test_rows(
    result: ModelResult, metric: Metric, low: float = math.nan, high: float = math.nan
) -> ReportedScore:
    """Return the final model's test score, with its interval from `low` to `high` if it has one."""
    interval = ValueRange(low, high) if low < high else None
    value = result.metrics.test[metric.name]
    value = math.nan if value is None else value  # JSON has no NaN.
    return ReportedScore(f"test {metric.name}", value, metric.higher_is_better, interval)


def best_baseline(score: ReportedScore, rivals: pd.Series) -> BestBaseline | None:
    """Return the best of the `rivals`, which are scores by name, beside the study's own."""
    if (rivals := rivals.dropna()).empty or math.isnan(score.value):
        return None
    name = str(rivals.idxmax() if score.higher_is_better else rivals.idxmin())
    return BestBaseline(
        name=name,
        count=len(rivals),
        measure=score.measure,
        value=float(rivals[name]),
        own=score.value,
        higher_is_better=score.higher_is_better,
    )


def best_paired_baseline(
    score: ReportedScore, rivals: pd.Series, losses: pd.DataFrame, method: str, unit: str
) -> BestBaseline | None:
    """Return the `best_baseline`, with a test of the `losses`, which are paired by `unit`."""
    baseline = best_baseline(score, rivals)
    tests = statistics.paired_tests(losses, method)
    return baseline and replace(baseline, evidence=statistics.evidence(tests, baseline.name, unit))


def best_model_baseline(result: ModelResult, score: ReportedScore) -> BestBaseline | None:
    """Return the `best_baseline` among a model's `scores`. One with seeds counts by their mean."""
    scores = result.scores[result.scores["method"] != result.final.method]
    by_label = scores[result.metric].groupby(_labels(result.scores), sort=False)
    if not (baseline := best_baseline(score, by_label.mean())):
        return None
    seeds, sentences = by_label.count()[baseline.name], []
    if seeds > 1:
        sentences.append(f"That is the baseline's mean over {seeds} seeds.")
    if score.interval and baseline.standing != "level with":
        sentences.append(
            "It lies within the score's interval, so the difference may be chance."
            if baseline.value in score.interval
            else "It lies outside the score's interval."
        )
    means, is_untuned = by_label.mean(), scores["seed"].isna().groupby(_labels(result.scores)).all()
    untuned = best_baseline(score, means[is_untuned])
    if untuned and untuned.name != baseline.name:
        best = f"{untuned.name}, at {shown(untuned.value)}"
        sentences.append(f"The best that ran no search is {best}.")
    own = result.scores[result.scores["method"] == result.final.method]
    if len(own) > 1 and own["case"].nunique() == 1:
        mean = shown(own[result.metric].mean())
        sentences.append(f"Over {len(own)} seeds, {result.final.method}'s winners average {mean}.")
    return replace(baseline, evidence=" ".join(sentences))


def _labels(scores: pd.DataFrame) -> pd.Series:
    """A method's name, and the case that it ran on where there are several."""
    has_cases = scores["case"].nunique() > 1
    return scores["method"] + " on " + scores["case"] if has_cases else scores["method"]


def score_doubts(result: ModelResult, score: ReportedScore) -> Iterator[str]:
    """Yield what makes a model's score doubtful: the split, a gap to validation, or no skill."""
    metrics, name = result.metrics, result.metric
    if grouped := metrics.test_on_unseen_groups:
        yield (
            "The split is random, so a test row may have near copies among the training rows."
            f" When whole {result.group_unit} are left out of training, the same settings score"
            f" {shown(grouped[name])} on the same test rows."
        )
    validation = (metrics.validation or {}).get(name)
    is_apart = validation is not None and score.interval and validation not in score.interval
    if is_apart and standing(score.value, validation or 0, score.higher_is_better) == "behind":
        yield (
            f"Validation promised {shown(validation)}, which is beyond the test score's interval:"
            " the test rows may differ from the others."
        )
    if score.value == float(score.higher_is_better):
        yield "A perfect score has no interval. Check that no column gives the target away."
    auc, r2 = metrics.test.get("auc"), metrics.test.get("r2")
    if auc is not None and (auc <= _WEAK_AUC or (name == "auc" and 0.5 in (score.interval or ()))):
        yield f"Its AUC is {shown(auc)}, where guessing has 0.5: it may have learnt nothing."
    if r2 is not None and (r2 <= _WEAK_R2 or (name == "r2" and 0 in (score.interval or ()))):
        yield f"Its R² is {shown(r2)}, where a constant can have 0: it may have learnt nothing."


def final_scores(result: ModelResult) -> Blocks:
    """Yield the final model's test scores and settings; after a random split, both scores."""
    metrics = result.metrics
    scores = pd.DataFrame({"metric": list(metrics.test), "test": list(metrics.test.values())})
    if grouped := metrics.test_on_unseen_groups:
        scores[f"test, on unseen {result.group_unit}"] = list(grouped.values())
    yield TableBlock("test_scores", "Test scores of the final model.", scores)


def final_settings(result: ModelResult) -> TableBlock:
    """Tabulate the study's `best_params`."""
    params = result.metrics.best_params.items()
    table = pd.DataFrame(params, columns=["parameter", "value"], dtype=object)
    return TableBlock("best_params", "Settings of the final model.", table)


def against_baselines(result: ModelResult, metric: Metric, score: ReportedScore) -> Blocks:
    """Draw the final model's `score` and every method's, and test the study's own method."""
    scores = result.scores
    yield score_figure(scores, metric.name, score)
    losses = scores.assign(loss=scores[metric.name].map(metric.loss))
    yield from statistics.comparison(losses, result.final.method, score.measure, "baseline_tests")


def score_figure(
    scores: pd.DataFrame, column: str, score: ReportedScore, unit: str = "seed"
) -> FigureBlock:
    """Draw the reported `score` with its interval, over each method's `column`, the best first."""
    by_label = scores[column].groupby(_labels(scores), sort=False)
    means = by_label.mean().sort_values(ascending=not score.higher_is_better, kind="stable")
    figure, axes = drawing.single(6.0, 1.3 + 0.26 * len(means))
    own = drawing.colour(0)
    if interval := score.interval:
        axes.axvspan(interval.low, interval.high, color=own, alpha=0.12, lw=0)
        axes.plot([interval.low, interval.high], [0, 0], color=own)
    axes.axvline(score.value, color=own, lw=0.8)
    axes.plot(score.value, 0, "D", color=own)
    places = _labels(scores).map({label: place for place, label in enumerate(means.index, start=1)})
    axes.plot(scores[column], places, "o", color=drawing.GREY, alpha=0.7, mew=0)
    axes.plot(means, range(1, len(means) + 1), "|", color="black", markersize=12)
    names = ["the reported score", *(drawing.short(label, 40) for label in means.index)]
    axes.set_yticks(range(len(names)), names)
    better = "higher" if score.higher_is_better else "lower"
    axes.set(xlabel=f"{score.measure} ({better} is better)", ylim=(len(means) + 0.6, -0.6))
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="y", alpha=0.25)
    caption = (
        f"The reported score{f' with its {score.interval_name}' * bool(interval)}, and each method:"
        f" a dot for each {unit}, and a bar at their mean."
    )
    return FigureBlock("baselines", caption, figure)


def predicted_against_true(pairs: pd.DataFrame) -> FigureBlock:
    """Draw the column `predicted` of `pairs` against the column `true`."""
    figure, axes = drawing.single(4.4, 4.2)
    axes.plot(pairs["true"], pairs["predicted"], ".", markersize=3, alpha=0.5, rasterized=True)
    axes.axline((pairs["true"].mean(),) * 2, slope=1, color="black", lw=0.8)
    axes.set(xlabel="true", ylabel="predicted")
    return FigureBlock("predictions", "Predicted against true values.", figure)

"""The feature study's verdict and sections."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from swarm.models.metrics import METRICS
from swarm.reporting import drawing, statistics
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
from swarm.reporting.findings import StoredFindings
from swarm.reporting.scores import (
    best_paired_baseline,
    score_doubts,
    score_figure,
    score_on_test_rows,
)
from swarm.reporting.search_verdict import search_gain
from swarm.reporting.verdict import ReportedScore, Verdict
from swarm.tasks.features.evaluation import BASELINES, SAVED
from swarm.tasks.features.findings import SubsetResult
from swarm.tasks.features.nesting import FINAL

_MOST_BARS = 30
_SHOWN_SCORES = ("auc", "accuracy", "macro_f1", "r2", "rmse")


def verdict(findings: StoredFindings, searches: StudySearches) -> Verdict:
    """Return what the study came to."""
    result = findings.read(SubsetResult)
    metrics, method, score = result.metrics, result.final.method, _score(result)
    subject = (
        f"On all the rows, {method} chose {counted(metrics.features, 'feature')}. The score is that"
        f" of choosing anew inside each of {result.scores['case'].nunique()} outer folds, which"
        f" kept {metrics.features_in_outer_folds:.1f} on average."
    )
    if metrics.test_file:
        subject += f" On the test file, its {result.metric} is"
        subject += f" {shown(metrics.test_file[result.metric])}."
    folds = _by_fold(result)
    rivals = folds.groupby("method", sort=False)[result.metric].mean()
    rivals = rivals.drop([method, SAVED], errors="ignore")
    gain = search_gain(searches, FINAL)
    if gain and (start := BASELINES["start"]) in rivals:
        remark = f"The ranking that it starts from has {score.measure} {shown(rivals[start])}."
        gain = replace(gain, remark=remark)
    return Verdict(
        score=score,
        subject=subject,
        baseline=best_paired_baseline(score, rivals, folds.dropna(subset="loss"), method, "fold"),
        gain=gain,
        doubts=[*score_doubts(result, score), *_doubts(result)],
        picture="baselines",
    )


def _own_folds(result: SubsetResult) -> pd.Series:
    scores, final = result.scores, result.final
    is_own = (scores["method"] == final.method) & (scores["seed"] == final.seed)
    return scores.loc[is_own, result.metric]


def _score(result: SubsetResult) -> ReportedScore:
    """Folds share training rows, so their interval is widened as by Nadeau and Bengio."""
    metric, folds = METRICS[result.metric], _own_folds(result)
    in_a_round = result.scores["case"].str.rpartition(", ")[2].nunique()
    widening = math.sqrt(1 + len(folds) / max(in_a_round - 1, 1))
    interval = statistics.mean_interval(folds, widening) if folds.nunique() > 1 else None
    if interval:
        low = interval.low if metric.name == "r2" else max(interval.low, 0.0)
        interval = ValueRange(low, min(interval.high, 1.0 if metric.higher_is_better else math.inf))
    score = score_on_test_rows(result, metric)
    return replace(score, measure=f"outer {metric.name}", interval=interval)


def _doubts(result: SubsetResult) -> Iterator[str]:
    folds = _own_folds(result)
    if lacking := int(folds.isna().sum()):
        yield f"The score leaves out {lacking} of the {len(folds)} folds, where it has no value."
    elif len(folds) > 1 and folds.nunique() == 1 and METRICS[result.metric].loss(folds.iloc[0]):
        yield f"All {len(folds)} folds have the same score, so they give no interval."
    if len(saved := result.scores.loc[result.scores["method"] == SAVED, result.metric]):
        yield f"The saved model is linear, and scores {shown(saved.mean())}."


def _by_fold(result: SubsetResult) -> pd.DataFrame:
    """Each method's mean over seeds in each fold, as `statistics.paired_tests` takes it."""
    scores, metric = result.scores, METRICS[result.metric]
    names = ["features", *(name for name in METRICS if name in scores)]
    folds = scores.groupby(["method", "case"], sort=False)[names].mean().reset_index()
    losses = folds[metric.name].map(metric.loss)
    return folds.assign(seed=folds["case"], case="outer", loss=losses)


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    result = findings.read(SubsetResult)
    return [
        Section("Result", _result(result), place=10),
        Section("Against the baselines", _baselines(result), place=15),
        table_section(findings),
    ]


def _result(result: SubsetResult) -> Blocks:
    top = result.chosen[:_MOST_BARS]
    figure, axes = drawing.single(6, 0.9 + 0.18 * len(top))
    colours = np.where(top["final"], drawing.colour(0), "#BBBBBB")
    named_bars(axes, top["feature"], top["share"], color=colours)
    axes.set(xlabel="share of the outer folds", xlim=(0, 1))
    caption = "How often each feature was chosen. The blue ones are in the final subset."
    yield FigureBlock("chosen", caption, figure)
    caption = "Every feature that was chosen, with its share of the outer folds."
    yield TableBlock("chosen", caption, result.chosen)


def _baselines(result: SubsetResult) -> Blocks:
    scores, metric = result.scores, METRICS[result.metric]
    others = [name for name in _SHOWN_SCORES if name in scores and name != metric.name]
    folds, names = _by_fold(result), [metric.name, *others]
    table = spread_by(folds, "method", ["features", *names])
    caption = (
        "Outer scores: mean ± standard deviation over the folds. A baseline has as many features as"
        " the swarm had in that fold, unless it says otherwise. The start is the ranking that the"
        " search sets out from."
    )
    directions = {name: METRICS[name].higher_is_better for name in names}
    data, paired, score = scores.drop(columns="search"), folds.dropna(subset="loss"), _score(result)
    yield TableBlock("baselines", caption, data, table, higher_is_better=directions)
    yield score_figure(paired, metric.name, score, "fold")
    method = result.final.method
    yield from statistics.comparison(paired, method, score.measure, "baseline_tests", "fold")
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

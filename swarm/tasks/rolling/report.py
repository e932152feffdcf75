"""The rolling study's verdict and sections."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swarm.reporting import drawing, statistics
from swarm.reporting.blocks import (
    Blocks,
    FigureBlock,
    ListBlock,
    Section,
    TableBlock,
    ValueRange,
    counted,
    shown,
    spread_by,
)
from swarm.reporting.comparison import StudySearches
from swarm.reporting.data import data_section
from swarm.reporting.findings import StoredFindings, WithheldError
from swarm.reporting.scores import best_baseline, best_paired_baseline
from swarm.reporting.search_verdict import search_gain
from swarm.reporting.verdict import ReportedScore, Verdict
from swarm.tasks.rolling.findings import RollingResult, SeriesFindings
from swarm.tasks.rolling.replay import WARM

_SHOWN_STEPS = 400
_STRETCHES = 20  # Neighbouring errors are alike, so the interval rests on the means of stretches.
_HIGHER_IS_BETTER = {"rmse": False, "mae": False, "r2": True, "skill": True}
_FIRST_SETTINGS = "refitted"
_METHODS = {
    WARM: "each re-tuning starts from the last one's best settings; this is the study's own",
    "cold starts": "each re-tuning starts afresh",
    _FIRST_SETTINGS: "the first settings are kept, and only the model is fitted again",
    "tuned once": "the first model is kept",
    "persistence": "the forecast is the latest reading",
}


def verdict(findings: StoredFindings, searches: StudySearches) -> Verdict:
    """Return what the study came to."""
    result, data = findings.read(RollingResult), findings.read(SeriesFindings)
    metrics, metric = result.metrics, result.metric
    score = ReportedScore(f"forecast {metric}", metrics.test[metric], False, _interval(result))
    rivals = result.scores.groupby("method", sort=False)[metric].mean().drop(WARM)
    baseline = best_baseline(score, rivals)
    with suppress(WithheldError):
        baseline = best_paired_baseline(score, rivals, _by_interval(result), WARM, "interval")
    gain = search_gain(searches, WARM, "re-tuning")
    if gain and _FIRST_SETTINGS in rivals:
        kept = shown(rivals[_FIRST_SETTINGS])
        gain = replace(gain, remark=f"With its first settings kept, the {score.measure} is {kept}.")
    doubts, skill, own = [], metrics.test["skill"], searches.own(WARM)
    if skill is not None and skill <= 0:
        doubts.append("By RMSE, the forecasts are no better than repeating the latest reading.")
    return Verdict(
        score=score,
        subject=(
            f"Forecasts {counted(data.frame['horizon'], 'step')} ahead. The model was tuned"
            f" {counted(metrics.retunings, 'time')}, every {data.schedule['interval']:,} steps, and"
            f" {metrics.changes} of the later winners replaced it."
        ),
        baseline=baseline,
        gain=gain,
        doubts=doubts,
        picture="forecasts",
        settings={WARM: [found["params"] for found in own.summary.solutions if found]}
        if own
        else {},
    )


def _interval(result: RollingResult) -> ValueRange | None:
    try:
        errors = (result.forecasts["prediction"] - result.forecasts["actual"]).dropna().abs()
    except WithheldError:
        return None
    power = 2 if result.metric == "rmse" else 1
    stretch = np.arange(len(errors)) * _STRETCHES // len(errors)
    means = statistics.mean_interval((errors**power).groupby(stretch).mean())
    return means and ValueRange(max(means.low, 0) ** (1 / power), means.high ** (1 / power))


def _by_interval(result: RollingResult) -> pd.DataFrame:
    """Each method's error in each interval, as `statistics.paired_tests` takes it."""
    errors = result.errors.groupby(["method", "turn"], sort=False)["error"].mean().reset_index()
    return errors.assign(case="all", seed=errors["turn"], loss=errors["error"])


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    result = findings.read(RollingResult)
    return [
        Section("Result", _result(result), place=10),
        Section("Against the baselines", _baselines(result), place=15),
        Section("Settings over time", _over_time(result), place=30),
        data_section(findings),
    ]


def _result(result: RollingResult) -> Blocks:
    test = result.metrics.test
    text = (
        f"The forecasts have an RMSE of {shown(test['rmse'])} and an MAE of {shown(test['mae'])}."
    )
    if pd.notna(test["skill"]):
        text += (
            f" Their skill is {test['skill']:.1%}: that share of the RMSE is saved against"
            " repeating the latest reading."
        )
    yield text
    yield _latest(result.forecasts)


def _over_time(result: RollingResult) -> Blocks:
    yield _parameters(result.retunings, result.space)
    yield TableBlock("retunings", "The settings in use after each re-tuning.", result.retunings)


def _latest(forecasts: pd.DataFrame) -> FigureBlock:
    rows = forecasts.dropna(subset="actual")[-_SHOWN_STEPS:].reset_index()
    figure, axes = drawing.single(7, 3.4)
    axes.plot(rows["actual"], color="#888888", lw=1, label="actual")
    axes.plot(rows["prediction"], lw=1, label="forecast")
    axes.set(xlabel=f"rows from {rows['time'][0]}")
    axes.legend()
    return FigureBlock("forecasts", "The latest forecasts.", figure)


def _baselines(result: RollingResult) -> Blocks:
    scores, metric = result.scores, result.metric
    table = spread_by(scores, "method", list(_HIGHER_IS_BETTER))
    caption = "Errors over all forecasts. Skill is the share of persistence's RMSE that is saved."
    yield ListBlock([f"{n} — {text}." for n, text in _METHODS.items() if n in set(table["method"])])
    data = scores.drop(columns="case")
    yield TableBlock("baselines", caption, data, table, higher_is_better=_HIGHER_IS_BETTER)
    errors = _by_interval(result)
    wide = errors.pivot(index="turn", columns="method", values="error")[errors["method"].unique()]
    figure, grid = drawing.panels(
        [f"{metric} in each interval", f"summed {metric}, less that of {WARM}"], across=2
    )
    for method, own in wide.items():
        grid[0].plot(own, lw=0.9, label=method)
        grid[1].plot((own - wide[WARM]).cumsum(), lw=1.2)
    for axes in grid:
        axes.set(xlabel="interval")
    drawing.shared_legend(figure, grid)
    yield FigureBlock("errors", "Errors over time. On the right, a rising line is losing.", figure)
    overall, measure = scores.groupby("method")[metric].mean(), f"forecast {metric}"
    yield from statistics.comparison(errors, WARM, measure, "baseline_tests", "interval", overall)


def _parameters(turns: pd.DataFrame, space: dict[str, dict[str, Any]]) -> FigureBlock:
    figure, grid = drawing.panels(list(space), height=1.8, sharex=True)
    for axes, (name, entry) in zip(grid, space.items(), strict=True):
        values = turns[name] if pd.api.types.is_numeric_dtype(turns[name]) else turns[name].map(str)
        axes.step(turns["turn"], values, where="post", lw=1)
        axes.plot(
            turns["turn"][turns["changed"]], values[turns["changed"]], ".", color=drawing.colour(1)
        )
        if "low" in entry:
            axes.plot([0, 0], [entry["low"], entry["high"]], alpha=0)  # Show the whole range.
        if entry.get("log"):
            drawing.log_scale(axes)
    figure.supxlabel("interval", fontsize="medium")
    return FigureBlock("parameters", "The settings in use. A dot marks a change of model.", figure)

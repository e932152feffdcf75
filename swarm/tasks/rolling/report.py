"""The rolling study's sections."""

from typing import Any

import pandas as pd

from swarm.reporting import drawing, statistics
from swarm.reporting.blocks import Blocks, FigureBlock, Section, TableBlock, spread_by
from swarm.reporting.data import data_section
from swarm.reporting.findings import StoredFindings
from swarm.tasks.rolling.findings import RollingResult, SeriesFindings
from swarm.tasks.rolling.replay import WARM

_SHOWN_STEPS = 400


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    result = findings.read(RollingResult)
    return [
        Section("Result", _result(result, findings.read(SeriesFindings)), place=10),
        Section("Against the baselines", _baselines(result), place=15),
        Section("Settings over time", _over_time(result), place=30),
        data_section(findings),
    ]


def _result(result: RollingResult, data: SeriesFindings) -> Blocks:
    metrics, horizon = result.metrics, data.frame["horizon"]
    yield (
        f"Forecasts {horizon} step{'s' * (horizon > 1)} ahead have {result.headline}. The model"
        f" was tuned {metrics.retunings} times, every {data.schedule['interval']} steps, and"
        f" {metrics.changes} of the later winners earned their place."
    )
    yield _latest(result.forecasts)


def _over_time(result: RollingResult) -> Blocks:
    yield _parameters(result.retunings, result.space)
    yield TableBlock("retunings", "The settings in use after each re-tuning.", result.retunings)


def _latest(forecasts: pd.DataFrame) -> FigureBlock:
    rows = forecasts.dropna(subset="actual")[-_SHOWN_STEPS:].reset_index()
    figure, axes = drawing.single(9, 3)
    axes.plot(rows["actual"], color="#888888", lw=1, label="actual")
    axes.plot(rows["prediction"], lw=1, label="forecast")
    axes.set(xlabel=f"rows from {rows['time'][0]}")
    axes.legend()
    return FigureBlock("forecasts", "The latest forecasts.", figure)


def _baselines(result: RollingResult) -> Blocks:
    scores, metric = result.scores, result.metric
    table = spread_by(scores, "method", ["rmse", "mae", "r2", "skill"])
    caption = "Errors over all forecasts. Skill is the share of persistence's RMSE that is saved."
    yield TableBlock("baselines", caption, scores.drop(columns="case"), table)
    errors = result.errors.groupby(["method", "turn"], sort=False)["error"].mean().reset_index()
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
    paired = errors.assign(case="all", seed=errors["turn"], loss=errors["error"])
    yield from statistics.comparison(paired, WARM, metric, "baseline_tests", "interval")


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

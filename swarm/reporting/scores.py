"""Figures and tables of test scores, which several studies show."""

import pandas as pd

from swarm.models.metrics import Metric
from swarm.reporting import drawing, statistics
from swarm.reporting.blocks import Block, Blocks, FigureBlock, TableBlock, shown
from swarm.reporting.findings import ModelResult


def final_scores(result: ModelResult) -> Blocks:
    """Yield the final model's test scores and parameters; after a random split, both scores."""
    metrics, unit = result.metrics, result.group_unit
    scores = pd.DataFrame({"metric": list(metrics.test), "test": list(metrics.test.values())})
    if grouped := metrics.test_on_unseen_groups:
        scores[f"test, on unseen {unit}"] = list(grouped.values())
        yield (
            "The split is random, so a test row may have near copies among the training rows."
            f" When whole {unit} are left out of training, the same settings score"
            f" {shown(grouped[result.metric])} on the same test rows."
        )
    params = pd.DataFrame(metrics.best_params.items(), columns=["parameter", "value"], dtype=object)
    yield TableBlock("test_scores", "Scores of the final model.", scores)
    yield TableBlock("best_params", "Its tuned parameters.", params)


def against_baselines(scores: pd.DataFrame, metric: Metric, method: str) -> list[Block]:
    """Draw every method's test score by seed, and test `method` against the others."""
    losses = scores.assign(loss=scores[metric.name].map(metric.loss))
    return [
        score_figure(scores, metric.name),
        *statistics.comparison(losses, method, f"test {metric.name}", "baseline_tests"),
    ]


def score_figure(scores: pd.DataFrame, metric: str, unit: str = "seed") -> FigureBlock:
    """Draw each method's `metric` in a panel for each case, with a dot for each `unit`."""
    methods = list(dict.fromkeys(scores.sort_values("seed", kind="stable")["method"]))
    cases = dict(iter(scores.groupby("case", sort=False)))
    height = 1.0 + 0.32 * len(methods)
    figure, grid = drawing.panels(list(map(str, cases)), height=height, sharex=True, sharey=True)
    for axes, rows in zip(grid, cases.values(), strict=True):
        for place, method in enumerate(methods):
            values = rows.loc[rows["method"] == method, metric]
            axes.plot(values, [place] * len(values), "o", color=drawing.colour(place), alpha=0.55)
            axes.plot(values.mean(), place, "|", color="black", markersize=14)
        axes.set_yticks(range(len(methods)), methods)
        axes.set(xlabel=f"test {metric}", ylim=(len(methods) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=5)
        axes.grid(axis="x", alpha=0.3)
    return FigureBlock(
        "baselines", f"Test {metric}: a dot for each {unit}, and a bar at their mean.", figure
    )


def predicted_against_true(pairs: pd.DataFrame) -> FigureBlock:
    """Draw the column `predicted` of `pairs` against the column `true`."""
    figure, axes = drawing.single(4.4, 4.2)
    axes.plot(pairs["true"], pairs["predicted"], ".", markersize=3, alpha=0.5)
    axes.axline((pairs["true"].mean(),) * 2, slope=1, color="black", lw=0.8)
    axes.set(xlabel="true", ylabel="predicted")
    return FigureBlock("predictions", "Predicted against true values.", figure)

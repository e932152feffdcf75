"""The CNN study's verdict and sections."""

import numpy as np

from swarm.reporting import drawing
from swarm.reporting.blocks import (
    Blocks,
    FigureBlock,
    Section,
    TableBlock,
    counted,
    shown,
    spread_by,
    with_spread,
)
from swarm.reporting.comparison import StudySearches
from swarm.reporting.data import table_section
from swarm.reporting.findings import StoredFindings
from swarm.reporting.scores import (
    against_baselines,
    best_model_baseline,
    final_scores,
    final_settings,
    predicted_against_true,
    score_doubts,
    score_on_test_rows,
)
from swarm.reporting.search_verdict import search_gain
from swarm.reporting.verdict import ReportedScore, Verdict
from swarm.tasks.cnn.findings import CnnResult
from swarm.tasks.cnn.settings import SCORES

_SHOWN_SCORES = ["mse", "mae", "r2"]
_WIDE_GAP = 1.5  # The ratio of validation to training loss above which overfitting is suggested.
_NEAR_TARGET = 1.02  # A loss within 2% of the target has reached it.


def verdict(findings: StoredFindings, searches: StudySearches) -> Verdict:
    """Return what the study came to."""
    result = findings.read(CnnResult)
    final, score, case = result.final, _score(result), result.scores["case"].iloc[0]
    networks = "one network" if final.networks == 1 else f"the mean of {final.networks} networks"
    return Verdict(
        score=score,
        subject=(
            f"The final model is {networks}, with the best settings that {final.method} tried with"
            f" seed {final.seed}."
        ),
        baseline=best_model_baseline(result, score),
        gain=search_gain(searches, case),
        doubts=list(score_doubts(result, score)),
        picture="baselines",
        settings={case: [result.metrics.best_params]},
    )


def _score(result: CnnResult) -> ReportedScore:
    return score_on_test_rows(result, SCORES[result.metric], *(result.interval or ()))


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    result = findings.read(CnnResult)
    return [
        Section("Result", _result(result), place=10),
        Section("Initial weights", _initial_weights(result), place=25),
        Section("Against the baselines", _baselines(result), place=30),
        Section("The swarm", _swarm(result), place=42),
        Section("The final model", _final_model(result), place=60),
        table_section(findings),
    ]


def _result(result: CnnResult) -> Blocks:
    metric, metrics = result.metric, result.metrics
    assert metrics.validation
    yield (
        f"After the final training, {counted(result.final.networks or 1, 'network')} had a mean"
        f" validation {metric} of {shown(metrics.validation[metric])}. The model's test {metric} is"
        f" {shown(metrics.test[metric])}."
    )
    yield from final_scores(result)
    yield final_settings(result)


def _baselines(result: CnnResult) -> Blocks:
    scores = result.scores
    table = spread_by(scores, "method", _SHOWN_SCORES)
    caption = "Test scores after the same final training; ± is the deviation over search seeds."
    directions = {name: SCORES[name].higher_is_better for name in _SHOWN_SCORES}
    data = scores.drop(columns=["case", "search"])
    yield TableBlock("baselines", caption, data, table, higher_is_better=directions)
    yield from against_baselines(result, SCORES[result.metric], _score(result))


def _swarm(result: CnnResult) -> Blocks:
    paths, space = result.paths, result.space
    best = paths.groupby(["generation", "seed"])["value"].min().unstack().cummin().ffill()
    marks = sorted({0, *(np.ceil(np.linspace(0.25, 1, 4) * len(best)).astype(int) - 1)})
    progress = best.iloc[marks].rename(columns=lambda seed: f"seed {seed:.0f}")
    progress = progress.set_axis(progress.index + 1).rename_axis("iteration").reset_index()
    yield TableBlock("iterations", "The best validation loss so far.", progress)
    names = [name for name in space if name in paths]
    if names:
        scores = result.scores.dropna(subset=names)
        optima = spread_by(scores, "method", names)
        caption = "The optimum: mean ± standard deviation over seeds."
        yield TableBlock("optima", caption, scores[["method", "seed", *names]], optima)
    if len(names) > 1:
        yield _paths(result, names[:2])


def _paths(result: CnnResult, names: list[str]) -> FigureBlock:
    seeds = dict(list(result.paths.groupby("seed"))[:3])
    figure, grid = drawing.panels(
        [f"seed {rows['seed'].iloc[0]:.0f}" for rows in seeds.values()], sharex=True, sharey=True
    )
    for axes, rows in zip(grid, seeds.values(), strict=True):
        for _, own in rows.groupby("particle"):
            axes.plot(*own[names].to_numpy().T, color="#BBBBBB", lw=0.4, zorder=1)
        dots = axes.scatter(rows[names[0]], rows[names[1]], 10, c=rows["generation"] + 1, zorder=2)
        winner = rows.loc[[rows["value"].idxmin()], names].to_numpy().T
        axes.plot(*winner, "*", ms=13, color=drawing.colour(1), mec="white")
        for axis, name in zip("xy", names, strict=True):
            axes.set(**{f"{axis}label": name})
            if result.space[name].get("log"):
                drawing.log_scale(axes, axis)
    figure.colorbar(dots, ax=grid, label="iteration")
    return FigureBlock(
        "paths", "Each particle's path over the plane. A star marks the best.", figure
    )


def _final_model(result: CnnResult) -> Blocks:
    curves, final = result.learning_curves, result.final
    own = curves[(curves["method"] == curves["method"].iloc[0]) & (curves["seed"] == final.seed)]
    figure, axes = drawing.single()
    for network, rows in own.groupby("network"):
        for place, name in enumerate(["training", "validation"]):
            label = None if network else name
            axes.plot(rows["epoch"], rows[name], color=drawing.colour(place), lw=1, label=label)
    kept = own.reset_index(drop=True).sort_values("validation").groupby("network").first()
    training, validation = kept["training"].mean(), kept["validation"].mean()
    low, high = own[["training", "validation"]].stack().agg(["min", "max"])
    high = min(high, 2 * max(training, validation))
    axes.set(xlabel="epoch", ylabel="loss", ylim=(0.95 * low, 1.05 * high))
    axes.legend()
    text = (
        f"At their best epochs, the networks' loss is {shown(training)} on the training rows and"
        f" {shown(validation)} on the validation rows."
    )
    if validation > _WIDE_GAP * training:
        text += " That gap suggests overfitting: add dropout or weight_decay to the search."
    yield text
    yield FigureBlock("learning_curves", "The final training of each network.", figure)
    yield predicted_against_true(result.predictions)


def _initial_weights(result: CnnResult) -> Blocks:
    """The target is the worst of the runs' best losses, so that every run reaches it."""
    if "kernel" not in result.space:
        return
    curves, scores = result.learning_curves.dropna(subset="seed"), result.scores
    target = _NEAR_TARGET * curves.groupby(["method", "seed", "network"])["validation"].min().max()
    reached = curves[curves["validation"] <= target].groupby(["method", "seed", "network"])["epoch"]
    epochs = reached.min().groupby(["method", "seed"]).mean().rename("epochs to the target")
    table = scores[["method", "seed", "search_epochs"]].merge(epochs.reset_index())
    table = table.rename(columns={"search_epochs": "epochs of search"})
    table["in all"] = table["epochs of search"] + table["epochs to the target"]
    means = table.drop(columns="seed").groupby("method", sort=False)
    yield (
        f"{means['epochs to the target'].mean().idxmin()} reaches a validation loss of"
        f" {shown(target)} in the fewest epochs. With the search's own cost counted,"
        f" {means['in all'].mean().idxmin()} does."
    )
    caption = "Epochs over all the fitted rows. random is the best of as many He draws."
    yield TableBlock("initial_weights", caption, table, means.agg(with_spread).reset_index())

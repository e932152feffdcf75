"""A classifier's thresholds, and its ROC, precision-recall and calibration figures."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swarm.reporting import drawing
from swarm.reporting.blocks import Blocks, FigureBlock, shown
from swarm.tasks._supervised.details import MOST_CURVES
from swarm.tasks._supervised.findings import SupervisedResult

_DOT = "The dot is the model's own prediction"
_LIMITS = (-0.02, 1.02)


def decision_rule(result: SupervisedResult) -> Blocks:
    """Yield what was fitted to the final model's probabilities, if anything was."""
    temperature, weights = result.metrics.temperature, result.metrics.class_weights
    if temperature:
        yield (
            f"Its probabilities are calibrated by a temperature of {temperature:.2f}, which lowered"
            " the log loss on validation."
        )
    if not weights:
        return
    yield (
        f"Which class it predicts was fitted to {result.metric} on validation. The baselines and"
        " the searches' own results predict their likeliest class."
    )
    assert result.per_class is not None
    classes = list(result.per_class["class"])
    if len(weights) == 2:
        favoured = weights.index(max(weights))
        yield (
            f"It predicts {classes[favoured]!r} when that has a probability above"
            f" {shown(min(weights) / sum(weights))}."
        )
    else:
        factors = ", ".join(f"{c!r} {w:.3g}" for c, w in zip(classes, weights, strict=False))
        yield f"It multiplies the probabilities by these factors, and takes the largest: {factors}."


def class_curves(result: SupervisedResult) -> Blocks:
    """Yield the three figures, if the test rows have two classes or more."""
    if result.curves is None or result.calibration is None or result.per_class is None:
        return
    drawn = list(dict.fromkeys(result.curves["class"]))
    whose = f"class {drawn[0]!r}" if len(drawn) == 1 else "each class against the rest"
    if len(drawn) == MOST_CURVES < len(result.per_class):
        whose = f"the {MOST_CURVES} commonest classes, each against the rest"
    scores = result.metrics.test
    mean = "mean " * (len(drawn) > 1)
    yield FigureBlock(
        "roc",
        f"The ROC curve of {whose} ({mean}AUC {shown(scores['auc'])}). {_DOT}, and the diagonal"
        " is chance.",
        _roc(result.curves),
    )
    yield FigureBlock(
        "precision_recall",
        f"Precision against recall for {whose} ({mean}average precision"
        f" {shown(scores['average_precision'])}). {_DOT}, and the dotted level is chance.",
        _precision_recall(result.curves),
    )
    yield FigureBlock(
        "calibration",
        f"Calibration of {whose}: test rows in bins of like probability, with a dot's area rising"
        " with its rows. On the diagonal, probabilities can be taken at their word.",
        _calibration(result.calibration),
    )


def _roc(curves: pd.DataFrame) -> Figure:
    figure, axes = _square("false positive rate", "true positive rate (recall)", curves)
    axes.axline((0, 0), slope=1, color="black", lw=0.8, linestyle=":")
    for colour, label, own in _by_class(curves):
        line, dot = own[~own["chosen"]], own[own["chosen"]]
        axes.plot(
            [0, *line["false positive rate"]], [0, *line["recall"]], color=colour, label=label
        )
        axes.plot(dot["false positive rate"], dot["recall"], "o", color=colour)
    return _with_legend(figure, axes)


def _precision_recall(curves: pd.DataFrame) -> Figure:
    figure, axes = _square("recall", "precision", curves)
    for colour, label, own in _by_class(curves):
        line, dot = own[~own["chosen"]], own[own["chosen"]]
        precision = [line["precision"].iloc[0], *line["precision"]]
        axes.step([0, *line["recall"]], precision, where="pre", color=colour, label=label)
        axes.plot(dot["recall"], dot["precision"], "o", color=colour)
        axes.axhline(precision[-1], color=colour, lw=0.8, linestyle=":")
    return _with_legend(figure, axes)


def _calibration(bins: pd.DataFrame) -> Figure:
    figure, axes = _square("predicted probability", "observed share", bins)
    axes.axline((0, 0), slope=1, color="black", lw=0.8, linestyle=":")
    for colour, label, own in _by_class(bins):
        axes.plot(own["predicted"], own["observed"], color=colour, lw=1, label=label)
        areas = 6 + 50 * own["rows"] / bins["rows"].max()
        axes.scatter(own["predicted"], own["observed"], areas, color=colour)
    # A rare class never gets a high probability.
    reach = bins[["predicted", "observed"]].to_numpy().max() or 1
    limits = (_LIMITS[0] * reach, 1.05 * reach)
    axes.set(xlim=limits, ylim=limits)
    return _with_legend(figure, axes)


def _square(across: str, up: str, table: pd.DataFrame) -> tuple[Figure, Axes]:
    figure, axes = drawing.single(4.2 + 1.4 * (table["class"].nunique() > 1), 4.0)
    axes.set(xlabel=across, ylabel=up, xlim=_LIMITS, ylim=_LIMITS)
    return figure, axes


def _by_class(table: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    for place, (label, rows) in enumerate(table.groupby("class", sort=False)):
        # Matplotlib leaves a label that begins with an underscore out of the legend.
        yield drawing.colour(place), f" {drawing.short(str(label), 20)}", rows


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    if len(axes.get_legend_handles_labels()[0]) > 1:
        figure.legend(loc="outside right upper")
    return figure

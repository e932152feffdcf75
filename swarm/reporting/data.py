"""The section on a study's data, and on what became of a table's rows and columns."""

import numpy as np
import pandas as pd

from swarm.reporting import drawing
from swarm.reporting.blocks import Blocks, FigureBlock, ListBlock, Section, TableBlock, ValueRange
from swarm.reporting.findings import DataFindings, StoredFindings, TableFindings


def data_section(findings: StoredFindings) -> Section:
    """Return the section with any study's notes on its data."""
    return Section("Data", _notes(findings.read(DataFindings)), place=70)


def table_section(findings: StoredFindings) -> Section:
    """Return the section on a table that was split and cleaned."""
    return Section("Data", _cleaned_table(findings.read(TableFindings)), place=70)


def _notes(data: DataFindings) -> Blocks:
    yield ListBlock(data.notes)


def _cleaned_table(data: TableFindings) -> Blocks:
    yield TableBlock("cleaning", "Rows removed by each step, in order.", data.cleaning)
    yield from _notes(data)
    classes = None
    if data.classes is not None:
        classes = list(data.classes["class"])
        yield _class_counts(data.classes)
        yield TableBlock("class_counts", "Rows of each class.", data.classes)
    if data.sensor_traces is not None and _is_in_sequence(data.sensor_traces):
        yield _columns(data.sensor_traces)
    if _is_in_sequence(data.label_traces):
        yield _target(data.label_traces, data.target, classes)


def _is_in_sequence(traces: pd.DataFrame) -> bool:
    """Whether a trace follows its row's place, as in a log. Loans or genes would show as noise."""
    values = traces["value"].reset_index(drop=True)
    names = traces["name"].to_numpy()
    steps = values.groupby(names).diff().groupby(names).var()
    # For independent rows, a step has twice the variance of a value.
    return bool((steps < values.groupby(names).var()).any())


def _class_counts(counts: pd.DataFrame) -> FigureBlock:
    figure, axes = drawing.single(min(4.5 + 0.3 * len(counts), 12))
    places = np.arange(len(counts))
    for offset, stage in (-0.2, "before cleaning"), (0.2, "after cleaning"):
        axes.bar(places + offset, counts[stage], 0.4, label=stage)
    upright = counts["class"].str.len().sum() < 50
    axes.set_xticks(places, map(drawing.short, counts["class"]), rotation=0 if upright else 90)
    axes.set(xlabel="class", ylabel="rows")
    axes.legend()
    return FigureBlock("class_counts", "Class counts before and after cleaning.", figure)


def _columns(traces: pd.DataFrame) -> FigureBlock:
    """All in one pair of axes, which is drawn many times faster than a panel for each."""
    by_name = dict(iter(traces.groupby("name", sort=False)))
    figure, axes = drawing.single(9.0, 0.7 + 0.36 * len(by_name))
    labels = []
    for place, (name, trace) in enumerate(by_name.items()):
        low, high = trace["value"].min(), trace["value"].max()
        heights = 0.8 * (trace["value"] - low) / ((high - low) or 1.0) - 0.4 - place
        axes.plot(trace["row"], heights, linewidth=0.6, color=drawing.colour(place % 2 * 5))
        labels.append(f"{drawing.short(str(name))}  ({ValueRange(low, high)})")
    axes.set_yticks(-np.arange(len(labels)), labels)
    axes.set(xlabel="row", ylim=(0.4 - len(labels), 0.6))
    caption = (
        f"Numeric columns of {traces['file'].iloc[0]} in the order of its rows, without the test"
        " rows. Each is scaled to the range beside its name."
    )
    return FigureBlock("sensor_traces", caption, figure)


def _target(traces: pd.DataFrame, target: str, classes: list[str] | None) -> FigureBlock:
    by_file = dict(iter(traces.groupby("name", sort=False)))
    figure, grid = drawing.panels(list(map(str, by_file)), height=1.9, sharey=bool(classes))
    for axes, trace in zip(grid, by_file.values(), strict=True):
        axes.plot(trace["row"], trace["value"], linewidth=0.8, drawstyle="steps-post")
        axes.locator_params(nbins=3)
        if classes:
            step = 1 + len(classes) // 8
            axes.set_yticks(range(0, len(classes), step), map(drawing.short, classes[::step]))
    figure.supxlabel("row", fontsize="medium")
    where = "the longest files" if len(by_file) > 1 else "the file"
    caption = f"The target, {target}, through {where}, without the test rows."
    return FigureBlock("label_traces", caption, figure)

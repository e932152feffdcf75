"""The section on a study's data, and on what became of a table's rows and columns."""

import numpy as np
import pandas as pd

from swarm.reporting import drawing
from swarm.reporting.blocks import Blocks, FigureBlock, ListBlock, Section, TableBlock
from swarm.reporting.findings import DataFindings, StoredFindings, TableFindings


def data_section(findings: StoredFindings) -> Section:
    """Return the section with any study's notes on its data."""
    return Section("Data", _notes(findings.read(DataFindings)), place=70)


def table_section(findings: StoredFindings) -> Section:
    """Return the section on a table that was split and cleaned."""
    return Section("Data", _cleaned_table(findings.read(TableFindings)), place=70)


def warnings_section(findings: StoredFindings) -> Section:
    """Return the section that opens a report whose data makes its score doubtful."""
    return Section("Read this first", _warnings(findings.read(DataFindings)), place=0)


def _warnings(data: DataFindings) -> Blocks:
    if data.warnings:
        yield ListBlock(data.warnings)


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
    if data.sensor_traces is not None:
        caption = f"Sensor readings in {data.sensor_traces['file'].iloc[0]}, without the test rows."
        yield _traces("sensor_traces", caption, data.sensor_traces, 1.3)
    caption = f"{data.target} through the longest files, without the test rows."
    yield _traces("label_traces", caption, data.label_traces, 1.9, classes)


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


def _traces(
    name: str, caption: str, traces: pd.DataFrame, height: float, classes: list[str] | None = None
) -> FigureBlock:
    by_name = dict(iter(traces.groupby("name", sort=False)))
    figure, grid = drawing.panels(list(map(str, by_name)), height=height, sharey=bool(classes))
    for axes, trace in zip(grid, by_name.values(), strict=True):
        axes.plot(trace["row"], trace["value"], linewidth=0.8, drawstyle="steps-post")
        axes.locator_params(nbins=3)
        if classes:
            step = 1 + len(classes) // 8
            axes.set_yticks(range(0, len(classes), step), map(drawing.short, classes[::step]))
    figure.supxlabel("row", fontsize="medium")
    return FigureBlock(name, caption, figure)

"""The section on a study's data, and on what became of a table's rows and columns."""

import numpy as np
import pandas as pd

from swarm.findings import Findings
from swarm.reporting import drawing
from swarm.reporting.blocks import Block, Picture, Points, Section, Table


def data_section(findings: Findings) -> Section:
    """Any study's notes on its data. A table that was cleaned has more to show."""
    notes = Points(findings.facts["notes"])
    blocks = _cleaned_table(findings, notes) if "cleaning" in findings.tables else [notes]
    return Section("Data", blocks, place=70)


def _cleaned_table(findings: Findings, notes: Points) -> list[Block]:
    tables = findings.tables
    blocks: list[Block] = [
        Table("cleaning", "Rows removed by each step, in order.", tables["cleaning"]),
        notes,
    ]
    classes = None
    if "classes" in tables:
        classes = list(tables["classes"]["class"])
        blocks += [
            _class_counts(tables["classes"]),
            Table("class_counts", "Rows of each class.", tables["classes"]),
        ]
    if "sensor_traces" in tables:
        file = tables["sensor_traces"]["file"].iloc[0]
        caption = f"Sensor readings in {file}, without the test rows."
        blocks.append(_traces("sensor_traces", caption, tables["sensor_traces"], 1.3))
    caption = f"{findings.facts['target']} through the longest files, without the test rows."
    blocks.append(_traces("label_traces", caption, tables["label_traces"], 1.9, classes))
    return blocks


def _class_counts(counts: pd.DataFrame) -> Picture:
    figure, axes = drawing.single(min(4.5 + 0.3 * len(counts), 12))
    places = np.arange(len(counts))
    for offset, stage in (-0.2, "before cleaning"), (0.2, "after cleaning"):
        axes.bar(places + offset, counts[stage], 0.4, label=stage)
    upright = counts["class"].str.len().sum() < 50
    axes.set_xticks(places, map(drawing.short, counts["class"]), rotation=0 if upright else 90)
    axes.set(xlabel="class", ylabel="rows")
    axes.legend()
    return Picture("class_counts", "Class counts before and after cleaning.", figure)


def _traces(
    name: str, caption: str, traces: pd.DataFrame, height: float, classes: list[str] | None = None
) -> Picture:
    by_name = dict(iter(traces.groupby("name", sort=False)))
    figure, grid = drawing.panels(list(map(str, by_name)), height=height, sharey=bool(classes))
    for axes, trace in zip(grid, by_name.values(), strict=True):
        axes.plot(trace["row"], trace["value"], linewidth=0.8, drawstyle="steps-post")
        axes.locator_params(nbins=3)
        if classes:
            step = 1 + len(classes) // 8
            axes.set_yticks(range(0, len(classes), step), map(drawing.short, classes[::step]))
    figure.supxlabel("row", fontsize="medium")
    return Picture(name, caption, figure)

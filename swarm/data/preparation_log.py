"""What preparation did to the data, as the tables and notes that a report shows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from swarm.data.dataset import Rows, Training
from swarm.data.table import Table

# What a figure of traces can show legibly: points on a line, and panels.
_TRACE_POINTS = 1500
_TRACED_FILES = 6
_TRACED_SENSORS = 18


@dataclass
class PreparationLog:
    """A record of what became of a table's rows and columns.

    Attributes:
        notes: Sentences on how the table was read and split. They may quote cells.
        warnings: Sentences that must stand beside any score. They name only columns.
        rows_after: The number of rows left after each step, by the step's name.
        tables: The report's tables by name, once `tabulate` has made them.
    """

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rows_after: dict[str, int] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def note(self, *notes: str) -> None:
        """Add sentences to the notes."""
        self.notes += notes

    def step(self, name: str, rows: int) -> None:
        """Record that `rows` rows are left after the step `name`."""
        self.rows_after[name] = rows

    def tabulate(self, raw: Table, training: Training, test: Rows, unseen: list[str]) -> None:
        """Make the report's tables: rows by step and by class, and traces along the files.

        Args:
            raw: The rows that cleaning started from.
            training: Those rows, encoded and cleaned.
            test: The test rows.
            unseen: The classes that only the test rows have.
        """
        left = pd.Series(self.rows_after)
        removed = (-left.diff()).fillna(0).astype(int)
        self.tables["cleaning"] = pd.DataFrame(
            {"step": left.index, "rows removed": removed.to_numpy(), "rows left": left.to_numpy()}
        )
        target = training.target
        labels = target.encode(raw.frame[target.name])
        if target.classes:
            classes = target.classes + unseen
            stages = {
                "before cleaning": labels[~np.isnan(labels)],
                "after cleaning": training.rows.cleaned.labels,
                "test": test.labels,
            }
            counts = {
                k: np.bincount(v.astype(int), minlength=len(classes)) for k, v in stages.items()
            }
            self.tables["classes"] = pd.DataFrame({"class": classes, **counts})
        longest = np.sort(np.argsort(-np.bincount(raw.file), kind="stable")[:_TRACED_FILES])
        traced = {raw.files[file]: np.flatnonzero(raw.file == file) for file in longest}
        traced = {name: rows for name, rows in traced.items() if len(rows)}
        self.tables["label_traces"] = pd.concat(
            _trace(name, labels[rows]) for name, rows in traced.items()
        )
        name, rows = next(iter(traced.items()))
        numeric = np.flatnonzero(~np.array(training.encoder.categorical))[:_TRACED_SENSORS]
        sensors = training.encoder.subset(numeric.tolist())
        values, _ = sensors.encode(raw.frame.iloc[rows])
        if len(numeric):
            traces = map(_trace, sensors.names, values.T)
            self.tables["sensor_traces"] = pd.concat(traces).assign(file=name)


def _trace(name: str, values: np.ndarray) -> pd.DataFrame:
    """Evenly spaced `values`, few enough to draw, with their row numbers."""
    rows = np.arange(0, len(values), 1 + len(values) // _TRACE_POINTS)
    return pd.DataFrame({"name": name, "row": rows, "value": values[rows]})

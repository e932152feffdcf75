"""What preparation did to the data, as the tables and notes that a report shows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from swarm.data.dataset import Rows, Training
from swarm.data.table import Table

_TRACE_POINTS = 1500
_TRACED_FILES = 6
_TRACED_SENSORS = 18


@dataclass
class Account:
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rows_after: dict[str, int] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def note(self, *notes: str) -> None:
        self.notes += notes

    def step(self, name: str, rows: int) -> None:
        self.rows_after[name] = rows

    def describe(self, raw: Table, training: Training, test: Rows, unseen: list[str]) -> None:
        """Draw up the tables. `raw` holds the rows that cleaning started from."""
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
    rows = np.arange(0, len(values), 1 + len(values) // _TRACE_POINTS)
    return pd.DataFrame({"name": name, "row": rows, "value": values[rows]})

"""A search's evaluations as the params and metrics of a run for each."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from swarm.search.summary import Summary, as_text
from swarm.tracking.store import safe_keys

MAX_PARAMETERS = 40  # With the notes and bookkeeping, within the 100 params of one request.
MAX_NOTES = 20
MAX_ARRAY_SPREAD = 16  # A longer array is one param: its entries would crowd the others out.
_MAX_TEXT_LENGTH = 500
_NUMBERS = ("evaluation", "generation", "particle", "problem", "violation", "seconds")
_WORDS = ("status", "move", "reason")
_LEFT_OUT = ("search", "candidate", "parts")


@dataclass(frozen=True)
class EvaluationCells:
    """Some evaluations, under keys that MLflow accepts. A row lacks a cell that is NaN.

    Attributes:
        params: The parameters, the status and whatever else is text.
        metrics: The values, the generation and particle, and parameters and notes that are numbers.
        axes: The keys of the parameters that every evaluation has, and that a chart can place.
        values: The keys of the objectives.
    """

    params: pd.DataFrame
    metrics: pd.DataFrame
    axes: list[str]
    values: list[str]

    @classmethod
    def of(cls, summary: Summary, rows: pd.DataFrame) -> Self:
        """Return the cells of these `rows` of a search's table."""
        columns = {entry["column"] for entry in summary.space.values()}
        # A study's table also has the columns of its other searches, which are empty here.
        rows = rows.loc[:, rows.notna().any() | rows.columns.isin([*columns, *summary.value_names])]
        every = (own for entry in summary.space.values() for own in _parameter_columns(rows, entry))
        parameters = list(itertools.islice(every, MAX_PARAMETERS))
        params = {own.name: own.cells for own in parameters}
        params |= {name: rows[name].replace("", np.nan) for name in _WORDS if name in rows}
        metrics = {name: rows[name] for name in (*summary.value_names, *_NUMBERS) if name in rows}
        # MLflow draws no scatter of two params, and sorts and filters only metrics as numbers.
        metrics |= {own.name: own.cells for own in parameters if own.is_number}
        known = {*params, *metrics, *_LEFT_OUT, *columns}
        for name in [name for name in rows.columns if name not in known][:MAX_NOTES]:
            note = rows[name].infer_objects()
            (metrics if note.dtype.kind in "iuf" else params)[name] = note
        keys = safe_keys(metrics | params)
        return cls(
            pd.DataFrame({keys[name]: _texts(cells) for name, cells in params.items()}, rows.index),
            pd.DataFrame({keys[name]: cells for name, cells in metrics.items()}, dtype=float),
            [keys[own.name] for own in parameters if own.is_axis],
            [keys[name] for name in summary.value_names],
        )

    def by_row(self) -> Iterator[tuple[dict[str, str], dict[str, float]]]:
        """Yield the params and the metrics of each evaluation."""
        return zip(_records(self.params), _records(self.metrics), strict=True)


class _ParameterColumn(NamedTuple):
    name: str
    cells: pd.Series
    is_number: bool
    is_axis: bool


def _parameter_columns(rows: pd.DataFrame, entry: dict[str, Any]) -> Iterator[_ParameterColumn]:
    """A column for the parameter that this `entry` of a space describes, or several."""
    name, size, is_always = entry["column"], entry["size"], not entry["when"]
    is_number = entry["type"] != "bits" and all(
        type(option) in (int, float) for option in entry.get("options", ())
    )
    if not size:
        # Unless the parameter is conditional, a gap is the choice None.
        cells = rows[name].astype(object).fillna("null") if is_always else rows[name]
        yield _ParameterColumn(name, cells, is_number, is_always)
        return
    arrays = rows[name].dropna()
    if size <= MAX_ARRAY_SPREAD:
        # A stored table has an array of assorted choices as JSON.
        entries = [json.loads(cell) if isinstance(cell, str) else cell.tolist() for cell in arrays]
        for place, cells in pd.DataFrame(entries, arrays.index, dtype=object).items():
            yield _ParameterColumn(f"{name}.{place}", cells, is_number, is_always)
    elif entry["type"] == "bits":
        yield _ParameterColumn(f"{name}.count", arrays.map(np.count_nonzero), True, is_always)
        yield _ParameterColumn(f"{name}.on", arrays.map(np.flatnonzero), False, False)
    else:
        yield _ParameterColumn(name, arrays, False, False)


def _texts(cells: pd.Series) -> pd.Series:
    present = cells.dropna()
    return pd.Series(list(map(_text, present.tolist())), present.index, dtype=object)


def _text(cell: Any) -> str:
    if isinstance(cell, float):  # A table with gaps holds its integers as floats too.
        return repr(cell).removesuffix(".0")
    if isinstance(cell, int):
        return str(cell).lower()  # As in JSON, which takes ten times as long.
    if isinstance(cell, np.ndarray):  # No more of it than can show.
        cell = cell.ravel()[: _MAX_TEXT_LENGTH // 3]
    return as_text(cell)[:_MAX_TEXT_LENGTH]


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    keys, rows, present = (
        list(table.columns),
        table.to_numpy().tolist(),
        table.notna().to_numpy().tolist(),
    )
    return [
        {key: cell for key, cell, is_there in zip(keys, row, flags, strict=True) if is_there}
        for row, flags in zip(rows, present, strict=True)
    ]

"""The function study's section."""

import json
from typing import Any

import numpy as np
import pandas as pd

from swarm.reporting.blocks import Blocks, Section, TableBlock
from swarm.reporting.findings import StoredFindings
from swarm.tasks.function.findings import FunctionResult

_FRONT_ROWS = 12


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    return [Section("Result", _result(findings.read(FunctionResult)), place=10)]


def _result(result: FunctionResult) -> Blocks:
    yield f"{result.headline[0].upper()}{result.headline[1:]}."
    if not result.metrics.feasible:
        caption = "The point of least violation. It breaks a constraint, and is not a solution."
        yield _named_values("least_violation", caption, result.closest or {})
    if result.front:
        front = pd.DataFrame(result.front, dtype=object)
        rows = np.unique(np.linspace(0, len(front) - 1, _FRONT_ROWS).astype(int))
        caption = "An even sample of the front over all seeds; the CSV file has every point."
        yield TableBlock("front", caption, front.map(_in_one_cell), front.iloc[rows])
    if result.metrics.best_params:
        yield _named_values("best_params", "The best point.", result.metrics.best_params)
    if len(optima := pd.DataFrame(result.optima, dtype=object)) > 1:
        caption = "Good points that have no better one nearby: other optima, or leads to them."
        yield TableBlock("optima", caption, optima.map(_in_one_cell), optima)
    if result.notes_on_best:
        caption = "What the objective noted at the best point."
        yield _named_values("best_notes", caption, result.notes_on_best)


def _named_values(name: str, caption: str, values: dict[str, Any]) -> TableBlock:
    table = pd.DataFrame(values.items(), columns=["name", "value"], dtype=object)
    return TableBlock(name, caption, table.map(_in_one_cell), table)


def _in_one_cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list) else value

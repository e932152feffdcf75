"""The function study's section."""

import json
from typing import Any

import numpy as np
import pandas as pd

from swarm.findings import Findings
from swarm.reporting.blocks import Block, Section, Table

_FRONT_ROWS = 12


def sections(findings: Findings) -> list[Section]:
    facts, metrics = findings.facts, findings.facts["metrics"]
    blocks: list[Block] = [f"{facts['headline'][0].upper()}{facts['headline'][1:]}."]
    if not metrics["feasible"]:
        caption = "The point of least violation. It breaks a constraint, and is not a solution."
        blocks.append(_named_values("least_violation", caption, facts["closest"] or {}))
    elif "front" in facts:
        front = pd.DataFrame(facts["front"], dtype=object)
        rows = np.unique(np.linspace(0, len(front) - 1, _FRONT_ROWS).astype(int))
        caption = "An even sample of the front over all seeds; the CSV file has every point."
        blocks.append(Table("front", caption, front.map(_in_one_cell), front.iloc[rows]))
    else:
        best = metrics["best_params"] | facts["notes_on_best"]
        blocks.append(_named_values("best_params", "The best point.", best))
        if len(facts["optima"]) > 1:
            optima = pd.DataFrame(facts["optima"], dtype=object)
            caption = "Good points that have no better one nearby: other optima, or leads to them."
            blocks.append(Table("optima", caption, optima.map(_in_one_cell), optima))
    return [Section("Result", blocks, place=10)]


def _named_values(name: str, caption: str, values: dict[str, Any]) -> Table:
    table = pd.DataFrame(values.items(), columns=["name", "value"], dtype=object)
    return Table(name, caption, table.map(_in_one_cell), table)


def _in_one_cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list) else value

"""Evaluations as a table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from swarm.arrays import Array, Floats
from swarm.candidates.archive import Archive, ScoredBatch
from swarm.search.plan import BOOKKEEPING, Plan

if TYPE_CHECKING:
    import pandas as pd


def column_for(name: str, plan: Plan) -> str:
    """A parameter's column: its name, unless the table needs that name itself."""
    return f"param_{name}" if name in BOOKKEEPING or name in plan.value_names else name


def parameter_columns(plan: Plan, codes: Floats) -> dict[str, Any]:
    """A column of values for each parameter, empty where it is absent."""
    import pandas as pd

    columns: dict[str, Any] = {}
    for name, values in plan.domain.columns(codes).items():
        column = pd.Series(values if values.ndim == 1 else list(values), copy=False)
        if plan.space[name].when:
            column = column.where(plan.domain.present(codes, name))
        columns[column_for(name, plan)] = column
    return columns


def history_table(plan: Plan, archive: Archive, entries: Sequence[ScoredBatch]) -> "pd.DataFrame":
    """One row an evaluation. A failed or raced one has no value."""
    import pandas as pd

    if not entries:
        numbers = ["problem", "generation", *plan.value_names, "violation", "seconds"]
        return pd.DataFrame(dict.fromkeys(numbers, np.empty(0)) | {"status": pd.Series(dtype=str)})

    def joined(parts: list[Any]) -> Array:
        return np.concatenate(parts)

    if plan.maximises:
        entries = [entry._replace(outcomes=entry.outcomes.times(plan.signs)) for entry in entries]
    sizes = [len(entry.ids) for entry in entries]
    ids = joined([entry.ids for entry in entries])
    values = joined([entry.outcomes.values for entry in entries])
    status, reason = np.array([["ok"], [""]], dtype=object).repeat(len(ids), axis=1)
    extras: dict[str, dict[int, Any]] = {}
    for entry, offset in zip(entries, np.cumsum([0, *sizes]).tolist(), strict=False):
        for row, detail in entry.outcomes.details.items():
            status[offset + row], reason[offset + row] = detail.status, detail.reason
            for name, note in detail.notes.items():
                taken = name in plan.space or column_for(name, plan) != name
                extras.setdefault(f"note_{name}" if taken else name, {})[offset + row] = note
            if detail.parts:
                extras.setdefault("parts", {})[offset + row] = np.array(detail.parts)
    values[status != "ok"] = np.nan
    moves = [
        np.broadcast_to(np.array(entry.move, dtype=object).ravel(), len(entry.ids))
        for entry in entries
    ]
    # Usually each candidate was evaluated once and in order, and its codes need no copy.
    codes = archive.codes[ids[0] : ids[-1] + 1] if (np.diff(ids) == 1).all() else archive.codes[ids]
    codes.flags.writeable = False
    columns = {
        **({"problem": archive.problem[ids]} if plan.problems else {}),
        "generation": np.repeat([entry.generation for entry in entries], sizes),
        "particle": joined([entry.particle for entry in entries]),
        "move": joined(moves),
        **({"candidate": ids} if plan.noise else {}),
        **parameter_columns(plan, codes),
        **{name: pd.Series(cells) for name, cells in extras.items()},
        **dict(zip(plan.value_names, values.T, strict=True)),
        "violation": joined([entry.outcomes.violation for entry in entries]),
        "status": status,
        "reason": reason,
        "seconds": joined([entry.outcomes.seconds for entry in entries]),
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(ids), name="evaluation"), copy=False)

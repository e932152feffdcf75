"""A finished search in the form that is stored: plain values and one table."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from swarm.algorithms import Algorithm
from swarm.arrays import Floats
from swarm.fingerprint import plain
from swarm.search.history import column_for
from swarm.search.plan import Plan
from swarm.search.result import Result


@dataclass(frozen=True, kw_only=True)
class Summary:
    """`case` names the problem, and searches with one `case_key` can be compared.

    `algorithm` is the label under which a search is compared. `best_value` and `best_params` are
    None when nothing was feasible or there are several objectives.
    """

    name: str
    case: str
    case_key: str
    measure: str
    algorithm: str
    seed: int
    budget: int
    settings: dict[str, Any]
    space: dict[str, dict[str, Any]]
    value_names: list[str]
    identity: str | None = None
    stopped_by: str = ""
    feasible: bool = False
    outcome: str = ""
    best_value: float | None = None
    standard_error: float | None = None
    best_params: dict[str, Any] | None = None
    best_notes: dict[str, Any] = field(default_factory=dict)
    front: list[dict[str, Any]] = field(default_factory=list)
    top: list[dict[str, Any]] = field(default_factory=list)
    top_values: list[float] = field(default_factory=list)
    least_violation: float | None = None
    closest_params: dict[str, Any] | None = None


@dataclass(frozen=True)
class Run:
    """One search with its evaluations."""

    summary: Summary
    table: pd.DataFrame

    @cached_property
    def values(self) -> Floats:
        """A row an evaluation, infinite unless it succeeded and was feasible."""
        values = self.table[self.summary.value_names].to_numpy(float)
        usable = (self.table["violation"] == 0) & (self.table["status"] == "ok")
        return np.where(usable.to_numpy()[:, None], values, np.inf)

    @property
    def front(self) -> Floats:
        names = self.summary.value_names
        return pd.DataFrame(self.summary.front, columns=names).to_numpy(float)


def describe_plan(plan: Plan, algorithm: Algorithm) -> dict[str, Any]:
    """The fields of a summary that are known before the search."""
    settings = plan.settings() | {"algorithm": algorithm}
    del settings["space"]
    space = {
        name: plain(parameter) | {"column": column_for(name, plan)}
        for name, parameter in plan.space.items()
    }
    return {
        "algorithm": algorithm.name,
        "seed": plan.seed,
        "budget": plan.budget,
        "settings": plain(settings),
        "space": space,
        "value_names": plan.value_names,
    }


def summarise(results: Sequence[Result], labels: Mapping[str, str]) -> Summary:
    """`labels` may set the case, the measure, the algorithm's name and a suffix to it."""
    first = results[0]
    origin = first.origin
    about = describe_plan(first.plan, first.algorithm)
    about |= {"case": origin.name, "measure": "value", **labels}
    about["algorithm"] += about.pop("suffix", "")
    about |= {
        "name": f"{about['algorithm']}, seed {about['seed']}, {about['case']}",
        "case_key": origin.objective_key,
        "identity": origin.identity,
        "stopped_by": ", ".join(dict.fromkeys(result.stopped_by for result in results)),
        "feasible": all(result.feasible for result in results),
        "outcome": f"{len(results)} problems" if first.plan.problems else first.summary,
    }
    if first.feasible and not first.plan.problems:
        if len(first.plan.value_names) > 1:
            about["front"], about["top"] = first.front.to_dict("records"), first.top()
        else:
            about["top"], about["top_values"] = zip(*first.optima(), strict=True)
            about["best_value"], about["best_params"] = first.best_value, first.best_params
            about["best_notes"], about["standard_error"] = first.best_notes, first.standard_error
    elif first.closest and not first.plan.problems:
        about["closest_params"], about["least_violation"] = first.closest
    return Summary(**plain(about))


def table_of(results: Sequence[Result], search: str) -> pd.DataFrame:
    """The evaluations as Parquet can hold them: a column of assorted objects becomes text."""
    table = pd.concat(result.history for result in results).sort_index().reset_index()
    for name in table.columns[table.dtypes == np.dtype(object)]:
        cells = table[name].dropna()
        if not all(isinstance(cell, np.ndarray) and cell.dtype != object for cell in cells):
            table[name] = cells.map(_as_text).astype("str")
    table.insert(0, "search", search)
    return table


def _as_text(cell: Any) -> str:
    value = plain(cell)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

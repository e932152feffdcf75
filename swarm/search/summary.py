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
from swarm.search.plan import SIGNS, Plan
from swarm.search.result import Result


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A finished search as plain values.

    `case` names the problem, and searches with one `case_key` can be compared.

    `algorithm` is the label under which a search is compared. `best_value` and `best_params` are
    None when nothing was feasible or there are several objectives. For a batch of problems,
    `solutions` has the best of each, and `best_value` is their mean.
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
    solutions: list[dict[str, Any] | None] = field(default_factory=list)

    @property
    def signs(self) -> Floats:
        """For each objective, 1 if minimised and -1 if maximised. Value times sign is loss."""
        directions = self.settings.get("direction") or ["minimize"] * len(self.value_names)
        return np.array([SIGNS[direction] for direction in directions])

    @property
    def best_loss(self) -> float:
        """`best_value` such that lower is better, and infinite if there is none."""
        return np.inf if self.best_value is None else self.best_value * self.signs.item(0)


@dataclass(frozen=True)
class Run:
    """One search with its evaluations."""

    summary: Summary
    table: pd.DataFrame

    @cached_property
    def values(self) -> Floats:
        """A row of losses an evaluation, infinite unless it succeeded and was feasible.

        For a batch of problems, row n is the mean of their best values after n evaluations each.
        """
        values = self.table[self.summary.value_names].to_numpy(float) * self.summary.signs
        usable = (self.table["violation"] == 0) & (self.table["status"] == "ok")
        values = np.where(usable.to_numpy()[:, None], values, np.inf)
        if not self.summary.settings["problems"] or not len(values):
            return values
        problem = self.table["problem"].astype(int)
        turn = problem.groupby(problem).cumcount()
        by_problem = np.full((turn.max() + 1, problem.max() + 1), np.inf)
        by_problem[turn, problem] = values[:, 0]
        best = np.minimum.accumulate(by_problem)
        return best[:, np.isfinite(best[-1])].mean(axis=1, keepdims=True)

    @property
    def front(self) -> Floats:
        """The losses of the front, a row a point."""
        names, signs = self.summary.value_names, self.summary.signs
        return pd.DataFrame(self.summary.front, columns=names).to_numpy(float) * signs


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
    if first.plan.problems:
        about["solutions"] = [
            {"params": r.best_params, "value": r.best_value, "notes": r.best_notes}
            if r.feasible
            else None
            for r in results
        ]
        values = [solution["value"] for solution in about["solutions"] if solution]
        about["best_value"] = np.mean(values) if values else None
        about["outcome"] = about["outcome"] if values else first.summary
    elif first.feasible:
        if len(first.plan.value_names) > 1:
            about["front"], about["top"] = first.front.to_dict("records"), first.top()
        else:
            about["top"], about["top_values"] = zip(*first.optima(), strict=True)
            about["best_value"], about["best_params"] = first.best_value, first.best_params
            about["best_notes"], about["standard_error"] = first.best_notes, first.standard_error
    elif first.closest:
        about["closest_params"], about["least_violation"] = first.closest
    return Summary(**plain(about))


def table_of(results: Sequence[Result], search: str) -> pd.DataFrame:
    """The evaluations as Parquet can hold them: a column of assorted objects becomes text."""
    table = results[0].history_of_all.reset_index()
    for name in table.columns[table.dtypes == np.dtype(object)]:
        cells = table[name].dropna()
        if not all(isinstance(cell, np.ndarray) and cell.dtype != object for cell in cells):
            table[name] = cells.map(as_text).astype("str")
    table.insert(0, "search", search)
    return table


def as_text(cell: Any) -> str:
    """Return text as it is, and anything else as JSON."""
    value = plain(cell)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

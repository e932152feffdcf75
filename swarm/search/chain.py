"""Searches that follow one another, each starting from the best points of the last."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Params
from swarm.fingerprint import fingerprint, plain
from swarm.search.identity import ObjectiveIdentity
from swarm.search.objectives import Objective
from swarm.search.plan import Plan
from swarm.search.progress import announce_replay, progress_bar
from swarm.search.result import Result
from swarm.search.runner import run_search
from swarm.search.summary import Run, summarise, table_of

_POINTS_PASSED_ON = 5


class Chain(ABC):
    """A sequence of related objectives, its links, which are searched in turn.

    Attributes:
        warm: Each search starts from the best points of the last.
        effort: Each gets this many times the plan's budget.
    """

    warm: bool
    effort: int

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def link(self, turn: int) -> tuple[Objective, str]:
        """The objective of one search, and its key."""


def plan_of_link(plan: Plan, turn: int, start: Sequence[Params]) -> Plan:
    """The plan of one search of a chain, with a seed of its own and these start points."""
    seed = int(np.random.default_rng([plan.seed, turn]).integers(2**31))
    return replace(plan, seed=seed, start=start[: max(plan.budget // 2, 1)] or plan.start)


def solution_of(result: Result) -> dict[str, Any]:
    """With `top`, the points to start the next search from."""
    return {
        "params": result.best_params,
        "value": result.best_value,
        "top": result.top(_POINTS_PASSED_ON),
    }


def run_chain(
    chain: Chain,
    plan: Plan,
    labels: Mapping[str, str],
    key: str,
    *,
    name: str,
    progress: bool | None,
    **options: Any,
) -> Run:
    """Search every link, and give one run in which each is a problem."""
    plan = replace(plan, budget=plan.budget * chain.effort)
    solutions: list[dict[str, Any]] = []
    tables, identities, reasons, replayed = [], [], [], 0
    with progress_bar(name, len(chain) * plan.budget, progress) as bar:
        for turn in range(len(chain)):
            objective, own_key = chain.link(turn)
            own = plan_of_link(plan, turn, solutions[-1]["top"] if solutions and chain.warm else [])
            about = f"{labels['case']}, search {turn + 1}, seed {plan.seed}"
            identity = ObjectiveIdentity.of(objective, own_key)
            results = run_search(objective, own, name=about, identity=identity, **options)
            replayed += results[0].origin.replayed
            solutions.append(solution_of(results[0]))
            tables.append(table_of(results, "").assign(problem=turn))
            identities.append(results[0].origin.identity)
            reasons.append(results[0].stopped_by)
            bar.update(plan.budget)
    if replayed:
        announce_replay(name, replayed)
    last = summarise([replace(results[0], plan=replace(plan, problems=len(chain)))], labels)
    summary = replace(
        last,
        case_key=key,
        identity=fingerprint([labels["case"], identities]),
        stopped_by=", ".join(dict.fromkeys(reasons)),
        outcome=f"{len(chain)} searches",
        solutions=plain(solutions),
        best_value=float(np.mean([solution["value"] for solution in solutions])),
    )
    return Run(summary, pd.concat(tables, ignore_index=True).assign(search=summary.name))

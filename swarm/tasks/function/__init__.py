"""A function or program of the user's own, with constraints, noise or several objectives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from swarm.candidates import pareto
from swarm.errors import require
from swarm.search.false_start import FalseStartGuard
from swarm.search.summary import Summary
from swarm.tasks import Case, Folders, Task
from swarm.tasks.function.findings import FunctionMetrics, FunctionResult
from swarm.tasks.function.problem import Problem
from swarm.tasks.function.program import Program
from swarm.workers import Workers

_USUAL_FUNCTION_BUDGET = 1000


class Function(Task):
    """The task that optimises a function or program which YAML or the settings describe."""

    may_crash = True

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        require(not data, "task=function takes no data settings; list its files in task.inputs")
        self.problem = Problem.read(settings)
        self.usual_budget = self.problem.budget or _USUAL_FUNCTION_BUDGET
        if self.problem.command:
            # A run may take hours, and all of a GPU. The user says if more can be afforded.
            self.usual_budget = self.problem.budget or Task.usual_budget
            self.usual_repeats, self.usual_baselines, self.most_auto_workers = 1, (), 1
        self.plans = self.problem.plans()

    @property
    def subject(self) -> str:
        return self.problem.name

    def source_key(self) -> str:
        return self.problem.key

    def cases(self, folders: Folders) -> list[Case]:
        return [self._case(folders.trials)]

    def cases_to_check(self) -> list[Case]:
        return [self._case(None)]

    def _case(self, trials: Path | None) -> Case:
        first, variants = next(iter(self.plans.values())), self.plans if len(self.plans) > 1 else {}
        key = None if self.problem.recheck else self.problem.function.swarm_key
        case = Case(self.problem.name, self.problem.function, first, key, variants=variants)
        if not isinstance(case.objective, Program):
            return case
        names = case.objective.reader.names
        guard = FalseStartGuard(self.problem.max_initial_failures, "task.max_initial_failures")
        return replace(
            case,
            objective=replace(case.objective, trials=trials),
            measure=names[0] if len(names) == 1 else case.measure,
            callbacks=[guard],
        )

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> FunctionResult:
        """The best that the study's own algorithm found, over its seeds."""
        first = searches[0]
        own = [s for s in searches if s.settings["algorithm"] == first.settings["algorithm"]]
        # Choosing among noisy estimates would bring back the luck that they were made to avoid.
        own = own[:1] if self.problem.noisy else own
        solved = [search for search in own if search.feasible]
        if not solved:
            closest = min(own, key=lambda search: search.least_violation or 0)
            metrics = FunctionMetrics(
                feasible=False, best_params=None, least_violation=closest.least_violation
            )
            return FunctionResult(metrics=metrics, headline=closest.outcome)
        return _joint_front(solved) if len(first.value_names) > 1 else _best_point(solved)


def _best_point(searches: Sequence[Summary]) -> FunctionResult:
    best = min(searches, key=lambda search: search.best_loss)
    metrics = FunctionMetrics(
        feasible=True,
        best_params=best.best_params,
        best_value=best.best_value,
        standard_error=best.standard_error or None,
    )
    headline = f"best value {best.best_value:.6g}"
    if best.standard_error:
        headline += f" ± {best.standard_error:.2g}, from draws made after it was chosen"
    return FunctionResult(metrics=metrics, headline=headline)


def _joint_front(searches: Sequence[Summary]) -> FunctionResult:
    names, signs = searches[0].value_names, searches[0].signs
    points = pd.DataFrame([point for search in searches for point in search.front])[names]
    front = points[pareto.non_dominated(points.to_numpy(float) * signs)]
    lowest = {n: float(front[n].min()) for n, sign in zip(names, signs, strict=True) if sign > 0}
    highest = {name: float(front[name].max()) for name in names if name not in lowest}
    metrics = FunctionMetrics(
        feasible=True,
        best_params=None,
        front_size=len(front),
        lowest=lowest or None,
        highest=highest or None,
    )
    return FunctionResult(metrics=metrics, headline=f"a front of {len(front)} points")

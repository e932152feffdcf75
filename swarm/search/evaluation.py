"""Getting a batch's outcomes: from the journal where it has them, otherwise from the objective."""

import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter
from types import GeneratorType
from typing import Any

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.errors import one_line
from swarm.search import racing
from swarm.search.journal import JournalSection
from swarm.search.ledger import Batch, Ledger
from swarm.search.outcome import (
    Detail,
    Outcome,
    Outcomes,
    Score,
    failure,
    given_up,
    read_many,
    read_one,
)
from swarm.search.plan import Plan
from swarm.search.racing import Field, Heat
from swarm.solvers import Descent, LeastSquares
from swarm.workers import Workers

Objective = Callable[..., Any]


@dataclass(frozen=True)
class PointCall:
    """An objective that scores one candidate, made safe to call anywhere."""

    objective: Objective
    objectives: int

    def __call__(self, arguments: tuple[Any, ...], field: Field | None) -> Outcome:
        started = perf_counter()
        try:
            returned = self.objective(*arguments)
            if type(returned) is GeneratorType:
                return self._in_stages(returned, field)._replace(seconds=perf_counter() - started)
            return read_one(returned, self.objectives, perf_counter() - started)
        except Exception as error:
            return failure(one_line(error), self.objectives, perf_counter() - started)

    def _in_stages(self, stages: Generator[Any, None, None], field: Field | None) -> Outcome:
        """A stage is a `Score`, or just the next fold's number."""
        outcome = failure("the objective yielded nothing", self.objectives)
        folds: list[Any] = []
        known: dict[int, float] = {}
        with closing(stages):
            for stage in stages:
                if not isinstance(stage, Score):
                    folds.append(stage)
                    stage = Score(np.mean(folds, axis=0), parts=dict(enumerate(folds)))
                outcome = read_one(stage, self.objectives)
                detail = outcome.detail or Detail()
                if detail.status == "failed":
                    break
                known |= stage.parts if self.objectives == 1 else {}
                detail = detail._replace(parts=_in_order(known))
                outcome = outcome._replace(detail=detail)
                if field and len(known) < field.parts.shape[1]:
                    estimate = field.verdict(np.array(_in_order(stage.parts)))
                    if estimate is not None:
                        raced = given_up(detail, len(known), field.parts.shape[1])
                        return outcome._replace(values=[estimate], detail=raced)
        return outcome


def _in_order(parts: Mapping[int, float]) -> list[float]:
    return [float(parts.get(place, math.nan)) for place in range(max(parts, default=-1) + 1)]


class Evaluator:
    def __init__(
        self,
        objective: Objective,
        plan: Plan,
        ledger: Ledger,
        workers: Workers,
        journal: JournalSection | None,
        on_progress: Callable[[int], object],
    ) -> None:
        self._objective, self._plan, self._ledger = objective, plan, ledger
        self._workers, self._journal, self._on_progress = workers, journal, on_progress
        self._call = PointCall(objective, len(plan.value_names))
        self._evaluations = 0

    def __call__(self, batch: Batch) -> Outcomes:
        first, self._evaluations = self._evaluations, self._evaluations + len(batch.ids)
        if self._plan.vectorized and not self._journal:
            self._on_progress(len(batch.ids))
            return self._whole_generation(batch.codes, batch.problem, first, batch.descent)
        known: list[Any] = self._journal.recall(batch) if self._journal else [None] * len(batch.ids)
        due = [row for row, outcome in enumerate(known) if outcome is None]
        self._on_progress(len(known) - len(due))
        for index, outcome in self._as_finished(batch, due, first) if due else ():
            known[due[index]] = outcome
            if self._journal:
                self._journal.append(batch, due[index], outcome)
            self._on_progress(1)
        return Outcomes.gather(known)

    def _as_finished(
        self, batch: Batch, due: list[int], first: int
    ) -> Iterator[tuple[int, Outcome]]:
        codes, problem = batch.codes[due], batch.problem[due]
        if isinstance(self._objective, Heat):
            whole = self._whole_generation(batch.codes, batch.problem, first, None).scatter()
            return enumerate(whole[row] for row in due)
        if self._plan.vectorized:
            outcomes = self._whole_generation(codes, problem, first + due[0], batch.descent)
            return enumerate(outcomes.scatter())
        # The field is fixed for a batch, so the order in which workers finish cannot matter.
        plan, owners = self._plan, problem.tolist()
        fields = racing.fields(self._ledger, plan.problems or 1, plan.race) if plan.race else None
        arguments = self._arguments(self._plan.domain.rows(codes), owners, [first + r for r in due])
        calls = [
            (own, fields[owner] if fields else None)
            for own, owner in zip(arguments, owners, strict=True)
        ]
        return self._workers.completed(self._call, calls)

    def _arguments(
        self, params: Sequence[Any], problems: Sequence[Any], numbers: Sequence[int]
    ) -> Iterator[tuple[Any, ...]]:
        """For each call: the values, and then the problem and a generator if the plan has them."""
        plan, columns = self._plan, [params]
        if plan.problems:
            columns.append(problems)
        if plan.noise and plan.noise.seeded:
            columns.append([np.random.default_rng([plan.seed, 1 + number]) for number in numbers])
        return zip(*columns, strict=True)

    def _descended(self, starts: Floats, problem: Ints, descent: Descent) -> Outcomes:
        from swarm.solvers.descent import descend

        objective, started = self._objective, perf_counter()
        assert isinstance(objective, LeastSquares)
        ends = descend(objective, self._plan.domain, starts, problem, descent)
        values = objective.fitness(ends.cost, problem)
        outcomes = read_many(values, len(starts), 1, perf_counter() - started)
        for row, (end, calls) in enumerate(zip(ends.points.tolist(), ends.calls, strict=True)):
            outcomes.details.setdefault(row, Detail(notes={"calls": int(calls)}, end=end))
        return outcomes

    def _whole_generation(
        self, codes: Floats, problem: Ints, number: int, descent: Descent | None
    ) -> Outcomes:
        # A copy, so that an objective that works in place cannot alter the record.
        columns, count = self._plan.domain.columns(codes.copy()), len(codes)
        (arguments,) = self._arguments([columns], [problem.copy()], [number])
        objectives, started = self._call.objectives, perf_counter()
        try:
            if descent:
                return self._descended(codes, problem, descent)
            if isinstance(self._objective, Heat):
                arguments += (racing.past_of(self._ledger, self._plan.domain, self._plan.race),)
            returned = self._objective(*arguments)
            return read_many(returned, count, objectives, perf_counter() - started)
        except Exception as error:
            seconds = (perf_counter() - started) / count
            return Outcomes.gather([failure(one_line(error), objectives, seconds)] * count)

"""Getting a batch's outcomes: from the journal where it has them, otherwise from the objective."""

from collections.abc import Callable, Generator, Iterator, Sequence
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
from swarm.search.outcome import Detail, Outcome, Outcomes, Score, failure, read_many, read_one
from swarm.search.plan import Plan
from swarm.search.racing import Hurdle
from swarm.workers import Workers

Objective = Callable[..., Any]


@dataclass(frozen=True)
class PointCall:
    """An objective that scores one candidate, made safe to call anywhere."""

    objective: Objective
    objectives: int

    def __call__(self, arguments: tuple[Any, ...], hurdles: Sequence[Hurdle]) -> Outcome:
        started = perf_counter()
        try:
            returned = self.objective(*arguments)
            if type(returned) is GeneratorType:
                return self._in_stages(returned, hurdles)._replace(seconds=perf_counter() - started)
            return read_one(returned, self.objectives, perf_counter() - started)
        except Exception as error:
            return failure(one_line(error), self.objectives, perf_counter() - started)

    def _in_stages(self, stages: Generator[Any, None, None], hurdles: Sequence[Hurdle]) -> Outcome:
        """A stage is a fold's number, to be averaged, or a `Score` that is the estimate so far."""
        outcome = failure("the objective yielded nothing", self.objectives)
        folds: list[Any] = []
        estimates: list[float] = []
        with closing(stages):
            for stage in stages:
                folds.append(stage)
                estimate = stage if isinstance(stage, Score) else np.mean(folds, axis=0)
                outcome = read_one(estimate, self.objectives)
                detail = outcome.detail or Detail()
                if detail.status == "failed":
                    break
                estimates.append(outcome.values[0])
                outcome = outcome._replace(detail=detail._replace(parts=estimates))
                hurdle = hurdles[len(folds) - 1] if len(folds) <= len(hurdles) else None
                if hurdle and estimates[-1] > hurdle.limit:
                    reason = f"behind after {len(folds)} of {len(hurdles) + 1} stages"
                    raced = Detail("raced", reason, estimates, detail.notes)
                    return outcome._replace(values=[estimates[-1] + hurdle.drift], detail=raced)
        return outcome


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
            return self._whole_generation(batch.codes, batch.problem, first)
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
        if self._plan.vectorized:
            return enumerate(self._whole_generation(codes, problem, first + due[0]).scatter())
        # The hurdles are fixed for a batch, so the order in which workers finish cannot matter.
        plan, owners = self._plan, problem.tolist()
        bars = (
            racing.hurdles(self._ledger, plan.problems or 1, float(plan.race))
            if plan.race
            else None
        )
        arguments = self._arguments(self._plan.domain.rows(codes), owners, [first + r for r in due])
        calls = [
            (own, bars[owner] if bars else ()) for own, owner in zip(arguments, owners, strict=True)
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

    def _whole_generation(self, codes: Floats, problem: Ints, number: int) -> Outcomes:
        # A copy, so that an objective that works in place cannot alter the record.
        columns, count = self._plan.domain.columns(codes.copy()), len(codes)
        (arguments,) = self._arguments([columns], [problem.copy()], [number])
        objectives, started = self._call.objectives, perf_counter()
        try:
            returned = self._objective(*arguments)
            return read_many(returned, count, objectives, perf_counter() - started)
        except Exception as error:
            seconds = (perf_counter() - started) / count
            return Outcomes.gather([failure(one_line(error), objectives, seconds)] * count)

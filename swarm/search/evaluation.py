"""Getting a batch's outcomes: from the journal where it has them, otherwise from the objective."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from time import perf_counter
from types import GeneratorType
from typing import Any

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.errors import one_line
from swarm.search.journal import JournalSection
from swarm.search.ledger import Batch, Ledger
from swarm.search.outcome import Detail, Outcome, Outcomes, failure, read_many, read_one
from swarm.search.plan import Plan
from swarm.workers import Workers

Objective = Callable[..., Any]


@dataclass(frozen=True)
class PointCall:
    """An objective that scores one candidate, made safe to call anywhere."""

    objective: Objective
    objectives: int
    race: float | None

    def __call__(self, arguments: tuple[Any, ...], rival: Sequence[float]) -> Outcome:
        started = perf_counter()
        try:
            returned = self.objective(*arguments)
            if type(returned) is GeneratorType:
                return self._fold_by_fold(returned, rival)._replace(
                    seconds=perf_counter() - started
                )
            return read_one(returned, self.objectives, perf_counter() - started)
        except Exception as error:
            return failure(one_line(error), self.objectives, perf_counter() - started)

    def _fold_by_fold(self, folds: Generator[float, None, None], rival: Sequence[float]) -> Outcome:
        """Average the folds, and give up once they trail the same folds of `rival` by `race`."""
        parts: list[float] = []
        for part in folds:
            parts.append(float(part))
            if not math.isfinite(part):
                return read_one(part, self.objectives)
            if self.race is not None and len(parts) < len(rival):
                lag = fmean(parts) - fmean(rival[: len(parts)])
                if lag > self.race:
                    folds.close()
                    reason = f"behind by {lag:.3g} after {len(parts)} of {len(rival)} folds"
                    return Outcome([fmean(rival) + lag], detail=Detail("raced", reason, parts))
        return read_one(fmean(parts), self.objectives)._replace(detail=Detail(parts=parts))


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
        self._call = PointCall(objective, len(plan.value_names), plan.race)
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
        rivals, owners = self._rivals(), problem.tolist()
        arguments = self._arguments(self._plan.domain.rows(codes), owners, [first + r for r in due])
        calls = [(own, rivals.get(owner, ())) for own, owner in zip(arguments, owners, strict=True)]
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

    def _rivals(self) -> dict[int, Sequence[float]]:
        """The fold scores to beat. They are fixed for a batch, so workers cannot change them."""
        if self._plan.race is None:
            return {}
        details = self._ledger.details
        best = enumerate(self._ledger.incumbents().tolist())
        return {problem: details[id_].parts for problem, id_ in best if id_ in details}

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

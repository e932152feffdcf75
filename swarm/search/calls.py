"""An objective made safe to call anywhere. A worker imports this module, so it stays light."""

import errno
import math
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter
from types import GeneratorType
from typing import TYPE_CHECKING, Any

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.candidates.outcome import (
    Detail,
    Outcome,
    Outcomes,
    Score,
    failure,
    given_up,
    read_many,
    read_one,
)
from swarm.errors import one_line
from swarm.solvers import Descent, LeastSquares

if TYPE_CHECKING:
    from swarm.search.racing import Field
    from swarm.space import Space

Objective = Callable[..., Any]


def _blamed_on_candidate(error: Exception, objectives: int, seconds: float) -> Outcome:
    """A full disk is not the candidate's fault, and the journal must not remember it so."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise error
    return failure(one_line(error), objectives, seconds)


@dataclass(frozen=True)
class PointCall:
    """Scores one candidate."""

    objective: Objective
    objectives: int

    def __call__(self, arguments: tuple[Any, ...], field: "Field | None") -> Outcome:
        started = perf_counter()
        try:
            returned = self.objective(*arguments)
            if type(returned) is GeneratorType:
                return self._in_stages(returned, field)._replace(seconds=perf_counter() - started)
            return read_one(returned, self.objectives, perf_counter() - started)
        except Exception as error:
            return _blamed_on_candidate(error, self.objectives, perf_counter() - started)

    def _in_stages(self, stages: Generator[Any, None, None], field: "Field | None") -> Outcome:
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


@dataclass(frozen=True)
class GenerationCall:
    """Scores many candidates at once, or runs a local solver from each."""

    objective: Objective
    objectives: int
    space: "Space"

    def __call__(
        self, codes: Floats, problem: Ints, further: list[Any], descent: Descent | None
    ) -> Outcomes:
        count, started = len(codes), perf_counter()
        try:
            if descent:
                return self._descended(codes, problem, descent)
            # A copy, so that an objective that works in place cannot alter the record.
            returned = self.objective(self.space.columns(codes.copy()), *further)
            return read_many(returned, count, self.objectives, perf_counter() - started)
        except Exception as error:
            seconds = (perf_counter() - started) / count
            return Outcomes.gather([_blamed_on_candidate(error, self.objectives, seconds)] * count)

    def _descended(self, starts: Floats, problem: Ints, descent: Descent) -> Outcomes:
        from swarm.solvers.descent import descend

        objective, started = self.objective, perf_counter()
        assert isinstance(objective, LeastSquares)
        ends = descend(objective, self.space, starts, problem, descent)
        values = objective.fitness(ends.cost, problem)
        outcomes = read_many(values, len(starts), 1, perf_counter() - started)
        for row, (end, calls) in enumerate(zip(ends.points.tolist(), ends.calls, strict=True)):
            outcomes.details.setdefault(row, Detail(notes={"calls": int(calls)}, end=end))
        return outcomes

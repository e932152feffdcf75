"""The kinds of objective, and how each is called so that any error becomes an outcome.

A worker imports this module, so it stays light.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter
from types import GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from swarm.arrays import Array, Floats, Ints, Params
from swarm.candidates.outcome import (
    Detail,
    LocalSearch,
    Outcome,
    Outcomes,
    Score,
    failure,
    given_up,
    read_many,
    read_one,
)
from swarm.search.failures import failure_from
from swarm.search.learning_curves import (
    CountedEpoch,
    LearningCurve,
    refuse_report,
    report,
    reports_to,
)
from swarm.search.pruning import Pruner, Rivals

if TYPE_CHECKING:
    from swarm.space import Space

Objective = Callable[..., Any]


class SearchSoFar(NamedTuple):
    """The candidates that a search has scored, oldest first, and what it prunes by."""

    params: Sequence[Params] = ()
    notes: Sequence[Mapping[str, Any]] = ()
    pruner: Pruner | None = None
    rivals: Rivals = Rivals()


class GenerationObjective(ABC):
    """A vectorised objective that trains a generation together, in the light of the search so far.

    Its score may have a row of `parts` for each step. Where the last is NaN, the candidate was
    pruned, and its value is an estimate. Since that depends on its company, a generation is always
    run whole.
    """

    @abstractmethod
    def __call__(self, params: Mapping[str, Array], so_far: SearchSoFar) -> Score: ...


@dataclass(frozen=True)
class PointCall:
    """Scores one candidate, and prunes it if the objective yields a loss a fold or an epoch."""

    objective: Objective
    objectives: int
    pruner: Pruner | None
    sign: float = 1.0  # -1 when maximising, since a pruner compares losses.
    curve: CountedEpoch | None = None

    def __call__(self, arguments: tuple[Any, ...], rivals: Rivals | None) -> Outcome:
        started = perf_counter()
        try:
            if self.curve:
                curve = LearningCurve(self.curve, self.pruner, rivals, sign=self.sign)
                outcome = self._by_epoch(arguments, curve)
            elif type(returned := self._called(arguments)) is GeneratorType:
                with closing(returned):
                    outcome = self._by_fold(returned, rivals)
            else:
                return read_one(returned, self.objectives, perf_counter() - started)
            return outcome._replace(seconds=perf_counter() - started)
        except (Exception, SystemExit) as error:
            return failure_from(error, self.objectives, perf_counter() - started)

    def _called(self, arguments: tuple[Any, ...]) -> Any:
        if not self.pruner:  # The plain case is kept as quick as it can be.
            return self.objective(*arguments)
        with reports_to(refuse_report):
            return self.objective(*arguments)

    def _by_epoch(self, arguments: tuple[Any, ...], curve: LearningCurve) -> Outcome:
        """The objective yields each epoch's loss, or passes it to `swarm.report`."""
        try:
            with curve.listening():
                returned = self.objective(*arguments)
                if type(returned) is not GeneratorType:
                    return curve.outcome(returned)
                with closing(returned):
                    for loss in returned:
                        report(loss)
        except (Exception, SystemExit) as error:
            return curve.outcome(error)
        return curve.outcome()

    def _by_fold(self, steps: Generator[Any, None, None], rivals: Rivals | None) -> Outcome:
        """Each step is a `Score`, or just the next fold's loss."""
        outcome = failure("the objective yielded nothing", self.objectives)
        steps_in_all = rivals.losses.shape[1] if rivals else 0
        folds: list[Any] = []
        known: dict[int, float] = {}
        for score in steps:
            if not isinstance(score, Score):
                folds.append(score)
                score = Score(np.mean(folds, axis=0), parts=dict(enumerate(folds)))
            outcome = read_one(score, self.objectives)
            detail = outcome.detail or Detail()
            if detail.status == "failed":
                break
            known |= score.parts if self.objectives == 1 else {}
            detail = detail._replace(parts=_by_step(known, max(known, default=-1) + 1))
            outcome = outcome._replace(detail=detail)
            if self.pruner and rivals and len(known) < steps_in_all:
                losses = self.sign * np.array(_by_step(score.parts, steps_in_all))
                if self.pruner.prune(losses, rivals):
                    return outcome._replace(
                        values=[self.sign * self.pruner.estimate(losses, rivals)],
                        detail=given_up(detail, len(known), steps_in_all),
                    )
        return outcome


def _by_step(losses: Mapping[int, float], steps: int) -> list[float]:
    return [float(losses.get(step, math.nan)) for step in range(steps)]


@dataclass(frozen=True)
class GenerationCall:
    """Scores many candidates at once, or runs a local search from each."""

    objective: Objective
    objectives: int
    space: "Space"

    @property
    def needs_search_so_far(self) -> bool:
        return isinstance(self.objective, GenerationObjective)

    def __call__(
        self, codes: Floats, problem: Ints, further: list[Any], local_search: LocalSearch | None
    ) -> Outcomes:
        count, started = len(codes), perf_counter()
        try:
            if local_search:
                return local_search(self.objective, self.space, codes, problem)
            # A copy, so that an objective that works in place cannot alter the record.
            returned = self.objective(self.space.columns(codes.copy()), *further)
            return read_many(returned, count, self.objectives, perf_counter() - started)
        except (Exception, SystemExit) as error:
            seconds = (perf_counter() - started) / count
            return Outcomes.gather([failure_from(error, self.objectives, seconds)] * count)

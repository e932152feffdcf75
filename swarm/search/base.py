"""What every search does: make candidates of an algorithm's proposals, and keep their outcomes."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._context import Proposal, Proposals, SearchContext
from swarm.arrays import Array, Flags, Floats, Ints
from swarm.candidates.archive import Archive, Batch
from swarm.candidates.constraints import total_violation
from swarm.candidates.outcome import Outcomes
from swarm.candidates.peaks import shortlist, spread_out
from swarm.candidates.ranking import FrontRanking, Ranking
from swarm.errors import InputError
from swarm.search.earlier.guidance import Guidance
from swarm.search.plan import Plan
from swarm.search.result import Origin, Result


class Screened(NamedTuple):
    """A proposal, once its points have become candidates.

    Attributes:
        points: Where they lie, after any repair or replacement.
        replaced: Flags those that made way for a start point, a known one or a random one.
        proposed: Every candidate, repeats and rejected ones included.
        rows: Those of `proposed` that need an evaluation.
        idle: Flags the problems for which nothing new was proposed.
    """

    points: Floats
    replaced: Flags | None
    proposed: Batch
    rows: Ints
    idle: Flags | None


class BaseSearch(ABC):
    """The state of a search, whether results come by the generation or one trial at a time.

    Attributes:
        plan: The search's settings.
        origin: Its name, and what it carries on from.
        archive: Every candidate so far.
        algorithm: The one that runs, with every setting filled in.
    """

    def __init__(self, plan: Plan, origin: Origin | None, rng: np.random.Generator) -> None:
        self.plan, self.origin, self._rng = plan, origin or Origin(), rng
        self._space, self._problems = plan.domain, plan.problems or 1
        objectives = len(plan.value_names)
        self.archive = Archive(
            self._space.dimensions,
            objectives,
            self._problems,
            noisy=bool(plan.noise),
            expected=plan.budget * self._problems,
        )
        self._ranking = (
            Ranking(self.archive, plan.penalty)
            if objectives == 1
            else FrontRanking(self.archive, plan.penalty, self._space, rng)
        )
        self._generations = 0
        self._finalists: dict[int, Ints] = {}
        self._start_points = [self._space.encode(point) for point in plan.start]
        self._known_points: list[Floats] = []
        self._guidance = None
        if earlier := plan.earlier_evaluations:
            if plan.constraints:
                violation = np.maximum(earlier.violation, self._cheap_violation(earlier.codes))
                earlier = earlier._replace(violation=violation)
            self._guidance = Guidance(earlier, plan, self._ranking)
            self._start_points += self._guidance.first_points(rng)

    @property
    @abstractmethod
    def done(self) -> bool:
        """Whether there is nothing more to evaluate."""

    @property
    @abstractmethod
    def _stopped_by(self) -> Array:
        """For each problem, why it has stopped, if it has."""

    def result(self, problem: int = 0) -> Result:
        """The result for the evaluations so far."""
        return self.results()[problem]

    def results(self) -> list[Result]:
        """One result a problem, for the evaluations so far."""
        return Result.of_each_problem(
            self.plan,
            self.algorithm,
            self.origin,
            self.archive,
            self._stopped_by,
            self._finalists,
        )

    def _use(self, algorithm: Algorithm, budget: int) -> None:
        """Make this the algorithm that proposes, with nothing in its memory."""
        self.algorithm = algorithm
        self._context = SearchContext(
            self._space,
            self._problems,
            budget,
            self._rng,
            self._ranking,
            noisy=bool(self.plan.noise),
            cost=self.plan.cost,
            constraints=self.plan.cheap_amounts if self.plan.constraints else None,
            prunes_curves=bool(self.plan.curve and self.plan.pruner),
            subswarms=algorithm.subswarms(self.plan.in_flight),
        )

    def _new_subswarm(self) -> tuple[Proposals, Proposal]:
        """A generator of the algorithm, and its first proposal. It starts from what is known."""
        subswarm = self.algorithm.propose(self._context)
        proposal = self._asked(subswarm, None)
        if self._problems == 1:
            ids = self.archive.complete(np.arange(self.archive.count), or_earlier=True)
            ids = shortlist(ids[np.argsort(self._ranking.merit(ids), kind="stable")])
            points = self._space.locate(self.archive.codes[ids])
            best = ids[spread_out(points, proposal.points.shape[1] // 2)]
            self._known_points = list(self.archive.codes[best])
        return subswarm, proposal

    def _asked(self, subswarm: Proposals, scored: Any) -> Proposal:
        """The algorithm's next proposal, checked, since the algorithm may be a user's own."""
        name, dimensions = self.algorithm.name, self._space.dimensions
        try:
            proposal = subswarm.send(scored)
        except StopIteration:
            raise InputError(f"the algorithm {name} must go on proposing without end") from None
        shape = proposal.points.shape if isinstance(proposal, Proposal) else ()
        if len(shape) != 3 or shape[::2] != (self._problems, dimensions) or not shape[1]:
            raise InputError(
                f"the algorithm {name} must yield a swarm.Proposal whose points have the shape"
                f" ({self._problems}, candidates, {dimensions})"
            )
        return proposal

    def _screened(self, proposal: Proposal, idle: Flags | None) -> Screened:
        """Make candidates of a proposal, and drop repeats and those that a constraint rejects."""
        points, codes, move = self._adjusted(proposal, idle)
        problem, particle = _places(self._problems, points.shape[1])
        if proposal.local_search:
            ids = fresh = np.arange(len(codes))
        else:
            ids, fresh = self.archive.add(codes, problem)
            if self._guidance:
                fresh = np.union1d(fresh, self._guidance.rows_to_measure(ids))
        proposed = Batch(
            self._generations, ids, codes, problem, particle, move, proposal.local_search
        )
        self._generations += 1
        idle = None
        if len(fresh) < len(ids):
            idle = np.bincount(problem[fresh], minlength=self._problems) == 0
        replaced = None if move is proposal.move else np.asarray(move != proposal.move)
        return Screened(points, replaced, proposed, self._not_rejected(fresh, ids), idle)

    def _adjusted(
        self, proposal: Proposal, idle: Flags | None
    ) -> tuple[Floats, Floats, str | Array]:
        """Re-scatter idle swarms, put given points in, and repair. Algorithms are told."""
        points, move, _ = proposal
        problems, size, dimensions = points.shape
        if idle is not None and idle.any():
            points = np.where(idle[:, None, None], self._rng.random(points.shape), points)
            move = np.where(idle[:, None], "scatter", np.broadcast_to(move, (problems, size)))
        codes = self._space.snap(points.reshape(-1, dimensions))
        if not (self._start_points or self._known_points or self.plan.repair):
            return points, codes, move
        amended = codes.reshape(points.shape).copy()
        # Known points cost nothing, but half of a swarm is left to explore.
        given = [*self._start_points, *self._known_points[: size // 2]][:size]
        self._start_points, self._known_points = self._start_points[size:], []
        if given:
            amended[:, : len(given)] = given
            is_given = np.arange(size) < len(given)
            move = np.where(is_given, "start", np.broadcast_to(move, (problems, size)))
        if repair := self.plan.repair:
            candidates = self._space.rows(amended.reshape(codes.shape))
            repaired = [self._space.encode(repair(params)) for params in candidates]
            amended = np.reshape(repaired, points.shape)
        moved = amended != codes.reshape(points.shape)
        points = np.where(moved & ~np.isnan(amended), self._space.locate(amended), points)
        return points, amended.reshape(codes.shape), move

    def _not_rejected(self, rows: Ints, ids: Ints) -> Ints:
        """Screen these rows by the cheap constraints."""
        if not (self.plan.constraints and len(rows)):
            return rows
        violation = self._cheap_violation(self.archive.codes[ids[rows]])
        self.archive.violation[ids[rows]] = violation
        # A penalty needs the value of an infeasible candidate, unless nothing could save it.
        return rows[np.isfinite(violation) if self.plan.penalty else violation == 0]

    def _cheap_violation(self, codes: Floats) -> Floats:
        violation = total_violation(self.plan.cheap_amounts(codes))
        return np.where(np.isnan(violation), np.inf, violation)

    def _take(self, batch: Batch, outcomes: Outcomes) -> None:
        """Put outcomes, as the objective gave them, in the archive."""
        archive, ids = self.archive, batch.ids
        if self.plan.constraints:
            known = (
                self._cheap_violation(batch.codes) if self.plan.noise else archive.violation[ids]
            )
            outcomes = outcomes._replace(violation=outcomes.violation + known)
        archive.record(batch, outcomes.times(self.plan.signs) if self.plan.maximises else outcomes)
        if self._guidance:
            self._guidance.compare(ids)


@lru_cache(maxsize=8)
def _places(problems: int, size: int) -> tuple[Ints, Ints]:
    """The problem and the particle of each row of a generation."""
    problem, particle = np.divmod(np.arange(problems * size), size)
    return problem, particle

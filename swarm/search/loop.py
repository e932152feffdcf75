"""The search loop: from an algorithm's proposals to the batches that need an evaluation."""

from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from swarm.algorithms._context import Proposal, Proposals, Scored, SearchContext
from swarm.arrays import Array, Flags, Floats, Ints, Params
from swarm.candidates.archive import Archive, Batch
from swarm.candidates.constraints import total_violation
from swarm.candidates.outcome import Outcomes, read_one
from swarm.candidates.ranking import FrontRanking, Ranking
from swarm.errors import InputError, require
from swarm.search import noise
from swarm.search.failures import failure_from
from swarm.search.plan import Plan
from swarm.search.result import Origin, Result
from swarm.search.stopping import Stopping


class _Generation(NamedTuple):
    """A subswarm's generation, from its proposal until it is told the outcomes.

    Attributes:
        replaced: Flags the proposals that made way for a start point or a random one.
        proposed: Every candidate, repeats and rejected ones included.
        rows: Those of `proposed` that need an evaluation. They make up `batch`.
        sent: How many evaluations that is for each problem.
        idle: Flags the problems for which nothing new was proposed.
    """

    subswarm: Proposals
    points: Floats
    replaced: Flags | None
    proposed: Batch
    rows: Ints
    batch: Batch
    sent: Ints
    idle: Flags | None


class Search:
    """A search that you drive yourself, for evaluations that happen outside Python.

    >>> import swarm
    >>> search = swarm.Search(swarm.Plan({"x": swarm.Float(-5, 5)}, budget=200))
    >>> while not search.done:
    ...     search.tell([(params["x"] - 2) ** 2 for params in search.ask()])
    >>> round(search.result().best_params["x"], 1)
    2.0

    Args:
        plan: The search's settings.
        origin: Its name, and what it carries on from.
    """

    def __init__(self, plan: Plan, origin: Origin | None = None) -> None:
        self.plan, self.origin = plan, origin or Origin()
        self._space, self._problems = plan.domain, plan.problems or 1
        objectives = len(plan.value_names)
        budgets = [*self.origin.earlier_budgets, plan.budget]
        self._allowances = [budget - noise.reserved(plan.noise, budget) for budget in budgets]
        rng = np.random.default_rng(plan.seed)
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
        self.algorithm = plan.suited_algorithm(budgets[0])
        self._context = SearchContext(
            self._space,
            self._problems,
            budgets[0],
            rng,
            self._ranking,
            noisy=bool(plan.noise),
            cost=plan.cost,
            constraints=plan.cheap_amounts if plan.constraints else None,
            subswarms=self.algorithm.subswarms(plan.in_flight),
        )
        self._stopping = Stopping(plan, self.archive, self._allowances[-1])
        self._generations = 0
        self._start_points = np.array([self._space.encode(point) for point in plan.start])
        self._finalists: dict[int, Ints] = {}
        self._in_flight: deque[_Generation] = deque()
        self._exchange = self._run()
        self.batch: Batch | None = next(self._exchange, None)

    @property
    def done(self) -> bool:
        """Whether there is nothing more to evaluate."""
        return self.batch is None

    @property
    def later(self) -> list[Batch]:
        """The batches that follow `batch`, whatever its outcomes are."""
        return [generation.batch for generation in self._in_flight if len(generation.batch.ids)]

    def ask(self) -> list[Params]:
        """The candidates to evaluate next: the same ones until `tell` is called."""
        return self._space.rows(self.batch.codes) if self.batch else []

    def tell(self, results: Sequence[Any]) -> None:
        """Give, in order, what an objective would return for each candidate, or an exception.

        Raises:
            InputError: The search is over, or there are more or fewer results than candidates.
        """
        waiting = len(self.batch.ids) if self.batch else 0
        require(waiting, "the search is over: there is nothing to tell")
        require(len(results) == waiting, f"{waiting} results are due, not {len(results)}")
        objectives = len(self.plan.value_names)
        outcomes = [
            failure_from(r, objectives) if isinstance(r, Exception) else read_one(r, objectives)
            for r in results
        ]
        self.record(Outcomes.gather(outcomes))

    def record(self, outcomes: Outcomes) -> None:
        """Take in the outcomes of `batch`, and move on to the next."""
        try:
            self.batch = self._exchange.send(outcomes)
        except StopIteration:
            self.batch = None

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
            self._stopping.reasons,
            self._finalists,
        )

    def _run(self) -> noise.Exchange:
        in_flight = self._in_flight
        for _ in range(self._context.subswarms):
            subswarm = self.algorithm.propose(self._context)
            in_flight.append(self._prepare(subswarm, self._asked(subswarm, None), None))
        while in_flight:
            generation = in_flight.popleft()
            outcomes = (yield generation.batch) if len(generation.batch.ids) else None
            scored = self._score(generation, outcomes)
            if self._stopping.running:
                spent = self._stopping.most_spent
                share = spent / self._allowances[bisect_right(self._allowances, spent)]
                self._context.progress = max(share, self._stopping.time_spent)
                in_flight.append(
                    self._prepare(
                        generation.subswarm,
                        self._asked(generation.subswarm, scored),
                        generation.idle,
                    )
                )
        if self.plan.noise:
            yield from self._confirm()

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

    def _prepare(self, subswarm: Proposals, proposal: Proposal, idle: Flags | None) -> _Generation:
        points, codes, move = self._adjusted(proposal, idle)
        problem, particle = _places(self._problems, points.shape[1])
        if proposal.local_search:
            ids = fresh = np.arange(len(codes))
        else:
            ids, fresh = self.archive.add(codes, problem)
        rows = self._rows_to_send(fresh, ids, problem)
        proposed = Batch(
            self._generations, ids, codes, problem, particle, move, proposal.local_search
        )
        batch = proposed if rows is fresh and len(rows) == len(ids) else proposed.only(rows)
        self._generations += 1
        idle = None
        if len(fresh) < len(ids):
            idle = np.bincount(problem[fresh], minlength=self._problems) == 0
        replaced = None if move is proposal.move else np.asarray(move != proposal.move)
        sent = self._stopping.spend(batch.problem)
        return _Generation(subswarm, points, replaced, proposed, rows, batch, sent, idle)

    def _score(self, generation: _Generation, outcomes: Outcomes | None) -> Scored:
        points, proposed, batch = generation.points, generation.proposed, generation.batch
        if proposed.local_search:
            proposed = self._where_local_searches_ended(generation, outcomes)
            batch = proposed.only(generation.rows)
            points = self._space.locate(self.archive.codes[proposed.ids]).reshape(points.shape)
        if outcomes:
            self._take(batch, outcomes)
        self._ranking.observe(proposed.ids)
        self._stopping.after_generation(generation.sent, points.shape[1])
        return Scored(points, proposed.ids.reshape(points.shape[:2]), generation.replaced)

    def _where_local_searches_ended(
        self, generation: _Generation, outcomes: Outcomes | None
    ) -> Batch:
        """Each run within the budget is one evaluation, of the candidate at which it ends."""
        ends = generation.proposed.codes.copy()
        for place, detail in outcomes.details.items() if outcomes else ():
            if detail.end:
                ends[generation.rows[place]] = detail.end
        ids, _ = self.archive.add(ends, generation.proposed.problem)
        return generation.proposed._replace(ids=ids, codes=ends)

    def _adjusted(
        self, proposal: Proposal, idle: Flags | None
    ) -> tuple[Floats, Floats, str | Array]:
        """Re-scatter idle swarms, put start points in, and repair. Algorithms are told."""
        points, move, _ = proposal
        problems, size, dimensions = points.shape
        if idle is not None and idle.any():
            points = np.where(idle[:, None, None], self._context.rng.random(points.shape), points)
            move = np.where(idle[:, None], "scatter", np.broadcast_to(move, (problems, size)))
        codes = self._space.snap(points.reshape(-1, dimensions))
        if not len(self._start_points) and not self.plan.repair:
            return points, codes, move
        amended = codes.reshape(points.shape).copy()
        if len(self._start_points):
            start, self._start_points = self._start_points[:size], self._start_points[size:]
            amended[:, : len(start)] = start
            given = np.arange(size) < len(start)
            move = np.where(given, "start", np.broadcast_to(move, (problems, size)))
        if repair := self.plan.repair:
            candidates = self._space.rows(amended.reshape(codes.shape))
            repaired = [self._space.encode(repair(params)) for params in candidates]
            amended = np.reshape(repaired, points.shape)
        moved = amended != codes.reshape(points.shape)
        points = np.where(moved & ~np.isnan(amended), self._space.locate(amended), points)
        return points, amended.reshape(codes.shape), move

    def _rows_to_send(self, fresh: Ints, ids: Ints, problem: Ints) -> Ints:
        """Screen by the cheap constraints, repeat for noise, and cut to the budget."""
        rows = fresh
        if self.plan.constraints and len(rows):
            violation = self._cheap_violation(self.archive.codes[ids[rows]])
            self.archive.violation[ids[rows]] = violation
            # A penalty needs the value of an infeasible candidate, unless nothing could save it.
            rows = rows[np.isfinite(violation) if self.plan.penalty else violation == 0]
        if self.plan.noise:
            rows = np.repeat(rows, noise.repeats_at(self.plan.noise, self._context.progress))
        if len(rows) > self._stopping.least_room:
            owner, room = problem[rows], self._stopping.room
            rows = rows[np.arange(len(rows)) - np.searchsorted(owner, owner) < room[owner]]
        return rows

    def _cheap_violation(self, codes: Floats) -> Floats:
        violation = total_violation(self.plan.cheap_amounts(codes))
        return np.where(np.isnan(violation), np.inf, violation)

    def _take(self, batch: Batch, outcomes: Outcomes) -> None:
        archive, ids = self.archive, batch.ids
        if self.plan.constraints:
            known = (
                self._cheap_violation(batch.codes) if self.plan.noise else archive.violation[ids]
            )
            outcomes = outcomes._replace(violation=outcomes.violation + known)
        archive.record(batch, outcomes.times(self.plan.signs) if self.plan.maximises else outcomes)

    def _draw_again(self, ids: Ints, move: str) -> noise.Exchange:
        codes, problem = self.archive.codes[ids], self.archive.problem[ids]
        batch = Batch(self._generations, ids, codes, problem, np.arange(len(ids)), move)
        self._take(batch, (yield batch))

    def _confirm(self) -> noise.Exchange:
        scored = self.archive.complete(np.arange(self.archive.count))
        draws = self.plan.budget - self._allowances[-1]
        for problem in np.unique(self.archive.problem[scored]).tolist():
            own = scored[self.archive.problem[scored] == problem]
            self._finalists[problem] = yield from noise.confirm(
                own, draws, self._ranking, self._draw_again
            )


@lru_cache(maxsize=8)
def _places(problems: int, size: int) -> tuple[Ints, Ints]:
    """The problem and the particle of each row of a generation."""
    problem, particle = np.divmod(np.arange(problems * size), size)
    return problem, particle

"""The search loop: from an algorithm's proposals to the batches that need an evaluation."""

from bisect import bisect_right
from collections.abc import Generator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from swarm.algorithms._arena import Arena, Proposal, Scored
from swarm.arrays import Array, Flags, Floats, Ints, Params
from swarm.errors import InputError, one_line, require
from swarm.search import noise
from swarm.search.ledger import Batch, Ledger
from swarm.search.outcome import Outcomes, failure, read_one, total_violation
from swarm.search.plan import Plan
from swarm.search.ranking import FrontRanking, Ranking
from swarm.search.result import Origin, Result
from swarm.search.stopping import Stopping


class Search:
    """A search that you drive yourself, for evaluations that happen outside Python.

    >>> import swarm
    >>> search = swarm.Search(swarm.Plan({"x": swarm.Float(-5, 5)}, budget=200))
    >>> while not search.done:
    ...     search.tell([(params["x"] - 2) ** 2 for params in search.ask()])
    >>> round(search.result().best_params["x"], 1)
    2.0
    """

    def __init__(self, plan: Plan, origin: Origin | None = None) -> None:
        self.plan, self._origin = plan, origin or Origin()
        self._space, self._problems = plan.domain, plan.problems or 1
        objectives = len(plan.value_names)
        budgets = [*self._origin.earlier_budgets, plan.budget]
        self._horizons = [budget - noise.reserved(plan.noise, budget) for budget in budgets]
        rng = np.random.default_rng(plan.seed)
        self.ledger = Ledger(
            self._space.dimensions,
            objectives,
            self._problems,
            noisy=bool(plan.noise),
            expected=plan.budget * self._problems,
        )
        self._ranking = (
            Ranking(self.ledger, plan.penalty)
            if objectives == 1
            else FrontRanking(self.ledger, plan.penalty, self._space, rng)
        )
        self._arena = Arena(
            self._space,
            self._problems,
            budgets[0],
            rng,
            self._ranking,
            noisy=bool(plan.noise),
            cost=plan.cost,
            least_squares=plan.least_squares,
        )
        self.algorithm = plan.suited_algorithm(budgets[0])
        self._stopping = Stopping(plan, self.ledger, self._horizons[-1])
        self._generation = 0
        self._waiting = np.array([self._space.encode(point) for point in plan.start])
        self._finalists: dict[int, Ints] = {}
        self._exchange = self._run()
        self.batch: Batch | None = next(self._exchange, None)

    @property
    def done(self) -> bool:
        return self.batch is None

    def ask(self) -> list[Params]:
        """The candidates to evaluate next: the same ones until `tell` is called."""
        return self._space.rows(self.batch.codes) if self.batch else []

    def tell(self, results: Sequence[Any]) -> None:
        """Give, in order, what an objective would return for each candidate, or an exception."""
        waiting = len(self.batch.ids) if self.batch else 0
        require(waiting, "the search is over: there is nothing to tell")
        require(len(results) == waiting, f"{waiting} results are due, not {len(results)}")
        objectives = len(self.plan.value_names)
        outcomes = [
            failure(one_line(r), objectives)
            if isinstance(r, Exception)
            else read_one(r, objectives)
            for r in results
        ]
        self.record(Outcomes.gather(outcomes))

    def record(self, outcomes: Outcomes) -> None:
        try:
            self.batch = self._exchange.send(outcomes)
        except StopIteration:
            self.batch = None

    def result(self, problem: int = 0) -> Result:
        return self.results()[problem]

    def results(self) -> list[Result]:
        """One result a problem, for the evaluations so far."""
        return Result.of_each_problem(
            self.plan,
            self.algorithm,
            self._origin,
            self.ledger,
            self._stopping.reasons,
            self._finalists,
        )

    def _run(self) -> noise.Exchange:
        proposals = self.algorithm.propose(self._arena)
        proposal = next(proposals)
        idle: Flags | None = None
        while True:
            points, codes, move = self._amend(proposal, idle)
            size = points.shape[1]
            problem, particle = _places(self._problems, size)
            if proposal.descent:
                fresh = np.arange(len(codes))
                batch = Batch(self._generation, fresh, codes, problem, particle, move)
                batch, ids = yield from self._descend(batch._replace(descent=proposal.descent))
                points = self._space.locate(self.ledger.codes[ids]).reshape(points.shape)
            else:
                ids, fresh = self.ledger.enrol(codes, problem)
                rows = self._rows_to_send(fresh, ids, problem)
                batch = Batch(self._generation, ids, codes, problem, particle, move)
                if rows is not fresh or len(rows) < len(ids):
                    batch = batch.only(rows)
                if len(rows):
                    self._take(batch, (yield batch))
            self._ranking.observe(ids)
            self._stopping.after_generation(batch.problem, size)
            self._generation += 1
            if not self._stopping.running:
                break
            idle = None
            if len(fresh) < len(ids):
                idle = np.bincount(problem[fresh], minlength=self._problems) == 0
            spent = self._stopping.most_spent
            share = spent / self._horizons[bisect_right(self._horizons, spent)]
            self._arena.progress = max(share, self._stopping.time_spent)
            replaced = None if move is proposal.move else np.asarray(move != proposal.move)
            proposal = proposals.send(Scored(points, ids.reshape(-1, size), replaced))
        if self.plan.noise:
            yield from self._confirm()

    def _descend(self, whole: Batch) -> Generator[Batch, Outcomes, tuple[Batch, Ints]]:
        """Each run within the budget is one evaluation, of the candidate at which it ends."""
        rows = self._rows_to_send(whole.ids, whole.ids, whole.problem)
        outcomes = yield whole.only(rows)
        ends = whole.codes.copy()
        for place, detail in outcomes.details.items():
            if detail.end:
                ends[rows[place]] = detail.end
        ids, _ = self.ledger.enrol(ends, whole.problem)
        batch = whole._replace(ids=ids, codes=ends).only(rows)
        self._take(batch, outcomes)
        return batch, ids

    def _amend(self, proposal: Proposal, idle: Flags | None) -> tuple[Floats, Floats, str | Array]:
        """Re-scatter idle swarms, put start points in, and repair. Algorithms are told."""
        points, move, _ = proposal
        problems, size, dimensions = points.shape
        if idle is not None and idle.any():
            points = np.where(idle[:, None, None], self._arena.rng.random(points.shape), points)
            move = np.where(idle[:, None], "scatter", np.broadcast_to(move, (problems, size)))
        codes = self._space.snap(points.reshape(-1, dimensions))
        if not len(self._waiting) and not self.plan.repair:
            return points, codes, move
        amended = codes.reshape(points.shape).copy()
        if len(self._waiting):
            start, self._waiting = self._waiting[:size], self._waiting[size:]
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
            violation = self._cheap_violation(self.ledger.codes[ids[rows]])
            self.ledger.violation[ids[rows]] = violation
            # A penalty needs the value of an infeasible candidate, unless nothing could save it.
            rows = rows[np.isfinite(violation) if self.plan.penalty else violation == 0]
        if self.plan.noise:
            rows = np.repeat(rows, noise.repeats_at(self.plan.noise, self._arena.progress))
        if len(rows) > self._stopping.least_room:
            owner, room = problem[rows], self._stopping.room
            rows = rows[np.arange(len(rows)) - np.searchsorted(owner, owner) < room[owner]]
        return rows

    def _cheap_violation(self, codes: Floats) -> Floats:
        constraints = self.plan.constraints
        assert constraints
        try:
            if self.plan.vectorized:
                amounts = constraints(self._space.columns(codes.copy()))
            else:
                amounts = np.transpose([constraints(row) for row in self._space.rows(codes)])
        except Exception as error:
            raise InputError(f"the constraints failed with {one_line(error)}") from error
        violation = total_violation(amounts, len(codes))
        return np.where(np.isnan(violation), np.inf, violation)

    def _take(self, batch: Batch, outcomes: Outcomes) -> None:
        ledger, ids = self.ledger, batch.ids
        if self.plan.constraints:
            known = self._cheap_violation(batch.codes) if self.plan.noise else ledger.violation[ids]
            outcomes = outcomes._replace(violation=outcomes.violation + known)
        ledger.record(batch, outcomes)

    def _draw_again(self, ids: Ints, move: str) -> noise.Exchange:
        codes, problem = self.ledger.codes[ids], self.ledger.problem[ids]
        batch = Batch(self._generation, ids, codes, problem, np.arange(len(ids)), move)
        self._take(batch, (yield batch))

    def _confirm(self) -> noise.Exchange:
        scored = self.ledger.complete(np.arange(self.ledger.count))
        draws = self.plan.budget - self._horizons[-1]
        for problem in np.unique(self.ledger.problem[scored]).tolist():
            own = scored[self.ledger.problem[scored] == problem]
            self._finalists[problem] = yield from noise.confirm(
                own, draws, self._ranking, self._draw_again
            )


@lru_cache(maxsize=8)
def _places(problems: int, size: int) -> tuple[Ints, Ints]:
    """The problem and the particle of each row of a generation."""
    problem, particle = np.divmod(np.arange(problems * size), size)
    return problem, particle

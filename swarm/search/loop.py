"""The search loop: generation after generation, until the budget is spent."""

from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swarm.algorithms._context import Proposal, Proposals, Scored
from swarm.arrays import Array, Flags, Ints, Params
from swarm.candidates.archive import Batch
from swarm.candidates.outcome import Outcomes
from swarm.errors import require
from swarm.search import noise
from swarm.search.base import BaseSearch, Screened
from swarm.search.failures import outcome_told
from swarm.search.plan import Plan
from swarm.search.result import Origin
from swarm.search.stopping import Stopping


class _Generation(NamedTuple):
    """A subswarm's generation, from its proposal until it is told the outcomes.

    Attributes:
        rows: The proposed candidates that are sent to the objective. They make up `batch`.
        sent: How many evaluations that is for each problem.
    """

    subswarm: Proposals
    screened: Screened
    rows: Ints
    batch: Batch
    sent: Ints


class Search(BaseSearch):
    """A search that you drive yourself, a generation at a time.

    For single trials in any order, and with a journal, use `swarm.Campaign`.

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
        super().__init__(plan, origin, np.random.default_rng(plan.seed))
        budgets = [*self.origin.earlier_budgets, plan.budget]
        self._allowances = [budget - noise.reserved(plan.noise, budget) for budget in budgets]
        self._use(plan.suited_algorithm(budgets[0]), budgets[0])
        self._stopping = Stopping(plan, self.archive, self._allowances[-1])
        self._in_flight: deque[_Generation] = deque()
        self._exchange = self._run()
        self.batch: Batch | None = next(self._exchange, None)

    @property
    def done(self) -> bool:
        """Whether there is nothing more to evaluate."""
        return self.batch is None

    @property
    def _stopped_by(self) -> Array:
        return self._stopping.reasons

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
        self.record(Outcomes.gather([outcome_told(result, objectives) for result in results]))

    def record(self, outcomes: Outcomes) -> None:
        """Take in the outcomes of `batch`, and move on to the next."""
        try:
            self.batch = self._exchange.send(outcomes)
        except StopIteration:
            self.batch = None

    def _run(self) -> noise.Exchange:
        in_flight = self._in_flight
        for _ in range(self._context.subswarms):
            in_flight.append(self._prepare(*self._new_subswarm(), None))
        while in_flight:
            generation = in_flight.popleft()
            outcomes = (yield generation.batch) if len(generation.batch.ids) else None
            scored = self._score(generation, outcomes)
            if self._stopping.running:
                spent = self._context.spent = self._stopping.most_spent
                share = spent / self._allowances[bisect_right(self._allowances, spent)]
                self._context.progress = max(share, self._stopping.time_spent)
                in_flight.append(
                    self._prepare(
                        generation.subswarm,
                        self._asked(generation.subswarm, scored),
                        generation.screened.idle,
                    )
                )
        if self.plan.noise:
            yield from self._confirm()

    def _prepare(self, subswarm: Proposals, proposal: Proposal, idle: Flags | None) -> _Generation:
        """Screen a proposal, repeat its candidates for noise, and cut them to the budget."""
        screened = self._screened(proposal, idle)
        proposed, rows = screened.proposed, screened.rows
        if self.plan.noise:
            rows = np.repeat(rows, noise.repeats_at(self.plan.noise, self._context.progress))
        if len(rows) > self._stopping.least_room:
            owner, room = proposed.problem[rows], self._stopping.room
            rows = rows[np.arange(len(rows)) - np.searchsorted(owner, owner) < room[owner]]
        is_whole = rows is screened.rows and len(rows) == len(proposed.ids)
        batch = proposed if is_whole else proposed.only(rows)
        return _Generation(subswarm, screened, rows, batch, self._stopping.spend(batch.problem))

    def _score(self, generation: _Generation, outcomes: Outcomes | None) -> Scored:
        (points, replaced, proposed, *_), batch = generation.screened, generation.batch
        if proposed.local_search:
            proposed = self._where_local_searches_ended(generation, outcomes)
            batch = proposed.only(generation.rows)
            points = self._space.locate(self.archive.codes[proposed.ids]).reshape(points.shape)
        if outcomes:
            self._take(batch, outcomes)
        self._ranking.observe(proposed.ids)
        self._stopping.after_generation(generation.sent, points.shape[1])
        return Scored(points, proposed.ids.reshape(points.shape[:2]), replaced)

    def _where_local_searches_ended(
        self, generation: _Generation, outcomes: Outcomes | None
    ) -> Batch:
        """Each run within the budget is one evaluation, of the candidate at which it ends."""
        proposed = generation.screened.proposed
        ends = proposed.codes.copy()
        for place, detail in outcomes.details.items() if outcomes else ():
            if detail.end:
                ends[generation.rows[place]] = detail.end
        ids, _ = self.archive.add(ends, proposed.problem)
        return proposed._replace(ids=ids, codes=ends)

    def _draw_again(self, ids: Ints, move: str) -> noise.Exchange:
        codes, problem = self.archive.codes[ids], self.archive.problem[ids]
        batch = Batch(self._generations, ids, codes, problem, np.arange(len(ids)), move)
        self._take(batch, (yield batch))

    def _confirm(self) -> noise.Exchange:
        scored = self.archive.complete(np.arange(self.archive.count))
        draws = self.plan.budget - self._allowances[-1]
        for problem in np.unique(self.archive.problem[scored]).tolist():
            own = self.archive.of_problem(problem, scored)
            self._finalists[problem] = yield from noise.confirm(
                own, draws, self._ranking, self._draw_again
            )

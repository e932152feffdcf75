"""Getting a search's outcomes: from the journal where it has them, otherwise from the objective."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm.arrays import Floats
from swarm.candidates.archive import Archive, Batch
from swarm.candidates.outcome import Outcome, Outcomes, failure
from swarm.search.callbacks import Callback, Evaluations
from swarm.search.learning_curves import rivals_in_archive
from swarm.search.loop import Search
from swarm.search.objectives import GenerationCall, Objective, PointCall, SearchSoFar
from swarm.search.plan import Plan
from swarm.search.pruning import Rivals
from swarm.workers import LostCall, Stream, Workers

# Gives the stored outcome of each row of a batch, or None, from the number of its first row.
Recall = Callable[[Batch, int], list[Outcome | None]]


class Dispatcher:
    """Sends candidates to the objective, with the arguments that the plan promises it."""

    def __init__(self, plan: Plan, stream: Stream, needs_search_so_far: bool) -> None:
        self._plan, self.stream, self.needs_search_so_far = plan, stream, needs_search_so_far

    @classmethod
    @contextmanager
    def opened(cls, objective: Objective, plan: Plan, workers: Workers) -> Iterator["Dispatcher"]:
        """The one place that tells the kinds of objective apart."""
        count = len(plan.value_names)
        by_generation = GenerationCall(objective, count, plan.domain)
        by_point = PointCall(objective, count, plan.pruner, plan.signs.item(0), plan.curve)
        call: Objective = by_generation if plan.vectorized else by_point
        with workers.stream(call, plan.timeout, whole=plan.vectorized) as stream:
            yield cls(plan, stream, by_generation.needs_search_so_far)

    def send_points(
        self, tag: Any, batch: Batch, rows: list[int], first: int, archive: Archive
    ) -> None:
        """Start a call for each of these rows. `receive` gives their outcomes as they end."""
        plan, owners = self._plan, batch.problem[rows].tolist()
        # The rivals are fixed for a batch, so the order in which workers finish cannot matter.
        rivals = {owner: self._rivals(archive, owner) for owner in set(owners) if plan.pruner}
        further = self._further(owners, plan.seed, [first + row for row in rows])
        arguments = zip(plan.domain.rows(batch.codes[rows]), *further, strict=True)
        self.stream.put(
            ((tag, row), (own, rivals.get(owner)))
            for row, own, owner in zip(rows, arguments, owners, strict=True)
        )

    def receive(self) -> tuple[Any, int, Outcome]:
        """Wait for any call to end, and give its tag, its row and its outcome."""
        (tag, row), outcome = self.stream.take()
        return tag, row, self._failed(outcome) if type(outcome) is LostCall else outcome

    def score_generation(self, batch: Batch, first: int, archive: Archive) -> Outcomes:
        """Score a whole batch in one call of a vectorised objective."""
        further = self._further([batch.problem.copy()], self._plan.seed, [first])
        arguments = [column[0] for column in further]
        arguments += [self._so_far(archive)] if self.needs_search_so_far else []
        return self._called((batch.codes, batch.problem, arguments, batch.local_search))

    def score_alone(self, codes: Floats, problem: int, seed: int, number: int) -> Outcome:
        """Score a point in full, as evaluation `number` of the search from `seed` did."""
        if self._plan.vectorized:
            owner = np.array([problem])
            further = [column[0] for column in self._further([owner], seed, [number])]
            further += [SearchSoFar()] if self.needs_search_so_far else []
            return self._called((codes[None], owner, further, None)).split()[0]
        further = [column[0] for column in self._further([problem], seed, [number])]
        (params,) = self._plan.domain.rows(codes[None])
        self.stream.put([((None, 0), ((params, *further), None))])
        return self.receive()[2]

    def _called(self, arguments: tuple[Any, ...]) -> Outcomes:
        self.stream.put([(None, arguments)])
        _, outcomes = self.stream.take()
        if isinstance(outcomes, LostCall):
            count = len(arguments[0])
            return Outcomes.gather([self._failed(outcomes, count)] * count)
        return outcomes

    def _failed(self, lost: LostCall, shared_by: int = 1) -> Outcome:
        objectives = len(self._plan.value_names)
        return failure(lost.reason, objectives, lost.seconds / shared_by, transient=lost.transient)

    def _further(
        self, problems: Sequence[Any], seed: int, numbers: Sequence[int]
    ) -> list[Sequence[Any]]:
        """The arguments after the values, if the plan has them: the problem, and a generator."""
        plan, columns = self._plan, []
        if plan.problems:
            columns.append(problems)
        if plan.noise and plan.noise.seeded:
            columns.append([np.random.default_rng([seed, 1 + number]) for number in numbers])
        return columns

    def _rivals(self, archive: Archive, problem: int) -> Rivals:
        return rivals_in_archive(archive, problem, self._plan.curve)

    def _so_far(self, archive: Archive) -> SearchSoFar:
        plan, details = self._plan, archive.details
        ids = [id_ for id_, detail in details.items() if detail.status != "failed"]
        rivals = self._rivals(archive, 0) if plan.pruner else Rivals()
        notes = [details[id_].notes for id_ in ids]
        return SearchSoFar(plan.domain.rows(archive.codes[ids]), notes, plan.pruner, rivals)


@dataclass
class _PendingBatch:
    """A batch under evaluation. `first` is the number of its first evaluation in the search."""

    batch: Batch
    first: int
    outcomes: list[Any]
    due: list[int]
    missing: int


class Evaluator:
    """Gets the outcomes of a search's batches in order, and reports each as it arrives."""

    def __init__(
        self,
        search: Search,
        dispatcher: Dispatcher,
        recall: Recall | None,
        callbacks: Sequence[Callback],
    ) -> None:
        self._search, self._dispatcher, self._recall = search, dispatcher, recall
        self._callbacks = callbacks
        self._pending: deque[_PendingBatch] = deque()
        self._evaluations = 0

    def outcomes_of(self, batch: Batch) -> Outcomes:
        """Wait for the search's current batch. Its later ones keep workers busy meanwhile."""
        search, dispatcher = self._search, self._dispatcher
        if search.plan.vectorized and not self._recall:
            first, self._evaluations = self._evaluations, self._evaluations + len(batch.ids)
            outcomes = dispatcher.score_generation(batch, first, search.archive)
            self._report(batch, first, range(len(batch.ids)), outcomes.split)
            return outcomes
        self._pending += map(self._start, [batch, *search.later][len(self._pending) :])
        own = self._pending.popleft()
        if search.plan.vectorized and own.due:
            rows = list(range(len(batch.ids))) if dispatcher.needs_search_so_far else own.due
            part = batch.only(np.array(rows))
            scored = dispatcher.score_generation(part, own.first + rows[0], search.archive).split()
            by_row = dict(zip(rows, scored, strict=True))
            own.outcomes = [known or by_row[row] for row, known in enumerate(own.outcomes)]
            self._report(batch, own.first, own.due, lambda: [by_row[row] for row in own.due])
        elif own.due:
            self._wait_for(own)
        return Outcomes.gather(own.outcomes)

    def _start(self, batch: Batch) -> _PendingBatch:
        count, first = len(batch.ids), self._evaluations
        self._evaluations += count
        known: list[Any] = self._recall(batch, first) if self._recall else [None] * count
        due = [row for row, outcome in enumerate(known) if outcome is None]
        if len(due) < count:
            rows = [row for row, outcome in enumerate(known) if outcome]
            self._report(batch, first, rows, lambda: [known[row] for row in rows], replayed=True)
        pending = _PendingBatch(batch, first, known, due, len(due))
        if due and not self._search.plan.vectorized:
            self._dispatcher.send_points(pending, batch, due, first, self._search.archive)
        return pending

    def _wait_for(self, awaited: _PendingBatch) -> None:
        while awaited.missing:
            pending, row, outcome = self._dispatcher.receive()
            pending.outcomes[row] = outcome
            pending.missing -= 1
            if self._callbacks:
                self._report(pending.batch, pending.first, (row,), [outcome].copy)

    def _report(
        self,
        batch: Batch,
        first: int,
        rows: Sequence[int],
        outcomes: Callable[[], Sequence[Outcome]],
        replayed: bool = False,
    ) -> None:
        evaluations = Evaluations(self._search.plan.domain, batch, first, rows, outcomes, replayed)
        for callback in self._callbacks:
            callback.on_evaluations(self._search, evaluations)

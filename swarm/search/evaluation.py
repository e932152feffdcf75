"""Getting a batch's outcomes: from the journal where it has them, otherwise from the objective."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm.candidates.archive import Archive, Batch
from swarm.candidates.outcome import Outcome, Outcomes, failure
from swarm.search import racing
from swarm.search.calls import GenerationCall, PointCall
from swarm.search.calls import Objective as Objective
from swarm.search.journal import JournalSection
from swarm.search.plan import Plan
from swarm.search.racing import Heat
from swarm.workers import LostCall, Stream, Workers


@contextmanager
def stream_for(objective: Objective, plan: Plan, workers: Workers) -> Iterator[Stream]:
    objectives = len(plan.value_names)
    call: Objective = (
        GenerationCall(objective, objectives, plan.domain)
        if plan.vectorized
        else PointCall(objective, objectives)
    )
    with workers.stream(call, plan.timeout, whole=plan.vectorized) as stream:
        yield stream


@dataclass
class _Begun:
    """A batch on its way. `first` is the number of its first evaluation in the search."""

    batch: Batch
    first: int
    outcomes: list[Any]
    repeats: Sequence[int]
    due: list[int]
    missing: int


class Evaluator:
    def __init__(
        self,
        objective: Objective,
        plan: Plan,
        archive: Archive,
        stream: Stream,
        journal: JournalSection | None,
        on_progress: Callable[[int], object],
    ) -> None:
        self._plan, self._archive, self._is_heat = plan, archive, isinstance(objective, Heat)
        self._stream, self._journal, self._on_progress = stream, journal, on_progress
        self._begun: deque[_Begun] = deque()
        self._evaluations = 0

    def __call__(self, batch: Batch, later: Sequence[Batch]) -> Outcomes:
        """The `later` batches keep workers busy meanwhile. They must be asked for next."""
        if self._plan.vectorized and not self._journal:
            first, self._evaluations = self._evaluations, self._evaluations + len(batch.ids)
            self._on_progress(len(batch.ids))
            return self._whole(batch, first)
        self._begun += map(self._begin, [batch, *later][len(self._begun) :])
        own = self._begun.popleft()
        if self._plan.vectorized and own.due:
            rows = np.arange(len(batch.ids)) if self._is_heat else np.array(own.due)
            outcomes = self._whole(batch.only(rows), own.first + int(rows[0])).scatter()
            by_row = dict(zip(rows.tolist(), outcomes, strict=True))
            self._keep(own, {row: by_row[row] for row in own.due})
        while own.missing:
            (begun, row), outcome = self._stream.take()
            self._keep(
                begun, {row: self._failed(outcome) if type(outcome) is LostCall else outcome}
            )
        return Outcomes.gather(own.outcomes)

    def _begin(self, batch: Batch) -> _Begun:
        count = len(batch.ids)
        known, repeats = self._journal.recall(batch) if self._journal else ([None] * count, [])
        due = [row for row, outcome in enumerate(known) if outcome is None]
        begun = _Begun(batch, self._evaluations, known, repeats, due, len(due))
        self._evaluations += count
        self._on_progress(count - len(due))
        if due and not self._plan.vectorized:
            self._send_points(begun)
        return begun

    def _keep(self, begun: _Begun, outcomes: dict[int, Outcome]) -> None:
        for row, outcome in outcomes.items():
            begun.outcomes[row] = outcome
        begun.missing -= len(outcomes)
        if self._journal:
            self._journal.append(begun.batch, begun.repeats, outcomes)
        self._on_progress(len(outcomes))

    def _failed(self, lost: LostCall, shared_by: int = 1) -> Outcome:
        return failure(lost.reason, len(self._plan.value_names), lost.seconds / shared_by)

    def _send_points(self, begun: _Begun) -> None:
        plan, batch, due = self._plan, begun.batch, begun.due
        owners = batch.problem[due].tolist()
        # The field is fixed for a batch, so the order in which workers finish cannot matter.
        fields = racing.fields(self._archive, plan.problems or 1, plan.race) if plan.race else None
        further = self._further(owners, [begun.first + row for row in due])
        arguments = zip(plan.domain.rows(batch.codes[due]), *further, strict=True)
        self._stream.put(
            ((begun, row), (own, fields[owner] if fields else None))
            for row, own, owner in zip(due, arguments, owners, strict=True)
        )

    def _further(self, problems: Sequence[Any], numbers: Sequence[int]) -> list[Sequence[Any]]:
        """The arguments after the values, if the plan has them: the problem, and a generator."""
        plan, columns = self._plan, []
        if plan.problems:
            columns.append(problems)
        if plan.noise and plan.noise.seeded:
            columns.append([np.random.default_rng([plan.seed, 1 + number]) for number in numbers])
        return columns

    def _whole(self, batch: Batch, number: int) -> Outcomes:
        plan, count = self._plan, len(batch.ids)
        further = [column[0] for column in self._further([batch.problem.copy()], [number])]
        if self._is_heat:
            further.append(racing.past_of(self._archive, plan.domain, plan.race))
        self._stream.put([(None, (batch.codes, batch.problem, further, batch.descent))])
        _, outcomes = self._stream.take()
        if isinstance(outcomes, LostCall):
            return Outcomes.gather([self._failed(outcomes, count)] * count)
        return outcomes

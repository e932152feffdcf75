"""A search whose candidates are asked for one at a time, and told in any order.

An algorithm proposes a generation and waits for all of it. While every subswarm waits for some
trial, a further one starts from the best points known, so asking never has to wait.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from swarm.algorithms._context import Proposals, Scored
from swarm.arrays import Array, Floats, Ints
from swarm.candidates.archive import Batch, State
from swarm.candidates.outcome import Outcome, Outcomes
from swarm.errors import require
from swarm.search.base import BaseSearch, Screened
from swarm.search.plan import Plan
from swarm.search.stopping import Stopping

FIRST_HORIZON = 200  # Without a budget, a search plans for this many trials, and then for twice.
_MOST_REPEATS = 8  # Proposals in a row that may be repeats, before a random new point is taken.
_MOST_FRUITLESS = 500  # Generations in a row that may be rejected, or repaired into repeats.
_DRAWS_A_CANDIDATE = 20  # At random, to find a new point: the last is missed once in e**20 times.
_FEWEST_DRAWS = 2000  # In each of those rounds, since on a log scale some integers are rare.


@dataclass
class _Subswarm:
    """One of the algorithm's generators, and the generation whose results it waits for."""

    proposals: Proposals
    generation: Screened


class TrialSearch(BaseSearch):
    """A search that hands out single candidates, and takes results in any order.

    Args:
        plan: The search's settings.
        open_ended: The plan's budget is no limit. It doubles whenever it is reached.
        trials_before: How many trials there were when it was set up. With the plan's seed, this
            decides its random numbers, so that a search that is set up anew repeats none.
        batch: How many trials a model proposes at each fit, unless the plan's algorithm says.

    Attributes:
        spent: The trials that count against the budget: pending ones, but no abandoned ones.
        evaluations: How many results it has been told.
    """

    def __init__(
        self, plan: Plan, *, open_ended: bool, trials_before: int = 0, batch: int = 1
    ) -> None:
        require(
            not (plan.problems or plan.noise or plan.in_flight or plan.timeout),
            "problems, noisy, in_flight and timeout do not apply to trials that you run yourself",
        )
        super().__init__(plan, None, np.random.default_rng([plan.seed, trials_before]))
        self.spent, self.evaluations, self._open_ended = 0, 0, open_ended
        self._stopping = Stopping(plan, self.archive, plan.budget)
        self._ended_by = ""
        self._queued: dict[int, Batch] = {}
        self._handed_out: dict[int, Batch] = {}
        self._replicates: dict[int, list[Floats]] = {}
        self._subswarms: list[_Subswarm] = []
        self._batch = batch
        self._choose_algorithm()

    def propose_in_batches_of(self, batch: int) -> None:
        """Change how many trials a model proposes at each fit."""
        if batch != self._batch:
            self._batch = batch
            self._choose_algorithm()

    def _choose_algorithm(self) -> None:
        # Without a budget, only the trials so far show that evaluations are cheap.
        evaluations = max(self.spent, FIRST_HORIZON) if self._open_ended else self.plan.budget
        algorithm = self.plan.suited_algorithm(evaluations)
        if isinstance(self.plan.algorithm, str):
            algorithm = algorithm.one_at_a_time(self._batch)
        if not self._subswarms or algorithm != self.algorithm:
            self._use(algorithm, self.plan.budget)
            self._subswarms = []

    @property
    def stopped_by(self) -> str:
        """Why nothing more can be asked for, as in `Result`. It is empty while something can."""
        is_spent = self.spent >= self.plan.budget and not self._open_ended
        return self._ended_by or ("budget" if is_spent else "")

    @property
    def done(self) -> bool:
        """Whether nothing more can be asked for, and no result is awaited."""
        return bool(self.stopped_by) and not self._handed_out

    @property
    def _stopped_by(self) -> Array:
        return np.array([self.stopped_by if self.done else ""], dtype=object)

    def ask(self) -> int | None:
        """The id of a candidate that has never been asked for, or None if there is none."""
        while self._open_ended and self.spent >= self.plan.budget:
            self.plan = replace(self.plan, budget=2 * self.plan.budget)
            self._choose_algorithm()
        repeats = fruitless = 0
        while not (self._queued or self.stopped_by):
            if repeats >= _MOST_REPEATS and not self._start_points:
                self._start_at_a_new_point()
            generation = self._next_generation()
            is_idle = generation.idle is not None and generation.idle[0]
            repeats = repeats + len(generation.proposed.ids) if is_idle else 0
            fruitless += 1
            if fruitless > _MOST_FRUITLESS:
                self._ended_by = "rejections" if self.plan.constraints else "exhausted"
        if self.stopped_by:
            return None
        return self._hand_out(next(iter(self._queued)))

    def _next_generation(self) -> Screened:
        """Queue the next generation of the first subswarm that has all its results."""
        state = self.archive.state
        self._context.spent, self._context.progress = (
            self.spent,
            min(self.spent / self.plan.budget, 1.0),
        )
        for subswarm in self._subswarms:
            points, replaced, proposed, *_ = subswarm.generation
            if State.PENDING not in state[proposed.ids]:
                self._ranking.observe(proposed.ids)
                scored = Scored(points, proposed.ids[None], replaced)
                subswarm.generation = self._screened(self._asked(subswarm.proposals, scored), None)
                break
        else:
            self._context.subswarms = len(self._subswarms) + 1
            proposals, first = self._new_subswarm()
            subswarm = _Subswarm(proposals, self._screened(first, None))
            self._subswarms.append(subswarm)
        proposed = subswarm.generation.proposed
        require(not proposed.local_search, "a local solver needs an objective that it can call")
        for row in subswarm.generation.rows.tolist():
            self._queued[proposed.ids.item(row)] = proposed.only(np.array([row]))
            self.archive.state[proposed.ids[row]] = State.PENDING
        return subswarm.generation

    def _start_at_a_new_point(self) -> None:
        archive = self.archive
        taken = archive.in_state(*State.OWN, State.PENDING, State.BLANK, State.EARLIER)
        known = {codes.tobytes() for codes in archive.codes[taken]}
        for _ in range(_DRAWS_A_CANDIDATE):
            points = self._rng.random((max(archive.count, _FEWEST_DRAWS), self._space.dimensions))
            for codes in self._space.snap(points):
                if codes.tobytes() not in known:
                    self._start_points.append(codes)
                    return
        self._ended_by = "exhausted"

    def _hand_out(self, candidate: int) -> int:
        self._handed_out[candidate] = self._queued.pop(candidate)
        self.spent += 1
        self._end_if_all_are_taken()
        return candidate

    def _end_if_all_are_taken(self) -> None:
        archive = self.archive
        if archive.count >= self._space.size and not self._queued:
            others = archive.in_state(State.EARLIER, State.DOUBTED, State.FORGOTTEN)
            self._ended_by = self._ended_by or ("" if len(others) else "exhausted")

    def _added(self, codes: Floats) -> Batch:
        """Candidates for rows of codes that the algorithm may never have proposed."""
        zeros = np.zeros(len(codes), dtype=np.int64)
        codes = np.ascontiguousarray(codes + 0.0)  # Adding 0 turns -0 into 0.
        ids, _ = self.archive.add(codes, zeros)
        return Batch(self._generations, ids, codes, zeros, zeros, "told")

    def reserve(self, codes: Floats) -> int:
        """Take a point to be under evaluation although it was not asked for, and give its id."""
        batch = self._added(codes[None])
        candidate = batch.ids.item(0)
        self._queued.setdefault(candidate, batch)
        if candidate not in self._replicates:
            self.archive.state[candidate] = State.PENDING
        return self._hand_out(candidate)

    def abandon(self, candidate: int) -> None:
        """Give up waiting for a candidate. It costs no budget, and is not asked for again."""
        self._handed_out.pop(candidate, None)
        self.spent -= 1
        if self.archive.state[candidate] == State.PENDING:
            self.archive.state[candidate] = State.BLANK

    def tell(self, candidate: int, codes: Floats, outcome: Outcome) -> Batch:
        """Take in the outcome of a candidate that was handed out, and evaluated at `codes`."""
        asked = self._handed_out.pop(candidate, None)
        batch = self._added(codes[None])
        if asked and asked.ids[0] == batch.ids[0]:
            batch = asked
        else:
            self.abandon(candidate)
            self.spent += 1
            self._substitute(candidate, batch)
        self._record(batch, [outcome])
        return batch

    def add(self, codes: Floats, outcomes: Sequence[Outcome]) -> Batch:
        """Take in evaluations that were never asked for, with a row of `codes` for each."""
        batch = self._added(codes)
        self.spent += len(outcomes)
        self._record(batch, outcomes)
        best = self.archive.incumbents()[0]
        if best in batch.ids:
            self._known_points = [self.archive.codes[best]]
        return batch

    def _substitute(self, candidate: int, batch: Batch) -> None:
        """Have its subswarm told of the point that was evaluated in a candidate's place."""
        for subswarm in self._subswarms:
            points, replaced, proposed, *_ = generation = subswarm.generation
            if (is_it := proposed.ids == candidate).any():
                subswarm.generation = generation._replace(
                    points=np.where(is_it[:, None], self._space.locate(batch.codes), points),
                    replaced=is_it[None] if replaced is None else replaced | is_it,
                    proposed=proposed._replace(ids=np.where(is_it, batch.ids, proposed.ids)),
                )

    def _record(self, batch: Batch, outcomes: Sequence[Outcome]) -> None:
        for candidate in batch.ids.tolist():
            self._queued.pop(candidate, None)
        self._not_rejected(np.arange(len(outcomes)), batch.ids)
        self._take(batch, Outcomes.gather(outcomes))
        self.evaluations += len(outcomes)
        self._average_replicates(batch.ids)
        self._ranking.observe(batch.ids)
        if self.plan.stop:
            self._stopping.after_generation(np.ones(1, dtype=np.int64), 1)
            self._ended_by = self._ended_by or self._stopping.reasons[0]
        self._end_if_all_are_taken()

    def _average_replicates(self, ids: Ints) -> None:
        """A point that was evaluated more than once has the mean of its full scores."""
        archive = self.archive
        losses, violation, _, details = archive.entries[-1].outcomes
        for row, candidate in enumerate(ids.tolist()):
            if row not in details or details[row].status == "ok":
                self._replicates.setdefault(candidate, []).append(
                    np.append(losses[row], violation[row])
                )
            if scores := self._replicates.get(candidate):
                mean = np.mean(scores, axis=0) if len(scores) > 1 else scores[0]
                archive.values[candidate], archive.violation[candidate] = mean[:-1], mean[-1]
                archive.state[candidate] = State.MEASURED

"""What a search knows: its distinct candidates, and every evaluation that it has made of them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from swarm.arrays import Array, Flags, Floats, Ints
from swarm.candidates import cache
from swarm.candidates.outcome import Detail, LocalSearch, Outcomes

# Room is made up front for the whole budget, within these limits.
_MOST_CANDIDATES_UP_FRONT = 2**20
_MOST_CODES_UP_FRONT = 2**25


class State:
    """What stands behind a candidate's value. Plain integers, since NumPy is slow with enums."""

    MEASURED = 0  # This search has evaluated or rejected it, or is about to.
    EARLIER = 1  # An earlier search's value: it guides this one, and is never its result.
    RACED = 2  # An estimate, since it was given up part of the way.
    DOUBTED = 3  # An earlier search's value, of an objective that seems to have changed.
    PENDING = 4  # It has been asked for, and its result may take long.
    BLANK = 5  # It has no value yet, or was abandoned, and is not to be asked for again.
    FORGOTTEN = 6  # Its earlier value no longer counts, so it is as good as new.
    OWN = (MEASURED, RACED)


class Batch(NamedTuple):
    """Candidates to evaluate. Each array has one entry an evaluation.

    With a `local_search`, the codes are where that starts, and the ids are not yet known.
    """

    generation: int
    ids: Ints
    codes: Floats
    problem: Ints
    particle: Ints
    move: str | Array
    local_search: LocalSearch | None = None

    def only(self, rows: Ints) -> "Batch":
        """The batch of these rows alone."""
        move = self.move if isinstance(self.move, str) else self.move.ravel()[rows]
        return Batch(
            self.generation,
            self.ids[rows],
            self.codes[rows],
            self.problem[rows],
            self.particle[rows],
            move,
            self.local_search,
        )


class ScoredBatch(NamedTuple):
    """A batch once scored. Its codes stay with the candidates."""

    generation: int
    ids: Ints
    particle: Ints
    move: str | Array
    outcomes: Outcomes


class Archive:
    """Every candidate of a search, in arrays that are indexed by its id.

    Attributes:
        count: How many there are. The arrays have room for more.
        codes: Where each lies, and `problem` which problem it belongs to.
        values: Its losses: under noise their means, and infinite until it has succeeded.
        violation: By how much it breaks the constraints.
        state: A `State` for each.
        details: By id, what only some candidates have, such as notes.
        entries: The scored batches, in order.
    """

    def __init__(
        self, dimensions: int, objectives: int, problems: int, *, noisy: bool, expected: int = 0
    ) -> None:
        self.count = 0
        self.codes = np.empty((0, dimensions))
        self.problem = np.empty(0, dtype=np.int64)
        self.values = np.empty((0, objectives))
        self.violation = np.empty(0)
        self.state = np.empty(0, dtype=np.int8)
        self.details: dict[int, Detail] = {}
        self.entries: list[ScoredBatch] = []
        self._expected = min(
            expected, _MOST_CANDIDATES_UP_FRONT, _MOST_CODES_UP_FRONT // dimensions
        )
        self._noisy = noisy
        self._draws: Counter[int] = Counter()
        self._table = np.empty(0, dtype=np.int64)
        self._best = np.full(problems, -1)
        self._ranked_entries = 0

    def add(self, codes: Floats, problem: Ints) -> tuple[Ints, Ints]:
        """The id of each row, and the rows that are new candidates. Under noise all are new."""
        if self.count + len(codes) > len(self.codes):
            self._grow(self.count + len(codes))
        ids, fresh = cache.add(codes, problem, self._table, self.codes, self.problem, self.count)
        self.count += len(fresh)
        return ids, fresh

    def _grow(self, needed: int) -> None:
        # Pages that are never written cost nothing, so the first guess can be generous.
        capacity = max(2 * needed, self._expected + needed)
        codes, problem = self.codes[: self.count], self.problem[: self.count]
        self.codes = np.empty((capacity, codes.shape[1]))
        self.problem = np.empty(capacity, dtype=np.int64)
        self._table = np.full(0 if self._noisy else 1 << (2 * capacity).bit_length(), cache.EMPTY)
        cache.add(codes, problem, self._table, self.codes, self.problem, 0)
        spare = capacity - len(self.values)
        self.values = np.pad(self.values, [(0, spare), (0, 0)], constant_values=np.inf)
        self.violation = np.pad(self.violation, (0, spare))
        self.state = np.pad(self.state, (0, spare))

    def record(self, batch: Batch, outcomes: Outcomes) -> None:
        """Keep a batch's outcomes, whose values are losses."""
        self.entries.append(
            ScoredBatch(batch.generation, batch.ids, batch.particle, batch.move, outcomes)
        )
        self.state[batch.ids] = State.MEASURED
        for row, detail in outcomes.details.items():
            self.details[int(batch.ids[row])] = detail
            if detail.status == "raced":
                self.state[batch.ids[row]] = State.RACED
        if self._noisy:
            self._average_in(batch.ids, outcomes)
        else:
            self.values[batch.ids] = outcomes.values
            self.violation[batch.ids] = outcomes.violation

    def _average_in(self, ids: Ints, outcomes: Outcomes) -> None:
        for row in np.flatnonzero(np.isfinite(outcomes.values[:, 0])):
            candidate = int(ids[row])
            earlier = self._draws[candidate]
            self._draws[candidate] += 1
            for means, drawn in (
                (self.values, outcomes.values),
                (self.violation, outcomes.violation),
            ):
                total = means[candidate] * earlier if earlier else 0.0
                means[candidate] = (total + drawn[row]) / (earlier + 1)

    def restart_means(self, ids: Ints) -> None:
        """Let the next draws of these candidates replace their means."""
        for candidate in ids.tolist():
            del self._draws[candidate]

    @property
    def has_any_answer(self) -> bool:
        """Whether any candidate was scored in full, or at least found to break a constraint."""
        own = self.in_state(*State.OWN)
        return bool(self.violation[own].any() or len(self.complete(own)))

    def in_state(self, *states: int) -> Ints:
        """The ids of the candidates that are in any of these states."""
        state = self.state[: self.count]
        return np.flatnonzero(np.logical_or.reduce([state == wanted for wanted in states]))

    def of_problem(self, problem: int, ids: Ints | None = None) -> Ints:
        """The ids of one problem's candidates: all of them, or those among `ids`."""
        if ids is None:
            return np.flatnonzero(self.problem[: self.count] == problem)
        return ids[self.problem[ids] == problem]

    def was_raced(self, ids: Ints) -> Flags:
        """Flag the candidates that were given up part of the way."""
        return np.asarray(self.state[ids] == State.RACED)

    def is_estimate(self, ids: Ints) -> Flags:
        """Flag the values that a model should follow only loosely."""
        return self.was_raced(ids) | (self.state[ids] == State.DOUBTED)

    def has_outcome(self, ids: Ints) -> Flags:
        """Flag the candidates from which there is something to learn, if only that they failed."""
        return self.state[ids] < State.PENDING

    def complete(self, ids: Ints, *, or_earlier: bool = False) -> Ints:
        """Those of `ids` that this search, or if so asked an earlier one, has scored in full."""
        state = self.state[ids]
        is_full = state != State.RACED if or_earlier else state == State.MEASURED
        return ids[np.isfinite(self.values[ids, 0]) & is_full]

    def best_first(self, ids: Ints) -> Ints:
        """Order by violation, then value, then age."""
        return ids[np.lexsort((ids, self.values[ids, 0], self.violation[ids]))]

    def incumbents(self) -> Ints:
        """The best fully scored candidate of each problem so far, or -1."""
        recent = [entry.ids for entry in self.entries[self._ranked_entries :]]
        self._ranked_entries = len(self.entries)
        ids = self.best_first(self.complete(np.concatenate([self._best[self._best >= 0], *recent])))
        problems, first = np.unique(self.problem[ids], return_index=True)
        self._best[problems] = ids[first]
        return self._best

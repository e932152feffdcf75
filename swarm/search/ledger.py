"""What a search knows: its distinct candidates, and every evaluation that it has made of them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from swarm.arrays import Array, Floats, Ints
from swarm.search.outcome import Detail, Outcomes


class Batch(NamedTuple):
    """Candidates to evaluate. Each array has one entry an evaluation."""

    generation: int
    ids: Ints
    codes: Floats
    problem: Ints
    particle: Ints
    move: str | Array


class Entry(NamedTuple):
    """A batch once scored. Its codes stay with the candidates."""

    generation: int
    ids: Ints
    particle: Ints
    move: str | Array
    outcomes: Outcomes


class Ledger:
    """Arrays indexed by candidate id. A candidate with no successful evaluation is infinite."""

    def __init__(self, dimensions: int, objectives: int, problems: int, *, noisy: bool) -> None:
        self.count = 0
        self.codes = np.empty((0, dimensions))
        self.problem = np.empty(0, dtype=np.int64)
        self.values = np.empty((0, objectives))
        self.violation = np.empty(0)
        self.details: dict[int, Detail] = {}
        self.entries: list[Entry] = []
        self._problems = problems
        self._noisy = noisy
        self._draws: Counter[int] = Counter()
        self._id_of: dict[bytes, int] = {}
        self._best = np.full(problems, -1)
        self._ranked_entries = 0

    def enrol(self, codes: Floats, problem: Ints) -> tuple[Ints, Ints]:
        """The id of each row, and the rows that are new candidates. Under noise all are new."""
        start = self.count
        if self._noisy:
            ids = np.arange(start, start + len(codes))
            self.count += len(codes)
        else:
            keyed = codes if self._problems == 1 else np.column_stack([problem, codes])
            keys = keyed.view(f"V{keyed.shape[1] * 8}").ravel().tolist()
            known = self._id_of
            ids = np.array([known.setdefault(key, len(known)) for key in keys])
            self.count = len(known)
        if self.count - start == len(codes):
            fresh = ids - start
        else:
            distinct, first_row = np.unique(ids, return_index=True)
            fresh = first_row[distinct >= start]
            codes, problem = codes[fresh], problem[fresh]
        if self.count > len(self.codes):
            self._grow()
        self.codes[start : self.count] = codes
        self.problem[start : self.count] = problem
        return ids, fresh

    def _grow(self) -> None:
        def longer(array: Array, fill: float | None = None) -> Array:
            grown = np.empty((2 * self.count, *array.shape[1:]), dtype=array.dtype)
            grown[: len(array)] = array
            if fill is not None:
                grown[len(array) :] = fill
            return grown

        self.codes, self.problem = longer(self.codes), longer(self.problem)
        self.values, self.violation = longer(self.values, np.inf), longer(self.violation, 0.0)

    def record(self, batch: Batch, outcomes: Outcomes) -> None:
        self.entries.append(
            Entry(batch.generation, batch.ids, batch.particle, batch.move, outcomes)
        )
        for row, detail in outcomes.details.items():
            self.details[int(batch.ids[row])] = detail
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

    def forget(self, ids: Ints) -> None:
        """Let the next draws of these candidates replace their means."""
        for candidate in ids.tolist():
            del self._draws[candidate]

    def close(self) -> None:
        """Free the cache, which is as large as the codes."""
        self._id_of = {}

    def complete(self, ids: Ints) -> Ints:
        """Those of `ids` that have a full score."""
        raced = [id_ for id_, detail in self.details.items() if detail.status == "raced"]
        return ids[np.isfinite(self.values[ids, 0]) & ~np.isin(ids, raced)]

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

"""Deciding when each problem of a search is over, and why."""

import time

import numpy as np

from swarm.arrays import Flags, Ints
from swarm.candidates.archive import Archive
from swarm.search.plan import Plan

# A space counts as exhausted after this many idle generations, which propose nothing new, and
# after more the longer the search has run.
_FEWEST_IDLE_GENERATIONS = 500
_IDLE_FOR_EACH_BUSY = 20
_FREE_REJECTIONS = 20_000
_REJECTIONS_AN_EVALUATION = 100


class Stopping:
    """The stopping rules of a search, and its count of evaluations. `Result` lists the reasons.

    `room` has the evaluations that each problem may still make.
    """

    def __init__(self, plan: Plan, archive: Archive, allowance: int) -> None:
        problems = plan.problems or 1
        self.reasons = np.full(problems, "", dtype=object)
        self.room = np.full(problems, allowance)
        self.least_room, self.most_spent, self.running = allowance, 0, True
        self._allowance = allowance
        self._archive = archive
        # What the cheap constraints reject costs no budget, but it does cost time and memory.
        self._most_candidates = problems * (
            _FREE_REJECTIONS + _REJECTIONS_AN_EVALUATION * allowance
        )
        self._rule, self._sign = plan.stop, plan.signs[0]
        self._min_gain = np.asarray(plan.stop.min_gain if plan.stop else 0.0)
        self._space_size = np.inf if plan.noise else plan.domain.size
        self._idle = np.zeros(problems, dtype=np.int64)
        self._any_idle = False
        self.time_spent, self._started = 0.0, time.monotonic()
        self._stalled = np.zeros(problems, dtype=np.int64)
        self._best = np.full((2, problems), np.inf)

    def spend(self, owners: Ints) -> Ints:
        """Count evaluations as they are sent, by problem. `owners` has the problem of each."""
        sent = np.bincount(owners, minlength=len(self.room))
        self.room -= sent
        self._count_room()
        return sent

    def _count_room(self) -> None:
        rooms = self.room.tolist()  # For a few numbers, Python's min is faster than NumPy's.
        self.least_room, self.most_spent = min(rooms), self._allowance - max(rooms)
        self.running = any(rooms)

    def after_generation(self, sent: Ints, proposed: int) -> None:
        """Each problem `proposed` so many points, and now has the outcomes of those it `sent`."""
        if self._rule and self._rule.watches_values:
            self._apply_rule(sent > 0)
        if self._rule and self._rule.seconds:
            self.time_spent = (time.monotonic() - self._started) / self._rule.seconds
            self._end((self.room > 0) & (self.time_spent >= 1), "seconds")
        if self._space_size <= self._allowance:
            full = (self._allowance - self.room >= self._space_size) & (self.room > 0)
            self._end(full, "exhausted")
        if self._archive.count > self._most_candidates:
            self._end(self.room > 0, "rejections")
        if 0 in sent.tolist() or self._any_idle:
            self._count_idle(sent, proposed)
        if not self.least_room:
            self._end(self.room == 0, "budget")

    def _count_idle(self, sent: Ints, proposed: int) -> None:
        # Conditions, repairs and constraints shrink a space by an amount that cannot be counted.
        self._idle = np.where(sent > 0, 0, self._idle + 1)
        self._any_idle = bool(self._idle.any())
        limit = (
            _FEWEST_IDLE_GENERATIONS
            + _IDLE_FOR_EACH_BUSY * (self._allowance - self.room) / proposed
        )
        self._end(self._idle > limit, "exhausted")

    def _apply_rule(self, evaluated: Flags) -> None:
        rule, best = self._rule, self._archive.incumbents()
        assert rule
        violation = np.where(best >= 0, self._archive.violation[best], np.inf)
        value = np.where(best >= 0, self._archive.values[best, 0], np.inf)
        gained = (violation < self._best[0]) | (value < self._best[1] - self._min_gain)
        self._best = np.where(gained, [violation, value], self._best)
        self._stalled = np.where(gained, 0, self._stalled + evaluated)
        if rule.target is not None:
            self._end((violation == 0) & (value <= self._sign * rule.target), "target")
        if rule.patience:
            patience = rule.patience(self._archive) if callable(rule.patience) else rule.patience
            self._end((self._stalled >= patience) & (self.room > 0), "patience")

    def _end(self, ending: Flags, reason: str) -> None:
        self.reasons[ending & (self.reasons == "")] = reason
        self.room[ending] = 0
        self._count_room()

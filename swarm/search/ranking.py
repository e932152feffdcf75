"""One number to compare candidates by, whatever the constraints and objectives.

Algorithms hold candidate ids and ask for their merit when they compare them, so a growing
penalty or a moving front re-ranks what a swarm remembers.
"""

import numpy as np

from swarm.arrays import Floats, Ints, pick
from swarm.search import pareto
from swarm.search.ledger import Ledger
from swarm.search.plan import Penalty
from swarm.space import Space

_ARCHIVE_SIZE = 200
_MAX_WEIGHT = 1e100


class Ranking:
    """For one objective. Lower merit is better, and a failure is infinite."""

    def __init__(self, ledger: Ledger, penalty: Penalty | None) -> None:
        self.ledger = ledger
        self._penalty = penalty
        self._weight = penalty.weight if penalty else 0.0
        self._constrained = False
        self._ceiling = 0.0

    def observe(self, ids: Ints) -> None:
        """Take in a generation."""
        infeasible = np.count_nonzero(self.ledger.violation.take(ids))
        if not infeasible and not self._constrained:
            return
        if self._penalty:
            growth = 1 + self._penalty.growth * infeasible / len(ids)
            self._weight = min(self._weight * growth, _MAX_WEIGHT)
        values = self.ledger.values[ids if self._constrained else slice(self.ledger.count)]
        self._ceiling = float(np.max(values, where=np.isfinite(values), initial=self._ceiling))
        self._constrained = True

    def values(self, ids: Ints) -> Floats:
        """The objectives with any penalty added, on a last axis."""
        values = self.ledger.values[ids]
        if self._penalty:
            values += self._weight * self.ledger.violation[ids][..., None] ** 2
        return values

    def violation(self, ids: Ints) -> Floats:
        """The violation that `values` does not already account for."""
        return np.zeros(ids.shape) if self._penalty else self.ledger.violation[ids]

    def merit(self, ids: Ints) -> Floats:
        if not self._constrained:
            return self.ledger.values.take(ids)
        return self._feasible_first(self.values(ids)[..., 0], ids, self._ceiling)

    def _feasible_first(self, merit: Floats, ids: Ints, ceiling: float) -> Floats:
        """Deb's rule: the infeasible follow the worst feasible, in order of violation."""
        violation = self.violation(ids)
        return np.where(violation > 0, (1 + ceiling) * (1 + violation), merit)

    def leaders(self, points: Floats, ids: Ints) -> Floats:
        """The point for each of these particles to follow; it broadcasts against `points`."""
        return pick(points, self.merit(ids).argmin(axis=1, keepdims=True))


class FrontRanking(Ranking):
    """For several objectives: merit and leaders come from an archive of the front."""

    def __init__(
        self, ledger: Ledger, penalty: Penalty | None, space: Space, rng: np.random.Generator
    ) -> None:
        super().__init__(ledger, penalty)
        self._space, self._rng = space, rng
        self._archive = np.empty(0, dtype=np.int64)

    def observe(self, ids: Ints) -> None:
        super().observe(ids)
        pool = self.ledger.complete(np.union1d(self._archive, ids))
        pool = pool[self.violation(pool) == 0]
        front = pool[pareto.non_dominated(self.values(pool))]
        if len(front) > _ARCHIVE_SIZE:
            roomiest = np.argsort(-pareto.crowding(self.values(front)), kind="stable")
            front = front[roomiest[:_ARCHIVE_SIZE]]
        self._archive = front

    def merit(self, ids: Ints) -> Floats:
        flat = ids.ravel()
        values = self.values(flat)
        lag = np.zeros(len(flat))
        if len(self._archive):
            is_self = flat[:, None] == self._archive
            lag = pareto.maximin(values, self.values(self._archive), is_self)
        # Squashed into (-2, 2), so that 2 is a ceiling for the feasible.
        merit = np.where(np.isfinite(values[:, 0]), np.arctan(lag), np.inf)
        return self._feasible_first(merit, flat, 2.0).reshape(ids.shape)

    def leaders(self, points: Floats, ids: Ints) -> Floats:
        if not len(self._archive):
            return super().leaders(points, ids)
        gaps = pareto.crowding(self.values(self._archive))
        first, second = self._rng.integers(len(gaps), size=(2, *ids.shape))
        winners = self._archive[np.where(gaps[first] >= gaps[second], first, second)]
        return self._space.locate(self.ledger.codes[winners])

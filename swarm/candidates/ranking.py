"""One number to compare candidates by, whatever the constraints and objectives.

Algorithms hold candidate ids and ask for their merit when they compare them, so a growing
penalty or a moving front re-ranks what a swarm remembers.
"""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from swarm.arrays import Floats, Ints, pick
from swarm.candidates import pareto
from swarm.candidates.archive import Archive
from swarm.errors import require
from swarm.space import Space

_MOST_ON_FRONT = 200
_MAX_WEIGHT = 1e100


@dataclass(frozen=True)
class Penalty:
    """A penalty method: rank by `value + weight * violation**2` and not by feasibility first.

    Args:
        weight: The weight at first.
        growth: Each generation multiplies the weight by `1 + growth * share infeasible`.
    """

    weight: float = 500.0
    _: KW_ONLY
    growth: float = 0.0

    def __post_init__(self) -> None:
        require(self.weight > 0 and self.growth >= 0, "a penalty needs weight > 0 and growth >= 0")


class Ranking:
    """The ranking for one objective. Lower merit is better, and a failure is infinite."""

    def __init__(self, archive: Archive, penalty: Penalty | None) -> None:
        self.archive = archive
        self._penalty = penalty
        self._weight = penalty.weight if penalty else 0.0
        self._constrained = False
        self._ceiling = 0.0

    def observe(self, ids: Ints) -> None:
        """Take in a generation."""
        infeasible = np.count_nonzero(self.archive.violation.take(ids))
        if not infeasible and not self._constrained:
            return
        if self._penalty:
            growth = 1 + self._penalty.growth * infeasible / len(ids)
            self._weight = min(self._weight * growth, _MAX_WEIGHT)
        values = self.archive.values[ids if self._constrained else slice(self.archive.count)]
        self._ceiling = float(np.max(values, where=np.isfinite(values), initial=self._ceiling))
        self._constrained = True

    @property
    def has_boundary(self) -> bool:
        """Whether feasibility comes first, and some candidate was found to lack it."""
        return self._constrained and not self._penalty

    def values(self, ids: Ints) -> Floats:
        """The objectives with any penalty added, on a last axis."""
        values = self.archive.values[ids]
        if self._penalty:
            values += self._weight * self.archive.violation[ids][..., None] ** 2
        return values

    def violation(self, ids: Ints) -> Floats:
        """The violation that `values` does not already account for."""
        return np.zeros(ids.shape) if self._penalty else self.archive.violation[ids]

    def merit(self, ids: Ints) -> Floats:
        if not self._constrained:
            return self.archive.values.take(ids)
        return self._feasible_first(self.values(ids)[..., 0], ids, self._ceiling)

    def _feasible_first(self, merit: Floats, ids: Ints, ceiling: float) -> Floats:
        """Deb's rule: the infeasible follow the worst feasible, in order of violation."""
        violation = self.violation(ids)
        return np.where(violation > 0, (1 + ceiling) * (1 + violation), merit)

    def leaders(self, points: Floats, ids: Ints) -> Floats:
        """The point for each of these particles to follow; it broadcasts against `points`."""
        return pick(points, self.merit(ids).argmin(axis=1, keepdims=True))


class FrontRanking(Ranking):
    """The ranking for several objectives: merit and leaders come from an archive of the front."""

    def __init__(
        self, archive: Archive, penalty: Penalty | None, space: Space, rng: np.random.Generator
    ) -> None:
        super().__init__(archive, penalty)
        self._space, self._rng = space, rng
        self._front = np.empty(0, dtype=np.int64)

    def observe(self, ids: Ints) -> None:
        super().observe(ids)
        pool = self.archive.complete(np.union1d(self._front, ids), or_earlier=True)
        pool = pool[self.violation(pool) == 0]
        front = pool[pareto.non_dominated(self.values(pool))]
        if len(front) > _MOST_ON_FRONT:
            roomiest = np.argsort(-pareto.crowding(self.values(front)), kind="stable")
            front = front[roomiest[:_MOST_ON_FRONT]]
        self._front = front

    def merit(self, ids: Ints) -> Floats:
        flat = ids.ravel()
        values = self.values(flat)
        lag = np.zeros(len(flat))
        if len(self._front):
            is_self = flat[:, None] == self._front
            lag = pareto.maximin(values, self.values(self._front), is_self)
        # Squashed into (-2, 2), so that 2 is a ceiling for the feasible.
        merit = np.where(np.isfinite(values[:, 0]), np.arctan(lag), np.inf)
        return self._feasible_first(merit, flat, 2.0).reshape(ids.shape)

    def leaders(self, points: Floats, ids: Ints) -> Floats:
        if not len(self._front):
            return super().leaders(points, ids)
        gaps = pareto.crowding(self.values(self._front))
        first, second = self._rng.integers(len(gaps), size=(2, *ids.shape))
        winners = self._front[np.where(gaps[first] >= gaps[second], first, second)]
        return self._space.locate(self.archive.codes[winners])

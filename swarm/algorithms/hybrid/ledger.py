"""One problem of a search, as the stages of the hybrid see it."""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np

from swarm.algorithms._context import Proposal, Scored, SearchContext
from swarm.arrays import Array, Floats, Ints
from swarm.space import Space

ROUNDING = 1e-13  # A difference below this share of a value may be a rounding error.
Returned = TypeVar("Returned")
# A stage yields proposals for one problem, and may return what the next stage needs.
Stage = Generator[Proposal, Scored, Returned]


def numeric_axes(space: Space) -> Ints:
    """The axes that have an order and more than one value."""
    return np.flatnonzero(~space.unordered & (space.levels > 1))


class Evaluated(NamedTuple):
    """Points with a row each, as they were scored.

    Attributes:
        merit: Lower is better, and a failure is infinite.
        as_proposed: The search moved none of them.
    """

    points: Floats
    ids: Ints
    merit: Floats
    as_proposed: bool


class Ledger:
    """Gets one problem's points evaluated, and keeps its best point.

    Attributes:
        numeric: The axes that have an order and more than one value.
        real: Those of them that are not whole numbers.
        best: The best point so far, and `best_id` its candidate.
    """

    def __init__(self, context: SearchContext, problem: int) -> None:
        self.context, self.problem, space = context, problem, context.space
        self.numeric, self.real = numeric_axes(space), np.flatnonzero(np.isinf(space.levels))
        self.best, self.best_id = np.full(space.dimensions, 0.5), -1
        self._has_met_estimates = False

    @property
    def best_merit(self) -> float:
        return self.merit_of(self.best_id)

    @property
    def remaining(self) -> float:
        """About how many evaluations are left, also once the budget has been raised."""
        return (1 - self.context.progress) * max(self.context.budget, self.context.spent)

    @property
    def is_exact(self) -> bool:
        """Whether differences between merits are those of the objective itself."""
        ranking = self.context.ranking
        return not (self.context.noisy or ranking.has_boundary or self._has_met_estimates)

    def merit_of(self, candidate: int) -> float:
        return float(self.context.ranking.merit(np.array([candidate]))[0])

    def evaluate(self, points: Floats, move: str | Array) -> Stage[Evaluated]:
        """Propose these rows, and take in their outcomes."""
        proposed = points[None]
        scored = yield Proposal(proposed, move if isinstance(move, str) else move[None])
        points, ids = scored.points[0], scored.ids[0]
        merit = self.context.ranking.merit(ids)
        archive, first = self.context.ranking.archive, merit.argmin()
        self._has_met_estimates |= bool(archive.is_estimate(ids).any())
        if self.best_id < 0 or merit[first] < self.best_merit:
            self.best, self.best_id = points[first], ids[first]
        as_proposed = scored.points is proposed or np.array_equal(scored.points, proposed)
        return Evaluated(points, ids, merit, as_proposed)


def varied(point: Floats, axes: Ints, coordinates: Floats) -> Floats:
    """Copies of a point, with a row of `coordinates` each in place of its own on these axes."""
    if len(axes) == len(point):
        return coordinates
    points = np.tile(point, (len(coordinates), 1))
    points[:, axes] = coordinates
    return points

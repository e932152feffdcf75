"""What every algorithm is given, and what it gives back."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swarm.arrays import Array, Flags, Floats, Ints
from swarm.space import Space

if TYPE_CHECKING:
    from swarm.search.ranking import Ranking


class Proposal(NamedTuple):
    """Points to score, and the name of the move that made them all, or of each."""

    points: Floats
    move: str | Array


class Scored(NamedTuple):
    """Points as they were scored, and the ids under which the ranking knows them."""

    points: Floats
    ids: Ints


Proposals = Generator[Proposal, Scored, None]


@dataclass
class Arena:
    """`progress` runs from 0 to 1 as the budget is spent."""

    space: Space
    problems: int
    budget: int
    rng: np.random.Generator
    ranking: "Ranking"
    progress: float = 0.0

    def uniform(self, count: int) -> Floats:
        return self.rng.random((self.problems, count, self.space.dimensions))

    def scatter(self, count: int) -> Proposal:
        """A Latin hypercube: along each axis, one point in each of `count` equal slices."""
        slices = self.uniform(count).argsort(axis=1)
        return Proposal((slices + self.uniform(count)) / count, "scatter")


class Memory:
    """The best point that each particle has found."""

    def __init__(self, arena: Arena, first: Scored) -> None:
        self._ranking = arena.ranking
        self.points, self.ids = first.points.copy(), first.ids.copy()

    def offer(self, scored: Scored) -> Flags:
        """Keep each point that is no worse, and flag those that are strictly better."""
        new, old = self._ranking.merit(scored.ids), self.merit()
        # Taking ties lets a particle drift across a plateau.
        kept = new <= old
        np.copyto(self.points, scored.points, where=kept[..., None])
        np.copyto(self.ids, scored.ids, where=kept)
        return new < old

    def merit(self) -> Floats:
        return self._ranking.merit(self.ids)

    def leaders(self) -> Floats:
        return self._ranking.leaders(self.points, self.ids)

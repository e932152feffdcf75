"""What every algorithm is given, and what it gives back."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from swarm.arrays import Array, Flags, Floats, Ints
from swarm.candidates.outcome import LocalSearch
from swarm.candidates.peaks import distinct_optima, shortlist
from swarm.errors import require
from swarm.space import Space

if TYPE_CHECKING:
    from swarm.candidates.ranking import Ranking


class Proposal(NamedTuple):
    """What an algorithm yields: points to score.

    Args:
        points: In the unit cube, in the shape (problems, candidates, dimensions).
        move: For the history, the name of the move that made them all, or of each.
        local_search: A local solver to start at each point. The point where it ends is scored.
    """

    points: Floats
    move: str | Array
    local_search: LocalSearch | None = None


class Scored(NamedTuple):
    """What an algorithm is told: its proposal, as it was scored.

    Attributes:
        points: The proposed points, except any that the search has repaired or replaced.
        ids: Their candidate ids, by which `context.ranking.merit` compares them.
        replaced: Flags those that made way for a start point or a fresh random one.
    """

    points: Floats
    ids: Ints
    replaced: Flags | None = None


_MOST_PARTICLES = 200
Shared = TypeVar("Shared")
Schedule = float | tuple[float, float]
Sizes = int | tuple[int, int]
Proposals = Generator[Proposal, Scored, None]


def shrinking_sizes(budget: int, per_root: float, least: int) -> Sizes:
    """A swarm that grows with the root of the budget, and shrinks to a fifth as that is spent."""
    first = min(max(round(per_root * budget**0.5), least), _MOST_PARTICLES)
    return first, max(first // 5, least)


def check_sizes(particles: Sizes | None, least: int) -> None:
    sizes = np.ravel(least if particles is None else particles)
    require(
        len(sizes) in (1, 2) and sizes.dtype.kind == "i" and sizes[0] >= sizes[-1] >= least,
        f"particles must be a count of {least} or more, or two counts to fall from and to",
    )


@dataclass
class SearchContext:
    """What an algorithm may know: the space, the random generator and the share of budget spent.

    Attributes:
        space: It has `dimensions`, and flags the `unordered` axes, those of choices and bits.
        problems: How many independent searches advance together; mostly one.
        budget: The evaluations of each.
        rng: The only source of randomness that an algorithm may use.
        ranking: Compares candidates: `ranking.merit(scored.ids)` is lower for the better ones.
        progress: Runs from 0 to 1 as the budget is spent.
        spent: The evaluations so far, of the problem that has had the most.
        noisy: The objective gives different values at one point.
        cost: The user's function for the cost of evaluating candidates, if there is one.
        constraints: A function that gives the cheap constraints' values at rows of points, or None.
        prunes_curves: Candidates are pruned by their learning curves, once one has finished.
        subswarms: How many generators of the algorithm take turns.
    """

    space: Space
    problems: int
    budget: int
    rng: np.random.Generator
    ranking: "Ranking"
    progress: float = 0.0
    spent: int = 0
    noisy: bool = False
    cost: Callable[[dict[str, Array]], Floats] | None = None
    constraints: Callable[[Floats], Floats] | None = None
    prunes_curves: bool = False
    subswarms: int = 1
    _shared: dict[Any, Any] = field(default_factory=dict)

    def shared(self, make: Callable[["SearchContext"], Shared]) -> Shared:
        """Return an object that all subswarms share. `make` is called once, to create it."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return self._shared[make]

    @property
    def objectives(self) -> int:
        """How many values the objective returns."""
        return int(self.ranking.archive.values.shape[1])

    def scheduled(self, setting: Schedule) -> float:
        """A setting's value now: one number, or a straight line from a first to a last."""
        if not isinstance(setting, tuple | list):
            return setting
        return setting[0] + (setting[1] - setting[0]) * self.progress

    def uniform(self, count: int) -> Floats:
        """`count` random points for each problem."""
        return self.rng.random((self.problems, count, self.space.dimensions))

    def latin_hypercube(self, count: int) -> Proposal:
        """A Latin hypercube: along each axis, one point in each of `count` equal slices."""
        slices = self.uniform(count).argsort(axis=1)
        return Proposal((slices + self.uniform(count)) / count, "scatter")

    def peaks(self, count: int, radius: float) -> Floats:
        """The best distinct optima so far, and random points where there are too few."""
        centres, archive = self.uniform(count), self.ranking.archive
        scored = archive.complete(np.arange(archive.count))
        for problem in range(self.problems):
            ids = shortlist(archive.best_first(archive.of_problem(problem, scored)))
            points = self.space.locate(archive.codes[ids])
            found = distinct_optima(points, count, radius)
            centres[problem, : len(found)] = points[found]
        return centres

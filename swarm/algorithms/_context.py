"""What every algorithm is given, and what it gives back."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numba
import numpy as np

from swarm.algorithms._moves import clip, few_axes, levy, switch, switch_chance
from swarm.arrays import Array, Flags, Floats, Ints, pick
from swarm.candidates.outcome import LocalSearch
from swarm.candidates.peaks import distinct_optima, shortlist
from swarm.errors import require
from swarm.space import Space

if TYPE_CHECKING:
    from swarm.candidates.ranking import Ranking


class Proposal(NamedTuple):
    """Points to score, and the name of the move that made them all, or of each.

    A `local_search` starts at each point, and what is scored is where it ends.
    """

    points: Floats
    move: str | Array
    local_search: LocalSearch | None = None


class Scored(NamedTuple):
    """Points as they were scored, and the ids under which the ranking knows them.

    `replaced` flags the proposals that made way for a start point or a fresh random one.
    """

    points: Floats
    ids: Ints
    replaced: Flags | None = None


Shared = TypeVar("Shared")
Schedule = float | tuple[float, float]
Sizes = int | tuple[int, int]
Proposals = Generator[Proposal, Scored, None]


def shrinking_sizes(budget: int, per_root: float, least: int) -> Sizes:
    """A swarm that grows with the root of the budget, and shrinks to a fifth as that is spent."""
    first = min(max(round(per_root * budget**0.5), least), 200)
    return first, max(first // 5, least)


def check_sizes(particles: Sizes | None, least: int) -> None:
    sizes = np.ravel(least if particles is None else particles)
    require(
        len(sizes) in (1, 2) and sizes.dtype.kind == "i" and sizes[0] >= sizes[-1] >= least,
        f"particles must be a count of {least} or more, or two counts to fall from and to",
    )


@dataclass
class SearchContext:
    """`progress` runs from 0 to 1 as the budget is spent."""

    space: Space
    problems: int
    budget: int
    rng: np.random.Generator
    ranking: "Ranking"
    progress: float = 0.0
    noisy: bool = False
    cost: Callable[[dict[str, Array]], Floats] | None = None
    subswarms: int = 1
    _shared: dict[Any, Any] = field(default_factory=dict)

    def shared(self, make: Callable[["SearchContext"], Shared]) -> Shared:
        """What `make` gives, made once for all subswarms."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return self._shared[make]

    @property
    def objectives(self) -> int:
        return int(self.ranking.archive.values.shape[1])

    def scheduled(self, setting: Schedule) -> float:
        """A setting's value now: one number, or a straight line from a first to a last."""
        if not isinstance(setting, tuple | list):
            return setting
        return setting[0] + (setting[1] - setting[0]) * self.progress

    def uniform(self, count: int) -> Floats:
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
            ids = shortlist(archive.best_first(scored[archive.problem[scored] == problem]))
            points = self.space.locate(archive.codes[ids])
            found = distinct_optima(points, count, radius)
            centres[problem, : len(found)] = points[found]
        return centres


class PersonalBests:
    """The best point that each particle has found."""

    def __init__(self, context: SearchContext, first: Scored) -> None:
        self._context, self._ranking = context, context.ranking
        self.points, self.ids = first.points.copy(), first.ids.copy()

    def offer(self, scored: Scored) -> Flags:
        """Keep each point that is no worse, and flag those that are strictly better."""
        new, old = self._ranking.merit(scored.ids), self.merit()
        improved = _keep_no_worse(self.points, self.ids, old, scored.points, scored.ids, new)
        if self._context.subswarms > 1:
            self._follow_other_subswarms()
        return improved

    def _follow_other_subswarms(self) -> None:
        """The leader takes the whole search's best point, if that is better."""
        context, archive = self._context, self._ranking.archive
        # A front is shared already, and a layer keeps to its own optimum.
        if context.objectives == 1 and len(self.ids) == context.problems:
            leader = self.merit().argmin(axis=1)[:, None]
            own, best = pick(self.ids, leader), archive.incumbents()[:, None]
            is_better = (best >= 0) & (self._ranking.merit(best) < self._ranking.merit(own))
            point = context.space.locate(archive.codes[best])
            point = np.where(is_better[..., None], point, pick(self.points, leader))
            self.replace(leader, Scored(point, np.where(is_better, best, own)))

    def replace_worst(self, scored: Scored) -> None:
        """Put these points in place of the worst, however they score. The best always stays."""
        count = min(scored.ids.shape[1], self.ids.shape[1] - 1)
        worst = self.merit().argsort(axis=1, kind="stable")[:, -count:]
        self.replace(worst, Scored(scored.points[:, :count], scored.ids[:, :count]))

    def replace(self, particles: Ints, scored: Scored) -> None:
        places = np.arange(len(self.ids))[:, None], particles
        self.points[places], self.ids[places] = scored.points, scored.ids

    def shrink(self, count: int, *alongside: Array) -> list[Array]:
        """Keep the best `count` particles in their order, here and in each array `alongside`."""
        if count >= self.ids.shape[1]:
            return list(alongside)
        kept = np.sort(self.merit().argsort(axis=1, kind="stable")[:, :count], axis=1)
        self.points, self.ids = pick(self.points, kept), pick(self.ids, kept)
        return [pick(array, kept) for array in alongside]

    def along_front(self, proposal: Proposal) -> Proposal:
        """With several objectives, make half the proposals from two points of the front instead.

        A swarm left to itself gathers at whichever end of the front it finds first.
        """
        rng, points = self._context.rng, proposal.points
        if self._context.objectives == 1:
            return proposal
        space = self._context.space
        crossed = np.where(rng.random(points.shape) < 0.5, self.leaders(), self.leaders())
        varied = clip(crossed + few_axes(rng, points.shape) * 0.05 * levy(rng, points.shape))
        varied = switch(rng, varied, space, switch_chance(space))
        chosen = rng.random(self.ids.shape) < 0.5
        return Proposal(
            np.where(chosen[..., None], varied, points), np.where(chosen, "front", proposal.move)
        )

    def merit(self) -> Floats:
        return self._ranking.merit(self.ids)

    def leaders(self) -> Floats:
        return self._ranking.leaders(self.points, self.ids)


@numba.njit(cache=True)
def _keep_no_worse(
    points: Floats, ids: Ints, merit: Floats, new_points: Floats, new_ids: Ints, new_merit: Floats
) -> Flags:
    for k, i in np.ndindex(ids.shape):
        if new_merit[k, i] <= merit[k, i]:  # Taking ties lets a particle drift across a plateau.
            ids[k, i] = new_ids[k, i]
            for d in range(points.shape[2]):
                points[k, i, d] = new_points[k, i, d]
    return new_merit < merit

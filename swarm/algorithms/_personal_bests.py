"""A swarm's memory: the best point that each of its particles has found."""

import numpy as np

from swarm.algorithms._context import Proposal, Scored, SearchContext
from swarm.algorithms._moves import clip, few_axes, levy, switch, switch_chance
from swarm.arrays import Array, Flags, Floats, Ints, pick
from swarm.compiling import compiled

_FRONT_MUTATION = 0.05  # The scale of a Lévy step from a point of the front, in ranges.


class PersonalBests:
    """The best point that each particle has found, under any constraints and objectives.

    Args:
        context: The `SearchContext` that `propose` was given.
        first: The swarm's first generation.

    Attributes:
        points: Those points, in the shape (problems, particles, dimensions).
        ids: Their candidate ids.
    """

    def __init__(self, context: SearchContext, first: Scored) -> None:
        self._context, self._ranking = context, context.ranking
        self.points, self.ids = first.points.copy(), first.ids.copy()

    def offer(self, scored: Scored) -> Flags:
        """Keep each point that is no worse, and flag those that are strictly better."""
        new, old = self._ranking.merit(scored.ids), self.merit()
        _keep_no_worse(self.points, self.ids, old, scored.points, scored.ids, new)
        if self._context.subswarms > 1:
            self._follow_other_subswarms()
        return new < old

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
        """Make these the best points of these particles, however they score."""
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
        varied = clip(
            crossed + few_axes(rng, points.shape) * _FRONT_MUTATION * levy(rng, points.shape)
        )
        varied = switch(rng, varied, space, switch_chance(space))
        chosen = rng.random(self.ids.shape) < 0.5
        return Proposal(
            np.where(chosen[..., None], varied, points), np.where(chosen, "front", proposal.move)
        )

    def merit(self) -> Floats:
        """How each ranks now. Lower is better."""
        return self._ranking.merit(self.ids)

    def leaders(self) -> Floats:
        """The point for each particle to follow: the best, or with several objectives a draw
        from the front. It broadcasts against `points`."""
        return self._ranking.leaders(self.points, self.ids)


@compiled
def _keep_no_worse(
    points: Floats, ids: Ints, merit: Floats, new_points: Floats, new_ids: Ints, new_merit: Floats
) -> None:
    for k in range(ids.shape[0]):
        for i in range(ids.shape[1]):
            if new_merit[k, i] <= merit[k, i]:  # Taking ties lets a particle cross a plateau.
                ids[k, i] = new_ids[k, i]
                for d in range(points.shape[2]):
                    points[k, i, d] = new_points[k, i, d]

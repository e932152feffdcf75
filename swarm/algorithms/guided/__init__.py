"""A swarm that proposes many moves, and evaluates only the few that a surrogate favours."""

from dataclasses import dataclass, replace

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._context import Proposal, Proposals, SearchContext
from swarm.algorithms._threads import on_one_thread
from swarm.algorithms.guided.proposer import GuidedSwarm, feature_axes
from swarm.errors import require
from swarm.space import Space

MOST_FEATURES = 500  # Beyond this, a fit takes longer than most objectives do.
# From benchmarks/choosing.py. Past these, the objective is probably cheaper than the surrogate.
_SUITED_BUDGET_AN_AXIS = 150
_MOST_SUITED_BUDGET = 1000
_MOST_SUITED_FEATURES = 300
_USUAL_BATCH = 4


@dataclass(frozen=True, kw_only=True)
class Guided(Algorithm):
    """A swarm that evaluates only the moves which a model of the results finds promising.

    It suits objectives that cost more than a few milliseconds. The best points so far are the
    particles. Each generation they propose hundreds of PSO, differential, Lévy and local moves. A
    Gaussian process of the neighbourhood picks those with the most expected gain for their cost.
    While it cannot rank the points that it has seen, moves are taken as they come.

    >>> import swarm
    >>> space = {"x": swarm.Float(-5, 5, size=3)}
    >>> swarm.minimize(lambda p: sum((p["x"] - 1) ** 2), space, "guided", 60).best_value < 0.01
    True

    Args:
        batch: Candidates in flight, and so the most workers that can be busy. Fewer need fewer
            evaluations in all.
        particles: How many of the best points propose moves.
        moves: How many moves are screened for each one evaluated. 1 turns the screening off.
    """

    batch: int | None = None
    particles: int = 8
    moves: int = 100

    def __post_init__(self) -> None:
        require(self.batch is None or self.batch >= 1, "batch must be 1 or more")
        require(self.particles >= 2 and self.moves >= 1, "guided needs 2 particles and 1 move")

    def suited_to(self, space: Space, budget: int, objectives: int) -> "Guided":
        require(
            can_model(space),
            f"guided models up to {MOST_FEATURES} axes and options; use cuckoo or cascade",
        )
        return replace(self, batch=self.batch or _USUAL_BATCH)

    def one_at_a_time(self, batch: int) -> "Guided":
        # A larger batch is asked for to save time, so it gets no more proposals in all.
        moves = max(self.moves * _USUAL_BATCH // max(batch, _USUAL_BATCH), 1)
        return replace(self, batch=batch, moves=moves)

    def swarm_for(self, context: SearchContext, problem: int) -> GuidedSwarm:
        """The swarm of one problem."""
        batch = self.batch or _USUAL_BATCH
        return GuidedSwarm(context, problem, batch, self.particles, self.moves)

    def _swarms(self, context: SearchContext) -> list[GuidedSwarm]:
        return [self.swarm_for(context, problem) for problem in range(context.problems)]

    def propose(self, context: SearchContext) -> Proposals:
        return on_one_thread(self._proposals(context))

    def _proposals(self, context: SearchContext) -> Proposals:
        swarms = context.shared(self._swarms)
        while True:
            points, moves = zip(*(swarm.next_points() for swarm in swarms), strict=True)
            yield Proposal(np.array(points), np.array(moves))


def can_model(space: Space) -> bool:
    """Whether the surrogate takes a space of this size at all."""
    return len(feature_axes(space)) <= MOST_FEATURES


def guided_suits(space: Space, budget: int) -> bool:
    """Whether the budget is so small that a Gaussian process pays to the end of it."""
    few = min(_SUITED_BUDGET_AN_AXIS * max(space.dimensions, 2), _MOST_SUITED_BUDGET)
    return budget <= few and len(feature_axes(space)) <= _MOST_SUITED_FEATURES

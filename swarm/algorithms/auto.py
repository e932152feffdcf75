"""The default algorithm."""

from dataclasses import dataclass

from swarm.algorithms import Algorithm
from swarm.algorithms._arena import Arena, Proposals
from swarm.algorithms.cascade import Cascade
from swarm.algorithms.guided import Guided, feature_axes
from swarm.space import Space

# The crossings measured by benchmarks/choosing.py.
_MOST_GUIDED_BUDGET, _MOST_GUIDED_FEATURES = 1000, 100


@dataclass(frozen=True, kw_only=True)
class Auto(Algorithm):
    """`guided` where evaluations are few, and `cascade` elsewhere. Results name the one chosen."""

    def suited_to(self, space: Space, budget: int, objectives: int) -> Algorithm:
        fits = budget <= _MOST_GUIDED_BUDGET and len(feature_axes(space)) <= _MOST_GUIDED_FEATURES
        chosen = Guided() if fits and objectives == 1 else Cascade()
        return chosen.suited_to(space, budget, objectives)

    def propose(self, arena: Arena) -> Proposals:
        return self.suited_to(arena.space, arena.budget, arena.objectives).propose(arena)

"""The default algorithm."""

from dataclasses import dataclass

from swarm.algorithms import Algorithm
from swarm.algorithms._context import Proposals, SearchContext
from swarm.algorithms.cascade import Cascade
from swarm.algorithms.guided import Guided, feature_axes
from swarm.space import Space

# From benchmarks/choosing.py. In few dimensions cascade soon catches up. In many it does not, but
# past a thousand evaluations the objective is probably cheaper than the surrogate.
_GUIDED_BUDGET_AN_AXIS = 150
_MOST_GUIDED_BUDGET = 1000
_MOST_GUIDED_FEATURES = 300


@dataclass(frozen=True, kw_only=True)
class Auto(Algorithm):
    """The default: `guided` where evaluations are few, and `cascade` elsewhere.

    A curve fit makes it `pso_plus`. Results name the one chosen.
    """

    def suited_to(self, space: Space, budget: int, objectives: int) -> Algorithm:
        few = min(_GUIDED_BUDGET_AN_AXIS * max(space.dimensions, 2), _MOST_GUIDED_BUDGET)
        fits = budget <= few and len(feature_axes(space)) <= _MOST_GUIDED_FEATURES
        chosen = Guided() if fits and objectives == 1 else Cascade()
        return chosen.suited_to(space, budget, objectives)

    def propose(self, context: SearchContext) -> Proposals:
        return self.suited_to(context.space, context.budget, context.objectives).propose(context)

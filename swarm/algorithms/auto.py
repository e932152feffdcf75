"""The default algorithm."""

from dataclasses import dataclass

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._context import Proposals, SearchContext
from swarm.algorithms.cascade import Cascade
from swarm.algorithms.guided import Guided, guided_suits
from swarm.algorithms.hybrid import MOST_AXES, Hybrid
from swarm.algorithms.hybrid.ledger import numeric_axes
from swarm.algorithms.hybrid.stages import opening_size
from swarm.space import Space


@dataclass(frozen=True, kw_only=True)
class Auto(Algorithm):
    """The default, which chooses an algorithm by the space and the budget.

    That is `hybrid`, but for three cases. It is `guided` where evaluations are few and BFGS could
    not help, `cascade` for very many axes or mostly choices, and `pso_plus` in a curve fit.
    Results name the one chosen.
    """

    def suited_to(self, space: Space, budget: int, objectives: int) -> Algorithm:
        is_real = np.isinf(space.levels[space.levels > 1]).all()
        can_descend = is_real and budget > opening_size(space.dimensions)
        is_mostly_numeric = len(numeric_axes(space)) >= space.unordered.sum()
        suits_hybrid = space.dimensions <= MOST_AXES and is_mostly_numeric
        chosen: Algorithm = Hybrid() if suits_hybrid else Cascade()
        if objectives == 1 and guided_suits(space, budget) and not (suits_hybrid and can_descend):
            chosen = Guided()
        return chosen.suited_to(space, budget, objectives)

    def propose(self, context: SearchContext) -> Proposals:
        return self.suited_to(context.space, context.budget, context.objectives).propose(context)

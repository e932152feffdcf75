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

_AMPLE_BUDGET_AN_AXIS = 700  # On mixed-integer BBOB, cascade ties at 300 and wins at 1,000.


@dataclass(frozen=True, kw_only=True)
class Auto(Algorithm):
    """The default, which chooses an algorithm by the space and the budget.

    That is `hybrid`, but for three cases. It is `guided` where evaluations are few and BFGS could
    not help, `cascade` for very many axes or mostly discrete ones, and `pso_plus` in a curve fit.
    Results name the one chosen.
    """

    def suited_to(self, space: Space, budget: int, objectives: int) -> Algorithm:
        discrete = int(np.sum(np.isfinite(space.levels) & (space.levels > 1)))
        suits_hybrid = space.dimensions <= MOST_AXES and not _suits_cascade(space, budget, discrete)
        can_descend = suits_hybrid and not discrete and budget > opening_size(space.dimensions)
        chosen: Algorithm = Hybrid() if suits_hybrid else Cascade()
        if objectives == 1 and guided_suits(space, budget) and not can_descend:
            chosen = Guided()
        return chosen.suited_to(space, budget, objectives)

    def propose(self, context: SearchContext) -> Proposals:
        return self.suited_to(context.space, context.budget, context.objectives).propose(context)


def _suits_cascade(space: Space, budget: int, discrete: int) -> bool:
    """CMA-ES settles on whole numbers and choices too soon, while a swarm keeps many in play."""
    is_mostly_choices = space.unordered.sum() > len(numeric_axes(space))
    is_ample = budget >= _AMPLE_BUDGET_AN_AXIS * space.dimensions
    return bool(is_mostly_choices or (is_ample and 2 * discrete > space.dimensions))

"""The default algorithm."""

from dataclasses import dataclass

from swarm.algorithms import Algorithm
from swarm.algorithms._arena import Arena, Proposals
from swarm.algorithms.pso import PSO
from swarm.space import Space


@dataclass(frozen=True, kw_only=True)
class Auto(Algorithm):
    """A particle swarm sized to the budget. Results are labelled with the algorithm chosen."""

    def suited_to(self, space: Space, budget: int, objectives: int) -> Algorithm:
        return PSO().suited_to(space, budget, objectives)

    def propose(self, arena: Arena) -> Proposals:
        return self.suited_to(arena.space, arena.budget, arena.objectives).propose(arena)

"""A particle swarm that hands its best points to a local solver."""

from dataclasses import dataclass, replace
from typing import Self, get_args

import numpy as np

from swarm.algorithms._context import Proposal, Proposals, Scored, SearchContext
from swarm.algorithms._personal_bests import PersonalBests
from swarm.algorithms.pso import PSO, Particles
from swarm.arrays import Floats, pick
from swarm.errors import require
from swarm.solvers import Solver
from swarm.solvers.powell import Powell
from swarm.space import Space

_MOST_POWELL_AXES = 200  # A sweep costs several evaluations an axis.


@dataclass(frozen=True, kw_only=True)
class PSOPlus(PSO):
    """PSO+ (Fu et al. 2019): after each move of the swarm, a solver improves its best points.

    In a curve fit, a solver's run is one evaluation, and the history counts its `calls`. For any
    other objective each call is an evaluation, and the solver makes one sweep an iteration.

    >>> import swarm
    >>> valley = lambda p: (p["x"] - 1) ** 2 + 30 * (p["y"] - 2 * p["x"]) ** 2
    >>> space = {"x": swarm.Float(-5, 5), "y": swarm.Float(-5, 5)}
    >>> swarm.minimize(valley, space, "pso_plus", budget=150).best_value < 1e-9
    True

    Args:
        solver: lm (Levenberg-Marquardt), gauss_newton, newton_cg or powell. Only powell works
            without residuals. By default, lm where it can.
        handed: How many points the solver gets each iteration.
        restart: A particle that was handed over starts afresh, so that the solver meets new
            basins. Otherwise it takes the solver's result and leads the swarm, as in the source.
        steps: The most steps in one run of the solver.
    """

    solver: Solver | None = None
    handed: int = 8
    restart: bool = True
    steps: int = 25

    def __post_init__(self) -> None:
        super().__post_init__()
        solvers = get_args(Solver)
        require(self.solver in (None, *solvers), f"solver is one of {', '.join(solvers)}")
        require(self.handed >= 1 and self.steps >= 1, "handed and steps must be 1 or more")

    @property
    def name(self) -> str:
        return "pso_plus"

    def suited_to(self, space: Space, budget: int, objectives: int) -> Self:
        require(
            self.solver in (None, "powell"),
            f"the solver {self.solver} needs residuals, which only a curve fit has; use powell",
        )
        return replace(super().suited_to(space, budget, objectives), solver="powell")

    def propose(self, context: SearchContext) -> Proposals:
        swarm = Particles(self, context, (yield self.first_generation(context)))
        space, best = context.space, swarm.best
        axes = np.flatnonzero(~space.unordered & (space.levels > 1))
        # On a front there is no one point to improve.
        has_solver = 0 < len(axes) <= _MOST_POWELL_AXES and context.objectives == 1
        solver = Powell(best.points[:, 0], best.merit()[:, 0], axes, 1 / space.levels)
        while True:
            if has_solver:
                yield from _sweep(context, solver, best)
            swarm.tell((yield swarm.ask()))


def _sweep(context: SearchContext, solver: Powell, best: PersonalBests) -> Proposals:
    """Improve the leader, which takes each gain."""
    leader = best.merit().argmin(axis=1)[:, None]
    solver.values[:] = np.inf  # A growing penalty may have re-ranked the solver's own point.
    solver.offer(best.points, best.merit())
    sweep = solver.sweep()
    points: Floats | None = next(sweep)
    while points is not None:
        scored = yield Proposal(points, "powell")
        merit = context.ranking.merit(scored.ids)
        pool = Scored(
            np.concatenate([pick(best.points, leader), scored.points], axis=1),
            np.concatenate([pick(best.ids, leader), scored.ids], axis=1),
        )
        winner = context.ranking.merit(pool.ids).argmin(axis=1)[:, None]
        best.replace(leader, Scored(pick(pool.points, winner), pick(pool.ids, winner)))
        try:
            points = sweep.send((scored.points, merit))
        except StopIteration:
            points = None

"""A particle swarm that hands its best points to a local solver."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from swarm.algorithms._context import PersonalBests, Proposal, Proposals, Scored, SearchContext
from swarm.algorithms._moves import few_axes
from swarm.algorithms.pso import PSO, Particles
from swarm.arrays import Floats, Ints, pick
from swarm.errors import require
from swarm.solvers import Descent, Solver
from swarm.solvers.powell import Powell
from swarm.space import Space

_PARTICLES_A_RUN = 3
_DECADES = 8
_MOST_POWELL_AXES = 200


@dataclass(frozen=True, kw_only=True)
class PSOPlus(PSO):
    """After each move of the swarm, a local solver improves its best points (Fu et al. 2019).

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

    def for_objective(self, *, least_squares: bool) -> "PSOPlus":
        require(
            least_squares or self.solver in (None, "powell"),
            f"the solver {self.solver} needs residuals, which only a curve fit has; use powell",
        )
        if not least_squares:
            return replace(self, solver="powell")
        require(not isinstance(self.particles, tuple), "in a curve fit, particles is one count")
        particles = self.particles or _PARTICLES_A_RUN * self.handed
        return replace(self, solver=self.solver or "lm", particles=particles)

    def propose(self, context: SearchContext) -> Proposals:
        assert self.particles
        flight = Particles(
            self, context, (yield context.latin_hypercube(round(context.scheduled(self.particles))))
        )
        yield from (self._with_descents if context.least_squares else self._with_sweeps)(
            context, flight
        )

    def _with_descents(self, context: SearchContext, flight: Particles) -> Proposals:
        assert self.solver
        best, descent = flight.best, Descent(self.solver, self.steps)
        while True:
            chosen = best.merit().argsort(axis=1, kind="stable")[:, : self.handed]
            ends = yield Proposal(pick(best.points, chosen), self.solver, descent)
            flight.place(chosen, ends)
            flown = flight.proposal()
            if self.restart:
                places = np.arange(len(chosen))[:, None], chosen
                flown.points[places] = _fresh_points(context, chosen.shape[1])
            scored = yield flown
            flight.land(scored)
            if self.restart:
                best.replace(chosen, Scored(pick(scored.points, chosen), pick(scored.ids, chosen)))

    def _with_sweeps(self, context: SearchContext, flight: Particles) -> Proposals:
        space, best = context.space, flight.best
        axes = np.flatnonzero(~space.unordered & (space.levels > 1))
        # On a front there is no one point to improve.
        has_solver = 0 < len(axes) <= _MOST_POWELL_AXES and context.objectives == 1
        solver = Powell(best.points[:, 0], best.merit()[:, 0], axes, 1 / space.levels)
        while True:
            if has_solver:
                yield from _sweep(context, solver, best)
            flight.land((yield flight.proposal()))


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


def _fresh_points(context: SearchContext, count: int) -> Floats:
    """Half are anywhere. The others are the best point so far with a few axes drawn anew."""
    archive, rng = context.ranking.archive, context.rng
    points = _of_any_magnitude(context.space, context.uniform(count), rng)
    incumbents: Ints = archive.incumbents()
    kept = ~few_axes(rng, points.shape) & (rng.random((*points.shape[:2], 1)) < 0.5)
    kept &= (incumbents >= 0)[:, None, None]
    return np.where(kept, context.space.locate(archive.codes[incumbents])[:, None], points)


def _of_any_magnitude(space: Space, points: Floats, rng: np.random.Generator) -> Floats:
    """Shrink half the points by random powers of ten, on the axes whose range holds zero."""
    holds_zero = (space.low <= 0) & (space.high >= 0) & (space.low < space.high)
    zero = space.locate(np.where(holds_zero, 0.0, space.low))
    depth = _DECADES * np.maximum(rng.uniform(-1, 1, (*points.shape[:2], 1)), 0)
    shrunk = zero + (points - zero) * 10 ** -(depth * rng.random(points.shape))
    return np.where(holds_zero, shrunk, points)

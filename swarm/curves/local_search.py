"""PSO+ on a least-squares objective, where a solver's whole run counts as one evaluation.

This is all that searches know of least squares. To their loop it is a `LocalSearch` like any other.
"""

from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._context import Proposal, Proposals, Scored, SearchContext
from swarm.algorithms._moves import few_axes
from swarm.algorithms.auto import Auto
from swarm.algorithms.pso import Particles
from swarm.algorithms.pso_plus import PSOPlus
from swarm.arrays import Floats, Ints, pick
from swarm.candidates.outcome import Detail, Outcomes, read_many
from swarm.errors import require
from swarm.solvers import LeastSquares, SolverOptions
from swarm.solvers.descent import descend
from swarm.space import Space

_PARTICLES_A_RUN = 3  # The swarm's size, for each point that the solver is handed.
_DECADES = 8  # How far below its range a parameter's true size may lie.


def for_least_squares(algorithm: Algorithm) -> Algorithm:
    """`auto` and `pso_plus` make use of the residuals. Other algorithms run as they are."""
    if type(algorithm) in (Auto, PSOPlus):
        return LeastSquaresPSO(**vars(algorithm))
    return algorithm


@dataclass(frozen=True)
class SolverRuns:
    """A local search: one run of a least-squares solver from each point."""

    descent: SolverOptions

    def __call__(
        self, objective: LeastSquares, space: Space, starts: Floats, problem: Ints
    ) -> Outcomes:
        started = perf_counter()
        ends = descend(objective, space, starts, problem, self.descent)
        values = objective.fitness(ends.cost, problem)
        outcomes = read_many(values, len(starts), 1, perf_counter() - started)
        for row, (end, calls) in enumerate(zip(ends.points.tolist(), ends.calls, strict=True)):
            outcomes.details.setdefault(row, Detail(notes={"calls": int(calls)}, end=end))
        return outcomes


@dataclass(frozen=True, kw_only=True)
class LeastSquaresPSO(PSOPlus):
    """Each iteration hands the best points to the solver, and then moves the swarm."""

    def suited_to(self, space: Space, budget: int, objectives: int) -> "LeastSquaresPSO":
        require(not isinstance(self.particles, tuple), "in a curve fit, particles is one count")
        particles = self.particles or _PARTICLES_A_RUN * self.handed
        return replace(self, solver=self.solver or "lm", particles=particles)

    def propose(self, context: SearchContext) -> Proposals:
        assert self.solver
        swarm = Particles(self, context, (yield self.first_generation(context)))
        best, runs = swarm.best, SolverRuns(SolverOptions(self.solver, self.steps))
        while True:
            chosen = best.merit().argsort(axis=1, kind="stable")[:, : self.handed]
            swarm.place(chosen, (yield Proposal(pick(best.points, chosen), self.solver, runs)))
            moved = swarm.ask()
            if self.restart:
                places = np.arange(len(chosen))[:, None], chosen
                moved.points[places] = _fresh_points(context, chosen.shape[1])
            scored = yield moved
            swarm.tell(scored)
            if self.restart:
                best.replace(chosen, Scored(pick(scored.points, chosen), pick(scored.ids, chosen)))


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

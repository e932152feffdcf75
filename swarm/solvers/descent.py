"""Running any local solver on a least-squares objective."""

import contextlib

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.solvers import LeastSquares, SolverOptions, SolverResult
from swarm.solvers.marquardt import marquardt
from swarm.solvers.powell import Powell
from swarm.space import Space


def descend(
    objective: LeastSquares, space: Space, starts: Floats, problem: Ints, options: SolverOptions
) -> SolverResult:
    """`starts` are codes, each of the problem that stands beside it."""
    with np.errstate(all="ignore"):  # Far from a fit, models overflow as a matter of course.
        if options.solver == "powell":
            return _powell(objective, space, starts, problem, options)
        if options.solver == "newton_cg":
            runs = [
                _newton_cg(objective, space, starts[row], problem[row : row + 1], options)
                for row in range(len(starts))
            ]
            return SolverResult(*map(np.concatenate, zip(*runs, strict=True)))
        return marquardt(
            lambda points, rows: objective.slopes(points, problem[rows]),
            starts,
            space.low,
            space.high,
            space.log,
            options,
        )


def _powell(
    objective: LeastSquares, space: Space, starts: Floats, problem: Ints, options: SolverOptions
) -> SolverResult:
    """All runs take their sweeps together, and each keeps the point at which it settled."""
    count, size = starts.shape
    cost, calls = objective.cost(starts, problem), np.ones(count, np.int64)
    solver = Powell(space.locate(starts), cost, np.arange(size), np.zeros(size))
    ends, going = starts.copy(), np.ones(count, bool)
    for _ in range(options.steps):
        sweep = solver.sweep()
        with contextlib.suppress(StopIteration):
            points = next(sweep)
            while True:
                values, each = np.full(points.shape[:2], np.inf), points.shape[1]
                codes = space.snap(points[going].reshape(-1, size))
                values[going] = objective.cost(codes, problem[going].repeat(each)).reshape(-1, each)
                calls += each * going
                points = sweep.send((points, values))
        moved = solver.values < cost
        ends[moved] = space.snap(solver.points[moved])
        going &= ~moved | (solver.values < (1 - options.tolerance) * cost)
        cost = solver.values.copy()
        if not going.any():
            break
    return SolverResult(ends, cost, calls)


def _newton_cg(
    objective: LeastSquares, space: Space, start: Floats, problem: Ints, options: SolverOptions
) -> SolverResult:
    """SciPy's truncated Newton method, which unlike its Newton-CG takes bounds."""
    from scipy.optimize import minimize

    best, least = start, np.inf

    def cost_and_gradient(point: Floats) -> tuple[float, Floats]:
        nonlocal best, least
        codes = space.snap(point[None])
        (cost,), (gradient,), _ = objective.slopes(codes, problem)
        if cost < least:
            best, least = codes[0], cost
        return cost, 2 * gradient * space.stretch(codes)[0]

    found = minimize(
        cost_and_gradient,
        space.locate(start),
        method="TNC",
        jac=True,
        bounds=[(0, 1)] * len(start),
        options={"maxfun": 3 * options.steps},
    )
    return SolverResult(best[None], np.array([least]), np.array([found.nfev]))

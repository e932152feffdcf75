"""Levenberg-Marquardt and Gauss-Newton within bounds, for many starts at once."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from swarm.arrays import Flags, Floats, Ints
from swarm.compiling import kernel
from swarm.solvers import NormalEquations, SolverOptions, SolverResult
from swarm.solvers.box import box_minimum

_MOST_DAMPING = 1e12  # Beyond this, steps are lost in rounding and the run ends.
_MOST_RELIEF = 0.1  # A good step multiplies the damping by no less than this.
_DAMPING_GROWTH = 6  # A refused step multiplies it by this.
# Near the optimum the gradient still says where to go when the cost is lost in rounding.
_ROUNDING = 1e-11


def marquardt(
    slopes: Callable[[Floats, Ints], NormalEquations],
    starts: Floats,
    low: Floats,
    high: Floats,
    log: Flags,
    options: SolverOptions,
) -> SolverResult:
    """Minimise a sum of squares within bounds, from each start.

    Each step solves (J'J + damping D) s = -J'r within the bounds. D is the diagonal of J'J for
    Levenberg-Marquardt, and J'J itself for Gauss-Newton, which merely shortens a failed step.

    `slopes` is given points and the start that each comes from. Steps multiply on `log` axes.
    """
    count, size = starts.shape
    rows, trial = np.arange(count), starts
    points, calls = starts.copy(), np.zeros(count, np.int64)
    known = NormalEquations(
        np.full(count, np.inf), np.zeros((count, size)), np.zeros((count, size, size))
    )
    damping, promised = np.full(count, options.damping), np.zeros(count)
    rule = (low, high, log, options.solver == "gauss_newton", options.tolerance)
    state: tuple[Any, ...] = (points, *known, damping, promised, calls, *rule)
    for _ in range(options.steps + 1):
        arguments: Any = (*slopes(trial, rows), *state)
        going, proposed = np.empty_like(rows), np.empty(trial.shape)
        if not (count := _advance(going, proposed, rows, trial, *arguments)):
            break
        rows, trial = going[:count], proposed[:count]
    return SolverResult(points, known.cost, calls)


@kernel(error_model="numpy")
def _advance(
    going: Ints, proposed: Floats,
    rows: Ints, trial: Floats, new_cost: Floats, new_gradient: Floats, new_curvature: Floats,
    points: Floats, cost: Floats, gradient: Floats, curvature: Floats,
    damping: Floats, promised: Floats, calls: Ints,
    low: Floats, high: Floats, log: Flags, gauss_newton: bool, tolerance: float,
) -> int:  # fmt: skip
    """Take or refuse each trial, and count the rows that go on.

    Those rows are written to the start of `going`, and their next trials to that of `proposed`.
    """
    count, size = 0, len(low)
    for place in range(len(rows)):
        row = rows[place]
        calls[row] += 1
        gain = cost[row] - new_cost[place]
        total = new_cost[place]
        for i in range(size):
            for j in range(size):
                total += new_curvature[place, i, j]
        if math.isfinite(total) and gain >= -_ROUNDING * new_cost[place]:
            if promised[row] > _ROUNDING * cost[row]:  # Nielsen's rule.
                damping[row] *= max(_MOST_RELIEF, 1 - (2 * gain / promised[row] - 1) ** 3)
            elif promised[row]:
                damping[row] *= _MOST_RELIEF
            cost[row] = new_cost[place]
            for i in range(size):
                points[row, i], gradient[row, i] = trial[place, i], new_gradient[place, i]
                for j in range(size):
                    curvature[row, i, j] = new_curvature[place, i, j]
        else:
            cost[row] = new_cost[place] if calls[row] == 1 else cost[row]
            damping[row] = max(_DAMPING_GROWTH * damping[row], 0.5 if gauss_newton else 1e-12)
        if not (0 < cost[row] < math.inf and damping[row] < _MOST_DAMPING):
            continue
        state = (points[row], cost[row], gradient[row], curvature[row], damping[row])
        promised[row] = _step(*state, low, high, log, gauss_newton, proposed[count])
        # Heavy damping also promises little, so a run ends only once its last step went well.
        is_settled = promised[row] <= tolerance * cost[row] * min(1.0, damping[row] ** -0.5)
        if not is_settled and promised[row] > 0:
            going[count] = row
            count += 1
    return count


@kernel(error_model="numpy")
def _step(
    point: Floats, cost: float, gradient: Floats, curvature: Floats, damping: float,
    low: Floats, high: Floats, log: Flags, gauss_newton: bool, trial: Floats,
) -> float:  # fmt: skip
    """Write the next point into `trial`, and give the fall in cost that it promises."""
    size = len(point)
    down, up, g = np.empty(size), np.empty(size), np.empty(size)
    plain, damped = np.empty((size, size)), np.empty((size, size))
    for i in range(size):
        down[i] = math.log(low[i] / point[i]) if log[i] else low[i] - point[i]
        up[i] = math.log(high[i] / point[i]) if log[i] else high[i] - point[i]
        unit = point[i] if log[i] else 1.0  # The chain rule, for a step in log(point).
        g[i] = gradient[i] * unit
        for j in range(size):
            plain[i, j] = curvature[i, j] * unit * (point[j] if log[j] else 1.0)
            damped[i, j] = plain[i, j] * (1 + damping) if gauss_newton else plain[i, j]
        if not gauss_newton:
            # The floor keeps a parameter with little effect from leaping to its bound.
            floor = cost / (up[i] - down[i]) ** 2 if up[i] > down[i] else 0.0
            damped[i, i] += damping * max(plain[i, i], floor)
    step, promised = box_minimum(damped, g, down, up), 0.0
    for i in range(size):
        promised -= 2 * g[i] * step[i]
        for j in range(size):
            promised -= step[i] * plain[i, j] * step[j]
        moved = point[i] * math.exp(step[i]) if log[i] else point[i] + step[i]
        trial[i] = low[i] if step[i] <= down[i] else high[i] if step[i] >= up[i] else moved
        trial[i] = min(max(trial[i], low[i]), high[i])
    return promised

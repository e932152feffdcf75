"""The minimum of a small convex quadratic within a box, compiled."""

import math

import numpy as np

from swarm.arrays import Flags, Floats
from swarm.compiling import kernel

# A column that is this nearly a sum of the others gets no step of its own.
_DEPENDENT = 1e-15


@kernel(error_model="numpy")
def box_minimum(curvature: Floats, gradient: Floats, low: Floats, high: Floats) -> Floats:
    """The s within [low, high] that minimises g's + s'As / 2, by active sets. Zero is in bounds."""
    size = len(gradient)
    step, slope, free = np.empty(size), np.empty(size), np.empty(size, np.bool_)
    direction, factor = np.empty(size), np.empty((size, size))
    for i in range(size):
        step[i], slope[i] = 0.0, gradient[i]
        is_held = (low[i] >= 0 and slope[i] > 0) or (high[i] <= 0 and slope[i] < 0)
        free[i] = not (is_held or low[i] == high[i])
    for _ in range(3 * size):
        _newton(curvature, slope, free, factor, direction)
        # Go along the Newton direction as far as the first bound, which then holds its axis.
        reach, wall = 1.0, -1
        for i in range(size):
            room = (high[i] if direction[i] > 0 else low[i]) - step[i]
            if abs(direction[i]) * reach > abs(room):
                reach, wall = room / direction[i], i
        for i in range(size):
            step[i] += reach * direction[i]
            for j in range(size):
                slope[j] += curvature[i, j] * reach * direction[i]
        if wall >= 0:
            step[wall], free[wall] = high[wall] if direction[wall] > 0 else low[wall], False
            continue
        # At the minimum of this face, release a bound from which the slope points inwards.
        for i in range(size):
            if not free[i] and (step[i] < high[i] if slope[i] < 0 else step[i] > low[i]):
                wall = i if slope[i] else wall
        if wall < 0:
            break
        free[wall] = True
    return step


@kernel(error_model="numpy")
def _newton(curvature: Floats, slope: Floats, free: Flags, factor: Floats, step: Floats) -> None:
    """Solve As = -g along the free axes, into `step`, by the Cholesky `factor` of A.

    A failed pivot's axis stays at zero.
    """
    size = len(slope)
    for j in range(size):
        step[j] = 0.0
        for i in range(j, size):
            factor[i, j] = 0.0
        pivot, rest = curvature[j, j], -slope[j]
        for k in range(j):
            pivot -= factor[j, k] * factor[j, k]
            rest -= factor[j, k] * step[k]
        if not (free[j] and pivot > _DEPENDENT * curvature[j, j]):
            continue
        factor[j, j] = math.sqrt(pivot)
        step[j] = rest / factor[j, j]
        for i in range(j + 1, size):
            entry = curvature[i, j]
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            factor[i, j] = entry / factor[j, j]
    for j in range(size - 1, -1, -1):
        if factor[j, j]:
            for i in range(j + 1, size):
                step[j] -= factor[i, j] * step[i]
            step[j] /= factor[j, j]

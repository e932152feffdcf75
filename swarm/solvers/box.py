"""The minimum of a small convex quadratic within a box, compiled."""

import math

import numba
import numpy as np

from swarm.arrays import Flags, Floats

# A column that is this nearly a sum of the others gets no step of its own.
_DEPENDENT = 1e-15


@numba.njit(cache=True, error_model="numpy")
def box_minimum(curvature: Floats, gradient: Floats, low: Floats, high: Floats) -> Floats:
    """The s within [low, high] that minimises g's + s'As / 2, by active sets. Zero is in bounds."""
    size = len(gradient)
    step, slope = np.zeros(size), gradient.copy()
    free = ~(((low >= 0) & (gradient > 0)) | ((high <= 0) & (gradient < 0)) | (low == high))
    for _ in range(3 * size):
        direction = _newton(curvature, slope, free)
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


@numba.njit(cache=True, error_model="numpy")
def _newton(curvature: Floats, slope: Floats, free: Flags) -> Floats:
    """Solve As = -g along the free axes by Cholesky. A failed pivot's axis stays at zero."""
    size = len(slope)
    factor, step = np.zeros((size, size)), np.zeros(size)
    for j in range(size):
        pivot, rest = curvature[j, j], -slope[j]
        for k in range(j):
            pivot -= factor[j, k] ** 2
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
    return step

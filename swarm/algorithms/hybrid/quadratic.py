"""A quadratic model of the objective: quick to fit, and exact near a smooth optimum."""

import math
from functools import cache

import numpy as np
from scipy.linalg import lapack

from swarm.arrays import Floats, Ints

_POINTS_A_TERM = 1.1  # The fewest for a fit, as in lq-CMA-ES (Hansen 2019).
_MOST_AXES_WITH_PRODUCTS = 20  # A fit's cost grows with the sixth power of this.
_WEIGHT_OF_THE_BEST = 20.0  # The worst point has a weight of one.
_RIDGE = 1e-13  # Relative to the diagonal. It only keeps the equations solvable.


def most_terms(axes: int) -> int:
    """How many coefficients the richest model of so many axes has."""
    return 1 + 2 * axes + (axes * (axes - 1) // 2 if axes <= _MOST_AXES_WITH_PRODUCTS else 0)


def fewest_points(axes: int) -> float:
    """How many points the plainest model needs."""
    return _POINTS_A_TERM * (axes + 1)


@cache
def _second_order_terms(axes: int, count: int) -> tuple[Ints, Ints]:
    """The two axes of each square, and then of each product, cut to `count` terms."""
    first, second = np.triu_indices(axes, 1)
    return np.append(np.arange(axes), first)[:count], np.append(np.arange(axes), second)[:count]


class QuadraticModel:
    """A plane, a sum of squares or a full quadratic: the richest that the points support.

    Better points weigh more in the fit.

    Args:
        points: A row each, at least `fewest_points` of them.
        values: Finite numbers.
        centre: The origin of the model's own coordinates.
        whitening: A matrix that takes offsets from it to coordinates of a similar size.
        colouring: Its inverse.
    """

    def __init__(
        self, points: Floats, values: Floats, centre: Floats, whitening: Floats, colouring: Floats
    ) -> None:
        count, axes = points.shape
        self._centre, self._whitening, self._colouring = centre, whitening, colouring
        sizes = (axes + 1, 2 * axes + 1, most_terms(axes))
        self._terms = max(size for size in sizes if _POINTS_A_TERM * size <= count)
        self._pairs = _second_order_terms(axes, self._terms - axes - 1)
        weights = np.empty(count)
        weights[values.argsort()] = np.linspace(_WEIGHT_OF_THE_BEST, 1, count)
        self._least = values.min()
        design = self._design(points) * weights[:, None]
        gram = design.T @ design
        gram.flat[:: self._terms + 1] *= 1 + _RIDGE
        gram.flat[:: self._terms + 1] += 1e-300
        _, self._coefficients, failure = lapack.dposv(
            gram, (weights * (values - self._least)) @ design, overwrite_a=True
        )
        if failure or not np.isfinite(self._coefficients).all():
            self._coefficients = np.zeros(self._terms)

    def _design(self, points: Floats) -> Floats:
        z = ((points - self._centre) @ self._whitening).T
        first, second = self._pairs
        return np.concatenate([np.ones((1, len(points))), z, z[first] * z[second]]).T

    def __call__(self, points: Floats) -> Floats:
        return self._least + self._design(points) @ self._coefficients

    def minimum(self, reach: float) -> Floats:
        """The point at which the model is lowest.

        Where it falls without end, the point lies downhill by `reach`, in whitened coordinates.
        """
        axes = len(self._centre)
        slope, half = self._coefficients[1 : axes + 1], np.zeros((axes, axes))
        half[self._pairs] = self._coefficients[axes + 1 :]
        curvatures, directions, _ = lapack.dsyev(half + half.T)
        slopes = slope @ directions
        least = math.hypot(*slope) / reach + 1e-300
        step = directions @ (-slopes / np.where(curvatures > 0, curvatures, least))
        return self._centre + np.nan_to_num(step @ self._colouring)

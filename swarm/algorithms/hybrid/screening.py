"""Screening a generation with a quadratic model, so that only its best part is evaluated.

The idea is that of lq-CMA-ES (Hansen, GECCO 2019). That checks the model after every few
evaluations. Here its recent errors set the share in advance, so that a generation is one batch.
"""

import math

import numpy as np

from swarm.algorithms.hybrid.distribution import SearchDistribution
from swarm.algorithms.hybrid.quadratic import QuadraticModel, fewest_points, most_terms
from swarm.arrays import Floats, Ints

_POINTS_A_TERM = 1.5  # The latest points that the model is fitted to.
# Errors are relative to the spread of a generation's predictions.
_HARMLESS_ERROR = 0.15  # Up to here, the fewest possible are evaluated.
_USELESS_ERROR = 0.8  # From here on, all are.
_LARGEST_ERROR = 1.5  # One bad generation counts for no more.
_ERROR_LEARNING_RATE = 0.3


class GenerationScreen:
    """A model of a run's latest points, and how much of a generation it can stand in for.

    Args:
        distribution: The run's. The model is fitted in its coordinates.
        fewest: So many of a generation are evaluated in any case.
    """

    def __init__(self, distribution: SearchDistribution, fewest: int) -> None:
        axes = len(distribution.mean)
        self._distribution, self._fewest = distribution, fewest
        self._most_points = max(int(_POINTS_A_TERM * most_terms(axes)), distribution.size)
        self._points, self._values = np.empty((0, axes)), np.empty(0)
        self._error = 1.0
        self.model: QuadraticModel | None = None

    @property
    def worth_evaluating(self) -> int:
        """How many of the next generation, from the best prediction down."""
        share = (self._error - _HARMLESS_ERROR) / (_USELESS_ERROR - _HARMLESS_ERROR)
        return max(math.ceil(share * self._distribution.size), self._fewest)

    def judge(self, predicted: Floats, evaluated: Ints, values: Floats) -> None:
        """Compare a generation's predictions with the values of the rows that were evaluated."""
        misses = (values - predicted[evaluated])[np.isfinite(values)]
        spread = np.ptp(predicted)  # Dividing by it first keeps the squares from overflowing.
        error = (misses / spread).std() / (predicted / spread).std() if len(misses) > 1 else 1.0
        error = error if error < _LARGEST_ERROR else _LARGEST_ERROR
        self._error += _ERROR_LEARNING_RATE * (error - self._error)

    def learn(self, points: Floats, values: Floats) -> None:
        """Refit the model with these points too."""
        distribution, sound = self._distribution, np.isfinite(values)
        self._points = np.concatenate([self._points, points[sound]])[-self._most_points :]
        self._values = np.concatenate([self._values, values[sound]])[-self._most_points :]
        if len(self._values) >= fewest_points(points.shape[1]):
            frame = distribution.mean, distribution.whitening, distribution.colouring
            self.model = QuadraticModel(self._points, self._values, *frame)

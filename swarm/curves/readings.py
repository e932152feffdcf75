"""A batch of curves' readings and their errors, as real numbers with independent noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from swarm.arrays import Array, Flags, Floats, Ints
from swarm.curves.predictors import as_numbers
from swarm.curves.projection import LOSSES, weigh
from swarm.errors import InputError, require

Loss = Literal["linear", "soft_l1", "huber", "cauchy"]


@dataclass(frozen=True)
class Whitening:
    """The linear map that makes a curve's values real, and their errors independent.

    Readings and model both pass through it, which leaves an ordinary weighted fit.

    Attributes:
        unused: Flags the points without a reading. They become zero, whatever the model gives.
        matrix: The inverse of the Cholesky factor of the errors' covariance, if one was given.
        is_complex: Whether the imaginary parts follow the real ones, as further points.
    """

    unused: Flags
    matrix: Floats | None = None
    is_complex: bool = False

    def __call__(self, values: Array) -> Floats:
        values = np.where(self.unused, 0, values)
        if self.matrix is not None:
            values = values @ self.matrix.T
        return np.hstack([values.real, values.imag]) if self.is_complex else values

    @property
    def constants(self) -> Floats:
        """What a constant curve becomes: a row for 1, and for complex readings one for i."""
        return self(np.outer([1, 1j] if self.is_complex else [1.0], np.ones(len(self.unused))))


@dataclass(frozen=True)
class Readings:
    """The data of a batch of curves, with a row for each.

    Attributes:
        y: The readings. A missing one is zero.
        weight: What each squared residual is multiplied by; zero for a missing reading.
        loss: Under a robust one, residuals beyond a curve's `scale` count for less.
        constants: Rows that span the constant curves, and share no point.
    """

    y: Floats
    weight: Floats
    loss: Loss
    scale: Floats
    constants: Floats

    @cached_property
    def count(self) -> Ints:
        """How many readings each curve has."""
        return np.count_nonzero(self.weight, axis=1)

    def best_constant(self, weight: Floats) -> Floats:
        """Return the constant curves that fit best under these weights."""
        levels = (weight * self.y) @ self.constants.T / (weight @ self.constants.T**2)
        return np.asarray(levels @ self.constants)

    @cached_property
    def total(self) -> Floats:
        """The sum of squares about the mean, by which R² is measured."""
        spread = self.y - self.best_constant(self.weight)
        return np.asarray((self.weight * spread**2).sum(axis=1))

    def under_loss(self, fitted: Floats) -> tuple[Floats, Floats]:
        """Return each curve's cost at these values, and the weight that the loss leaves a point."""
        weights, loss = np.empty(self.y.shape), LOSSES.index(self.loss)
        rows = zip(fitted, self.y, self.weight, self.scale, weights, strict=True)
        return np.array([weigh(f, y, w, loss, scale, out) for f, y, w, scale, out in rows]), weights

    @cached_property
    def arguments(self) -> tuple[Any, ...]:
        """The readings as the compiled kernels take them."""
        return self.y, self.weight, LOSSES.index(self.loss), self.scale


def read_errors(y: Array, weights: Any, sigma: Any) -> tuple[Floats, Floats | None]:
    """Return each reading's weight, and the covariance of a curve's errors if `sigma` is one.

    Raises:
        InputError: They do not match the readings, or a curve has no readings.
    """
    require(weights is None or sigma is None, "give sigma or weights, not both")
    covariance, name = None, "weights" if sigma is None else "sigma"
    given = as_numbers(next(one for one in (weights, sigma, 1.0) if one is not None), name)
    require(np.isrealobj(given), f"{name} must be real, also for complex readings")
    if sigma is not None and given.shape == (y.shape[1],) * 2 != y.shape:
        covariance, given = given, np.ones(1)
    try:
        given = np.broadcast_to(given, y.shape)
    except ValueError:
        raise InputError(f"{name} has shape {given.shape}, for {y.shape[1]} values of y") from None
    if sigma is not None:
        require((given[~np.isnan(y)] > 0).all(), "sigma must be above zero")
        given = np.where(np.isnan(y), 1.0, given) ** -2
    weight = np.where(np.isnan(y), 0.0, given)
    require(np.isfinite(weight).all() and (weight >= 0).all(), "weights must be finite and >= 0")
    require(not np.isinf(y[weight > 0]).any(), "y holds an infinite value")
    has_readings = weight.any(axis=1)
    require(has_readings.all(), f"curve {has_readings.argmin() + 1} has no readings")
    return np.ascontiguousarray(weight), covariance


def whitening_for(weight: Floats, covariance: Floats | None, *, is_complex: bool) -> Whitening:
    """Return the map for readings with these weights, whose errors may be correlated.

    Raises:
        InputError: The covariance is not one, or the curves do not share their points.
    """
    used = np.asarray(weight.any(axis=0))
    if covariance is None:
        return Whitening(~used, None, is_complex)
    require(weight[:, used].all(), "curves that share a matrix as sigma must share their gaps")
    among_used, matrix = np.ix_(used, used), np.zeros(covariance.shape)
    own = covariance[among_used]
    is_symmetric = np.allclose(own, own.T, atol=1e-8 * np.abs(np.diag(own)).max())
    require(is_symmetric, "a matrix as sigma must be symmetric and finite")
    try:
        matrix[among_used] = np.linalg.inv(np.linalg.cholesky(own))
    except np.linalg.LinAlgError:
        raise InputError("a matrix as sigma must be positive definite") from None
    return Whitening(~used, matrix, is_complex)

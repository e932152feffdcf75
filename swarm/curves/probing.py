"""What can be learned about a model by calling it: how to call it fast, and where it is linear."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm.arrays import Array, Flags, Floats
from swarm.errors import InputError, one_line, require

Function = Callable[..., Any]
_PROBES = 12  # Pairs of points at which the model is tried.
_MOST_PROBED_CELLS = 2**22  # Long curves get fewer pairs, to stay within this many values.


def parameter_names(function: Function, count: int) -> list[str]:
    """The names of the model's parameters after x, or p0, p1... if it has none.

    Raises:
        InputError: The model cannot take `count` parameters.
    """
    try:
        given = list(inspect.signature(function).parameters.values())[1:]
    except (TypeError, ValueError):
        given = []
    named = [p for p in given if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if not given or any(p.kind == p.VAR_POSITIONAL for p in given):
        return [f"p{index}" for index in range(count)]
    require(
        sum(p.default is p.empty for p in named) <= count <= len(named),
        f"the model has {len(named)} parameters after x, but the bounds have {count}",
    )
    return [parameter.name for parameter in named[:count]]


@dataclass(frozen=True)
class BatchedModel:
    """A model that is called on rows of parameters: all in one call if it `broadcasts`."""

    function: Function
    x: Array
    length: int
    broadcasts: bool

    def __call__(self, params: Floats) -> Floats:
        if not self.broadcasts:
            return np.array([self._one(row) for row in params]).reshape(len(params), self.length)
        values = np.asarray(self.function(self.x, *params.T[:, :, None].copy()), dtype=float)
        shape = (len(params), self.length)
        return values if values.shape == shape else np.broadcast_to(values, shape).copy()

    def _one(self, params: Floats) -> Floats:
        try:
            values = np.asarray(self.function(self.x, *params), dtype=float)
        except (ArithmeticError, ValueError):  # The math module's way of saying NaN.
            return np.full(self.length, np.nan)
        return np.broadcast_to(values, self.length)


def probe(
    function: Function, x: Array, length: int, low: Floats, high: Floats
) -> tuple[BatchedModel, Flags]:
    """Try a model out. Return it ready for batches, and the parameters that are jointly linear.

    Raises:
        InputError: It fails at every point that is tried, or returns the wrong shape.
    """
    count = int(np.clip(_MOST_PROBED_CELLS // (8 * length), 3, _PROBES))
    first, second = _samples(low, high, count)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        _check_call(function, x, length, first)
        model = BatchedModel(function, x, length, broadcasts=False)
        at_first = model(first)
        quick = BatchedModel(function, x, length, broadcasts=True)
        try:
            if np.allclose(quick(first), at_first, rtol=1e-9, atol=0, equal_nan=True):
                model = quick
        except Exception:  # Such as an `if` on a parameter.
            pass
        linear = np.zeros(len(low), dtype=bool)
        for index in np.flatnonzero(low < high):
            linear[index] = True
            linear[index] = _is_affine(model, first, np.where(linear, second, first), at_first)
    return model, linear


def _check_call(function: Function, x: Array, length: int, samples: Floats) -> None:
    errors = []
    for params in samples:
        try:
            shape = np.shape(function(x, *params))
        except Exception as error:
            errors.append(error)
            continue
        require(
            shape in ((), (length,)), f"the model returned shape {shape} for {length} values of y"
        )
        return
    raise InputError(f"the model failed with {one_line(errors[0])}") from errors[0]


def _samples(low: Floats, high: Floats, count: int) -> Floats:
    """Two sets of points in the box, of all sizes. They never depend on the search's seed."""
    rng = np.random.default_rng(0)
    nearest = np.clip(0, low, high)
    shrink = 10 ** -(np.linspace(0, 6, count)[:, None] ** 2 / 6 * rng.random((2, count, len(low))))
    return nearest + (rng.uniform(low, high, shrink.shape) - nearest) * shrink


def _is_affine(model: BatchedModel, first: Floats, second: Floats, at_first: Floats) -> bool:
    """Whether values change in a straight line from `first` to `second`, and do change."""
    share = 0.375  # Not the midpoint, where an odd function would pass for a line.
    at_second, between = np.split(model(np.vstack([second, first + share * (second - first)])), 2)
    if (np.isfinite(at_first) != np.isfinite(at_second)).all(axis=1).any():
        return False
    change, size = at_second - at_first, np.abs(at_first) + np.abs(at_second)
    bend = np.abs(between - at_first - share * change)
    rounding = 1e-13 * np.nanmax(np.where(np.isfinite(size), size, 0), axis=1, keepdims=True)
    return bool((np.abs(change) > 1e7 * rounding).any() and not (bend > 10 * rounding).any())

"""What can be learned about a model by calling it: how to call it fast, and where it is linear."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the warnings of a model that is tried far from its fit."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


def model_values(returned: Any) -> Array:
    """What a model returned, as real or complex numbers."""
    values = np.asarray(returned)
    if values.dtype.kind in "mM":
        raise TypeError("the model returned dates or durations")
    return values.astype(complex if values.dtype.kind == "c" else float, copy=False)


@dataclass(frozen=True)
class BatchedModel:
    """A model that is called on rows of parameters.

    Attributes:
        x: What the function is given.
        length: How many values it returns.
        broadcasts: Whether it takes all the rows in one call.
        whitening: What its values pass through, as the readings did.
        is_elementwise: Whether its parameters may even differ in shape, as a NumPy function's may.
    """

    function: Function
    x: Any
    length: int
    broadcasts: bool = False
    whitening: Callable[[Array], Floats] | None = None
    is_elementwise: bool = False

    def __call__(self, params: Floats) -> Array:
        shape = (len(params), self.length)
        if self.broadcasts:
            values = model_values(self.function(self.x, *params.T[:, :, None].copy()))
            values = values if values.shape == shape else np.broadcast_to(values, shape).copy()
        else:
            values = np.array([self._one(row) for row in params]).reshape(shape)
        return self.whitening(values) if self.whitening else values

    def in_groups(self, params: Floats) -> Array:
        """The values for groups of rows, in the shape (groups, rows of a group, `length`)."""
        return self(params.reshape(-1, params.shape[2])).reshape(*params.shape[:2], -1)

    def shifted(self, params: Floats, shifts: Floats) -> Array:
        """For each row of `params`, a group of the values with each row of `shifts` added."""
        if not self.is_elementwise or self.whitening:
            return self.in_groups(params[:, None] + shifts)
        # What depends on no shifted parameter is then computed once for a group.
        pairs = zip(params.T[:, :, None, None], shifts.T[:, :, None], strict=True)
        columns = [own + shift if shift.any() else own for own, shift in pairs]
        return np.ascontiguousarray(self.function(self.x, *columns))

    def _one(self, params: Floats) -> Array:
        try:
            values = model_values(self.function(self.x, *params))
        except (ArithmeticError, ValueError):  # The math module's way of saying NaN.
            return np.full(self.length, np.nan)
        return np.broadcast_to(values, self.length)


def probe(
    function: Function, x: Any, length: int, low: Floats, high: Floats
) -> tuple[BatchedModel, Flags, Array]:
    """Try a model out.

    Returns:
        The model ready for batches, the parameters that are jointly linear, and rows of its values.

    Raises:
        InputError: It fails at every point that is tried, or returns the wrong shape.
    """
    count = int(np.clip(_MOST_PROBED_CELLS // (8 * length), 3, _PROBES))
    first, second = samples_within(low, high, count)
    with quietly():
        _check_call(function, x, length, first)
        model = BatchedModel(function, x, length, broadcasts=False)
        at_first = model(first)
        quick = BatchedModel(function, x, length, broadcasts=True)
        try:
            if np.allclose(quick(first), at_first, rtol=1e-9, atol=0, equal_nan=True):
                model = quick
        except Exception:  # Such as an `if` on a parameter.
            pass
        return model, _linear_parameters(model, first, second, (low, high)), at_first


def _linear_parameters(
    model: BatchedModel, first: Floats, second: Floats, box: tuple[Floats, Floats]
) -> Flags:
    """Those that move the model's values, and together move them in a straight line."""
    (low, high), at_first = box, model(first)
    linear, undecided = np.zeros(len(low), dtype=bool), low < high
    base, at_base = first, at_first
    while True:
        known = linear.sum()
        for index in np.flatnonzero(undecided):
            own = np.arange(len(low)) == index
            is_straight, moves = _along(model, base, np.where(own, second, base), at_base)
            if is_straight and moves and linear.any():
                is_straight, _ = _along(
                    model, first, np.where(linear | own, second, first), at_first
                )
            linear[index], undecided[index] = is_straight and moves, is_straight and not moves
        if linear.sum() == known or not undecided.any():
            return linear
        # A term such as c x² can drown the others in rounding, so the known ones are taken out.
        base = np.where(linear, np.clip(0, low, high), first)
        at_base = model(base)


def _check_call(function: Function, x: Any, length: int, samples: Floats) -> None:
    errors = []
    for params in samples:
        try:
            shape = model_values(function(x, *params)).shape
        except Exception as error:
            errors.append(error)
            continue
        require(
            shape in ((), (length,)), f"the model returned shape {shape} for {length} values of y"
        )
        return
    raise InputError(f"the model failed with {one_line(errors[0])}") from errors[0]


def samples_within(low: Floats, high: Floats, count: int) -> Floats:
    """Two sets of points in the box, of all sizes. They never depend on the search's seed."""
    rng = np.random.default_rng(0)
    nearest = np.clip(0, low, high)
    shrink = 10 ** -(np.linspace(0, 6, count)[:, None] ** 2 / 6 * rng.random((2, count, len(low))))
    return nearest + (rng.uniform(low, high, shrink.shape) - nearest) * shrink


def _along(
    model: BatchedModel, first: Floats, second: Floats, at_first: Array
) -> tuple[bool, bool]:
    """Whether values go in a straight line from `first` to `second`, and whether they move."""
    share = 0.375  # Not the midpoint, where an odd function would pass for a line.
    at_second, between = np.split(model(np.vstack([second, first + share * (second - first)])), 2)
    if (np.isfinite(at_first) != np.isfinite(at_second)).all(axis=1).any():
        return False, True
    change, size = at_second - at_first, np.abs(at_first) + np.abs(at_second)
    bend = np.abs(between - at_first - share * change)
    rounding = 1e-13 * np.nanmax(np.where(np.isfinite(size), size, 0), axis=1, keepdims=True)
    return not (bend > 10 * rounding).any(), bool((np.abs(change) > 1e7 * rounding).any())

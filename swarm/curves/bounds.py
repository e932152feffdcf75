"""A model's bounds and starting values, as SciPy takes them, and a finite box to search."""

import inspect
from typing import Any

import numpy as np

from swarm.arrays import Floats
from swarm.curves.probing import Function
from swarm.errors import InputError, require

MAX_PARAMETERS = 100
_REACH = 10  # An open end is first put this many times a parameter's likely size from zero.
_HOW_TO_WRITE = "bounds are (low, high), each with one value a parameter; a start is given as p0="


def read_bounds(bounds: Any, function: Function, count: int | None = None) -> tuple[Floats, Floats]:
    """Read two lists, two numbers, SciPy's `Bounds`, or None for no bounds.

    Args:
        bounds: What the user gave. Ends may be infinite.
        function: The model, whose signature may have to tell the number of parameters.
        count: That number, if it is known.

    Raises:
        InputError: They have another form, or a low bound is above its high one.
    """
    bounds = (-np.inf, np.inf) if bounds is None else bounds
    try:
        low, high = map(np.squeeze, (bounds.lb, bounds.ub)) if hasattr(bounds, "lb") else bounds
        low, high = np.broadcast_arrays(np.asarray(low, float), np.asarray(high, float))
    except (TypeError, ValueError):
        raise InputError(_HOW_TO_WRITE) from None
    if not low.ndim:
        count = count or _parameter_count(function)
        require(count > 0, "give p0 or a bound for each parameter: their number cannot be told")
        low, high = np.full(count, low), np.full(count, high)
    require(low.ndim == 1 and len(low), _HOW_TO_WRITE)
    require(count in (None, len(low)), f"p0 has {count} values, but the bounds have {len(low)}")
    require(len(low) <= MAX_PARAMETERS, f"a model may have up to {MAX_PARAMETERS} parameters")
    require((low < np.inf).all() and (high > -np.inf).all(), "a bound is NaN, or leaves no room")
    if (low > high).any():
        index = np.argmax(low > high)
        raise InputError(
            f"parameter {index + 1} has its low bound above its high one; " + _HOW_TO_WRITE
        )
    return low.copy(), high.copy()


def is_pair_of_numbers(bounds: Any) -> bool:
    """Whether the bounds are just two finite numbers."""
    is_sequence = isinstance(bounds, list | tuple | np.ndarray)
    return is_sequence and all(np.ndim(end) == 0 and np.isfinite(end) for end in bounds)


def _parameter_count(function: Function) -> int:
    given = inspect.signature(function).parameters.values()
    return sum(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in given) - 1


def finite_box(low: Floats, high: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Close the open ends, well beyond each parameter's likely size and its other bound."""
    finite_ends = np.nan_to_num(np.abs([low, high]), posinf=0).max(axis=0)
    reach = _REACH * np.maximum(sizes, finite_ends)
    return np.where(np.isinf(low), -reach, low), np.where(np.isinf(high), reach, high)

"""The array types that signatures use, and indexing along the axis of problems."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Array = NDArray[Any]
Params = dict[str, Any]


def pick(array: Array, particles: Ints) -> Array:
    """For each problem on the leading axis, the entries of the given particles."""
    if len(array) == 1:  # Several times faster, and the usual case.
        return array.take(particles[0], axis=1)
    return array[np.arange(len(array))[:, None], particles]


def rows_of(columns: Mapping[str, Array]) -> list[Params]:
    """What a vectorised objective is given, as one dict for each candidate."""
    values = (own.tolist() if own.ndim == 1 else own for own in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]

"""Sorted-neighbourhood deduplication."""

import math
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Ints
from swarm.compiling import kernel
from swarm.errors import require, unknown

Key = str | Sequence[str] | None


def deduplicate(
    frame: pd.DataFrame,
    key: Key = None,
    window: int = 100,
    *,
    tolerance: float | Mapping[str, float] = 0.0,
    passes: Sequence[Key] = (),
) -> pd.DataFrame:
    """Sort stably by `key`, and drop each row that matches one of the last `window` rows kept.

    >>> import pandas as pd, swarm
    >>> log = pd.DataFrame({"level": [0, 1, 0, 0], "coil": [5.0, 5.0, 5.0, 5.1]})
    >>> list(swarm.deduplicate(log, key="level").index)
    [0, 1, 3]
    >>> list(swarm.deduplicate(log, key="level", tolerance={"coil": 0.2}).index)
    [0, 1]

    Args:
        frame: Rows match when every column does. Missing values match each other.
        key: One column or several. None keeps the rows' own order.
        window: How many kept rows each row is compared with.
        tolerance: The largest difference that still matches, by column. A single number covers
            every numeric column but the key's.
        passes: Further keys. Each makes another pass over the rows that are left.

    Returns:
        The kept rows, in their original order.

    Raises:
        InputError: A column is unknown, the window is below 1, or a tolerance is negative or is
            given for text.
    """
    kept_as = representatives(frame, [key, *passes], window, tolerance)
    return frame.iloc[np.flatnonzero(kept_as == np.arange(len(frame)))]


def representatives(
    frame: pd.DataFrame, keys: Sequence[Key], window: int, tolerance: float | Mapping[str, float]
) -> Ints:
    """For each row, the position of the kept row that stands for it.

    The arguments and errors are those of `deduplicate`, with a pass for each of `keys`.
    """
    require(window >= 1, f"the window must be 1 or more, not {window}")
    sort_columns = [_columns_of(key) for key in keys]
    numeric = [name for name, dtype in frame.dtypes.items() if pd.api.types.is_numeric_dtype(dtype)]
    tolerance_of: dict[Hashable, float] = (
        dict(tolerance.items())
        if isinstance(tolerance, Mapping)
        else {name: tolerance for name in numeric if name not in sort_columns[0]}
    )
    for name in [*tolerance_of, *(name for names in sort_columns for name in names)]:
        if name not in frame:
            raise unknown("column", name, map(str, frame))
    for name, amount in tolerance_of.items():
        require(amount >= 0, f"the tolerance of {name!r} cannot be negative")
        require(not amount or name in numeric, f"{name!r} is not numeric, so has no tolerance")
    columns = np.empty((frame.shape[1], len(frame)))
    for position, (_, column) in enumerate(frame.items()):
        columns[position] = _comparable(column)
    tolerances = np.array([tolerance_of.get(name, 0.0) for name in frame], dtype=float)
    kept_as = np.arange(len(frame))
    for names in sort_columns:
        order = np.flatnonzero(kept_as == np.arange(len(frame)))
        for name in reversed(names):
            order = order[np.argsort(_sortable(frame[name])[order], kind="stable")]
        _sweep(columns, order, tolerances, min(window, len(frame)), kept_as)
        kept_as = kept_as[kept_as]
    return kept_as


def _columns_of(key: Key) -> list[str]:
    return [] if key is None else list(key) if isinstance(key, list | tuple) else [key]  # type: ignore[list-item]


def _comparable(column: pd.Series) -> Floats:
    """Numbers as they are where a float holds them exactly, and anything else as codes."""
    kind = column.dtype.kind
    if kind in "fb" or (kind in "iu" and not (column.abs() > 2**53).any()):
        return column.to_numpy(float, na_value=np.nan)
    return pd.factorize(column)[0].astype(float)


def _sortable(column: pd.Series) -> np.ndarray:
    """Ranks, missing values last, in the narrowest type: short integers sort in linear time."""
    ranks, distinct = pd.factorize(column, sort=True, use_na_sentinel=False)
    return ranks.astype(np.min_scalar_type(len(distinct)))


@kernel()
def _sweep(columns: Floats, order: Ints, tolerances: Floats, window: int, kept_as: Ints) -> None:
    """Visit the rows in `order`, and set `kept_as` of each that matches a row lately kept."""
    width = len(columns)
    # A ring of the rows last kept. Rows can only match if the signatures of their exact columns
    # are equal, so most comparisons look at one number.
    kept = np.empty((window, width))
    kept_row = np.empty(window, dtype=np.int64)
    kept_signature = np.empty(window)
    weights, values = np.empty(width), np.empty(width)
    for column in range(width):
        weights[column] = 0.0 if tolerances[column] else math.sin(column + 1) / (width + 1)
    total = 0
    for row in order:
        signature = 0.0
        for column in range(width):
            value = values[column] = columns[column, row]
            signature += weights[column] * (value if np.isfinite(value) else 0.5)
        newest = (total - 1) % window
        for age in range(min(total, window)):
            slot = newest - age if age <= newest else newest - age + window
            if kept_signature[slot] != signature:
                continue
            for column in range(width):
                a, b = values[column], kept[slot, column]
                if not (a == b or abs(a - b) <= tolerances[column] or (a != a and b != b)):
                    break
            else:
                kept_as[row] = kept_row[slot]
                break
        else:
            slot = total % window
            for column in range(width):
                kept[slot, column] = values[column]
            kept_row[slot], kept_signature[slot] = row, signature
            total += 1

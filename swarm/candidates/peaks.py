"""Telling distinct optima from the slopes around them."""

import numpy as np

from swarm.arrays import Floats, Ints

_MOST_BEST = 2000
_MOST_OTHERS = 3000
_LEAST_GAP = 0.05  # Between points that are spread out, in root mean square over the axes.


def shortlist(best_first: Ints) -> Ints:
    """The best candidates and an even sample of the rest, which bounds the work below."""
    rest = best_first[_MOST_BEST:]
    return np.concatenate([best_first[:_MOST_BEST], rest[:: 1 + len(rest) // _MOST_OTHERS]])


def distinct_optima(best_first: Floats, count: int, radius: float) -> list[int]:
    """The first `count` points that have no better one within `radius`.

    Distance is the root mean square over the axes of the unit cube.
    """
    found: list[int] = []
    shadowed = np.zeros(len(best_first), dtype=bool)
    for rank, point in enumerate(best_first):
        if len(found) == count:
            break
        if not shadowed[rank]:
            near = np.mean((best_first - point) ** 2, axis=1) <= radius**2
            shadowed |= near
            found += [] if near[:rank].any() else [rank]
    return found


def spread_out(best_first: Floats, count: int) -> list[int]:
    """The first `count` points, passing over any that is close to one already taken."""
    taken: list[int] = []
    is_free = np.ones(len(best_first), dtype=bool)
    while len(taken) < count and is_free.any():
        taken.append(int(is_free.argmax()))
        is_free &= np.mean((best_first - best_first[taken[-1]]) ** 2, axis=1) > _LEAST_GAP**2
    return taken

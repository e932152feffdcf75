"""Grid search."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._context import Proposal, Proposals, SearchContext
from swarm.arrays import Floats, Ints
from swarm.errors import require
from swarm.space import Space

_MAX_NODES = 2**22


@dataclass(frozen=True, kw_only=True)
class Grid(Algorithm):
    """Grid search, on the finest even grid that fits the budget, bounds included.

    Budget that is left goes to the grid of half the spacing. Nodes come in random order, so a
    grid that is cut short still covers the space.

    Args:
        batch: How many nodes are proposed at a time.
    """

    batch: int = 16

    def __post_init__(self) -> None:
        require(self.batch >= 1, "batch must be 1 or more")

    def propose(self, context: SearchContext) -> Proposals:
        nodes = context.shared(_ever_finer_nodes)
        while True:
            points = np.array(list(itertools.islice(nodes, self.batch)))
            yield Proposal(np.tile(points, (context.problems, 1, 1)), "grid")


def _levels_within(space: Space, budget: int) -> Ints:
    """Every option of a choice, both ends of a range, and then more levels while they fit."""
    levels = np.where(space.listed, space.levels, np.minimum(space.levels, 2)).astype(np.int64)
    while True:
        nodes = math.prod(levels.tolist())
        growable = np.flatnonzero((levels < space.levels) & (nodes < budget))
        fitting = [axis for axis in growable if nodes + nodes // int(levels[axis]) <= budget]
        if not fitting:
            return levels
        levels[min(fitting, key=lambda axis: levels[axis])] += 1


def _ever_finer_nodes(context: SearchContext) -> Iterator[Floats]:
    space = context.space
    levels = _levels_within(space, context.budget)
    seen: set[bytes] = set()
    while True:
        complete = levels == space.levels
        for index in _shuffled_indexes(levels, context.rng):
            point = index / np.maximum(levels - 1, 1)
            # Even steps would skip values of an integer range on a log scale.
            point = np.where(complete, space.locate(space.low + index * complete), point)
            codes = space.snap(point[None]).tobytes()
            # A grid that holds the whole space may repeat itself: the search will end it.
            if codes not in seen or complete.all():
                seen.add(codes)
                yield point
        levels = np.minimum(np.minimum(2 * levels - 1, space.levels), 2**40).astype(np.int64)


def _shuffled_indexes(levels: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    nodes = math.prod(levels.tolist())
    if nodes > _MAX_NODES:
        return (rng.integers(levels) for _ in range(_MAX_NODES))
    strides = np.cumprod(levels) // levels
    return (node // strides % levels for node in rng.permutation(nodes))

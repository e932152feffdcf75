"""Steps that several algorithms share. Points have the shape (problems, particles, dimensions)."""

import math

import numpy as np

from swarm.arrays import Flags, Floats, pick
from swarm.space import Space


def clip(points: Floats) -> Floats:
    return np.minimum(np.maximum(points, 0.0), 1.0)


def reflect(points: Floats) -> Floats:
    """Fold steps back at the bounds, as often as they overshoot."""
    return 1 - np.abs(np.mod(points, 2) - 1)


def levy(rng: np.random.Generator, shape: tuple[int, ...], beta: float = 1.5) -> Floats:
    """Heavy-tailed steps by Mantegna's method: u / |v|^(1/beta)."""
    numerator = math.gamma(1 + beta) * math.sin(math.pi * beta / 2)
    denominator = math.gamma((1 + beta) / 2) * beta * 2 ** ((beta - 1) / 2)
    sigma = (numerator / denominator) ** (1 / beta)
    u, v = rng.standard_normal((2, *shape))
    return sigma * u / np.maximum(np.abs(v), 1e-12) ** (1 / beta)


def difference(rng: np.random.Generator, points: Floats, count: int | None = None) -> Floats:
    """Differences between two distinct particles: steps that have the swarm's size and shape."""
    problems, size, _ = points.shape
    first = rng.integers(size, size=(problems, count or size))
    second = (first + rng.integers(1, max(size, 2), first.shape)) % size
    return pick(points, first) - pick(points, second)


def few_axes(rng: np.random.Generator, shape: tuple[int, ...]) -> Flags:
    """Flag one axis of each point, and now and then a second or third."""
    draws = rng.random(shape)
    return draws <= np.maximum(draws.min(axis=-1, keepdims=True), 1 / shape[-1])


def switch(
    rng: np.random.Generator, points: Floats, space: Space, chance: float | Floats
) -> Floats:
    """With `chance`, flip each bit and move each choice to another of its options."""
    axes = np.flatnonzero(space.unordered)
    if not len(axes):
        return points
    options, current = space.levels[axes], np.minimum(points[..., axes], 1 - 1e-9)
    further = 1 + np.floor(rng.random(current.shape) * (options - 1))
    switched = points.copy()
    switched[..., axes] = (current + (rng.random(current.shape) < chance) * further / options) % 1
    return switched


def switch_chance(space: Space) -> float:
    """A tenth, but no more than one switch a move on average."""
    return 1 / max(10, int(space.unordered.sum()))

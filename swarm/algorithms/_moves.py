"""Steps that several algorithms share. Points have the shape (problems, particles, dimensions)."""

import numpy as np

from swarm.arrays import Floats, Ints


def pick(points: Floats, particles: Ints) -> Floats:
    """For each problem, the points of the given particles."""
    return points[np.arange(len(points))[:, None], particles]


def clip(points: Floats) -> Floats:
    return np.minimum(np.maximum(points, 0.0), 1.0)

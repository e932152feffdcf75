"""Constraints as users give them, and as the search keeps them: amounts that must not exceed 0."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarm.arrays import Floats
from swarm.errors import InputError, require


@dataclass(frozen=True)
class Equal:
    """An equality constraint, to list among the others.

    >>> import swarm
    >>> space = {"x": swarm.Float(0, 1), "y": swarm.Float(0, 1)}
    >>> sum_to_one = lambda p: [swarm.Equal(p["x"] + p["y"], 1)]
    >>> loss = lambda p: p["x"] ** 2 + 3 * p["y"] ** 2
    >>> best = swarm.minimize(loss, space, budget=60, constraints=sum_to_one).best_params
    >>> abs(best["x"] + best["y"] - 1) <= 1e-4
    True

    Args:
        value: The quantity for this candidate, or an array of them.
        target: What it must equal.
        tolerance: How far from that it may lie, in its own unit.
    """

    value: Any
    target: Any = 0.0
    tolerance: float = field(default=1e-4, kw_only=True)

    def __post_init__(self) -> None:
        require(self.tolerance > 0, "an equality needs a tolerance above zero")

    def sides(self) -> list[Any]:
        """The same as two inequalities. Unlike an absolute value, each is smooth."""
        difference = np.subtract(self.value, self.target)
        return [difference - self.tolerance, -difference - self.tolerance]


def constraint_amounts(constraints: Any, count: int) -> Floats:
    """What the user gave for `count` candidates, with a row for each and a column a constraint."""
    if isinstance(constraints, Equal):
        constraints = [constraints]
    if isinstance(constraints, list | tuple) and any(isinstance(c, Equal) for c in constraints):
        parts = (c.sides() if isinstance(c, Equal) else c for c in constraints)
        return np.hstack([constraint_amounts(part, count) for part in parts])
    amounts = np.asarray(constraints)
    if amounts.dtype == bool:
        raise InputError("a constraint is a number that is at most 0 when met, not True or False")
    return amounts.astype(float).reshape(-1, count).T


def amounts_of_each(constraints: list[Any]) -> Floats:
    """The same, from what the user gave for one candidate after another."""
    together = np.array(constraints)
    if together.dtype == float:  # It is the usual case, and several times as fast.
        return together.reshape(len(constraints), -1)
    return np.concatenate([constraint_amounts(own, 1) for own in constraints])


def total_violation(amounts: Floats) -> Floats:
    """For each candidate, the sum of what exceeds zero."""
    return np.maximum(amounts, 0).sum(axis=-1)

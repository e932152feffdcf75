"""Upgrade a tree of storm drains: cost in millions against the deepest water in metres.

Each of twelve manholes drains through one pipe, by Manning's formula. Water stands as deep as its
pipe is full, and an overloaded pipe backs it up further. A pump steepens the grade of its pipe.
"""

from typing import Any

import numpy as np

import swarm

DOWNSTREAM = [2, 2, 5, 4, 5, 8, 7, 8, 11, 10, 11, None]
RUNOFF = np.array([0.07, 0.06, 0.04, 0.08, 0.04, 0.03, 0.07, 0.05, 0.03, 0.09, 0.05, 0.02])  # m³/s
LENGTH = np.array([180, 150, 220, 200, 160, 260, 190, 170, 280, 210, 230, 300])  # m
SLOPE = np.array([4, 5, 3, 4, 3, 3, 5, 3, 4, 4, 3, 6]) / 1000
DEPTH_LIMIT = np.array([1.0, 1.0, 1.2, 0.9, 1.2, 1.5, 0.9, 1.2, 1.5, 0.8, 1.2, 1.5])  # m
PUMPED = [5, 8, 11]
ROUGHNESS = 0.013


def cost_and_depth(design: dict[str, Any]) -> swarm.Score:
    diameter, head = design["diameter_mm"] / 1000, design["head_m"]
    grade = SLOPE.copy()
    grade[PUMPED] += design["pumps"] * 0.08 * head / LENGTH[PUMPED]
    capacity = 0.3117 / ROUGHNESS * diameter ** (8 / 3) * np.sqrt(grade)
    inflow = RUNOFF.copy()
    for manhole, below in enumerate(DOWNSTREAM):
        if below is not None:
            inflow[below] += inflow[manhole]
    load = inflow / capacity
    depth = diameter * np.sqrt(np.minimum(load, 1)) + LENGTH * grade * np.maximum(load**2 - 1, 0)
    cost = LENGTH @ (2.2e-3 * diameter**1.5) + design["pumps"].sum() * (0.08 + 0.006 * head)
    return swarm.Score((cost, depth.max()), constraints=depth - DEPTH_LIMIT)


def never_narrowing(design: dict[str, Any]) -> dict[str, Any]:
    """An engineer's rule that needs no simulation: no pipe is narrower than one that feeds it."""
    diameter = design["diameter_mm"].copy()
    for manhole, below in enumerate(DOWNSTREAM):
        if below is not None:
            diameter[below] = max(diameter[below], diameter[manhole])
    return design | {"diameter_mm": diameter}

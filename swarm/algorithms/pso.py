"""Particle swarm optimisation."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._arena import Arena, Memory, Proposal, Proposals
from swarm.algorithms._moves import clip, pick
from swarm.arrays import Floats
from swarm.errors import require
from swarm.space import Space


@dataclass(frozen=True, kw_only=True)
class PSO(Algorithm):
    """Each particle is drawn to its own best point p and to its neighbourhood's best g:

        v <- w v + c1 r1 (p - x) + c2 r2 (g - x),    x <- x + v

    >>> import swarm
    >>> ring = swarm.PSO(particles=10, inertia=(0.9, 0.4), neighbourhood="ring")
    >>> swarm.minimize(lambda p: p["x"] ** 2, {"x": swarm.Float(-1, 3)}, ring).best_value < 1e-3
    True

    Args:
        particles: The swarm's size; by default it grows with the budget.
        inertia: w, or the values that it falls from and to.
        cognitive: c1.
        social: c2.
        constriction: Multiply the whole update by Clerc's factor, in place of inertia. This
            needs c1 + c2 above 4; 2.05 each is usual.
        neighbourhood: The whole swarm, or a particle and the two beside it.
        max_speed: The longest step along an axis, as a share of its range.
    """

    particles: int | None = None
    inertia: float | tuple[float, float] = (0.7, 0.4)
    cognitive: float = 1.5
    social: float = 1.5
    constriction: bool = False
    neighbourhood: Literal["global", "ring"] = "global"
    max_speed: float = 0.5

    def __post_init__(self) -> None:
        require(self.particles is None or self.particles >= 1, "particles must be 1 or more")
        require(self.neighbourhood in ("global", "ring"), "neighbourhood is global or ring")
        require(self.max_speed > 0, "max_speed must be above zero")
        require(
            np.size(self.inertia) in (1, 2)
            and np.isfinite([*np.ravel(self.inertia), self.cognitive, self.social]).all(),
            "inertia (one value or two), cognitive and social must be finite",
        )
        require(
            not self.constriction or self.cognitive + self.social > 4,
            "constriction needs cognitive + social above 4; 2.05 each is usual",
        )

    def suited_to(self, space: Space, budget: int, objectives: int) -> "PSO":
        return replace(self, particles=self.particles or min(max(round(budget**0.5 / 1.5), 4), 60))

    def propose(self, arena: Arena) -> Proposals:
        assert self.particles
        chi = self._constriction_factor()
        first, last = np.resize(1.0 if self.constriction else self.inertia, 2).tolist()
        scored = yield arena.scatter(self.particles)
        best = Memory(arena, scored)
        v = (arena.uniform(self.particles) - scored.points) / 2
        while True:
            x = scored.points
            w = first + (last - first) * arena.progress
            r1, r2 = arena.rng.random((2, *x.shape))
            g = best.leaders() if self.neighbourhood == "global" else _ring_leaders(best)
            v = (
                chi * w * v
                + chi * self.cognitive * r1 * (best.points - x)
                + chi * self.social * r2 * (g - x)
            )
            v = np.minimum(np.maximum(v, -self.max_speed), self.max_speed)
            unbounded = x + v
            moved = clip(unbounded)
            # A particle that meets a wall is scored on it, and then bounces back.
            np.multiply(v, -0.5, out=v, where=moved != unbounded)
            scored = yield Proposal(moved, "pso")
            best.offer(scored)

    def _constriction_factor(self) -> float:
        phi = self.cognitive + self.social
        return 2 / (phi - 2 + math.sqrt(phi**2 - 4 * phi)) if self.constriction else 1.0


def _ring_leaders(best: Memory) -> Floats:
    count = best.ids.shape[1]
    own = np.arange(count)
    neighbours = (own[:, None] + [-1, 0, 1]) % count
    return pick(best.points, neighbours[own, best.merit()[:, neighbours].argmin(axis=2)])

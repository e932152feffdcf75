"""Particle swarm optimisation."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, Self

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._context import (
    Proposal,
    Proposals,
    Schedule,
    Scored,
    SearchContext,
    Sizes,
    check_sizes,
    shrinking_sizes,
)
from swarm.algorithms._personal_bests import PersonalBests
from swarm.arrays import Array, Floats, Ints, pick
from swarm.compiling import compiled
from swarm.errors import require
from swarm.space import Space

# The share of the budget for which particles follow their two neighbours, and not the best of all.
_RING_UNTIL = {"global": 0.0, "widening": 0.4, "ring": math.inf}
_UNIT = 2.0**-32  # Turns 32 random bits into a number from 0 to 1.


@dataclass(frozen=True, kw_only=True)
class PSO(Algorithm):
    """Particle swarm optimisation: each point is drawn to its own and its neighbours' best.

    With p as a particle's best point and g as its neighbourhood's, each step is::

        v <- w v + c1 r1 (p - x) + c2 r2 (g - x),    x <- x + v

    >>> import swarm
    >>> textbook = swarm.PSO(particles=10, inertia=(0.9, 0.4), neighbourhood="global", aligned=0)
    >>> swarm.minimize(lambda p: p["x"] ** 2, {"x": swarm.Float(-1, 3)}, textbook).best_value < 1e-3
    True

    Args:
        particles: The swarm's size, or the sizes that it falls from and to as the worst leave.
            By default it suits the budget, and falls.
        inertia: w, or the values that it falls from and to.
        cognitive: c1, the pull towards the particle's own best point.
        social: c2, the pull towards its neighbourhood's best point.
        constriction: Multiply the whole update by Clerc's factor, in place of inertia. This
            needs c1 + c2 above 4; 2.05 each is usual.
        neighbourhood: The whole swarm (global), a particle and the two beside it (ring), or the
            ring for the first 40% of the budget and then the whole swarm (widening).
        aligned: The share of particles that draw one r1 and r2 for all axes. They move straight
            towards p and g, and so can follow a valley that lies across the axes.
        max_speed: The longest step along an axis, as a share of its range.
    """

    size_setting = "particles"

    particles: Sizes | None = None
    inertia: Schedule = 0.65
    cognitive: float = 1.6
    social: float = 1.6
    constriction: bool = False
    neighbourhood: Literal["global", "ring", "widening"] = "widening"
    aligned: float = 0.3
    max_speed: float = 0.5

    def __post_init__(self) -> None:
        check_sizes(self.particles, least=1)
        require(self.neighbourhood in _RING_UNTIL, "neighbourhood is global, ring or widening")
        require(0 <= self.aligned <= 1, "aligned is a share, from 0 to 1")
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

    def suited_to(self, space: Space, budget: int, objectives: int) -> Self:
        return replace(self, particles=self.particles or shrinking_sizes(budget, 0.6, least=5))

    def first_generation(self, context: SearchContext) -> Proposal:
        assert self.particles
        return context.latin_hypercube(round(context.scheduled(self.particles)))

    def propose(self, context: SearchContext) -> Proposals:
        swarm = Particles(self, context, (yield self.first_generation(context)))
        while True:
            swarm.tell((yield swarm.ask()))

    @property
    def constriction_factor(self) -> float:
        phi = self.cognitive + self.social
        return 2 / (phi - 2 + math.sqrt(phi**2 - 4 * phi)) if self.constriction else 1.0


class Particles:
    """A swarm's positions x, velocities v and best points."""

    def __init__(self, pso: PSO, context: SearchContext, first: Scored) -> None:
        self._pso, self._context, self._chi = pso, context, pso.constriction_factor
        self.best = PersonalBests(context, first)
        self._x = first.points
        self._v = (context.rng.random(first.points.shape) - first.points) / 2

    def ask(self) -> Proposal:
        """Move every particle."""
        pso, context, best, chi = self._pso, self._context, self.best, self._chi
        assert pso.particles
        x, self._v = best.shrink(round(context.scheduled(pso.particles)), self._x, self._v)
        in_ring = context.progress < _RING_UNTIL[pso.neighbourhood]
        g = _ring_leaders(best) if in_ring else best.leaders()
        w = chi if pso.constriction else context.scheduled(pso.inertia)
        constants = (w, chi * pso.cognitive, chi * pso.social, pso.aligned, pso.max_speed)
        # Two factors an axis and one more draw for each particle, at two to a 64-bit word.
        draws = context.rng.bit_generator.random_raw((*x.shape[:2], x.shape[2] + 1))
        moved = _move_particles(
            x, self._v, best.points, g, draws.view(np.uint32), *map(float, constants)
        )
        return best.along_front(Proposal(moved, "pso"))

    def tell(self, scored: Scored) -> None:
        """Take in where the particles were scored."""
        self._x = scored.points
        self.best.offer(scored)

    def place(self, particles: Ints, scored: Scored) -> None:
        """Put these particles at the scored points, with no memory of any other."""
        self.best.replace(particles, scored)
        self._x = self._x.copy()
        self._x[np.arange(len(particles))[:, None], particles] = scored.points


@compiled
def _move_particles(
    x: Floats, v: Floats, p: Floats, g: Floats, draws: Array,
    w: float, c1: float, c2: float, aligned: float, max_speed: float,
) -> Floats:  # fmt: skip
    """Update v in place and give the new positions. Compiled, as the hot loop of a cheap search."""
    problems, particles, dimensions = x.shape
    moved = np.empty(x.shape)
    for k in range(problems):
        for i in range(particles):
            r, leader = draws[k, i], g[k, i % g.shape[1]]
            one_factor = r[-1] * _UNIT < aligned
            for d in range(dimensions):
                r1 = (r[0] if one_factor else r[d]) * _UNIT
                r2 = (r[dimensions] if one_factor else r[dimensions + d]) * _UNIT
                here = x[k, i, d]
                step = w * v[k, i, d] + c1 * r1 * (p[k, i, d] - here) + c2 * r2 * (leader[d] - here)
                step = min(max(step, -max_speed), max_speed)
                moved[k, i, d] = there = min(max(here + step, 0.0), 1.0)
                # A particle that meets a wall is scored on it, and then bounces back.
                v[k, i, d] = step if there == here + step else -0.5 * step
    return moved


@cache
def _ring(count: int) -> tuple[Ints, Ints]:
    own = np.arange(count)
    return own, (own[:, None] + np.arange(-1, 2)) % count


def _ring_leaders(best: PersonalBests) -> Floats:
    own, neighbours = _ring(best.ids.shape[1])
    return pick(best.points, neighbours[own, best.merit()[:, neighbours].argmin(axis=2)])

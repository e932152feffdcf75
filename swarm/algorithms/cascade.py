"""The cascade PSO, after Tan et al. (IEEE Access 2019, doi:10.1109/ACCESS.2019.2903015)."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._context import (
    Proposal,
    Proposals,
    SearchContext,
    Sizes,
    check_sizes,
    shrinking_sizes,
)
from swarm.algorithms._moves import clip, difference, few_axes, levy, switch, switch_chance
from swarm.algorithms._personal_bests import PersonalBests
from swarm.arrays import Floats, Ints, pick
from swarm.errors import require
from swarm.space import Space

Move = Literal["anneal", "helix", "pso", "de", "levy", "restart"]
MOVES = np.array(get_args(Move))
ANNEAL, HELIX, PSO, DE, LEVY, RESTART = range(len(MOVES))
_NEXT = np.array([HELIX, DE, DE, LEVY, RESTART, ANNEAL])
_TRIES = np.array([1, 1, 1, 10, 4, 1])  # The failures in a row that end each move.


@dataclass(frozen=True, kw_only=True)
class Cascade(Algorithm):
    """The cascade PSO: a particle keeps a move while it improves, and then passes to the next.

    p is its best point and x its position. g follows the best particle along a random half of
    the axes, and along the rest a second leader that is nearly as fit but least like it. d is the
    difference between two particles' best points, s their spread along each axis, h the spiral
    coefficient, r uniform, z normal and L a Lévy step.

    ============ ======================================================================
    anneal       x + T s z; T falls from 1 to 0, and a worse point is accepted with
                 chance exp(-(its rise in rank) / T)
    helix or     g + h abs(g - p) exp(r) cos(2 pi r), with r from -1 to 1
    pso          p + h v, with v <- 0.5 v + 1.5 r (p - x) + 1.5 r (g - p)
    de           p + h (r (g - p) + d)
    levy         p + d (1 + 0.1 L), along one or two axes
    restart      a uniform point
    ============ ======================================================================

    >>> import swarm
    >>> space = {"x": swarm.Float(-5, 5, size=3)}
    >>> result = swarm.minimize(lambda p: sum((p["x"] - 1) ** 2), space, "cascade", 2000)
    >>> result.best_value < 1e-3, result.history["move"].mode()[0]
    (True, 'de')

    Args:
        particles: The swarm's size, or the sizes that it falls from and to as the worst leave.
        form: As `source`, h is 0.0065 t sin(2t) in generation t, and one failure ends a move.
            As `scaled`, h is 0.65 + 0.3 T sin(2t), and de ends after 10 failures and levy after 4.
        pin: The one move to use, for an ablation.
    """

    size_setting = "particles"

    particles: Sizes | None = None
    form: Literal["scaled", "source"] = "scaled"
    pin: Move | None = None

    def __post_init__(self) -> None:
        check_sizes(self.particles, least=3)
        require(self.form in ("scaled", "source"), "form is scaled or source")
        require(self.pin is None or self.pin in MOVES, f"pin is one of {', '.join(MOVES)}")

    def suited_to(self, space: Space, budget: int, objectives: int) -> "Cascade":
        suited = shrinking_sizes(budget, 0.4, least=5) if self.form == "scaled" else 30
        return replace(self, particles=self.particles or suited)

    def spiral(self, t: int, progress: float) -> float:
        if self.form == "source":
            return 0.0065 * t * math.sin(2 * t)
        return 0.65 + 0.3 * (1 - progress) * math.sin(2 * t)

    def propose(self, context: SearchContext) -> Proposals:
        assert self.particles
        rng, space, merit = context.rng, context.space, context.ranking.merit
        scored = yield context.latin_hypercube(round(context.scheduled(self.particles)))
        best, x, at = PersonalBests(context, scored), scored.points, scored.ids
        move = np.full(at.shape, list(MOVES).index(self.pin or "anneal"))
        failures, v = np.zeros_like(move), np.zeros_like(x)
        for t in itertools.count(1):
            size = round(context.scheduled(self.particles))
            x, at, v, move, failures = best.shrink(size, x, at, v, move, failures)
            p, h, temperature = best.points, self.spiral(t, context.progress), 1 - context.progress
            mix, r1, r2, turn, anywhere = rng.random((5, *x.shape))
            g = np.where(mix < 0.5, best.leaders(), second_leader(best))
            s, d = p.std(axis=1, keepdims=True), difference(rng, p)
            v = np.where((move == PSO)[..., None], 0.5 * v + 1.5 * (r1 * (p - x) + r2 * (g - p)), 0)
            flight = few_axes(rng, x.shape) * d * (1 + 0.1 * levy(rng, x.shape))
            steps = [
                x + temperature * s * rng.standard_normal(x.shape),
                g + h * np.abs(g - p) * np.exp(2 * turn - 1) * np.cos(4 * np.pi * turn),
                p + h * v,
                p + h * (r1[..., :1] * (g - p) + d),
                switch(rng, p + flight, space, switch_chance(space)),
                anywhere,
            ]
            scored = yield best.along_front(
                Proposal(clip(np.choose(move[..., None], steps)), MOVES[move])
            )
            rise = _standing(best, merit(scored.ids)) - _standing(best, merit(at))
            stays = (move == ANNEAL) & (rise > temperature * rng.exponential(size=move.shape))
            x, at = np.where(stays[..., None], x, scored.points), np.where(stays, at, scored.ids)
            improved = best.offer(scored)
            if not self.pin:
                move, failures = self._switched(move, np.where(improved, 0, failures + 1), rng)

    def _switched(self, move: Ints, failures: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
        spent = failures >= (_TRIES[move] if self.form == "scaled" else 1)
        following = _NEXT[move] + ((move == ANNEAL) & (rng.random(move.shape) < 0.5))
        return np.where(spent, following, move), np.where(spent, 0, failures)


def second_leader(best: PersonalBests) -> Floats:
    """Of the fittest quarter, the particle least correlated with the best.

    Any two points of a plane are perfectly correlated, so there it is the farthest.
    """
    fittest = best.merit().argsort(axis=1, kind="stable")[:, : 1 + max(1, best.ids.shape[1] // 4)]
    points = pick(best.points, fittest)
    if points.shape[2] <= 2:
        likeness = -np.linalg.norm(points - points[:, :1], axis=2)
    else:
        centred = points - points.mean(axis=2, keepdims=True)
        unit = centred / np.maximum(np.linalg.norm(centred, axis=2, keepdims=True), 1e-300)
        likeness = (unit * unit[:, :1]).sum(axis=2)
    return pick(points, 1 + likeness[:, 1:].argmin(axis=1)[:, None])


def _standing(best: PersonalBests, merit: Floats) -> Floats:
    """The share of the swarm that is fitter: a scale that no objective's units can upset."""
    return (best.merit()[:, None] < merit[..., None]).mean(axis=2)

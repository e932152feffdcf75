"""The moves by which the particles of `guided` propose points, with a row for each."""

import numpy as np

from swarm.algorithms._context import SearchContext
from swarm.algorithms._moves import clip, difference, few_axes, levy, switch, switch_chance
from swarm.arrays import Array, Floats, Ints

_MOVES = np.array(["pso", "de", "levy", "local"])
# These were chosen on the tuning and BBOB benchmarks.
_INERTIA = 0.5  # Of the PSO move, whose velocity is a difference between particles.
_SOCIAL = 1.6
_DE_WEIGHTS = (0.2, 0.9)  # The range of differential evolution's F.
_LEVY_SCALE = 0.15
_LOCAL_AT_BEST = 0.6  # The share of local moves that start from the best point.
_LOCAL_REACH = 0.7  # Their size, in distances between particles.
_LEAST_REACH = 1e-3
_LOG_STEP_RANGE = (-1.5, 1)  # A mutation's size is its reach times e to a power in this range.
_STRETCH_RANGE = (0.2, 3)  # How far the surrogate's lengths may shape it along an axis.
_LEAST_WHOLE_STEP = 0.6  # In the cells of a whole number. A smaller step would change nothing.
_LEAST_GAP_TO_BOUND = 0.03  # As a share of the known points' mean distance from it.
_ROUNDING = 1e-12  # A point on a bound comes back from its codes within this of it.


def mutated(context: SearchContext, points: Floats, reach: Floats, lengths: Floats) -> Floats:
    """Gaussian mutation along some axes, stretched by the surrogate's length scales."""
    rng, space = context.rng, context.space
    axes = few_axes(rng, points.shape) | (rng.random(points.shape) < rng.random((len(points), 1)))
    shape = np.clip(lengths / np.exp(np.log(lengths).mean()), *_STRETCH_RANGE)
    size = np.maximum(
        reach * shape * np.exp(rng.uniform(*_LOG_STEP_RANGE, reach.shape)),
        _LEAST_WHOLE_STEP / space.levels,
    )
    stepped = clip(points + axes * size * rng.standard_normal(points.shape))
    return switch(rng, stepped, space, switch_chance(space))


def moved(
    context: SearchContext, particles: Floats, count: int, lengths: Floats
) -> tuple[Floats, Array]:
    """`count` proposals, each by a random one of the four moves, mostly from good particles."""
    rng, best = context.rng, particles[0]
    kind = rng.integers(len(_MOVES), size=count)
    x = particles[early_among(rng, len(particles), count)]
    d, r = difference(rng, particles[None], count)[0], rng.random((count, 1))
    reach = np.maximum(np.sqrt(np.mean(d * d, axis=1, keepdims=True)), _LEAST_REACH * r)
    pso = x + _INERTIA * r * d + _SOCIAL * rng.random(x.shape) * (best - x)
    current_to_best = x + r * (best - x) + rng.uniform(*_DE_WEIGHTS, r.shape) * d
    levy_flight = x + few_axes(rng, x.shape) * _LEVY_SCALE * levy(rng, x.shape)
    local = mutated(context, np.where(r < _LOCAL_AT_BEST, best, x), _LOCAL_REACH * reach, lengths)
    steps = [pso, current_to_best, levy_flight, local]
    return clip(np.choose(kind[:, None], steps)), _MOVES[kind]


def on_or_clear_of_bounds(
    rng: np.random.Generator, points: Floats, best: Floats, known: Floats
) -> Floats:
    """Lengthen the tiny steps away from each bound that the best point lies on.

    A surrogate that trusts the bound would creep ever closer to it, and never look just inside.
    """
    points, bounds = points.copy(), best.round()
    for axis in np.flatnonzero(np.abs(best - bounds) < _ROUNDING):
        gaps = np.abs(known[:, axis] - bounds[axis])
        if len(gaps := gaps[gaps > _ROUNDING]):
            least = _LEAST_GAP_TO_BOUND * gaps.mean()
            steps = np.abs(points[:, axis] - bounds[axis])
            tiny = (steps > _ROUNDING) & (steps < least)
            points[tiny, axis] = np.abs(bounds[axis] - least * rng.uniform(1, 2, tiny.sum()))
    return points


def early_among(rng: np.random.Generator, length: int, count: int) -> Ints:
    """Random places in a list, the early ones more often."""
    return rng.integers(length, size=count) ** 2 // length

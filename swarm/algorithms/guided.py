"""A swarm that proposes many moves, and evaluates only the few that a surrogate favours."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from swarm.algorithms import Algorithm
from swarm.algorithms._context import Proposal, Proposals, SearchContext
from swarm.algorithms._moves import clip, difference, few_axes, levy, switch, switch_chance
from swarm.algorithms._surrogate import Surrogate
from swarm.arrays import Array, Floats, Ints
from swarm.candidates.archive import State
from swarm.errors import require
from swarm.space import Space

MOST_FEATURES = 500  # Beyond this, a fit takes longer than most objectives do.
_MOVES = np.array(["pso", "de", "levy", "local"])
# These were chosen on the tuning and BBOB benchmarks.
_USUAL_BATCH = 4
_OPENING_SHARE = 5  # The opening design takes at most one evaluation in this many.
_FEWEST_TO_MODEL = 2  # Until so many results are in, the opening goes on.
_MOST_REMEMBERED = 400  # Points near the best that may yet be modelled.
_MOST_MODELLED = 128  # A fit's cost grows with the cube of this.
_MOST_PENDING = 32  # The latest trials under way that new picks keep their distance from.
_MOST_PROPOSALS = 1000  # In a generation, besides four for each pick.
_REFINEMENTS = 2  # Rounds in which the surrogate's favourite proposals are mutated.
_LEAST_SKILL = 0.15  # Under this rank correlation, the surrogate has no say.
_FEWEST_TO_JUDGE = 20  # Points that it takes to measure that.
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


@dataclass(frozen=True, kw_only=True)
class Guided(Algorithm):
    """A surrogate-guided swarm, for objectives that cost more than a few milliseconds.

    The best points so far are the particles. Each generation they propose hundreds of PSO,
    differential, Lévy and local moves. A Gaussian process of the neighbourhood picks those with
    the most expected gain for their cost. While it cannot rank the points that it has seen, moves
    are taken as they come.

    >>> import swarm
    >>> space = {"x": swarm.Float(-5, 5, size=3)}
    >>> swarm.minimize(lambda p: sum((p["x"] - 1) ** 2), space, "guided", 60).best_value < 0.01
    True

    Args:
        batch: Candidates in flight, and so the most workers that can be busy. Fewer need fewer
            evaluations in all.
        particles: How many of the best points propose moves.
        moves: Proposals for each one evaluated. With 1, the surrogate has no say.
    """

    batch: int | None = None
    particles: int = 8
    moves: int = 100

    def __post_init__(self) -> None:
        require(self.batch is None or self.batch >= 1, "batch must be 1 or more")
        require(self.particles >= 2 and self.moves >= 1, "guided needs 2 particles and 1 move")

    def suited_to(self, space: Space, budget: int, objectives: int) -> "Guided":
        require(
            len(feature_axes(space)) <= MOST_FEATURES,
            f"guided models up to {MOST_FEATURES} axes and options; use cuckoo or cascade",
        )
        return replace(self, batch=self.batch or _USUAL_BATCH)

    def one_at_a_time(self, batch: int) -> "Guided":
        return replace(self, batch=batch)

    def _swarms(self, context: SearchContext) -> list["_GuidedSwarm"]:
        return [_GuidedSwarm(self, context, problem) for problem in range(context.problems)]

    def _opening(self, context: SearchContext) -> list[Floats]:
        """The opening design, in batches so that all but the first can be raced.

        Evaluations that were there before the search count towards it.
        """
        assert self.batch
        size = max(min(context.space.dimensions + 2, context.budget // _OPENING_SHARE), 3)
        batches = math.ceil((size - context.ranking.archive.count) / self.batch)
        if batches < 1:
            return []
        return np.split(context.latin_hypercube(self.batch * batches).points, batches, axis=1)

    def propose(self, context: SearchContext) -> Proposals:
        assert self.batch
        swarms, opening = context.shared(self._swarms), context.shared(self._opening)
        while True:
            if opening:
                scored = yield Proposal(opening.pop(), "scatter")
            elif min(swarm.catch_up() for swarm in swarms) < _FEWEST_TO_MODEL:
                scored = yield context.latin_hypercube(self.batch)
            else:
                scored = yield _next_moves(swarms)
            for swarm, ids in zip(swarms, scored.ids, strict=True):
                swarm.learn(ids)


def _next_moves(swarms: list["_GuidedSwarm"]) -> Proposal:
    # One thread is faster at this size, and gives one result on any number of cores.
    with _threads().limit(limits=1, user_api="blas"):
        points, moves = zip(*(swarm.step() for swarm in swarms), strict=True)
    return Proposal(np.array(points), np.array(moves))


@cache
def _threads() -> ThreadpoolController:
    return ThreadpoolController()


def feature_axes(space: Space) -> Ints:
    """The axis of each feature: one for a number or a bit, and one an option for a choice."""
    widths = np.where(space.unordered & (space.levels > 2), space.levels, 1).astype(np.int64)
    return np.repeat(np.arange(space.dimensions), widths)


class _GuidedSwarm:
    """One problem's memory and surrogate."""

    def __init__(self, settings: Guided, context: SearchContext, problem: int) -> None:
        self._settings, self._context, self._space = settings, context, context.space
        self._problem, self._entries_read = problem, 0
        self._ids = context.ranking.archive.in_state(State.EARLIER, State.DOUBTED)
        self._axis_of = feature_axes(context.space)
        self._option = np.arange(len(self._axis_of)) - np.searchsorted(self._axis_of, self._axis_of)
        self._one_hot = np.bincount(self._axis_of)[self._axis_of] > 1
        self._surrogate = Surrogate(self._axis_of)
        # Every third pick trusts the prediction outright, which polishes the best region.
        self._greedy = itertools.cycle([False, False, True])

    def _features(self, codes: Floats) -> Floats:
        """Points in the unit cube, with each choice one-hot."""
        points = self._space.locate(codes)[:, self._axis_of]
        return np.where(self._one_hot, 0.5 * (codes[:, self._axis_of] == self._option), points)

    def learn(self, ids: Ints) -> None:
        self._ids = np.union1d(self._ids, ids)

    def catch_up(self) -> int:
        """Learn of evaluations that the swarm did not propose, and count the points it knows."""
        archive = self._context.ranking.archive
        unread = archive.entries[self._entries_read :]
        self._entries_read = len(archive.entries)
        ids = np.unique(np.concatenate([self._ids, *(entry.ids for entry in unread)]))
        self._ids = ids[(archive.problem[ids] == self._problem) & archive.has_outcome(ids)]
        return len(self._ids)

    def step(self) -> tuple[Floats, Array]:
        """The next points, and the move behind each."""
        settings, space, surrogate = self._settings, self._space, self._surrogate
        batch = settings.batch or 1
        archive = self._context.ranking.archive
        ids, values = self._neighbourhood()
        codes = archive.codes[ids]
        surrogate.fit(self._features(codes), values, archive.is_estimate(ids))
        particles = space.locate(codes[np.argsort(surrogate.smoothed)[: settings.particles]])
        is_unskilled = len(values) > _FEWEST_TO_JUDGE and surrogate.skill < _LEAST_SKILL
        if settings.moves == 1 or is_unskilled:
            points, moves = self._moved(particles, batch)
            return points, np.char.add("plain ", moves)
        count = min(settings.moves * max(batch, 4), _MOST_PROPOSALS + 4 * batch)
        points, moves = self._moved(particles, count)
        for _ in range(_REFINEMENTS):
            points, moves = self._refined(points, moves, particles[0], count)
        codes = space.snap(points)
        greedy = list(itertools.islice(self._greedy, batch))
        pending = self._features(archive.codes[archive.in_state(State.PENDING)[-_MOST_PENDING:]])
        chosen = surrogate.choose(self._features(codes), self._weights(codes), greedy, pending)
        return points[chosen], moves[chosen]

    def _refined(
        self, points: Floats, moves: Array, best: Floats, count: int
    ) -> tuple[Floats, Array]:
        """The surrogate's favourites, and mutated copies of them: an evolution strategy on it."""
        codes = self._space.snap(points)
        scores = self._surrogate.acquisition(self._features(codes)) * self._weights(codes)
        kept = np.argsort(-scores)[:, : max(count // 10, self._settings.batch or 1)].T.ravel()
        parents = kept[self._early_among(len(kept), count // 2)]
        reach = 0.5 * np.sqrt(np.mean((points[parents] - best) ** 2, axis=1, keepdims=True))
        mutants = self._mutated(points[parents], reach)
        return np.vstack([points[kept], mutants]), np.append(moves[kept], moves[parents])

    def _early_among(self, length: int, count: int) -> Ints:
        """Random places in a list, the early ones more often."""
        return self._context.rng.integers(length, size=count) ** 2 // length

    def _neighbourhood(self) -> tuple[Ints, Floats]:
        """The ids and values of the points nearest to the best. The farthest are forgotten."""
        ranking, ids = self._context.ranking, self._ids
        merit = ranking.merit(ids)
        points = self._space.locate(ranking.archive.codes[ids])
        distance = np.sum(
            ((points - points[merit.argmin()]) / self._surrogate.lengths) ** 2, axis=1
        )
        nearest = np.argsort(distance, kind="stable")
        self._ids, modelled = ids[nearest[:_MOST_REMEMBERED]], nearest[:_MOST_MODELLED]
        ids, merit = ids[modelled], merit[modelled]
        # The infeasible and the failed follow the rest in order, without a cliff between.
        sound = np.isfinite(merit) & (ranking.violation(ids) == 0)
        places = np.unique(merit[~sound], return_inverse=True)[1] + 1
        top, spread = (merit[sound].max(), np.ptp(merit[sound])) if sound.any() else (0, 0)
        merit[~sound] = top + (spread or 1) * places / max(len(places), 1)
        return ids, merit

    def _weights(self, codes: Floats) -> Floats:
        """Cheapness; but zero for a repeat, unless noise makes a second draw worth having."""
        context, archive = self._context, self._context.ranking.archive
        taken = archive.in_state(State.PENDING, State.BLANK)[-_MOST_REMEMBERED:]
        known = archive.codes[np.append(self._ids, taken)]
        seen = codes if context.noisy else np.vstack([known, codes])
        # A fixed projection gives each row one number, which is quicker to sort than rows are.
        keys = (np.nan_to_num(seen, nan=-0.5) * np.sin(np.arange(1, seen.shape[1] + 1))).sum(axis=1)
        is_first = np.zeros(len(seen))
        is_first[np.unique(keys, return_index=True)[1]] = 1
        cost = context.cost(self._space.columns(codes)) if context.cost else 1.0
        return is_first[-len(codes) :] / np.sqrt(np.maximum(cost, 1e-12))

    def _mutated(self, points: Floats, reach: Floats) -> Floats:
        """Gaussian mutation along some axes, stretched by the surrogate's length scales."""
        rng, lengths = self._context.rng, self._surrogate.lengths
        axes = few_axes(rng, points.shape) | (
            rng.random(points.shape) < rng.random((len(points), 1))
        )
        shape = np.clip(lengths / np.exp(np.log(lengths).mean()), *_STRETCH_RANGE)
        size = np.maximum(
            reach * shape * np.exp(rng.uniform(*_LOG_STEP_RANGE, reach.shape)),
            _LEAST_WHOLE_STEP / self._space.levels,
        )
        moved = clip(points + axes * size * rng.standard_normal(points.shape))
        return switch(rng, moved, self._space, switch_chance(self._space))

    def _moved(self, particles: Floats, count: int) -> tuple[Floats, Array]:
        """`count` proposals, each by a random one of the four moves, mostly from good particles."""
        rng, best = self._context.rng, particles[0]
        kind = rng.integers(len(_MOVES), size=count)
        x = particles[self._early_among(len(particles), count)]
        d, r = difference(rng, particles[None], count)[0], rng.random((count, 1))
        reach = np.maximum(np.sqrt(np.mean(d * d, axis=1, keepdims=True)), _LEAST_REACH * r)
        pso = x + _INERTIA * r * d + _SOCIAL * rng.random(x.shape) * (best - x)
        current_to_best = x + r * (best - x) + rng.uniform(*_DE_WEIGHTS, r.shape) * d
        levy_flight = x + few_axes(rng, x.shape) * _LEVY_SCALE * levy(rng, x.shape)
        local = self._mutated(np.where(r < _LOCAL_AT_BEST, best, x), _LOCAL_REACH * reach)
        steps = [pso, current_to_best, levy_flight, local]
        return clip(np.choose(kind[:, None], steps)), _MOVES[kind]

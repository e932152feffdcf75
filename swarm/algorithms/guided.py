"""A swarm that proposes many moves, and evaluates only the few that a surrogate favours."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._boundary import Boundary
from swarm.algorithms._context import Proposal, Proposals, SearchContext
from swarm.algorithms._moves import clip, difference, few_axes, levy, switch, switch_chance
from swarm.algorithms._surrogate import Surrogate
from swarm.algorithms._threads import on_one_thread
from swarm.arrays import Array, Floats, Ints
from swarm.candidates.archive import State
from swarm.candidates.pareto import non_dominated
from swarm.errors import require
from swarm.space import Space

MOST_FEATURES = 500  # Beyond this, a fit takes longer than most objectives do.
# From benchmarks/choosing.py. Past these, the objective is probably cheaper than the surrogate.
_SUITED_BUDGET_AN_AXIS = 150
_MOST_SUITED_BUDGET = 1000
_MOST_SUITED_FEATURES = 300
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
_MOST_PROJECTED = 12  # Infeasible proposals that are brought inside, by each measure of promise.
_WEIGHT_EVENNESS = 0.7  # Under one, the ends of a front are aimed at more than its middle.
_SUM_SHARE = 0.05  # Of the weighted sum of objectives, added to their weighted maximum.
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
    """A swarm that evaluates only the moves which a model of the results finds promising.

    It suits objectives that cost more than a few milliseconds.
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
            can_model(space),
            f"guided models up to {MOST_FEATURES} axes and options; use cuckoo or cascade",
        )
        return replace(self, batch=self.batch or _USUAL_BATCH)

    def one_at_a_time(self, batch: int) -> "Guided":
        # A larger batch is asked for to save time, so it gets no more proposals in all.
        moves = max(self.moves * _USUAL_BATCH // max(batch, _USUAL_BATCH), 1)
        return replace(self, batch=batch, moves=moves)

    def _swarms(self, context: SearchContext) -> list["GuidedSwarm"]:
        return [GuidedSwarm(self, context, problem) for problem in range(context.problems)]

    def propose(self, context: SearchContext) -> Proposals:
        return on_one_thread(self._proposals(context))

    def _proposals(self, context: SearchContext) -> Proposals:
        swarms = context.shared(self._swarms)
        while True:
            points, moves = zip(*(swarm.next_points() for swarm in swarms), strict=True)
            yield Proposal(np.array(points), np.array(moves))


def can_model(space: Space) -> bool:
    return len(feature_axes(space)) <= MOST_FEATURES


def guided_suits(space: Space, budget: int) -> bool:
    """Whether the budget is so small that a Gaussian process pays to the end of it."""
    few = min(_SUITED_BUDGET_AN_AXIS * max(space.dimensions, 2), _MOST_SUITED_BUDGET)
    return budget <= few and len(feature_axes(space)) <= _MOST_SUITED_FEATURES


def feature_axes(space: Space) -> Ints:
    """The axis of each feature: one for a number or a bit, and one an option for a choice."""
    widths = np.where(space.unordered & (space.levels > 2), space.levels, 1).astype(np.int64)
    return np.repeat(np.arange(space.dimensions), widths)


class GuidedSwarm:
    """One problem's memory and surrogate."""

    def __init__(self, settings: Guided, context: SearchContext, problem: int) -> None:
        self._settings, self._context, self._space = settings, context, context.space
        self._problem, self._entries_read = problem, 0
        self._ids = context.ranking.archive.in_state(State.EARLIER, State.DOUBTED)
        self._axis_of = feature_axes(context.space)
        self._option = np.arange(len(self._axis_of)) - np.searchsorted(self._axis_of, self._axis_of)
        self._one_hot = np.bincount(self._axis_of)[self._axis_of] > 1
        self._surrogate = Surrogate(self._axis_of)
        self._boundary: Boundary | None = None
        self._batch = settings.batch or _USUAL_BATCH
        self._opening = self._opening_batches(known=context.ranking.archive.count)
        # Every third pick trusts the prediction outright, which polishes the best region.
        self._greedy = itertools.cycle([False, False, True])

    def _features(self, codes: Floats) -> Floats:
        """Points in the unit cube, with each choice one-hot."""
        points = self._space.locate(codes)[:, self._axis_of]
        return np.where(self._one_hot, 0.5 * (codes[:, self._axis_of] == self._option), points)

    def next_points(self) -> tuple[Floats, Array]:
        """A batch of points, and the move behind each."""
        if self._opening:
            points = self._opening.pop(0)
        elif self._catch_up() >= _FEWEST_TO_MODEL:
            return self._guided_moves()
        elif self._context.constraints:
            return self._towards_feasibility()
        else:
            points = self._design(self._batch)
        return points, np.full(len(points), "scatter")

    def _towards_feasibility(self) -> tuple[Floats, Array]:
        """Moves from the points that break the cheap constraints least, and random points."""
        archive, batch = self._context.ranking.archive, self._batch
        own = np.flatnonzero(archive.problem[: archive.count] == self._problem)
        closest = own[archive.violation[own].argsort(kind="stable")[: self._settings.particles]]
        points, moves = self._moved(self._space.locate(archive.codes[closest]), 4 * batch)
        points[:batch], moves = self._design(batch), np.append(["scatter"] * batch, moves[batch:])
        boundary = Boundary(self._context, own[:0])
        points = boundary.project(points)
        chosen = boundary.violation(points).argsort(kind="stable")[:batch]
        return points[chosen], moves[chosen]

    def _design(self, count: int) -> Floats:
        return self._context.latin_hypercube(count).points[self._problem]

    def start_afresh(self) -> None:
        """Forget every point so far, and open again."""
        self._ids, self._entries_read = self._ids[:0], len(self._context.ranking.archive.entries)
        self._opening = self._opening_batches(known=0)

    def _opening_batches(self, known: int) -> list[Floats]:
        """The opening design, in batches so that all but the first can be raced.

        The points that are `known` already count towards it.
        """
        context = self._context
        size = max(min(context.space.dimensions + 2, context.budget // _OPENING_SHARE), 3)
        batches = math.ceil((size - known) / self._batch)
        if batches < 1:
            return []
        design, cuts = self._design(self._batch * batches), np.arange(1, batches) * self._batch
        if context.prunes_curves and not known:
            # Nothing can be pruned until one curve has finished. So that one goes alone.
            design[0], cuts = 0.5, np.union1d(cuts, [1])
        return np.split(design, cuts)

    def _catch_up(self) -> int:
        """Learn of the new evaluations, whoever proposed them, and count the points known."""
        archive = self._context.ranking.archive
        unread = archive.entries[self._entries_read :]
        self._entries_read = len(archive.entries)
        ids = np.unique(np.concatenate([self._ids, *(entry.ids for entry in unread)]))
        # What the cheap constraints rejected has no value, and tells nothing of the objective.
        is_rejected = np.isinf(archive.values[ids, 0]) & (archive.violation[ids] > 0)
        is_own = archive.problem[ids] == self._problem
        self._ids = ids[is_own & archive.has_outcome(ids) & ~is_rejected]
        return len(self._ids)

    def _guided_moves(self) -> tuple[Floats, Array]:
        settings, space, surrogate = self._settings, self._space, self._surrogate
        batch, ranking = self._batch, self._context.ranking
        archive = ranking.archive
        ids, values = self._neighbourhood()
        self._boundary = Boundary(self._context, ids) if ranking.has_boundary else None
        codes, violation = archive.codes[ids], ranking.violation(ids)
        surrogate.fit(self._features(codes), values, archive.is_estimate(ids), violation == 0)
        fittest = np.lexsort((surrogate.smoothed, violation))[: settings.particles]
        particles = space.locate(codes[fittest])
        is_unskilled = len(values) > _FEWEST_TO_JUDGE and surrogate.skill < _LEAST_SKILL
        if settings.moves == 1 or is_unskilled:
            points, moves = self._moved(particles, batch)
            points = self._boundary.project(points) if self._boundary else points
            return points, np.char.add("plain ", moves)
        count = min(settings.moves * max(batch, 4), _MOST_PROPOSALS + 4 * batch)
        points, moves = self._feasible(*self._moved(particles, count))
        for _ in range(_REFINEMENTS):
            points, moves = self._refined(points, moves, particles[0], count)
        codes = space.snap(points)
        greedy = list(itertools.islice(self._greedy, batch))
        pending = self._features(archive.codes[archive.in_state(State.PENDING)[-_MOST_PENDING:]])
        chosen = surrogate.choose(self._features(codes), self._weights(codes), greedy, pending)
        return points[chosen], moves[chosen]

    def _favourites(self, points: Floats, count: int) -> Ints:
        """The rows that the surrogate likes best: `count` by each of its two measures."""
        codes = self._space.snap(points)
        scores = self._surrogate.acquisition(self._features(codes)) * self._weights(codes)
        return np.argsort(-scores)[:, :count].T.ravel()

    def _feasible(self, points: Floats, moves: Array) -> tuple[Floats, Array]:
        """The proposals that seem feasible, once the most promising others are brought inside."""
        if not self._boundary:
            return points, moves
        batch, violation = self._batch, self._boundary.violation(points)
        if len(outside := np.flatnonzero(violation)):
            rows = np.union1d(
                outside[self._favourites(points[outside], max(_MOST_PROJECTED, batch))],
                outside[violation[outside].argsort()[:_MOST_PROJECTED]],
            )
            points[rows] = self._boundary.project(points[rows])
            violation[rows] = self._boundary.violation(points[rows])
        kept = violation.argsort(kind="stable")[: max(np.sum(violation == 0), batch)]
        return points[kept], moves[kept]

    def _refined(
        self, points: Floats, moves: Array, best: Floats, count: int
    ) -> tuple[Floats, Array]:
        """The surrogate's favourites, and mutated copies of them: an evolution strategy on it."""
        kept = self._favourites(points, max(count // 10, self._batch))
        parents = kept[self._early_among(len(kept), count // 2)]
        reach = 0.5 * np.sqrt(np.mean((points[parents] - best) ** 2, axis=1, keepdims=True))
        mutants, their_moves = self._feasible(self._mutated(points[parents], reach), moves[parents])
        return np.vstack([points[kept], mutants]), np.append(moves[kept], their_moves)

    def _early_among(self, length: int, count: int) -> Ints:
        """Random places in a list, the early ones more often."""
        return self._context.rng.integers(length, size=count) ** 2 // length

    def _neighbourhood(self) -> tuple[Ints, Floats]:
        """The ids and losses of the points nearest to the best. The farthest are forgotten."""
        ranking, ids = self._context.ranking, self._ids
        losses, violation = self._losses(ids), ranking.violation(ids)
        points = self._space.locate(ranking.archive.codes[ids])
        best = points[np.lexsort((losses, violation, np.isinf(losses)))[0]]
        distance = np.sum(((points - best) / self._surrogate.lengths) ** 2, axis=1)
        nearest = np.argsort(distance, kind="stable")
        if self._context.objectives == 1:  # On a front, the best is elsewhere each time.
            self._ids = ids[nearest[:_MOST_REMEMBERED]]
        ids, losses = ids[nearest[:_MOST_MODELLED]], losses[nearest[:_MOST_MODELLED]]
        # A failure stands as far above the worst as that does above the best, and no cliff higher.
        sound = losses[np.isfinite(losses)]
        return ids, np.minimum(losses, sound.max() + (np.ptp(sound) or 1) if len(sound) else 0)

    def _losses(self, ids: Ints) -> Floats:
        """One number a point. Several objectives are weighed anew each time, as in ParEGO."""
        values = self._context.ranking.values(ids)
        sound = values[np.isfinite(values[:, 0])]
        if values.shape[1] == 1 or not len(sound):
            return values[:, 0]
        front = sound[non_dominated(sound)]
        spans = np.ptp(front if len(front) > 1 else sound, axis=0)
        weights = self._context.rng.dirichlet(np.full(values.shape[1], _WEIGHT_EVENNESS)) + 1e-3
        weighed = weights * (values - front.min(axis=0)) / np.where(spans > 0, spans, 1)
        return weighed.max(axis=1) + _SUM_SHARE * weighed.sum(axis=1)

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

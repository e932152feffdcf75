"""What `guided` remembers of one problem, and how it picks the next points."""

import itertools
import math

import numpy as np

from swarm.algorithms._boundary import Boundary
from swarm.algorithms._context import SearchContext
from swarm.algorithms.guided.moves import early_among, moved, mutated, on_or_clear_of_bounds
from swarm.algorithms.guided.surrogate import Surrogate
from swarm.arrays import Array, Floats, Ints
from swarm.candidates.archive import State
from swarm.candidates.pareto import non_dominated
from swarm.space import Space

# These were chosen on the tuning and BBOB benchmarks.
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


def feature_axes(space: Space) -> Ints:
    """The axis of each feature: one for a number or a bit, and one an option for a choice."""
    widths = np.where(space.unordered & (space.levels > 2), space.levels, 1).astype(np.int64)
    return np.repeat(np.arange(space.dimensions), widths)


class GuidedSwarm:
    """One problem's memory and surrogate. The other arguments are the settings of `Guided`."""

    def __init__(
        self, context: SearchContext, problem: int, batch: int, particles: int, moves: int
    ) -> None:
        self._context, self._space = context, context.space
        self._batch, self._particle_count, self._moves_a_pick = batch, particles, moves
        self._problem, self._entries_read = problem, 0
        self._ids = context.ranking.archive.in_state(State.EARLIER, State.DOUBTED)
        self._axis_of = feature_axes(context.space)
        self._option = np.arange(len(self._axis_of)) - np.searchsorted(self._axis_of, self._axis_of)
        self._one_hot = np.bincount(self._axis_of)[self._axis_of] > 1
        self._surrogate = Surrogate(self._axis_of)
        self._boundary: Boundary | None = None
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
        own = archive.of_problem(self._problem)
        closest = own[archive.violation[own].argsort(kind="stable")[: self._particle_count]]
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
        if context.prunes_curves and not known and self._batch > 1:
            # Nothing can be pruned until one curve has finished. So that one goes alone.
            design[0], cuts = 0.5, np.union1d(cuts, [1])
        return np.split(design, cuts)

    def _catch_up(self) -> int:
        """Learn of the new evaluations, whoever proposed them, and count the points known."""
        archive = self._context.ranking.archive
        unread = archive.entries[self._entries_read :]
        self._entries_read = len(archive.entries)
        ids = np.unique(np.concatenate([self._ids, *(entry.ids for entry in unread)]))
        ids = archive.of_problem(self._problem, ids)
        # What the cheap constraints rejected has no value, and tells nothing of the objective.
        is_rejected = np.isinf(archive.values[ids, 0]) & (archive.violation[ids] > 0)
        self._ids = ids[archive.has_outcome(ids) & ~is_rejected]
        return len(self._ids)

    def _guided_moves(self) -> tuple[Floats, Array]:
        space, surrogate = self._space, self._surrogate
        batch, ranking = self._batch, self._context.ranking
        archive = ranking.archive
        ids, values = self._neighbourhood()
        self._boundary = Boundary(self._context, ids) if ranking.has_boundary else None
        codes, violation = archive.codes[ids], ranking.violation(ids)
        surrogate.fit(self._features(codes), values, archive.is_estimate(ids), violation == 0)
        fittest = np.lexsort((surrogate.smoothed, violation))[: self._particle_count]
        particles = space.locate(codes[fittest])
        is_unskilled = len(values) > _FEWEST_TO_JUDGE and surrogate.skill < _LEAST_SKILL
        if self._moves_a_pick == 1 or is_unskilled:
            points, moves = self._moved(particles, batch)
            points = self._boundary.project(points) if self._boundary else points
            return points, np.char.add("plain ", moves)
        count = min(self._moves_a_pick * max(batch, 4), _MOST_PROPOSALS + 4 * batch)
        points, moves = self._feasible(*self._moved(particles, count))
        for _ in range(_REFINEMENTS):
            points, moves = self._refined(points, moves, particles[0], count)
        if not self._boundary:
            known = space.locate(codes)
            points = on_or_clear_of_bounds(self._context.rng, points, particles[0], known)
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
        parents = kept[early_among(self._context.rng, len(kept), count // 2)]
        reach = 0.5 * np.sqrt(np.mean((points[parents] - best) ** 2, axis=1, keepdims=True))
        mutants = mutated(self._context, points[parents], reach, self._surrogate.lengths)
        mutants, their_moves = self._feasible(mutants, moves[parents])
        return np.vstack([points[kept], mutants]), np.append(moves[kept], their_moves)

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

    def _moved(self, particles: Floats, count: int) -> tuple[Floats, Array]:
        return moved(self._context, particles, count, self._surrogate.lengths)

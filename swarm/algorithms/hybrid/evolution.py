"""One run of CMA-ES, over any mix of variables and within any constraints."""

import math

import numpy as np

from swarm.algorithms._boundary import Boundary
from swarm.algorithms._moves import clip, switch, switch_chance
from swarm.algorithms.hybrid.distribution import SearchDistribution
from swarm.algorithms.hybrid.ledger import ROUNDING, Evaluated, Ledger, Stage, varied
from swarm.algorithms.hybrid.screening import GenerationScreen
from swarm.arrays import Array, Floats, Ints
from swarm.candidates.constraints import total_violation

_SMALLEST_STEP = 1e-14  # In the unit cube.
_GENERATIONS_TO_BE_FLAT = 5
_HOPELESS_GAP = 30  # A run ends once it trails by so many times the spread of its recent values.
_STALLED_SPANS = 5  # It also ends after so many spans without a gain.
_PARENTS_SHARE = 4  # One in so many of a generation hands its choices on.
_MOST_RECENT = 200  # Candidates that the constraints may be modelled from.
_NARROW_MISS = 0.1  # In deviations of a constraint.
_PENALTY = 4.0  # In deviations of the objective, for a violation of one of the constraint.


class Evolution:
    """A run that samples the numeric axes from a distribution, and inherits the choices.

    Args:
        ledger: The problem's.
        distribution: Over its numeric axes.
        start: A point whose choices the first generation inherits.
        screen: Without one, every sample is evaluated.

    Attributes:
        best_id: The run's best candidate.
    """

    def __init__(
        self,
        ledger: Ledger,
        distribution: SearchDistribution,
        start: Floats,
        screen: GenerationScreen | None,
    ) -> None:
        self._ledger, self._distribution, self._screen = ledger, distribution, screen
        self._context, self._space, axes = ledger.context, ledger.context.space, len(ledger.numeric)
        self._parents, self._recent = start[None], np.array([ledger.best_id])
        self._boundary = Boundary(self._context, self._recent)
        self._bests: list[float] = []
        self._generations_since_gain = 0
        # A whole number keeps a chance to change, as in pycma.
        least_in_cells = min(0.2, distribution.mu_eff / axes)
        self._least_deviations = least_in_cells / self._space.levels[ledger.numeric]
        self._has_whole_numbers = bool(self._least_deviations.any())
        self._has_choices = bool(self._space.unordered.any())
        # The stopping rules look back over a span of generations, which is the tutorial's.
        self._span = 10 + math.ceil(30 * axes / distribution.size)
        is_discrete = self._has_whole_numbers or self._has_choices
        self._span_to_be_flat = self._span if is_discrete else _GENERATIONS_TO_BE_FLAT
        self.best_id = -1

    def run(self) -> Stage[None]:
        """Evolve until the run converges, stalls, or cannot beat the best point before it."""
        rival = self._ledger.best_id
        while True:
            scored = yield from self._generation()
            if self._is_over(scored, rival):
                return

    def _generation(self) -> Stage[Evaluated]:
        ledger, screen, ranking = self._ledger, self._screen, self._context.ranking
        points, moves = self._sampled()
        samples = points
        if ranking.has_boundary:
            covariance = np.zeros((points.shape[1],) * 2)
            covariance[np.ix_(ledger.numeric, ledger.numeric)] = self._distribution.covariance
            points = self._boundary.project(points, covariance)
        chosen, predicted = np.arange(len(points)), None
        if screen and screen.model:
            predicted = screen.model(self._as_scored(points))
            chosen = _best_first(predicted, self._misses(points, samples))[
                : screen.worth_evaluating
            ]
        scored = yield from ledger.evaluate(points[chosen], moves[chosen])
        points[chosen] = scored.points
        losses = self._losses(points, chosen, ranking.values(scored.ids)[:, 0], predicted)
        self._recent = np.append(scored.ids, self._recent)[:_MOST_RECENT]
        if ranking.has_boundary:
            self._boundary = Boundary(self._context, self._recent)
        order = _best_first(losses, self._misses(points, samples))
        self._distribution.update(points[order][:, ledger.numeric])
        self._parents = points[order[: len(order) // _PARENTS_SHARE]]
        return scored

    def _sampled(self) -> tuple[Floats, Array]:
        """A generation, and the move behind each of its points."""
        distribution, rng, space = self._distribution, self._context.rng, self._space
        if self._has_whole_numbers:
            distribution.widen_to(self._least_deviations)
        x, moves = distribution.sample(rng), np.full(distribution.size, "evolve")
        if self._screen and self._screen.model:
            x[0], moves[0] = self._screen.model.minimum(distribution.longest_step), "newton"
        points = varied(self._parents[0], self._ledger.numeric, clip(x))
        if self._has_choices:
            axes = np.flatnonzero(space.unordered)
            donors = rng.integers(len(self._parents), size=(len(points), len(axes)))
            points[:, axes] = self._parents[donors, axes]
            points = switch(rng, points, space, switch_chance(space))
        return points, moves

    def _as_scored(self, points: Floats) -> Floats:
        """The numeric axes of points, with each whole number in the middle of its cell."""
        if self._has_whole_numbers:
            points = self._space.locate(self._space.snap(points))
        return points[:, self._ledger.numeric]

    def _losses(
        self, points: Floats, chosen: Ints, values: Floats, predicted: Floats | None
    ) -> Floats:
        """For a whole generation: the values of the chosen rows, and predictions for the rest."""
        screen, losses = self._screen, np.full(len(points), np.inf)
        if screen:
            x = self._as_scored(points)
            if predicted is not None:
                screen.judge(predicted, chosen, values)
            screen.learn(x[chosen], values)
            if screen.model and len(chosen) < len(points):
                losses = screen.model(x)
                losses += values.min() - losses[chosen].min() if np.isfinite(values.min()) else 0
        losses[chosen] = values
        return losses

    def _misses(self, points: Floats, samples: Floats) -> Floats:
        """How far points lie outside the boundary, in each constraint's spread over the samples."""
        if not self._context.ranking.has_boundary:
            return np.zeros(len(points))
        amounts, sampled = np.split(self._boundary.amounts(np.vstack([points, samples])), 2)
        spreads = np.nan_to_num(sampled.std(axis=0))
        return total_violation(amounts / np.where(spreads > 0, spreads, 1))

    def _is_over(self, scored: Evaluated, rival: int) -> bool:
        """Take in a generation, and decide whether the run has converged, stalled or lost."""
        ledger, distribution = self._ledger, self._distribution
        first = scored.merit.argmin()
        self._bests.append(float(scored.merit[first]))
        self._generations_since_gain += 1
        if self.best_id < 0 or scored.merit[first] < ledger.merit_of(self.best_id):
            self.best_id, self._generations_since_gain = scored.ids[first], 0
        best = ledger.merit_of(self.best_id)
        return bool(
            distribution.is_degenerate
            or distribution.deviations.max() < _SMALLEST_STEP
            or self._generations_since_gain > _STALLED_SPANS * self._span
            or self._spread(scored.merit, self._span_to_be_flat) <= ROUNDING * abs(best)
            or _HOPELESS_GAP * self._spread(scored.merit, self._span)
            < best - ledger.merit_of(rival)
        )

    def _spread(self, latest: Floats, generations: int) -> float:
        """How far the merits of so many last generations lie apart; infinite until there are."""
        if len(self._bests) < generations:
            return math.inf
        bests = sorted(self._bests[-generations:])
        if self._has_whole_numbers or self._has_choices:
            # Those go on changing, so only the better generations need to agree.
            return bests[generations // 2] - bests[0]
        return max(bests[-1], sorted(latest.tolist())[len(latest) // 2]) - bests[0]


def _best_first(losses: Floats, misses: Floats) -> Ints:
    """Order a generation, feasible first. A narrow miss still shows the way, at a penalty."""
    if not misses.any():
        return losses.argsort(kind="stable")
    sound, is_narrow = np.isfinite(losses), misses <= _NARROW_MISS
    weight = _PENALTY * losses[sound].std() if sound.any() else 0
    return np.lexsort(
        (misses, np.where(is_narrow, losses + weight * np.minimum(misses, 1), np.inf))
    )

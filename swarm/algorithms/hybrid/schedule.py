"""Which stage of the hybrid runs next, for one problem."""

import math
from collections.abc import Collection
from typing import Literal

import numpy as np

from swarm.algorithms.guided import GuidedSwarm
from swarm.algorithms.hybrid.axis_search import axes_are_independent, search_axes
from swarm.algorithms.hybrid.distribution import SearchDistribution
from swarm.algorithms.hybrid.evolution import Evolution
from swarm.algorithms.hybrid.ledger import Ledger, Stage
from swarm.algorithms.hybrid.quasi_newton import Descent, QuasiNewton
from swarm.algorithms.hybrid.screening import Screen
from swarm.arrays import Floats

Skipped = Literal["guided", "bfgs", "axes", "valley", "screening", "local_restarts"]

MOST_BATCH_FOR_BFGS = 8  # Or twice the real axes.
# These were chosen on BBOB instances from 11 up.
_OPENING_AN_AXIS = 12
_OPENING_RANGE = (40, 160)  # In evaluations.
_FURTHER_OPENINGS = 5  # Under constraints.
_FIRST_DEVIATION = 0.2  # In the unit cube.
_POLISHING_DEVIATION = 0.02
_HOP_DEVIATIONS = (0.01, 0.1)
_BEST_FEW = 8  # On a small budget, BFGS must gain as much as so many best values lie apart.
_VALLEY_SPREAD = 10  # The first samples in a valley differ by so many of the last gains of BFGS.
_LARGEST_VALLEY_DEVIATION = 0.1
_MOST_VALLEY_CONDITION = 1e10
_SMALLEST_POPULATION = 1.5  # In CMA-ES's usual ones. Screening makes the further samples free.
_LARGEST_FIRST_POPULATION = 5
_GENERATIONS_AN_AXIS = 20  # The first run's population leaves the budget for so many.
_LEAST_GENERATIONS_AN_AXIS = 10  # And that of a restart for so many.
_SHARE_IF_AHEAD = 3.0  # Evaluations for local restarts, for each that the global ones have had.
_SHARE_IF_BEHIND = 0.3
_SAME_OPTIMUM = 1e-6  # Values that differ by a smaller share are a tie.


def opening_size(dimensions: int) -> int:
    """The evaluations that `guided` has before another stage may take over."""
    return int(np.clip(_OPENING_AN_AXIS * dimensions, *_OPENING_RANGE))


class Schedule:
    """The stages of one problem's search, in the order that `Hybrid` describes.

    Args:
        ledger: The problem's. It has at least one numeric axis.
        guided: The swarm that opens. Without one, a few random points do.
        batch: The fewest points in a generation.
        without: The stages to leave out.
    """

    def __init__(
        self, ledger: Ledger, guided: GuidedSwarm | None, batch: int, without: Collection[Skipped]
    ) -> None:
        self._ledger, self._guided, self._batch, self._without = ledger, guided, batch, without
        self._context, self._axes = ledger.context, len(ledger.numeric)
        self._usual_population = 4 + int(3 * math.log(self._axes))
        self._smallest = max(int(_SMALLEST_POPULATION * self._usual_population), batch)
        self._is_screening = "screening" not in without

    def run(self, keeps_guiding: bool) -> Stage[None]:
        """Proposals without end. `keeps_guiding` is as in `Hybrid`."""
        ledger, context = self._ledger, self._context
        yield from self._guide(opening_size(context.space.dimensions) if self._guided else 0)
        # A trained model's loss can be smooth at a tiny scale only. Gains there are no success.
        notable_gain = self._spread_of_the_best() if keeps_guiding else 0.0
        descent = yield from self._descend(
            ledger.best, ledger.best_merit, notable_gain=notable_gain
        )
        has_won = descent and (
            descent.converged or (descent.has_learnt and sum(descent.gains) >= notable_gain)
        )
        if self._guided and keeps_guiding and not has_won:
            yield from self._guide(context.budget)
        may_separate = "axes" not in self._without and ledger.is_exact
        if may_separate and (yield from axes_are_independent(ledger)):
            yield from search_axes(ledger)
            yield from self._descend(ledger.best, ledger.best_merit)
        elif descent and descent.has_learnt and "valley" not in self._without:
            yield from self._follow_valley(descent)
        if context.ranking.has_boundary:
            yield from self._try_other_corners()
        yield from self._restart(is_smooth=bool(descent and descent.converged))

    def _spread_of_the_best(self) -> float:
        """How far the best few values so far lie apart."""
        archive = self._context.ranking.archive
        values = archive.values[
            np.flatnonzero(archive.problem[: archive.count] == self._ledger.problem)
        ]
        best = np.sort(values[np.isfinite(values)])[:_BEST_FEW]
        return float(np.ptp(best)) if len(best) else 0.0

    def _guide(self, until: int) -> Stage[None]:
        """Let `guided` propose up to this count of evaluations, and until there is a best point."""
        while self._ledger.best_id < 0 or self._context.spent < until:
            proposed = self._guided.next_points() if self._guided else self._scattered()
            yield from self._ledger.evaluate(*proposed)

    def _try_other_corners(self) -> Stage[None]:
        """Open again a few times, and polish the best. Each corner of a boundary can be a trap."""
        context, size = self._context, opening_size(self._context.space.dimensions)
        if self._guided:
            for _ in range(_FURTHER_OPENINGS):
                self._guided.start_afresh()
                yield from self._guide(context.spent + size)
        yield from self._evolve(
            self._ledger.best, _POLISHING_DEVIATION, np.eye(self._axes), self._smallest
        )

    def _scattered(self) -> tuple[Floats, str]:
        return self._context.rng.random((self._batch, self._context.space.dimensions)), "scatter"

    def _descend(
        self, start: Floats, merit: float, must_beat: float = math.inf, notable_gain: float = 0.0
    ) -> Stage[Descent | None]:
        ledger = self._ledger
        # With many more in flight than a gradient has points, most workers would be idle.
        most_batch = max(2 * len(ledger.real), MOST_BATCH_FOR_BFGS)
        is_worthwhile = len(ledger.real) and self._batch <= most_batch
        if "bfgs" in self._without or not (is_worthwhile and ledger.is_exact):
            return None
        return (yield from QuasiNewton(ledger, start, merit).descend(must_beat, notable_gain))

    def _follow_valley(self, descent: Descent) -> Stage[None]:
        """Run CMA-ES where BFGS ended, with the inverse of its Hessian as the covariance."""
        if len(self._ledger.real) < self._axes:
            return
        curvatures, directions = np.linalg.eigh(descent.hessian)
        stiffest = curvatures[-1]
        variances = 1 / np.maximum(curvatures / stiffest, 1 / _MOST_VALLEY_CONDITION)
        sigma = math.sqrt(_VALLEY_SPREAD * np.mean(descent.gains[-self._axes :]) / stiffest)
        sigma = min(_LARGEST_VALLEY_DEVIATION / math.sqrt(variances.max()), sigma)
        covariance = (directions * variances) @ directions.T
        yield from self._evolve(descent.point, sigma, covariance, self._smallest)

    def _evolve(self, start: Floats, sigma: float, covariance: Floats, size: int) -> Stage[float]:
        ledger = self._ledger
        distribution = SearchDistribution(start[ledger.numeric], sigma, covariance, size)
        screen = Screen(distribution, self._batch) if self._is_screening else None
        evolution = Evolution(ledger, distribution, start, screen)
        yield from evolution.run()
        return ledger.merit_of(evolution.best_id)

    def _affordable_population(self, generations_an_axis: float) -> int:
        return int(self._ledger.remaining / (generations_an_axis * (self._axes + 2)))

    def _restart(self, is_smooth: bool) -> Stage[None]:
        """Take turns between global runs of CMA-ES and local restarts, without end."""
        ledger, context = self._ledger, self._context
        largest = _LARGEST_FIRST_POPULATION * self._usual_population
        size = max(self._smallest, min(self._affordable_population(_GENERATIONS_AN_AXIS), largest))
        start = ledger.best.copy()
        start[ledger.numeric] = (start[ledger.numeric] + 0.5) / 2
        is_real = len(ledger.real) == self._axes and not context.space.unordered.any()
        restart_locally = self._descend_afresh if is_smooth and is_real else self._hop
        best_global, best_local = math.inf, ledger.best_merit
        spent_globally = spent_locally = 0
        while True:
            before, rival = context.spent, ledger.best_merit
            merit = yield from self._evolve(start, _FIRST_DEVIATION, np.eye(self._axes), size)
            best_global, spent_globally = (
                min(best_global, merit),
                spent_globally + context.spent - before,
            )
            # A model costs more time than all the rest, so it goes once the optimum is found again.
            self._is_screening &= not _is_tie(merit, rival)
            while "local_restarts" not in self._without:
                is_ahead = best_local < best_global or _is_tie(best_local, best_global)
                share = _SHARE_IF_AHEAD if is_ahead else _SHARE_IF_BEHIND
                if spent_locally >= share * spent_globally:
                    break
                before = context.spent
                best_local = min(best_local, (yield from restart_locally()))
                spent_locally += context.spent - before
            size = max(
                self._smallest,
                min(2 * size, self._affordable_population(_LEAST_GENERATIONS_AN_AXIS)),
            )
            start = context.rng.uniform(0.1, 0.9, len(start))

    def _descend_afresh(self) -> Stage[float]:
        """Run BFGS from the best of a few random points."""
        scored = yield from self._ledger.evaluate(*self._scattered())
        first = scored.merit.argmin()
        descent = yield from self._descend(
            scored.points[first], scored.merit[first], self._ledger.best_merit
        )
        return descent.merit if descent else math.inf

    def _hop(self) -> Stage[float]:
        """Run a small CMA-ES around the best point, in search of a better optimum next to it."""
        sigma = math.exp(self._context.rng.uniform(*np.log(_HOP_DEVIATIONS)))
        return (
            yield from self._evolve(self._ledger.best, sigma, np.eye(self._axes), self._smallest)
        )


def _is_tie(merit: float, other: float) -> bool:
    return math.isclose(merit, other, rel_tol=_SAME_OPTIMUM, abs_tol=_SAME_OPTIMUM**2)

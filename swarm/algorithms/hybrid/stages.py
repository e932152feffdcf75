"""The stages of the hybrid, each as a generator that proposes points until its work is done."""

import math
from collections.abc import Collection
from typing import Literal

import numpy as np

from swarm.algorithms.guided.proposer import GuidedSwarm
from swarm.algorithms.hybrid.distribution import SearchDistribution
from swarm.algorithms.hybrid.evolution import Evolution
from swarm.algorithms.hybrid.ledger import Ledger, Stage
from swarm.algorithms.hybrid.quasi_newton import Descent, QuasiNewton
from swarm.algorithms.hybrid.screening import GenerationScreen
from swarm.arrays import Floats

Skipped = Literal["guided", "bfgs", "axes", "valley", "screening", "local_restarts"]

MOST_BATCH_FOR_BFGS = 8  # Or twice the real axes. With more, most workers would be idle.
# Deviations are in the unit cube. These were chosen on BBOB instances from 11 up.
_OPENING_AN_AXIS = 12
_OPENING_RANGE = (64, 160)  # In evaluations. By the first, guided has what TPE has after 200.
_FURTHER_OPENINGS = 5  # Under constraints.
_POLISHING_DEVIATION = 0.02
_HOP_DEVIATIONS = (0.01, 0.1)
_VALLEY_SPREAD = 10  # The first samples in a valley differ by so many of the last gains of BFGS.
_LARGEST_VALLEY_DEVIATION = 0.1
_MOST_VALLEY_CONDITION = 1e10
_SMALLEST_POPULATION = 1.5  # In CMA-ES's usual ones. Screening makes the further samples free.


def opening_size(dimensions: int) -> int:
    """The evaluations that `guided` has before another stage may take over."""
    return int(np.clip(_OPENING_AN_AXIS * dimensions, *_OPENING_RANGE))


class Stages:
    """The stages that one problem's search can run. Most return the best merit that they found.

    Args:
        ledger: The problem's. It has at least one numeric axis.
        guided: The swarm that opens. Without one, a few random points do.
        batch: The fewest points in a generation.
        without: The parts to leave out.

    Attributes:
        usual_population: That of plain CMA-ES, and `smallest_population` the least used here.
        is_screening: Whether the next run of CMA-ES is screened by a model.
    """

    def __init__(
        self, ledger: Ledger, guided: GuidedSwarm | None, batch: int, without: Collection[Skipped]
    ) -> None:
        self.ledger, self.without = ledger, without
        self._context, self._guided, self._batch = ledger.context, guided, batch
        self.usual_population = 4 + int(3 * math.log(len(ledger.numeric)))
        self.smallest_population = max(int(_SMALLEST_POPULATION * self.usual_population), batch)
        self.is_screening = "screening" not in without

    def open(self) -> Stage[None]:
        """Find a first best point."""
        first = self._guided.next_points() if self._guided else (self._random_points(), "scatter")
        yield from self.ledger.evaluate(*first)
        yield from self.guide(until=opening_size(self._context.space.dimensions))

    def guide(self, until: int) -> Stage[None]:
        """Let `guided` propose until the search has made this many evaluations."""
        while self._guided and self._context.spent < until:
            yield from self.ledger.evaluate(*self._guided.next_points())

    def descend(
        self, start: Floats, merit: float, must_beat: float = math.inf, notable_gain: float = 0.0
    ) -> Stage[Descent | None]:
        """Run BFGS, where it can be of use."""
        real_axes = len(self.ledger.real)
        is_worthwhile = real_axes and self._batch <= max(2 * real_axes, MOST_BATCH_FOR_BFGS)
        if "bfgs" in self.without or not (is_worthwhile and self.ledger.is_exact):
            return None
        solver = QuasiNewton(self.ledger, start, merit)
        return (yield from solver.descend(must_beat, notable_gain))

    def descend_afresh(self) -> Stage[float]:
        """Run BFGS from the best of a few random points."""
        scored = yield from self.ledger.evaluate(self._random_points(), "scatter")
        first, must_beat = scored.merit.argmin(), self.ledger.best_merit
        descent = yield from self.descend(scored.points[first], scored.merit[first], must_beat)
        return descent.merit if descent else math.inf

    def evolve(
        self, start: Floats, sigma: float, population: int, covariance: Floats | None = None
    ) -> Stage[float]:
        """Run CMA-ES. By default its distribution starts round."""
        mean = start[self.ledger.numeric]
        shape = np.eye(len(mean)) if covariance is None else covariance
        distribution = SearchDistribution(mean, sigma, shape, population)
        screen = GenerationScreen(distribution, self._batch) if self.is_screening else None
        evolution = Evolution(self.ledger, distribution, start, screen)
        yield from evolution.run()
        return self.ledger.merit_of(evolution.best_id)

    def follow_valley(self, descent: Descent) -> Stage[float]:
        """Run CMA-ES where BFGS ended, with the inverse of its Hessian as the covariance."""
        curvatures, directions = np.linalg.eigh(descent.hessian)
        stiffest, last_gains = curvatures[-1], descent.gains[-len(curvatures) :]
        variances = 1 / np.maximum(curvatures / stiffest, 1 / _MOST_VALLEY_CONDITION)
        sigma = math.sqrt(_VALLEY_SPREAD * np.mean(last_gains) / stiffest)
        sigma = min(_LARGEST_VALLEY_DEVIATION / math.sqrt(variances.max()), sigma)
        covariance = (directions * variances) @ directions.T
        return self.evolve(descent.point, sigma, self.smallest_population, covariance)

    def hop(self) -> Stage[float]:
        """Run a small CMA-ES around the best point, in search of a better optimum next to it."""
        sigma = math.exp(self._context.rng.uniform(*np.log(_HOP_DEVIATIONS)))
        return self.evolve(self.ledger.best, sigma, self.smallest_population)

    def try_other_corners(self) -> Stage[None]:
        """Open again a few times, and polish the best. Each corner of a boundary can be a trap."""
        context = self._context
        if self._guided:
            for _ in range(_FURTHER_OPENINGS):
                self._guided.start_afresh()
                yield from self.guide(context.spent + opening_size(context.space.dimensions))
        yield from self.evolve(self.ledger.best, _POLISHING_DEVIATION, self.smallest_population)

    def _random_points(self) -> Floats:
        return self._context.rng.random((self._batch, self._context.space.dimensions))

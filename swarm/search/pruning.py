"""Pruning: giving a candidate up once its losses so far show that it will not be the best."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swarm.arrays import Floats
from swarm.errors import require

if TYPE_CHECKING:  # A worker imports this module, and should not wait for numba.
    from swarm.candidates.archive import Archive

MOST_RIVALS = 100  # They go to a worker with every candidate.
_FEWEST_RIVALS = 3  # A standard deviation of fewer says too little.
_MOST_COMPARED = 6  # Poorer candidates say little about how folds rank the good ones.


class Rivals(NamedTuple):
    """The candidates that a pruner compares with: up to 100 that were scored in full, best first.

    Attributes:
        values: Their final values.
        losses: A row for each, with its loss at every step.
        best_running: The lowest loss so far among candidates that train alongside, if any do.
    """

    values: Floats = np.empty(0)
    losses: Floats = np.empty((0, 0))
    best_running: float = math.inf


class Pruner(ABC):
    """A rule for giving candidates up early. A step is a fold or an epoch.

    Pass one to `swarm.minimize` as `race`. It is asked after each step but the last, once some
    candidate has been scored in full. It must keep no state, since workers hold copies of it.
    """

    @abstractmethod
    def prune(self, losses: Floats, rivals: Rivals) -> bool:
        """Decide whether to prune a candidate, from its losses so far.

        Args:
            losses: The candidate's loss at each step, and NaN at those not yet scored.
            rivals: The candidates to compare it with.
        """

    def estimate(self, losses: Floats, rivals: Rivals) -> float:
        """The value that a pruned candidate was heading for, which is what the algorithm hears."""
        return float(np.nanmean(losses))


@dataclass(frozen=True)
class FoldPruner(Pruner):
    """Racing over folds: prune a candidate that trails the best one on the same folds.

    Since like is compared with like, a hard fold stops nobody.

    Args:
        deviations: How far a candidate may trail, in standard deviations of how well those folds
            foretold the final values of the best few.
    """

    deviations: float = 0.25

    def __post_init__(self) -> None:
        require(
            self.deviations >= 0, "race is a number of standard deviations, and cannot be negative"
        )

    def prune(self, losses: Floats, rivals: Rivals) -> bool:
        scored = ~np.isnan(losses)
        if len(rivals.values) < _FEWEST_RIVALS or not scored.any():
            return False
        count = min(max(len(rivals.values) // 2, _FEWEST_RIVALS), _MOST_COMPARED)
        errors = rivals.values[:count] - rivals.losses[:count, scored].mean(axis=1)
        return bool(_lag(losses, rivals) > self.deviations * np.std(errors, ddof=1))

    def estimate(self, losses: Floats, rivals: Rivals) -> float:
        return float(rivals.values[0]) + _lag(losses, rivals)


def _lag(losses: Floats, rivals: Rivals) -> float:
    scored = ~np.isnan(losses)
    return float(losses[scored].mean() - rivals.losses[0, scored].mean())


@dataclass(frozen=True)
class CurvePruner(Pruner):
    """Prune a candidate whose learning curve, extrapolated, does not reach the best loss.

    Args:
        epochs: The epoch at which each step's loss is taken.
    """

    epochs: Sequence[int]

    def prune(self, losses: Floats, rivals: Rivals) -> bool:
        step = _latest_step(losses)
        if step < 1:
            return False
        has_best = len(rivals.values) >= _FEWEST_RIVALS
        goal = min(rivals.best_running, rivals.losses[0, -1] if has_best else math.inf)
        # A curve may stall before it falls, so keeping pace with the best is enough.
        pace = max(goal, rivals.losses[0, step]) if has_best else goal
        return bool(self.forecast(losses) > goal and losses[step] > pace)

    def estimate(self, losses: Floats, rivals: Rivals) -> float:
        return min(self.forecast(losses), float(losses[_latest_step(losses)]))

    def forecast(self, losses: Floats) -> float:
        """The loss at the last epoch, by a power law through the latest two steps.

        Real curves flatten, so this flatters most those that still fall fast: the slow starters.
        """
        step, epochs = _latest_step(losses), self.epochs
        stretches = np.log(epochs[-1] / epochs[step]) / np.log(epochs[step] / epochs[step - 1])
        return float(losses[step] * (losses[step] / losses[step - 1]) ** stretches)


def _latest_step(losses: Floats) -> int:
    return int(np.count_nonzero(~np.isnan(losses))) - 1


@dataclass(frozen=True, kw_only=True)
class EpochPruner(Pruner):
    """Prune a candidate whose learning curve is not heading for the best value.

    Args:
        warmup: No candidate is pruned before it has had this many epochs. By default, a sixth of
            the longest finished curve.
    """

    warmup: int | None = None

    def prune(self, losses: Floats, rivals: Rivals) -> bool:
        step = _latest_step(losses)
        if step + 1 < (self.warmup or max(len(losses) // 6, 3)):
            return False
        hope = losses[step] - (losses[step // 2] - losses[step]) * np.log2(len(losses) / (step + 1))
        return bool(hope > rivals.values[0] and losses[step] > rivals.losses[:3, step].max())

    def estimate(self, losses: Floats, rivals: Rivals) -> float:
        step = _latest_step(losses)
        return float(rivals.values[0] + abs(losses[step] - rivals.losses[0, step]))


def finished_ids(archive: "Archive", problem: int) -> list[int]:
    """A problem's feasible candidates that were scored step by step to the end, best first."""
    in_steps = np.array([id_ for id_, detail in archive.details.items() if detail.parts], np.int64)
    finished = archive.best_first(archive.complete(in_steps[archive.problem[in_steps] == problem]))
    return list(finished[archive.violation[finished] == 0].tolist())


def rivals_from_folds(archive: "Archive", problem: int) -> Rivals:
    """A problem's best candidates that were scored on every fold."""
    details, finished = archive.details, finished_ids(archive, problem)
    alike = [id_ for id_ in finished if len(details[id_].parts) == len(details[finished[0]].parts)]
    best = alike[:MOST_RIVALS]
    losses = np.array([details[id_].parts for id_ in best], dtype=float)
    return Rivals(archive.values[best, 0], losses) if best else Rivals()

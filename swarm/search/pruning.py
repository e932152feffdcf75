"""Pruning: giving a candidate up once its losses so far show that it will not be the best."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swarm.arrays import Floats
from swarm.errors import require

if TYPE_CHECKING:  # A worker imports this module, and should not wait for numba.
    from swarm.candidates.archive import Archive

MOST_RIVALS = 100  # They go to a worker with every candidate.
_FEWEST_RIVALS = 3  # A standard deviation of fewer says too little.
_MOST_COMPARED = 6  # Poorer candidates say little about how folds rank the good ones.
# For learning curves. These were chosen on the design jobs of benchmarks/pruning.py.
_SHORTEST_WARMUP = 3  # It takes three losses to see a curve bend.
_WARMUP_SHARE = 0.1  # Of the longest curve.
_MOST_LEADERS = 3  # They set the pace. The best curve alone is often a lucky one.
_PACE_MARGIN = 0.5  # A candidate may trail them by this share of their own way to the best loss.
_SERIES_MARGIN = 1.5  # Real curves flatten more slowly than a geometric series.
_DOUBLING_SHARE = 0.25  # Of the latest gain, expected again at each doubling of the epochs.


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
        """The value that a pruned candidate was heading for, which the algorithm is told."""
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
    """Prune networks that train side by side, by their positive losses at a few chosen epochs.

    One is given up when its curve, extrapolated, does not reach the best loss.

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
    """Prune a candidate whose learning curve trails the best ones, and is not catching up.

    It goes on while it keeps pace with the best few finished curves. If it does not, it still
    goes on while its own curve, extrapolated generously, reaches the best final loss. That spares
    slow starters. Only differences of losses are used, so their unit and sign do not matter.

    Args:
        warmup: No candidate is pruned before it has had this many epochs. By default it is a
            tenth of the longest finished curve, and at least 3.

    Raises:
        InputError: `warmup` is not a whole number from 1 up.
    """

    warmup: int | None = None

    def __post_init__(self) -> None:
        require(
            self.warmup is None or (isinstance(self.warmup, Integral) and self.warmup >= 1),
            f"warmup is a whole number of epochs from 1 up, not {self.warmup!r}",
        )

    def prune(self, losses: Floats, rivals: Rivals) -> bool:
        epoch = _latest_step(losses) + 1
        if epoch < (self.warmup or max(_WARMUP_SHARE * len(losses), _SHORTEST_WARMUP)):
            return False
        level, goal = _level(losses, epoch), rivals.losses[0, -1]
        pace = _level(rivals.losses[_leaders(rivals)], epoch)
        if level <= pace + _PACE_MARGIN * max(pace - goal, 0):
            return False
        return bool(level - _hoped_for_gain(losses, epoch) > goal)

    def estimate(self, losses: Floats, rivals: Rivals) -> float:
        """The leaders' mean value, plus the part of the candidate's lag that is likely to last."""
        epoch, leaders = _latest_step(losses) + 1, _leaders(rivals)
        lag = _level(losses, epoch) - _level(rivals.losses[leaders], epoch)
        lasting_share = max(epoch / len(losses), _WARMUP_SHARE)
        return float(rivals.values[leaders].mean() + lasting_share * max(lag, 0))


def _leaders(rivals: Rivals) -> slice:
    """The best few rivals, but none of the poorer half: the first to finish may be very poor."""
    return slice(min(max(len(rivals.values) // 2, 1), _MOST_LEADERS))


def _level(curves: Floats, epoch: int) -> float:
    """The lowest loss in the later half of the epochs so far, so that a spike does no harm.

    For several curves it is the mean of theirs.
    """
    epoch = max(epoch, 1)
    return float(curves[..., epoch // 2 : epoch].min(axis=-1).mean())


def _hoped_for_gain(losses: Floats, epoch: int) -> float:
    """How far a curve may yet fall, by the more hopeful of two extrapolations."""
    now, span = _level(losses, epoch), max(epoch // 3, 1)
    before = _level(losses, epoch - span)
    gain, earlier_gain = max(before - now, 0), _level(losses, epoch - 2 * span) - before
    series = _sum_of_later_gains(earlier_gain, gain, (len(losses) - epoch) / span)
    # A part of the gain since half as many epochs comes again each time that they double.
    doubling_gain, doublings_left = _level(losses, epoch // 2) - now, math.log2(len(losses) / epoch)
    return max(_SERIES_MARGIN * series, _DOUBLING_SHARE * doubling_gain * doublings_left)


def _sum_of_later_gains(earlier: float, latest: float, count: float) -> float:
    """The sum of the next `count` gains, from the last two.

    Gains that shrink go on by the same ratio. Gains that grow, as they do while a learning rate
    ramps up, go on by the same difference.
    """
    if latest < earlier:
        ratio = latest / earlier
        return float(latest * ratio * (1 - ratio**count) / (1 - ratio))
    growth = latest - earlier if earlier > 0 else 0.0
    return count * (latest + growth * (count + 1) / 2)


def finished_ids(archive: "Archive", problem: int) -> list[int]:
    """A problem's feasible candidates that were scored step by step to the end, best first."""
    in_steps = np.array([id_ for id_, detail in archive.details.items() if detail.parts], np.int64)
    finished = archive.best_first(archive.complete(archive.of_problem(problem, in_steps)))
    return list(finished[archive.violation[finished] == 0].tolist())


def rivals_from_folds(archive: "Archive", problem: int) -> Rivals:
    """A problem's best candidates that were scored on every fold."""
    details, finished = archive.details, finished_ids(archive, problem)
    alike = [id_ for id_ in finished if len(details[id_].parts) == len(details[finished[0]].parts)]
    best = alike[:MOST_RIVALS]
    losses = np.array([details[id_].parts for id_ in best], dtype=float)
    return Rivals(archive.values[best, 0], losses) if best else Rivals()

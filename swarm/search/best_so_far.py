"""A search's best loss after each number of evaluations: the curve of MLflow and of the reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.candidates import pareto
from swarm.search.summary import Run

_MARGIN = 0.1  # How far beyond the front the reference point lies, as a share of the front's span.


@dataclass(frozen=True)
class JointFront:
    """The front of several searches together, against which each one's own is measured.

    Attributes:
        reference: The point up to which hypervolumes are taken.
        ideal: The lowest loss of each objective.
        volume: The hypervolume of the joint front.
    """

    reference: Floats
    ideal: Floats
    volume: float

    @classmethod
    def of(cls, runs: Iterable[Run]) -> Self:
        """Return the joint front of `runs`, which have the same objectives."""
        joint = np.concatenate([run.front for run in runs])
        if not len(joint):
            return cls(np.zeros(joint.shape[1]), np.zeros(joint.shape[1]), 1.0)
        joint = joint[pareto.non_dominated(joint)]
        spans = np.ptp(joint, axis=0)
        reference = joint.max(axis=0) + np.where(spans > 0, _MARGIN * spans, 1.0)
        return cls(reference, joint.min(axis=0), pareto.hypervolume(joint, reference))

    def shortfall(self, losses: Floats) -> float:
        """Return the share of the hypervolume that these rows miss, or infinity if none counts."""
        losses = losses[np.isfinite(losses[:, 0])]
        if not len(losses):
            return np.inf
        return 1 - pareto.hypervolume(losses, self.reference, self.ideal) / self.volume


def best_losses(run: Run, counts: Ints, joint: JointFront | None = None) -> Floats:
    """Return the best loss after each of these rising `counts` of evaluations.

    The curve never rises, and ends at the loss that the search reports. It is infinite until a
    point is feasible. For a batch it is the mean over the problems, after that many evaluations of
    each. Under noise a point counts with the mean of its draws, and never as better than the
    winner's fresh ones.

    Args:
        run: The search.
        counts: They may go past its end.
        joint: With several objectives, the loss is the shortfall from this front, by default the
            search's own.
    """
    if len(run.summary.value_names) > 1:
        joint = joint or JointFront.of([run])
        curve, reported = _shortfalls(run.values, counts, joint), joint.shortfall(run.front)
    else:
        best = np.minimum.accumulate(np.append(np.inf, _mean_losses(run)))
        curve, reported = best[np.minimum(counts, len(run.values))], run.summary.best_loss
    return np.where(counts >= len(run.values), reported, np.maximum(curve, reported))


def _mean_losses(run: Run) -> Floats:
    """Each evaluation's loss. Under noise, that is the mean of all the draws of its candidate."""
    losses, settings = run.values[:, 0], run.summary.settings
    if not settings["noisy"] or settings["problems"] or not len(losses):
        return losses
    draws = run.table.assign(value=np.where(np.isfinite(losses), losses, np.nan))
    return draws.groupby("candidate")["value"].transform("mean").fillna(np.inf).to_numpy()


def _shortfalls(losses: Floats, counts: Ints, joint: JointFront) -> Floats:
    """Only the front so far is carried along, and it is measured only when it has changed."""
    front, shortfall, shortfalls = losses[:0], np.inf, []
    for added in np.split(losses, counts)[:-1]:
        pooled = np.concatenate([front, added[np.isfinite(added[:, 0])]])
        is_kept = pareto.non_dominated(pooled)
        if is_kept[len(front) :].any():
            front = pooled[is_kept]
            shortfall = joint.shortfall(front)
        shortfalls.append(shortfall)
    return np.array(shortfalls)

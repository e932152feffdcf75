"""Comparing candidates that have several objectives. All objectives are minimised."""

import numpy as np

from swarm.arrays import Flags, Floats


def non_dominated(values: Floats) -> Flags:
    """Flag the rows that no other row beats; of equal rows, the first."""
    import moocore

    return np.asarray(moocore.is_nondominated(values)) if len(values) else np.zeros(0, dtype=bool)


def hypervolume(values: Floats, reference: Floats) -> float:
    import moocore

    return float(moocore.hypervolume(values, ref=reference)) if len(values) else 0.0


def crowding(front: Floats) -> Floats:
    """The gap around each member, summed over objectives; infinite at the ends."""
    gaps = np.zeros(len(front))
    for column in front.T:
        order = np.argsort(column)
        gaps[order[1:-1]] += (column[order[2:]] - column[order[:-2]]) / (np.ptp(column) or 1.0)
        gaps[order[[0, -1]]] = np.inf
    return gaps


def maximin(values: Floats, front: Floats, is_self: Flags) -> Floats:
    """Distance behind the front: positive if dominated, most negative where it fills a gap."""
    spans = np.ptp(front, axis=0)
    lags = ((values[:, None] - front) / np.where(spans > 0, spans, 1.0)).min(axis=2)
    return np.asarray(np.where(is_self, -1.0, lags).max(axis=1))

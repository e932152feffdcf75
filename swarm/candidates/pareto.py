"""Comparing candidates that have several objectives. All objectives are minimised."""

import numpy as np

from swarm.arrays import Flags, Floats

_MAX_EXACT_OBJECTIVES = 4  # Each further one multiplies the exact method's time by the row count.
_DIRECTIONS = 8192  # Sampled by the estimate: within 0.3% on spherical fronts of 5 to 8 objectives.


def non_dominated(values: Floats) -> Flags:
    """Flag the rows that no other row beats; of equal rows, the first."""
    import moocore

    return np.asarray(moocore.is_nondominated(values)) if len(values) else np.zeros(0, dtype=bool)


def hypervolume(values: Floats, reference: Floats, ideal: Floats | None = None) -> float:
    """Return the volume that the rows of `values` dominate, up to the point `reference`.

    With many objectives it is a deterministic estimate, whose time is linear in the rows. That
    scales the axes from `ideal`, by default the lowest values, to `reference`. Give one `ideal` to
    sets that are compared: a set then never scores less than a part of itself.
    """
    import moocore

    values = values[(values < reference).all(axis=1)]
    if not len(values):
        return 0.0
    if len(reference) <= _MAX_EXACT_OBJECTIVES:
        return float(moocore.hypervolume(values, ref=reference))
    spans = reference - (values.min(axis=0) if ideal is None else ideal)
    scaled = (values - reference) / spans
    return float(moocore.hv_approx(scaled, ref=0.0, nsamples=_DIRECTIONS) * spans.prod())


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

"""Leaving out lone readings that are no part of a curve."""

import numpy as np

from swarm.arrays import Floats
from swarm.curves.problem import noise_level
from swarm.tasks.qpcr.plate import FEWEST_READINGS

# A spike lies outside its neighbours by at least both of these.
_SPIKE_IN_NOISES = 10
_SHARE_OF_RANGE = 0.05
_MOST_SPIKES = 2  # In one curve. More are not lone faults.


def without_spikes(readings: Floats) -> Floats:
    """Copy the readings, with NaN for a lone one far outside its neighbours."""
    readings = readings.copy()
    for y, noise in zip(readings, noise_level(readings), strict=True):
        for _ in range(_MOST_SPIKES):
            (known,) = np.nonzero(np.isfinite(y))
            if len(known) <= FEWEST_READINGS:
                break
            own = y[known]
            # Each end may carry the rise on, but not turn against it.
            before, after = np.append(own[2], own[:-1]), np.append(own[1:], np.inf)
            before[0] = min(own[1], 3 * own[1] - 2 * own[2])
            outside = np.abs(own - np.median([before, own, after], axis=0))
            spiky = outside > max(
                _SPIKE_IN_NOISES * noise, _SHARE_OF_RANGE * np.ptp(np.sort(own)[1:-1])
            )
            if not spiky.any():
                break
            from_line = np.abs(own - (before + np.append(own[1:], own[-2])) / 2)
            y[known[np.argmax(from_line * spiky)]] = np.nan
    return readings

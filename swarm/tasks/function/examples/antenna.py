"""Space a symmetric line of eight antennas so that the highest side lobe is lowest, in dB.

The beam must point 10 degrees off broadside. Lobes trade places as the gaps change, which gives
the problem many separate optima.
"""

import numpy as np

from swarm.arrays import Floats

AIM, MAIN_LOBE = np.sin(np.radians(10)), 0.13  # As sines of the angle.
SINES = np.linspace(-1, 1, 401)
DIRECTIONS = np.append(AIM, SINES[np.abs(SINES - AIM) > MAIN_LOBE])


def highest_side_lobe(array: dict[str, Floats]) -> Floats:
    gaps = array["gap_wavelengths"]
    positions = np.cumsum(gaps, axis=1) - gaps[:, :1] / 2
    off_beam = DIRECTIONS - np.sin(np.radians(array["steer_degrees"]))[:, None]
    field = np.abs(np.cos(2 * np.pi * positions[:, :, None] * off_beam[:, None]).mean(axis=1))
    return 20 * np.log10(field[:, 1:].max(axis=1) / np.maximum(field[:, 0], 1e-9))

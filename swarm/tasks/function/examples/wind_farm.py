"""Place six turbines so that their wakes cost the least power. A whole generation at a time.

Wakes widen linearly, as in Jensen's model, with soft edges; deficits add in quadrature.
"""

import numpy as np

from swarm.arrays import Floats

RADIUS, WIDENING, THRUST = 40.0, 0.075, 0.8
LEAST_SPACING = 6 * RADIUS
BEARINGS = np.radians(np.arange(0, 360, 10))
CHANCES = np.exp(1.5 * np.cos(BEARINGS - np.radians(30)))  # Mostly towards the east-north-east.
CHANCES /= CHANCES.sum()


def _offsets(layout: dict[str, Floats]) -> np.ndarray:
    """From each turbine to each other, as complex numbers."""
    places = layout["east_m"] + 1j * layout["north_m"]
    return places[:, :, None] - places[:, None, :]


def wake_loss(layout: dict[str, Floats]) -> Floats:
    """The share of the free-stream power that is lost, in per cent."""
    along_wind = _offsets(layout)[..., None] * np.exp(-1j * BEARINGS)
    downwind, across = along_wind.real, along_wind.imag
    width = RADIUS + WIDENING * np.maximum(downwind, 0)
    deficit = (1 - np.sqrt(1 - THRUST)) * (RADIUS / width) ** 2 * np.exp(-((across / width) ** 2))
    speed = 1 - np.sqrt(np.sum(np.where(downwind > 0, deficit, 0) ** 2, axis=2))
    return 100 * (1 - (speed**3).mean(axis=1) @ CHANCES)


def crowding(layout: dict[str, Floats]) -> Floats:
    """For each pair of turbines, how far inside three diameters it stands."""
    first, second = np.triu_indices(layout["east_m"].shape[1], k=1)
    return (LEAST_SPACING - np.abs(_offsets(layout)[:, first, second])).T

"""Cool a hot plate with a spray, read by a sensor that is off by up to 1.5 °C.

The value is the plate's temperature plus a charge, in degrees, for pumping water and air.
"""

import math
from typing import Any

import numpy as np

HEAT_FLUX, WATER_CELSIUS, PLATE_RADIUS_MM = 6e5, 20.0, 25.0  # The flux is in W/m².
HALF_ANGLE = {"full cone": 30, "flat fan": 40, "air-assisted": 20}
EVENNESS = {"full cone": 1.0, "flat fan": 0.8, "air-assisted": 0.95}


def true_value(spray: dict[str, Any]) -> float:
    nozzle, water, air = spray["nozzle"], spray["water_bar"], spray.get("air_bar", 0.0)
    reach = spray["distance_mm"] * math.tan(math.radians(HALF_ANGLE[nozzle])) / PLATE_RADIUS_MM
    # A wide spray misses the plate, and a narrow one leaves its rim dry.
    wetting = (1 - math.exp(-2 * reach**2)) / max(reach, 1.0) ** 2
    # A little tilt sweeps the spent water off, and more of it weakens the impact.
    tilt = math.radians(spray["tilt_degrees"])
    sweep = math.cos(tilt) * (1 + 0.35 * math.sin(tilt))
    atomising = (1 + 1.2 * air) ** 0.25
    transfer = 9000 * (math.sqrt(water) * wetting) ** 0.6 * sweep * atomising * EVENNESS[nozzle]
    return WATER_CELSIUS + HEAT_FLUX / (1500 + transfer) + 0.45 * water**1.5 + 2.5 * air


def measured(spray: dict[str, Any], rng: np.random.Generator) -> float:
    return true_value(spray) + rng.uniform(-1.5, 1.5)

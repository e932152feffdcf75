"""Simulated logs of a heat pump whose outdoor coil frosts over, with known truth.

Frost chokes the air flow, so the refrigerant must boil colder and at lower pressure to draw the
same heat. The weather and the compressor's speed move the same sensors, and each experiment's
sensors have offsets of their own: one experiment does not give away the next.
"""

import numpy as np
import pandas as pd
import scipy  # Its modules load on first use, and scipy.signal takes most of a second.

from swarm.arrays import Floats
from swarm.errors import require

FULL_ROWS = 393_000
MAX_ROWS = 20_000_000
SHORTEST_FULL_LOG = 500
STATES = ("power", "mode", "four_way_valve", "defrosting", "fault_code")
FROST_SENSORS = (
    *("coil_temp", "suction_pressure", "fan_current", "supply_temp"),
    *("discharge_temp", "compressor_current", "valve_opening"),
)
CONDITION_SENSORS = ("outdoor_temp", "compressor_hz", "humidity")
UNRELATED_SENSORS = ("room_temp", "line_voltage", "board_temp", "louvre_step")
CONSTANT_SENSORS = ("set_temp", "indoor_fan_step", "heater_stage", "rated_hz")

_LONG_LOGS = 71
_SHORT_LOGS = 14
_CLEAR_SHARE = 0.44
_REFRESH_CHANCE = 0.24


def simulate_frost(rows: int = FULL_ROWS, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Simulate the logs of an air conditioner that gathers frost.

    Each log has a row for each second, with 5 states, 18 sensors and a `level` from 0 to 12.

    Args:
        rows: The total length of the logs of 500 rows or more. A few shorter ones are added, as
            from aborted experiments.
        seed: The source of all randomness.

    Returns:
        Each experiment's log, by its name.

    Raises:
        InputError: `rows` is below 5,000, or above the limit for a table.
    """
    require(5000 <= rows <= MAX_ROWS, f"the simulator makes 5,000 to {MAX_ROWS:,} rows")
    rng = np.random.default_rng(seed)
    count = min(_LONG_LOGS, rows // 600)
    spare = rng.multinomial(rows - count * SHORTEST_FULL_LOG, rng.dirichlet(np.full(count, 6.0)))
    aborted = rng.integers(40, SHORTEST_FULL_LOG, count * _SHORT_LOGS // _LONG_LOGS)
    lengths = rng.permutation(np.concatenate([spare + SHORTEST_FULL_LOG, aborted]))
    return {
        f"experiment_{number:02}": _experiment(length, rng)
        for number, length in enumerate(lengths.tolist(), start=1)
    }


def _experiment(length: int, rng: np.random.Generator) -> pd.DataFrame:
    def wander(spread: float, memory: float = 0.9) -> Floats:
        shocks = rng.normal(0, spread * np.sqrt(1 - memory**2), length)
        return np.asarray(scipy.signal.lfilter([1], [1, -memory], shocks))

    def sensor(truth: Floats | float, noise: float, step: float) -> Floats:
        reading = truth + rng.normal(0, noise / 2) + wander(noise)
        return np.asarray(np.round(np.round(reading / step) * step, 3))

    onset = int(length * np.clip(rng.normal(_CLEAR_SHARE, 0.08), 0.15, 0.7))
    growth = np.exp(wander(0.7, memory=1 - 12 / length))[onset:].cumsum()
    frost = np.concatenate([np.zeros(onset), growth / growth[-1]])
    level = np.ceil(12 * frost).astype(int)
    choke = 0.08 * (frost > 0) + 0.6 * frost + 0.4 * frost**2
    outdoor = rng.uniform(-7, 4) + wander(0.3, memory=0.99)
    humidity = rng.uniform(70, 95)
    speed = rng.choice([50.0, 60.0, 70.0, 80.0]) + 2.0 * (frost > 0.6)
    coil = outdoor - 2 - 0.05 * speed + 0.03 * (humidity - 80) - 11 * choke
    log = pd.DataFrame(
        {
            **dict(zip(STATES, (1, 4, 1, 0, 0), strict=True)),
            "outdoor_temp": sensor(outdoor, 0.1, 0.1),
            "humidity": sensor(humidity, 1.0, 1),
            "compressor_hz": sensor(speed, 0.3, 2),
            "coil_temp": sensor(coil, 0.2, 0.1),
            "suction_pressure": sensor(800 * np.exp(0.033 * (coil - 1.5)), 5, 2),
            "fan_current": sensor(0.42 + 0.2 * choke - 0.002 * outdoor, 0.006, 0.005),
            "supply_temp": sensor(30 + 0.15 * speed + 0.2 * outdoor - 7 * choke, 0.3, 0.1),
            "discharge_temp": sensor(50 + 0.3 * speed + 12 * choke, 0.8, 0.5),
            "compressor_current": sensor(0.08 * speed * (1 - 0.2 * choke), 0.08, 0.1),
            "valve_opening": sensor(140 + speed + 3 * outdoor - 60 * choke, 4, 10),
            "room_temp": sensor(rng.uniform(18, 22), 0.2, 0.5),
            "line_voltage": sensor(220, 2, 1),
            "board_temp": sensor(rng.uniform(30, 40), 0.5, 1),
            "louvre_step": sensor(float(rng.integers(1, 4)), 0.2, 1),
            **dict(zip(CONSTANT_SENSORS, (30, 3, 0, 90), strict=True)),
        }
    )
    # The controller refreshes its readings every few seconds, and the logger repeats the last.
    refreshed = np.where(rng.random(length) < _REFRESH_CHANCE, np.arange(length), 0)
    return log.iloc[np.maximum.accumulate(refreshed)].reset_index(drop=True).assign(level=level)

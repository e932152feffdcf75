"""The call of whether each curve amplified."""

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.curves.problem import noise_level
from swarm.tasks.qpcr.baseline import Baseline, baseline_of
from swarm.tasks.qpcr.plate import FEWEST_READINGS, Plates
from swarm.tasks.qpcr.settings import QpcrSettings

_MIN_RISE_IN_NOISES = 10  # The usual limit of quantification: ten standard deviations.
_MIN_RISE_IN_DRIFTS = 0.5  # Against what the baseline drifts over the whole run.
_MIN_SHARE_OF_TYPICAL = 0.08  # Against the typical rise on the same plate and target.
_MIN_BEND_IN_NOISES = 8  # Noise alone spans about five standard deviations around a line.
_SURE_BEND_IN_NOISES = 40  # Curves that bend this much are beyond doubt, and set what is typical.
_MAX_STEP_SHARE = 0.75  # Making this share of the rise between two readings is only a step.


def call_amplification(plates: Plates, settings: QpcrSettings) -> pd.DataFrame:
    """Each curve's baseline, whether it is `fitted` and `amplified`, and the `reason` if not."""
    layout, known = plates.layout, np.isfinite(plates.readings)
    table = _baselines(plates, settings.baseline)
    # A poorly known slope can make a rise of a mere drift, but it cannot make a bend.
    rise, bend = table["rise"].clip(upper=2 * table["bend"]), table["bend"]
    noise = noise_level(plates.readings)
    is_bent, is_clean = bend > _MIN_BEND_IN_NOISES * noise, bend > _SURE_BEND_IN_NOISES * noise
    drift = table["slope"].abs() * np.ptp(plates.cycles)
    tests = {
        "no rise clear of the noise": is_bent & (rise > _MIN_RISE_IN_NOISES * table["noise"]),
        "no rise clear of the drift": rise > _MIN_RISE_IN_DRIFTS * drift,
        "a step, not a rise": table["leap"] < _MAX_STEP_SHARE * rise,
    }
    if settings.least_rise is None:
        # Drift can bend enough to pass for a rise, but not for one like the run's other wells'.
        clear = rise.where(np.all(list(tests.values()), axis=0) & ~layout["omitted"])
        runs = [layout["plate"], layout["target"]]
        typical = clear.where(is_clean).groupby(runs).transform("median")
        typical = typical.fillna(clear.groupby(runs).transform(_typical))
        tests["a rise far below the other wells'"] = ~(rise < _MIN_SHARE_OF_TYPICAL * typical)
    else:
        tests["a rise below task.least_rise"] = rise >= settings.least_rise
    for reason, passed in tests.items():
        table.loc[~passed & (table["reason"] == ""), "reason"] = reason
    is_early = is_clean & (table["early_rise"] > 0.5 * bend)
    table.loc[is_early & (table["reason"] != ""), "reason"] = "rises before any baseline: dilute it"
    read = pd.DataFrame(known).groupby(layout["plate"]).transform("any").to_numpy()
    return table.assign(
        amplified=table["reason"] == "", missing=(read & ~known).sum(axis=1) - layout["spikes"]
    )


def _typical(rises: pd.Series) -> float:
    large = rises[rises >= 0.1 * rises.max()]
    return float(large.median()) if len(large) else np.nan


def _baselines(plates: Plates, window: tuple[float, float] | None) -> pd.DataFrame:
    rows, reasons = [], list(map(_why_not_fitted, plates.readings))
    for y, reason in zip(plates.readings, reasons, strict=True):
        known = np.isfinite(y)
        rows.append(Baseline() if reason else baseline_of(plates.cycles[known], y[known], window))
    return pd.DataFrame(rows).assign(reason=reasons, fitted=[not reason for reason in reasons])


def _why_not_fitted(y: Floats) -> str:
    known = y[np.isfinite(y)]
    if len(known) < FEWEST_READINGS:
        return "too few readings"
    return "" if np.ptp(known) else "constant readings"

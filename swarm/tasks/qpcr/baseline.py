"""Each curve's baseline, and the call of whether it rises clear of that."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.curves.problem import MAD_TO_DEVIATION, jitter
from swarm.tasks.qpcr.plate import Plates
from swarm.tasks.qpcr.settings import QpcrSettings
from swarm.tasks.qpcr.tables import FEWEST_READINGS

_NOISES, _BEND_IN_JITTERS, _DRIFTS, _SHARE_OF_TYPICAL = 10, 8, 0.5, 0.08
_CLEAN_IN_JITTERS, _STEP, _SPIKE, _MOST_SPIKES = 40, 0.75, 0.05, 2
_FEWEST_FOR_A_SLOPE, _MOST_FOR_A_SLOPE = 6, 100


class Baseline(NamedTuple):
    """A line through some early `readings`, centred on a cycle, and the greatest rise above it.

    `bend` is how far the whole curve is from any straight line, `leap` its greatest step, and
    `early_rise` what it gains in the first quarter of the run.
    """

    level: float = np.nan
    slope: float = np.nan
    centre: float = np.nan
    readings: int = 0
    spread: float = np.nan
    noise: float = np.nan
    rise: float = np.nan
    bend: float = np.nan
    leap: float = np.nan
    early_rise: float = np.nan


def baseline_of(x: Floats, y: Floats, window: tuple[float, float] | None) -> Baseline:
    smooth = np.median([np.append(y[0], y[:-1]), y, np.append(y[1:], y[-1])], axis=0)
    smooth[[0, -1]] = np.median(y[:3]), min(y[-1], max(y[-2], 3 * y[-2] - 2 * y[-3]))
    first_cycle, last_cycle = window or (np.inf, np.inf)
    (inside,) = np.nonzero((first_cycle <= x) & (x <= last_cycle))
    early = inside if len(inside) else _before_the_rise(smooth)
    cycles, readings = x[early], y[early]
    slope = 0.0
    if len(early) >= (2 if window else _FEWEST_FOR_A_SLOPE):  # Theil and Sen's, which shuns spikes.
        few = slice(None, None, 1 + len(early) // _MOST_FOR_A_SLOPE)
        first, second = np.triu_indices(len(cycles[few]), 1)
        run, climb = (v[few][second] - v[few][first] for v in (cycles, readings))
        slope = float(np.median(climb / run))
    centre = float(cycles.mean())
    level = float(np.median(readings - slope * (cycles - centre)))
    above = smooth - level - slope * (x - centre)
    scatter = MAD_TO_DEVIATION * np.median(np.abs(readings - level - slope * (cycles - centre)))
    noise = max(scatter, jitter(y[None, : max(early[-1] + 1, 5)])[0])
    spread = float(cycles.var()) if slope else np.inf
    later = slice(len(x) // 20, None)
    bend = np.ptp(smooth[later] - np.polyval(np.polyfit(x[later], smooth[later], 1), x[later]))
    shape = (
        above[early[-1] :].max(),
        bend,
        np.diff(smooth).max(),
        smooth[len(x) // 4] - y[:2].mean(),
    )
    return Baseline(level, slope, centre, len(early), spread, noise, *shape)


def without_spikes(readings: Floats) -> Floats:
    """With NaN for a lone reading far outside its neighbours, which is no part of a rise."""
    readings = readings.copy()
    for y, noise in zip(readings, jitter(readings), strict=True):
        for _ in range(_MOST_SPIKES):
            (known,) = np.nonzero(np.isfinite(y))
            if len(known) <= FEWEST_READINGS:
                break
            own = y[known]
            # Each end may carry the rise on, but not turn against it.
            before, after = np.append(own[2], own[:-1]), np.append(own[1:], np.inf)
            before[0] = min(own[1], 3 * own[1] - 2 * own[2])
            outside = np.abs(own - np.median([before, own, after], axis=0))
            spiky = outside > max(_NOISES * noise, _SPIKE * np.ptp(np.sort(own)[1:-1]))
            if not spiky.any():
                break
            from_line = np.abs(own - (before + np.append(own[1:], own[-2])) / 2)
            y[known[np.argmax(from_line * spiky)]] = np.nan
    return readings


def _before_the_rise(smooth: Floats) -> np.ndarray:
    """The readings up to well before the knee, where the curve lies furthest below its chord.

    The knee does not move with a drift. The first readings often settle, and are left out.
    """
    count, peak = len(smooth), int(smooth[len(smooth) // 4 :].argmax()) + len(smooth) // 4
    knee = int((np.linspace(smooth[0], smooth[peak], peak + 1) - smooth[: peak + 1]).argmax())
    end = max(knee - count // 7, 2)
    return np.arange(min(count // 20, max(end - 4, 0)), end + 1)


def lines(baselines: pd.DataFrame, cycles: Floats) -> Floats:
    level, slope, centre = baselines[["level", "slope", "centre"]].to_numpy(float).T[:, :, None]
    return np.asarray(level + slope * (cycles - centre))


def calls(plates: Plates, settings: QpcrSettings) -> pd.DataFrame:
    """Each curve's baseline, whether it is `fitted` and `amplified`, and the `reason` if not."""
    layout, known = plates.layout, np.isfinite(plates.readings)
    rows, reasons = [], []
    for y, has in zip(plates.readings, known, strict=True):
        reason = "too few readings" if has.sum() < FEWEST_READINGS else ""
        reasons.append(reason or ("" if np.ptp(y[has]) else "constant readings"))
        rows.append(
            Baseline()
            if reasons[-1]
            else baseline_of(plates.cycles[has], y[has], settings.baseline)
        )
    table = pd.DataFrame(rows).assign(reason=reasons, fitted=[not reason for reason in reasons])
    # A poorly known slope can make a rise of a mere drift, but it cannot make a bend.
    rise, bend = table["rise"].clip(upper=2 * table["bend"]), table["bend"]
    jitters = jitter(plates.readings)
    is_bent, is_clean = (bend > times * jitters for times in (_BEND_IN_JITTERS, _CLEAN_IN_JITTERS))
    drift = table["slope"].abs() * np.ptp(plates.cycles)
    tests = {
        "no rise clear of the noise": is_bent & (rise > _NOISES * table["noise"]),
        "no rise clear of the drift": rise > _DRIFTS * drift,
        "a step, not a rise": table["leap"] < _STEP * rise,
    }
    if settings.least_rise is None:
        # Drift can bend enough to pass for a rise, but not for one like the run's other wells'.
        clear = rise.where(np.all(list(tests.values()), axis=0) & ~layout["omitted"])
        runs = [layout["plate"], layout["target"]]
        typical = clear.where(is_clean).groupby(runs).transform("median")
        typical = typical.fillna(clear.groupby(runs).transform(_typical))
        tests["a rise far below the other wells'"] = ~(rise < _SHARE_OF_TYPICAL * typical)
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

"""A curve's baseline, and the measures of its rise above that."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.curves.problem import MAD_TO_DEVIATION, noise_level

_FEWEST_FOR_A_SLOPE = 6  # Through fewer readings, the baseline is flat.
_MOST_FOR_A_SLOPE = 100  # Beyond this they are thinned, since Theil-Sen takes every pair.


class Baseline(NamedTuple):
    """A line through a curve's early readings, and measures of the curve against it.

    Attributes:
        level: The line's value at the cycle `centre`.
        readings: How many it was fitted to.
        spread: The variance of their cycles.
        noise: Their standard deviation about the line.
        rise: The curve's greatest height above the line.
        bend: How far the whole curve is from any straight line.
        leap: Its greatest step between two readings.
        early_rise: What it gains in the first quarter of the run.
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
    """Fit a curve's baseline over a window of cycles, or else over those before its rise."""
    # A running median of three, whose last value may carry a rise on (Tukey's end-point rule).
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
    noise = max(scatter, noise_level(y[None, : max(early[-1] + 1, 5)])[0])
    # The slope's variance is noise² / (readings * spread), so a flat baseline has none.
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


def _before_the_rise(smooth: Floats) -> np.ndarray:
    """The readings up to well before the knee, where the curve lies furthest below its chord.

    The knee does not move with a drift. The first readings often settle, and are left out.
    """
    count, peak = len(smooth), int(smooth[len(smooth) // 4 :].argmax()) + len(smooth) // 4
    knee = int((np.linspace(smooth[0], smooth[peak], peak + 1) - smooth[: peak + 1]).argmax())
    end = max(knee - count // 7, 2)
    return np.arange(min(count // 20, max(end - 4, 0)), end + 1)


def lines(baselines: pd.DataFrame, cycles: Floats) -> Floats:
    """Each baseline's value at each cycle, with a row for each curve."""
    level, slope, centre = baselines[["level", "slope", "centre"]].to_numpy(float).T[:, :, None]
    return np.asarray(level + slope * (cycles - centre))

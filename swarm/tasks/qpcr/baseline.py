"""Each curve's baseline, fitted together with its rise.

A baseline is `level + slope * (cycle - centre) + settling * exp(-t / settling_time)`, where `t` is
the number of cycles since the study's first.
"""

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Ints
from swarm.curves.problem import noise_level
from swarm.tasks.qpcr.explanations import settling_times

PARAMETERS = ("level", "slope", "centre", "settling", "settling_time")
_SHAPE_ERROR = 0.2  # The share by which a rise may differ from the shape that stands for it.
_FIRST_WEIGHTS = (0.1, 0.3)  # The first two readings are often off.
_LEAST_NOISE = 1e-4  # Of a curve's range, for readings that have none.
# A curved baseline extrapolates less surely than a line, so it must raise the log likelihood by
# this much. Replicates agree best when a target's wells choose together, and a well goes its own
# way only for as much again.
_LEAST_GAIN = 12


def fit_baselines(
    cycles: Floats,
    readings: Floats,
    rises: Floats,
    groups: Ints,
    window: tuple[float, float] | None,
    *,
    settles: bool,
) -> pd.DataFrame:
    """Fit each curve as a baseline plus a multiple of its rise, by weighted least squares.

    A reading counts for less the higher it is on the rise, whose shape is only roughly known.

    Args:
        cycles: Those of the readings' columns.
        readings: A row for each curve, with NaN for a missing reading.
        rises: What the model comparison found of each curve's rise, or zeros.
        groups: Curves with the same number choose together how their baselines settle.
        window: The first and last cycle through which to draw a straight line instead.
        settles: Whether a baseline may curve.

    Returns:
        A row for each curve: the `PARAMETERS`; the `noise` about the baseline; the effective number
        of `readings` and the variance (`spread`) of their cycles; and the curve's greatest `rise`.
    """
    known, y = np.isfinite(readings), np.nan_to_num(readings)
    unit = (np.nanmax(readings, axis=1) - np.nanmin(readings, axis=1))[:, None]
    noise = np.minimum(noise_level(readings), noise_level(readings - rises))[:, None]
    error = _SHAPE_ERROR * np.maximum.accumulate(rises, axis=1)
    weight = known / (1 + (error / np.maximum(noise, _LEAST_NOISE * unit)) ** 2)
    weight[:, : len(_FIRST_WEIGHTS)] *= _FIRST_WEIGHTS
    if window:
        inside = known & (window[0] <= cycles) & (cycles <= window[1])
        has_window = inside.any(axis=1, keepdims=True)
        weight, rises = np.where(has_window, inside, weight), rises * ~has_window
    centre = (weight * cycles).sum(axis=1) / weight.sum(axis=1)
    offset = cycles - centre[:, None]
    times = np.array([np.inf, *(settling_times(np.ptp(cycles)) if settles and not window else [])])
    decays = np.exp((cycles[0] - cycles) / times[:, None]) * np.isfinite(times)[:, None]
    fits = np.array([_fitted([1.0, offset, decay, rises / unit], y, weight) for decay in decays])
    log_sse = np.log(fits[:, :, -1].T + (_LEAST_NOISE * unit) ** 2)
    chosen = _chosen(weight.sum(axis=1, keepdims=True) / 2 * log_sse, groups)
    level, slope, settling, _, sse = fits[chosen, np.arange(len(y))].T
    parameters = level, slope, centre, settling, times[chosen]
    table = pd.DataFrame(dict(zip(PARAMETERS, parameters, strict=True)))
    return table.assign(
        noise=np.sqrt(sse / np.maximum(np.count_nonzero(weight, axis=1) - 2, 1)),
        readings=weight.sum(axis=1),
        spread=(weight * offset**2).sum(axis=1) / weight.sum(axis=1),
        rise=np.nanmax(readings - baseline_values(table, cycles), axis=1),
    )


def _fitted(columns: list[Floats | float], y: Floats, weight: Floats) -> Floats:
    """A row for each curve: the columns' coefficients, and the weighted sum of squares."""
    root = np.sqrt(weight)[:, :, None]
    design, target = np.stack(np.broadcast_arrays(*columns), axis=2) * root, y[:, :, None] * root
    coefficients = np.linalg.pinv(design, rcond=1e-9) @ target
    sse = ((target - design @ coefficients) ** 2).sum(axis=1)
    return np.hstack([coefficients[:, :, 0], sse])


def _chosen(misfit: Floats, groups: Ints) -> Ints:
    """Each curve's column of negative log likelihoods, of which the first is the straight line."""
    cost = misfit + _LEAST_GAIN * (np.arange(misfit.shape[1]) > 0)
    common = pd.DataFrame(cost).groupby(groups).transform("mean").to_numpy().argmin(axis=1)
    cost[np.arange(len(cost)), common] -= _LEAST_GAIN
    return np.asarray(cost.argmin(axis=1))


def baseline_values(baselines: pd.DataFrame, cycles: Floats) -> Floats:
    """Each baseline's value at each cycle, from a table of the `PARAMETERS` with a row a curve."""
    # A study that was stored with straight baselines has no columns for settling.
    table = baselines.reindex(columns=PARAMETERS).fillna({"settling": 0, "settling_time": np.inf})
    level, slope, centre, settling, time = table.to_numpy(float).T[:, :, None]
    decay = np.exp((cycles[0] - cycles) / time)
    return np.asarray(level + slope * (cycles - centre) + settling * decay)

"""Quantification cycles, read off the fitted curves, with intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from swarm.arrays import Floats
from swarm.curves.result import CurveFit
from swarm.data.cells import Names
from swarm.tasks.qpcr.settings import QpcrSettings

METHODS = ("threshold", "sdm", "cy0")
_GRID_POINTS = 500  # At which a fitted curve is read: a twelfth of a cycle apart in a run of 40.
_NUDGE = 1e-3  # The step of the delta method's finite differences, in standard errors.
_THRESHOLD_SHARE = 0.1  # Of the typical rise, which is still in the exponential phase.
_THRESHOLD_IN_NOISES = 5  # The least threshold, in the baselines' standard deviations.
_NO_PLATEAU_SLOPE = 0.7  # A curve that ends at this share of its steepest slope is still rising.
WHY_UNDETERMINED = {
    "threshold": "does not cross the threshold",
    "sdm": "no second-derivative maximum within the run",
    "cy0": "no inflection within the run",
}


def thresholds(layout: pd.DataFrame, calls: pd.DataFrame, settings: QpcrSettings) -> pd.Series:
    """Each curve's threshold: as given, else from its plate's typical rise and noise."""
    counted = calls["amplified"] & ~layout["omitted"]
    groups = [layout["plate"], layout["target"]]
    rises = np.log(calls["rise"].where(counted))
    middle = rises.groupby(groups).transform("median")
    typical = rises.clip(middle - 1, middle + 1).groupby(groups).transform("mean")
    noise = calls["noise"].where(counted).groupby(groups).transform("median")
    automatic = np.maximum(_THRESHOLD_SHARE * np.exp(typical), _THRESHOLD_IN_NOISES * noise)
    if not isinstance(settings.threshold, dict):
        return pd.Series(settings.threshold or automatic, layout.index, float)
    targets = Names(layout["target"].unique())
    given = {targets.find(n, "target in task.threshold"): v for n, v in settings.threshold.items()}
    return layout["target"].map(given).astype(float).fillna(automatic)


def cycles_of(
    fit: CurveFit, span: Sequence[float], threshold: float, baseline: pd.Series, readings: int
) -> dict[str, float | str]:
    """The Cq by each method with its 95% interval, from a fit of baseline-corrected readings.

    The intervals carry the fit's covariance and the baseline's through to the Cq, to first order.
    """
    grid, size = np.linspace(span[0], span[1], _GRID_POINTS), len(fit.params)
    # Along the principal axes of what is uncertain, so that nearly redundant parameters cancel.
    settled = np.isfinite(fit.standard_errors) & (fit.standard_errors > 0) & ~fit.at_bound
    errors = fit.standard_errors[settled]
    precision = np.linalg.pinv(_correlation(fit), hermitian=True)[np.ix_(settled, settled)]
    weights, axes = np.linalg.eigh(precision)
    nudges = np.zeros((len(weights) + 1, size))
    nudges[1:, settled] = (axes * errors[:, None] / np.sqrt(np.maximum(weights, 1e-6))).T
    with np.errstate(all="ignore"):
        curves = fit.model(grid, *(fit.params + _NUDGE * nudges).T[:, :, None])
        level = baseline["noise"] / np.sqrt(baseline["readings"])
        tilt = level * (grid - baseline["centre"]) / np.sqrt(baseline["spread"])
        curves = np.vstack([curves, curves[0] + _NUDGE * level, curves[0] + _NUDGE * tilt])
        slopes = np.gradient(curves, grid, axis=1)
        found = dict(zip(METHODS, _read_off(grid, curves, slopes, threshold), strict=True))
    result: dict[str, float | str] = {}
    for method, (cq, *nudged) in found.items():
        reach = stdtrit(max(readings - size, 1), 0.975) * np.linalg.norm(nudged - cq) / _NUDGE
        result |= {f"cq_{method}": cq, f"cq_{method}_low": cq - reach}
        result[f"cq_{method}_high"] = cq + reach
    result["note"] = "no plateau" if slopes[0, -1] > _NO_PLATEAU_SLOPE * slopes[0].max() else ""
    return result


def _correlation(fit: CurveFit) -> Floats:
    errors = fit.standard_errors
    usable = np.isfinite(errors) & (errors > 0)
    scales = np.where(usable, errors, 1)
    return np.where(usable & usable[:, None], fit.covariance / scales / scales[:, None], 0)


def _read_off(grid: Floats, curves: Floats, slopes: Floats, threshold: float) -> list[Floats]:
    """Each method's cycle for each curve. The first curve says where to look."""
    nothing = np.full(len(curves), np.nan)
    top = int(curves[0].argmax())
    steepest = int(slopes[0, : top + 1].argmax())
    bends = np.gradient(slopes, grid, axis=1)
    sharpest = int(bends[0, : steepest + 1].argmax())
    crossing = sdm = cy0 = nothing
    (below,) = np.nonzero(curves[0, :top] < threshold)
    # Linear interpolation at the last crossing before the top.
    if len(below) and curves[0, top] >= threshold:
        before, after = curves[:, below[-1] : below[-1] + 2].T
        crossing = grid[below[-1]] + (threshold - before) / (after - before) * (grid[1] - grid[0])
    # The vertex of the parabola through the three greatest second derivatives.
    if 2 < sharpest < len(grid) - 3:
        left, middle, right = bends[:, sharpest - 1 : sharpest + 2].T
        shift = (left - right) / (2 * (left - 2 * middle + right))
        sdm = grid[sharpest] + shift * (grid[1] - grid[0])
    if 1 < steepest < len(grid) - 2:  # At the inflection, the tangent hardly moves with its point.
        cy0 = grid[steepest] - curves[:, steepest] / slopes[:, steepest]
    return [crossing, sdm, cy0]

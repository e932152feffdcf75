"""Quantification cycles, read off the fitted curves, with intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from swarm.arrays import Floats
from swarm.curves.result import CurveFit
from swarm.tasks.qpcr.settings import QpcrSettings, by_target

METHODS = ("threshold", "sdm", "cy0", "normalised")
_GRID_POINTS = 500  # At which a fitted curve is read: a twelfth of a cycle apart in a run of 40.
_NUDGE = 1e-3  # The step of the delta method's finite differences, in standard errors.
_THRESHOLD_SHARE = 0.1  # Of the typical rise, which is still in the exponential phase.
_THRESHOLD_IN_NOISES = 5  # The least threshold, in the baselines' standard deviations.
_NO_PLATEAU_SLOPE = 0.7  # A curve that ends at this share of its steepest slope is still rising.
_HEIGHT_SHARE = 0.25  # Of a curve's own plateau. Real replicates agree best from 0.2 to 0.3.
_PLATEAU_AFTER = 1.25  # The plateau is the fit's top in a run this many times as long.
_WIDEST_GAP = 1.5  # In cycles. One wild well must not set the mean gap, or its trend.
# In cycles: what a well a third brighter than the others needs. On real plates, a plateau that is
# further off is often shared by a sample's replicates, so that it is no matter of optics or volume.
_MOST_CORRECTION = 0.5
_MOST_TILT = 0.1  # Of a standard curve, in cycles a decade: about 4% of efficiency.
_LEAST_TREND_RANGE = 0.5  # In cycles. A trend is half believed among Cq values of this spread.
WHY_UNDETERMINED = {
    "normalised": "does not cross the threshold",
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
    return by_target(settings.threshold, layout["target"], "task.threshold").fillna(automatic)


def cycles_of(
    fit: CurveFit,
    span: Sequence[float],
    threshold: float,
    baseline: Mapping[Any, Any],
    readings: int,
) -> dict[str, float | str]:
    """The Cq by each method with its 95% interval, from a fit of baseline-corrected readings.

    The intervals carry the fit's covariance and the baseline's through to the Cq, to first order.
    `cq_normalised` is here just where the curve passes a share of its own plateau, until
    `normalised` puts it on the threshold's scale.

    Args:
        fit: Of one curve.
        span: Its first and last cycle.
        threshold: Above the baseline.
        baseline: The curve's row from `fit_baselines`.
        readings: How many were fitted.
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
        params = (fit.params + _NUDGE * nudges).T[:, :, None]
        level = _NUDGE * baseline["noise"] / np.sqrt(baseline["readings"])

        def nudged_curves(x: Floats) -> Floats:
            fitted = fit.model(x, *params)
            tilt = level * (x - baseline["centre"]) / np.sqrt(baseline["spread"] or np.inf)
            return np.vstack([fitted, fitted[0] + level, fitted[0] + tilt])

        curves, longer = nudged_curves(grid), nudged_curves(_PLATEAU_AFTER * grid[::10])
        slopes = np.gradient(curves, grid[1] - grid[0], axis=1)
        own_level = _HEIGHT_SHARE * longer[:, longer[0].argmax(), None]
        found = {
            "threshold": _crossing(grid, curves - threshold),
            **_landmarks(grid, curves, slopes),
            "normalised": _crossing(grid, curves - own_level),
        }
    result: dict[str, float | str] = {}
    quantile = stdtrit(max(readings - size, 1), 0.975)
    for method, cycles in found.items():
        cq, reach = cycles[0], quantile * np.linalg.norm(cycles[1:] - cycles[0]) / _NUDGE
        result |= dict(zip(columns_of(method), [cq, cq - reach, cq + reach], strict=True))
    result["note"] = "no plateau" if slopes[0, -1] > _NO_PLATEAU_SLOPE * slopes[0].max() else ""
    return result


def _correlation(fit: CurveFit) -> Floats:
    errors = fit.standard_errors
    usable = np.isfinite(errors) & (errors > 0)
    scales = np.where(usable, errors, 1)
    return np.where(usable & usable[:, None], fit.covariance / scales / scales[:, None], 0)


def _crossing(grid: Floats, curves: Floats) -> Floats:
    """Where each curve last passes zero before its top. The first curve says where to look."""
    top = int(curves[0].argmax())
    (below,) = np.nonzero(curves[0, :top] < 0)
    if not len(below) or curves[0, top] < 0:
        return np.full(len(curves), np.nan)
    before, after = curves[:, below[-1] : below[-1] + 2].T
    return np.asarray(grid[below[-1]] - before / (after - before) * (grid[1] - grid[0]))


def _landmarks(grid: Floats, curves: Floats, slopes: Floats) -> dict[str, Floats]:
    """Each curve's second-derivative maximum and Cy0. The first curve says where to look."""
    steepest = int(slopes[0, : curves[0].argmax() + 1].argmax())
    bends = np.gradient(slopes, grid[1] - grid[0], axis=1)
    sharpest = int(bends[0, : steepest + 1].argmax())
    sdm = cy0 = np.full(len(curves), np.nan)
    # The vertex of the parabola through the three greatest second derivatives.
    if 2 < sharpest < len(grid) - 3:
        left, middle, right = bends[:, sharpest - 1 : sharpest + 2].T
        shift = (left - right) / (2 * (left - 2 * middle + right))
        sdm = grid[sharpest] + shift * (grid[1] - grid[0])
    if 1 < steepest < len(grid) - 2:  # At the inflection, the tangent hardly moves with its point.
        cy0 = grid[steepest] - curves[:, steepest] / slopes[:, steepest]
    return {"sdm": sdm, "cy0": cy0}


def normalised(found: pd.DataFrame, known_quantity: pd.Series) -> pd.DataFrame:
    """Threshold Cq values of one plate and target, freed of each well's brightness.

    A well that is brighter, by its optics or its volume, crosses a common threshold sooner. It does
    not reach a share of its own plateau sooner, so the gap between the two cycles shows its
    brightness. The mean gap and its trend with Cq are left in: the result is on the threshold's
    scale, and within half a cycle of the threshold Cq. A curve with no plateau keeps that Cq. So do
    standards whose plateaus follow their quantity, since the correction would tilt their curve.

    Args:
        found: A row from `cycles_of` for each well.
        known_quantity: That of each standard, and NaN for the other wells.

    Returns:
        The columns `cq_normalised`, `cq_normalised_low` and `cq_normalised_high`.
    """
    own, plain = (found[columns_of(method)].astype(float) for method in ("normalised", "threshold"))
    cq = own["cq_normalised"].where((found["note"] == "") & plain["cq_threshold"].notna())
    gap = (cq - plain["cq_threshold"]).dropna()
    gap = (gap - gap.median()).clip(-_WIDEST_GAP, _WIDEST_GAP)
    lag = cq.dropna() - cq.mean()
    trend = (lag * gap).mean() / ((lag**2).mean() + _LEAST_TREND_RANGE**2)
    correction = (gap - gap.mean() - trend * lag).clip(-_MOST_CORRECTION, _MOST_CORRECTION)
    correction = correction.reindex(found.index, fill_value=0)
    decades = known_quantity[plain["cq_threshold"].notna()].dropna().astype(float).map(np.log10)
    if decades.nunique() > 1 and abs(correction.cov(decades) / decades.var()) > _MOST_TILT:
        correction[decades.index] = 0
    # What the wells share is as uncertain as a threshold Cq, so the wider interval stands.
    reach = np.fmax(own.iloc[:, 2] - cq, plain.iloc[:, 2] - plain["cq_threshold"])
    value = plain["cq_threshold"] + correction
    return pd.concat([value, value - reach, value + reach], axis=1, keys=own.columns)


def columns_of(method: str) -> list[str]:
    """The names of a method's Cq and of its interval's ends."""
    return [f"cq_{method}{end}" for end in ("", "_low", "_high")]

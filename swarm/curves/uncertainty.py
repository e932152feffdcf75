"""How well the readings settle a fit's parameters, from the model's Jacobian at the fit.

It is decomposed as it is, since J'J would lose half the digits where `x` is far from zero.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from swarm.arrays import Flags, Floats
from swarm.curves.problem import MAD_TO_DEVIATION, CurveProblem
from swarm.curves.readings import Readings

_STRAIGHT = 1e-3  # A step is short enough if the model's slope changes by less than this share.
_OTHER_STEPS = (1e2, 1e-3, 1e-6)  # If the usual step is not, these multiples of it are tried.
_DIFFERENCE_ERROR = 1e-7  # A nonlinear parameter's slopes are trusted to this relative error.
_ROUNDING = 10 * np.finfo(float).eps
_NULL_SHARE = 1e-6  # A parameter with this much weight in directions of no cost is not settled.
_NUDGE = 1e-6  # The relative step by which a loss's influence function is differentiated.
_NOTABLE_GAIN = 1e-9  # The share of the cost for which another Gauss-Newton step is taken.
_MOST_STEPS = 30
_HALVINGS = 12  # Of such a step, among which the best is taken.


@dataclass(frozen=True)
class Linearisation:
    """The model of each curve near its parameters, in the problem's scaled units."""

    problem: CurveProblem
    params: Floats

    @property
    def _readings(self) -> Readings:
        return self.problem.objective.readings

    @cached_property
    def fitted(self) -> Floats:
        """The model's values."""
        return self._values(self.params)

    def _values(self, params: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.problem.objective.model(params)

    @cached_property
    def residuals(self) -> Floats:
        """The weighted residuals, with NaN where there is no reading."""
        weight = self._readings.weight
        return np.where(weight > 0, self.fitted - self._readings.y, np.nan) * np.sqrt(weight)

    @cached_property
    def differences(self) -> tuple[Floats, Floats, Floats]:
        """Each parameter's values behind and ahead, and the change in the model between them."""
        whole = self.problem.whole
        # A linear parameter's difference is most exact across its whole range.
        steps = np.where(self.problem.linear, np.inf, whole.central_steps(self.params))
        each = [self._best_difference(index, steps[:, index]) for index in range(steps.shape[1])]
        behind, ahead, change = (np.stack(part, axis=-1) for part in zip(*each, strict=True))
        return behind, ahead, change

    def _best_difference(self, index: int, step: Floats) -> list[Floats]:
        """The straightest of several: a long step bends, and a short one drowns in rounding."""
        *best, least_bend = self._difference(index, step)
        for factor in _OTHER_STEPS:
            if self.problem.linear[index] or not (least_bend > _STRAIGHT).any():
                break
            *other, bend = self._difference(index, factor * step)
            is_better = (least_bend > _STRAIGHT) & (bend < least_bend)
            for kept, new in zip([*best, least_bend], [*other, bend], strict=True):
                kept[is_better] = new[is_better]
        return best

    def _difference(self, index: int, step: Floats) -> list[Floats]:
        objective, here = self.problem.objective, self.params[:, index]
        moved = np.array([self.params, self.params])
        ends = np.clip([here - step, here + step], objective.low[index], objective.high[index])
        moved[:, :, index] = ends
        below, above = np.split(self._values(np.concatenate(moved)), 2)
        with np.errstate(all="ignore"):
            share = ((here - ends[0]) / (ends[1] - ends[0]))[:, None]
            change = above - below
            bend = np.abs(below + share * change - self.fitted).max(axis=1)
            bend /= np.abs(change).max(axis=1)
        return [ends[0], ends[1], change, np.nan_to_num(bend, nan=np.inf)]

    @cached_property
    def spans(self) -> Floats:
        """How far apart each parameter's two values are."""
        return self.differences[1] - self.differences[0]

    def unit_columns(self, weight: Floats) -> tuple[Floats, Floats]:
        """Return the weighted differences with columns of length one, and their lengths."""
        with np.errstate(all="ignore"):
            columns = self.differences[2] * np.sqrt(weight)[:, :, None]
            columns = np.nan_to_num(columns, posinf=0, neginf=0)
            lengths = np.linalg.norm(columns, axis=1)
        lengths = np.where(lengths > 0, lengths, 1)
        return columns / lengths[:, None], lengths

    @cached_property
    def _decomposition(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Singular values, their directions in rows, their rounding errors and column lengths."""
        weight = self._readings.weight
        columns, lengths = self.unit_columns(weight)
        # Rows of zeros give a short curve a singular value for each parameter.
        lacking = max(columns.shape[2] - columns.shape[1], 0)
        padded = np.pad(columns, [(0, 0), (0, lacking), (0, 0)]) if lacking else columns
        _, values, directions = np.linalg.svd(padded, full_matrices=False)
        size = np.linalg.norm(np.nan_to_num(self.fitted * np.sqrt(weight)), axis=1, keepdims=True)
        errors = np.where(self.problem.linear, _ROUNDING, _DIFFERENCE_ERROR)
        errors = np.where(columns.any(axis=1), errors + _ROUNDING * size / lengths, _ROUNDING)
        return values, directions, (np.abs(directions) * errors[:, None]).sum(axis=2), lengths

    @cached_property
    def roots(self) -> tuple[Floats, Floats]:
        """A square root of J'J's pseudo-inverse, in `spans`; and the directions it leaves out."""
        values, directions, errors, lengths = self._decomposition
        is_null = (values <= errors)[:, None]
        axes = directions.transpose(0, 2, 1) / lengths[:, :, None]
        return np.where(is_null, 0, axes) / np.maximum(values, errors)[:, None], axes * is_null

    @cached_property
    def unsettled(self) -> Flags:
        """The parameters that can move at no cost."""
        shares = ((self.roots[1] * self._decomposition[3][:, :, None]) ** 2).sum(axis=2)
        return np.asarray((shares > _NULL_SHARE) & self.problem.free)

    @cached_property
    def condition(self) -> Floats:
        """The condition number of the free parameters' Jacobian, with columns of equal length."""
        values = self._decomposition[0][:, : max(self.problem.free.sum(), 1)]
        with np.errstate(all="ignore"):
            return np.asarray(np.nan_to_num(values[:, 0] / values[:, -1], nan=1, posinf=np.inf))

    @cached_property
    def freedom(self) -> Floats:
        """The degrees of freedom of each curve's residuals."""
        return np.asarray(self._readings.count - self.problem.free.sum(), dtype=float)

    @cached_property
    def robust_noise(self) -> Floats:
        """Each curve's noise, from the median size of its residuals."""
        sizes = np.abs(self.residuals)
        least = 1e-9 * np.nanmax(sizes, axis=1) + 1e-100
        return np.maximum(MAD_TO_DEVIATION * np.nanmedian(sizes, axis=1), least)

    def variances(self, *, absolute_sigma: bool) -> tuple[Floats, Floats]:
        """Return the variance of a reading of unit weight, and the factor of the inverse of J'J."""
        count, residuals = self._readings.count, self.residuals
        with np.errstate(all="ignore"):
            inflation = np.where(self.freedom > 0, count / self.freedom, np.nan)
            noise = inflation * np.nanmean(residuals**2, axis=1)
            if absolute_sigma:
                noise, inflation = self.problem.unit**-2.0, np.ones(len(count))
            factor = noise
            if self._readings.loss != "linear":
                if absolute_sigma:  # Normal residuals of the stated size stand in for the real.
                    places = np.cumsum(~np.isnan(residuals), axis=1) - 0.5
                    normal = ndtri(places / count[:, None]) / self.problem.unit[:, None]
                    residuals = np.where(np.isnan(residuals), np.nan, normal)
                else:
                    noise = inflation * self.robust_noise**2
                factor = inflation * self._sandwich(residuals)
        return np.where(np.isnan(noise), np.inf, noise), np.where(np.isnan(factor), np.inf, factor)

    def _sandwich(self, residuals: Floats) -> Floats:
        """An M-estimate's variance, E[ψ²] / E[ψ']², with Huber's correction for few points."""
        zeros = np.zeros(residuals.shape)
        unweighted = replace(self._readings, y=zeros, weight=zeros + 1)
        weight, nudged = (unweighted.under_loss(residuals * k)[1] for k in (1, 1 + _NUDGE))
        slopes = np.where(np.isnan(residuals), np.nan, nudged + (nudged - weight) / _NUDGE)
        slope = np.maximum(np.nanmean(slopes, axis=1), 0)
        share = self.problem.free.sum() / self._readings.count
        correction = 1 + share * np.nanvar(slopes, axis=1) / slope**2
        return np.asarray(correction**2 * np.nanmean((residuals * weight) ** 2, axis=1) / slope**2)

    def refined(self) -> "Linearisation":
        """Take the Gauss-Newton steps that an ill-conditioned fit's solver lost in rounding."""
        current = self
        for _ in range(_MOST_STEPS):
            params = current._stepped()
            if np.array_equal(params, current.params):
                break
            current = Linearisation(self.problem, params)
        return current

    def _stepped(self) -> Floats:
        objective, readings, params = self.problem.objective, self._readings, self.params.copy()
        costs, weight = readings.under_loss(self.fitted)
        columns, lengths = self.unit_columns(weight)
        misfits = np.nan_to_num((readings.y - self.fitted) * np.sqrt(weight))
        for curve, (own, misfit) in enumerate(zip(columns, misfits, strict=True)):
            movable = self.problem.free & ~self.unsettled[curve]
            # A parameter stays on a bound that the cost presses it against.
            movable &= params[curve] != np.where(misfit @ own > 0, objective.high, objective.low)
            step = np.zeros(len(movable))
            step[movable] = np.linalg.lstsq(own[:, movable], misfit, rcond=_ROUNDING)[0]
            if not np.sum((own @ step) ** 2) > _NOTABLE_GAIN * costs[curve]:
                continue
            steps = np.outer(0.5 ** np.arange(_HALVINGS), step * self.spans[curve] / lengths[curve])
            trials = np.clip(params[curve] + steps, objective.low, objective.high)
            new = self.problem.costs(trials, np.full(_HALVINGS, curve))
            if new.min() < (1 - _NOTABLE_GAIN) * costs[curve]:
                params[curve] = trials[new.argmin()]
        return params

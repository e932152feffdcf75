"""A fitted curve, with its statistics, its bands and the doubts about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtrit

from swarm.arrays import Array, Flags, Floats
from swarm.curves.predictors import PredictorReader, as_numbers
from swarm.curves.probing import Function, model_values
from swarm.curves.problem import CurveProblem
from swarm.curves.uncertainty import Linearisation
from swarm.errors import require
from swarm.search.result import Result

_ILL_CONDITIONED = 1e6  # Beyond this, a change in the readings' sixth digit can change the first.
_SIGNIFICANCE = 0.01  # Strict, since a model with a free position can fit much of any noise.
_REWEIGHTINGS = 10  # Of the best constant under a robust loss.
_NULL_REACH = 1e-5  # A prediction that moves this much where the data says nothing is unbounded.


class Band(NamedTuple):
    """The two ends of an interval at each `x`. For complex values, each part has its own."""

    low: Array
    high: Array


class CurveSpread(NamedTuple):
    """What a fit's bands are drawn from.

    Attributes:
        behind: For each parameter, a value below the fitted one, as `ahead` has one above.
        root: Turns the model's changes between those values into independent errors.
        null: Turns them into changes along directions that the data does not determine.
        variance: What the squares of the independent errors are multiplied by.
        noise: The variance of a reading whose sigma is 1.
        sigma: The one that all the readings had, or NaN if they differ.
        freedom: The degrees of freedom of `noise`; infinite where it is known.
    """

    behind: Floats
    ahead: Floats
    root: Floats
    null: Floats
    variance: float
    noise: float
    sigma: float
    freedom: float


@dataclass(frozen=True, eq=False)
class CurveFit:
    """A fitted curve: its parameters, their uncertainty and the quality of the fit.

    It unpacks as SciPy's result does: `params, covariance = fit`.

    Attributes:
        names: The parameters' names, in the model's own order.
        params: Their fitted values.
        sse: The sum of squared residuals. Like `rmse`, `r2` and `adjusted_r2` it is weighted,
            but never softened by a robust loss.
        warnings: Why the fit should not be trusted, if there is a reason.
        at_bound: Which parameters rest on a bound, so that their errors mean little.
        covariance: As in SciPy's `curve_fit`, and under a robust loss Huber's estimate. It is
            infinite for a parameter that the data does not determine.
        model: The fitted function.
        search: The result of the search, with its history.
    """

    names: Sequence[str]
    params: Floats
    sse: float
    rmse: float
    r2: float
    adjusted_r2: float
    warnings: Sequence[str]
    at_bound: Flags = field(repr=False)
    covariance: Floats = field(repr=False)
    model: Function = field(repr=False)
    search: Result | None = field(repr=False)
    _reader: PredictorReader = field(repr=False)
    _spread: CurveSpread = field(repr=False)

    def __iter__(self) -> Iterator[Floats]:
        return iter((self.params, self.covariance))

    @property
    def standard_errors(self) -> Floats:
        """Each parameter's standard error, from the covariance's diagonal."""
        return np.sqrt(np.diag(self.covariance))

    @property
    def time_origin(self) -> Any:
        """The date from which the model counts time, or None if it is given no such count."""
        return None if self._reader.form == "given" else self._reader.origin

    def predict(self, x: Any) -> Array:
        """Return the fitted model's values at `x`, given in the same form as for the fit."""
        return self._values(self._reader(x), self.params)

    def _values(self, read_x: Any, params: Floats) -> Array:
        with np.errstate(over="ignore"):
            return model_values(self.model(read_x, *params))

    def confidence_band(self, x: Any, level: float = 0.95) -> Band:
        """Return the interval that holds the true curve at each `x`, by the delta method.

        Raises:
            InputError: `level` does not lie between 0 and 1.
        """
        return self._band(x, level, 0.0)

    def prediction_band(self, x: Any, level: float = 0.95, sigma: Any = None) -> Band:
        """Return the interval that holds a new reading at each `x`, if it is no outlier.

        Args:
            x: As for `predict`.
            level: The chance that the interval holds the reading.
            sigma: The standard deviations of the new readings, on the scale of the fit's `sigma`.
                It is needed if that varied between readings. The new errors are taken to be
                independent of the fitted ones.

        Raises:
            InputError: `sigma` is needed, or `level` does not lie between 0 and 1.
        """
        sigma = as_numbers(self._spread.sigma if sigma is None else sigma, "sigma")
        require(np.isfinite(sigma).all(), "the readings had unequal errors, so give a finite sigma")
        return self._band(x, level, self._spread.noise * sigma**2)

    def _band(self, x: Any, level: float, noise: Any) -> Band:
        require(0 < level < 1, f"level must lie between 0 and 1, not {level!r}")
        spread, x, is_own = self._spread, self._reader(x), np.eye(len(self.params), dtype=bool)
        middle = self._values(x, self.params)
        behind, ahead = (
            np.stack([self._values(x, p) for p in np.where(is_own, end, self.params)], axis=-1)
            for end in (spread.behind, spread.ahead)
        )
        quantile = stdtrit(spread.freedom, (1 + level) / 2) if spread.freedom > 0 else np.inf

        def half_width(changes: Floats) -> Floats:
            with np.errstate(invalid="ignore"):
                variance = spread.variance * ((changes @ spread.root) ** 2).sum(axis=-1)
            is_open = np.abs(changes @ spread.null).sum(axis=-1) > _NULL_REACH
            is_open |= np.isinf(spread.variance)
            return np.asarray(quantile * np.sqrt(np.where(is_open, np.inf, variance) + noise))

        half = half_width((ahead - behind).real).astype(middle.dtype)
        if np.iscomplexobj(half):
            half.imag = half_width((ahead - behind).imag)
        return Band(middle - half, middle + half)


def fits_of(
    problem: CurveProblem,
    params: Floats,
    searches: Sequence[Result] = (),
    *,
    absolute_sigma: bool = False,
) -> list[CurveFit]:
    """Return the fit of each curve at these scaled parameters."""
    return fits_near(Linearisation(problem, params), searches, absolute_sigma=absolute_sigma)


def fits_near(
    near: Linearisation, searches: Sequence[Result], *, absolute_sigma: bool
) -> list[CurveFit]:
    """Return the fit of each curve, from the model's linearisation at its parameters."""
    problem, params, unit = near.problem, near.params, near.problem.unit
    objective, readings = problem.objective, problem.objective.readings
    sse = np.nansum(near.residuals**2, axis=1) * unit**2
    noise, variance = near.variances(absolute_sigma=absolute_sigma)
    root, null = near.roots
    with np.errstate(all="ignore"):
        r2 = np.where(readings.total > 0, 1 - sse / (readings.total * unit**2), np.nan)
        penalty = (readings.count - len(readings.constants)) / near.freedom
        adjusted = np.where(near.freedom > 0, 1 - (1 - r2) * penalty, np.nan)
        errors = root * (near.spans * problem.units)[:, :, None]
        inverse = errors @ errors.transpose(0, 2, 1)
        covariance = np.where(inverse == 0, 0, variance[:, None, None] * inverse)
    curves, unsettled = np.nonzero(near.unsettled)
    covariance[curves, unsettled, unsettled] = np.inf
    scores = {"sse": sse, "rmse": np.sqrt(sse / readings.count), "r2": r2, "adjusted_r2": adjusted}
    at_bound = problem.free & ((params <= objective.low) | (params >= objective.high))
    spreads = zip(
        *map(problem.unscaled, near.differences[:2]),
        *(part / unit[:, None, None] for part in (root, null)),
        *(part * unit**2 for part in (variance, noise)),
        problem.common_sigma,
        np.where(absolute_sigma, np.inf, near.freedom),
        strict=True,
    )
    is_flat = _no_better_than_constant(near)
    return [
        CurveFit(
            names=objective.names,
            params=own,
            **{name: float(score[curve]) for name, score in scores.items()},
            warnings=_doubts(near, curve, is_flat=is_flat[curve]),
            at_bound=at_bound[curve],
            covariance=covariance[curve],
            model=objective.model.function,
            search=searches[curve] if searches else None,
            _reader=problem.reader,
            _spread=CurveSpread(*spread),
        )
        for curve, (own, spread) in enumerate(zip(problem.unscaled(params), spreads, strict=True))
    ]


def _no_better_than_constant(near: Linearisation) -> Flags:
    """An F-test of each fit against the best constant, both under the fit's own loss."""
    readings = near.problem.objective.readings
    flat_cost, weight = readings.total, readings.weight
    for _ in range(_REWEIGHTINGS * (readings.loss != "linear")):
        flat_cost, weight = readings.under_loss(readings.best_constant(weight))
    cost, weight = readings.under_loss(near.fitted)
    extra = max(near.problem.free.sum() - len(readings.constants), 1)
    freedom = np.maximum(near.freedom, 1)
    with np.errstate(all="ignore"):
        pulls = weight / readings.weight
        noise = np.nansum((near.residuals * pulls) ** 2, axis=1) / np.nanmean(pulls, axis=1)
        gain = (flat_cost - cost) / (noise / freedom)
    # By the second, adjusted R² is above a half. So few points may be left that the test is weak.
    is_better = (fdtrc(extra, freedom, gain / extra) < _SIGNIFICANCE) | (gain > freedom + 2 * extra)
    return np.asarray(~is_better)


def _doubts(near: Linearisation, curve: int, *, is_flat: bool) -> list[str]:
    doubts = []
    if is_flat:
        doubts.append("the fit is no better than a constant: check the model and its bounds")
    if names := list(compress(near.problem.objective.names, near.unsettled[curve])):
        doubts.append(f"the fit is ill-conditioned: the data does not determine {', '.join(names)}")
    elif near.condition[curve] > _ILL_CONDITIONED:
        doubts.append(
            f"the fit is ill-conditioned (condition number {near.condition[curve]:.0e}), so keep"
            " every digit of its parameters; if x is far from zero, subtract its mean"
        )
    return doubts

"""`fit_curve`, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarm.algorithms import Algorithm
from swarm.arrays import Flags, Floats
from swarm.curves.objective import Fitness, Loss
from swarm.curves.probing import Function
from swarm.curves.problem import MAD_TO_DEVIATION, CurveProblem
from swarm.errors import InputError, SearchError, require
from swarm.optimize import Location, execute
from swarm.search.result import Result
from swarm.tracking import Tracking

_SINGULAR = 1e-14  # An eigenvalue of the scaled J'J below this is rounding error.
_NULL_SHARE = 1e-6  # A parameter with this much weight in such directions is not settled.


@dataclass(frozen=True, eq=False)
class CurveFit:
    """A fitted curve: its parameters, their uncertainty and the quality of the fit.

    Attributes:
        names: The parameters' names, in the model's own order.
        params: Their fitted values.
        sse: The sum of squared residuals. Like `rmse`, `r2` and `adjusted_r2` it is weighted,
            but never softened by a robust loss.
        at_bound: Which parameters rest on a bound, so that their errors mean little.
        covariance: Scaled by the residuals, as in SciPy's `curve_fit`. It is infinite for a
            parameter that the data does not settle.
        model: The fitted function.
        search: The result of the search, with its history.
    """

    names: Sequence[str]
    params: Floats
    sse: float
    rmse: float
    r2: float
    adjusted_r2: float
    at_bound: Flags = field(repr=False)
    covariance: Floats = field(repr=False)
    model: Function = field(repr=False)
    search: Result | None = field(default=None, repr=False)

    @property
    def standard_errors(self) -> Floats:
        """Each parameter's standard error, from the covariance's diagonal."""
        return np.sqrt(np.diag(self.covariance))

    def predict(self, x: Any) -> Floats:
        """Return the fitted model's values at `x`."""
        with np.errstate(over="ignore"):
            return np.asarray(self.model(np.asarray(x, dtype=float), *self.params))


def fit_curve(
    model: str | Function, x: Any, y: Any, bounds: Any = None, seed: int = 0, **options: Any
) -> CurveFit:
    """Fit `model(x, *params)` to `y` by least squares, with no starting values.

    >>> import numpy as np, swarm
    >>> x = np.linspace(0, 50, 30)
    >>> decay = lambda x, size, rate: size * np.exp(-rate * x)
    >>> fit = swarm.fit_curve(decay, x, decay(x, 300, 0.07), bounds=([0, 1e-6], [1e6, 1e3]))
    >>> fit.params.round(6).tolist()
    [300.0, 0.07]

    Args:
        model: A function as for SciPy's `curve_fit`, or the name of a built-in model.
        x: What the model is given; for several predictors, a row for each.
        y: The readings. NaN is a missing one.
        bounds: (low, high), finite but as wide as need be. A built-in model needs none.
        seed: The source of all randomness.
        options: Those of `fit_curves`, such as `weights` and `loss`.

    Returns:
        The parameters, their standard errors and the quality of the fit.

    Raises:
        InputError: The data, the bounds or the model cannot be used, as the message says.
        SearchError: The model gave no finite value anywhere that was tried.
    """
    require(np.ndim(y) == 1, "y must be one curve; fit_curves takes several")
    return fit_curves(model, x, np.ma.atleast_2d(y), bounds, seed, **options)[0]


def fit_curves(
    model: str | Function,
    x: Any,
    y: Any,
    bounds: Any = None,
    seed: int = 0,
    *,
    weights: Any = None,
    loss: Loss = "linear",
    scale: float | None = None,
    fitness: Fitness = "sse",
    algorithm: str | Algorithm = "pso_plus",
    budget: int = 10_000,
    patience: int | tuple[int, int] | None = None,
    journal: Location | None = None,
    tracking: Location | bool | Tracking | None = None,
) -> list[CurveFit]:
    """Fit one model to each row of `y`, all as one array.

    Args:
        model: A function as for SciPy's `curve_fit`, or double_sigmoid, logistic4 or logistic5.
        x: What the model is given; for several predictors, a row for each.
        y: A row for each curve. NaN is a missing reading.
        bounds: (low, high), which may span many orders of magnitude. A built-in model can take
            its own from the data.
        seed: The source of all randomness.
        weights: What each squared residual is multiplied by: 1 / sigma².
        loss: linear, or against outliers soft_l1, huber or cauchy, as in SciPy.
        scale: The residual beyond which a robust loss gives way. By default it is estimated.
        fitness: sse, rmse, r2 or adjusted_r2: the value that the search records.
        algorithm: A name or settings. Its best point is always polished.
        budget: The most evaluations for each curve. A local solver's run is one.
        patience: End after this many iterations without a gain: one count, or the least and
            the most. By default (2, 40), or (3, 10) for a built-in model.
        journal: A file that keeps each evaluation.
        tracking: As for `minimize`.

    Returns:
        A fit for each row of `y`.

    Raises:
        InputError: The data, the bounds or the model cannot be used, as the message says.
        SearchError: The model gave no finite value for a curve, anywhere that was tried.
    """
    try:
        x, y = np.array(x, dtype=float), np.ma.array(y, dtype=float).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"x and y must be arrays of numbers ({error})") from None
    require(y.ndim == 2 and y.size, "y must hold readings, with a row for each curve")
    require(y.shape[1] in x.shape, f"x has shape {x.shape}, but a curve has {y.shape[1]} values")
    require(np.isfinite(x).all(), "x holds a value that is missing or infinite")
    problem = CurveProblem.of(model, x, y, bounds, weights, fitness=fitness)
    require(patience is None or np.min(patience) >= 1, "patience must be 1 or more")
    patience_range = None if patience is None else (np.min(patience), np.max(patience))
    settings = {"algorithm": algorithm, "budget": budget, "seed": seed}

    def solved(problem: CurveProblem, **records: Any) -> tuple[Floats, list[Result]]:
        plan = problem.plan(patience_range, **settings)
        name = getattr(problem.objective.model.function, "__name__", "curve")
        results = execute(problem.objective, plan, name=name, progress=False, **records)
        for failed in (result for result in results if not result.feasible):
            raise SearchError(f"curve {failed.problem + 1}: {failed.summary}")
        points = np.array([list(result.best_params.values()) for result in results])
        return problem.polished(problem.scaled_params(points)), results

    if loss != "linear" and scale is None:
        # Outliers inflate a plain fit's residuals, so the scale is taken twice.
        problem = problem.with_loss(loss, _robust_scale(problem, solved(problem)[0]))
        problem = problem.with_loss(loss, _robust_scale(problem, solved(problem)[0]))
    elif scale is not None:
        problem = problem.with_loss(loss, np.full(len(y), float(scale)))
    return fits_of(problem, *solved(problem, journal=journal, tracking=tracking))


def _residuals(problem: CurveProblem, params: Floats) -> Floats:
    """The weighted residuals in the data's own unit, with NaN where there is no reading."""
    readings = problem.objective.readings
    with np.errstate(all="ignore"):
        errors = (problem.objective.model(params) - readings.y) * np.sqrt(readings.weight)
    return np.where(readings.weight > 0, errors, np.nan) * problem.unit[:, None]


def _robust_scale(problem: CurveProblem, params: Floats) -> Floats:
    """Each curve's noise, from the median size of its residuals."""
    sizes = np.abs(_residuals(problem, params))
    least = 1e-9 * np.nanmax(sizes, axis=1) + 1e-100
    return np.maximum(MAD_TO_DEVIATION * np.nanmedian(sizes, axis=1), least)


def fits_of(
    problem: CurveProblem, params: Floats, searches: Sequence[Result] = ()
) -> list[CurveFit]:
    """The statistics of each curve at these scaled parameters."""
    whole, readings = problem.whole, problem.objective.readings
    free = whole.low < whole.high
    sse = np.nansum(_residuals(problem, params) ** 2, axis=1)
    freedom = readings.count - free.sum()
    with np.errstate(all="ignore"):
        r2 = np.where(readings.total > 0, 1 - sse / (readings.total * problem.unit**2), np.nan)
        adjusted = np.where(freedom > 0, 1 - (1 - r2) * (readings.count - 1) / freedom, np.nan)
        cost, _, curvature = whole.slopes(whole.points_of(params), np.arange(len(params)))
        units = problem.units * np.sign(whole.points_of(np.ones_like(params)))
        variance = np.where(freedom > 0, cost / freedom, np.inf)[:, None, None]
        inverse, unsettled = _inverse(curvature)
        covariance = variance * inverse * units[:, :, None] * units[:, None, :]
    covariance[:, np.arange(len(free)), np.arange(len(free))] += np.where(
        unsettled & free, np.inf, 0
    )
    scores = {"sse": sse, "rmse": np.sqrt(sse / readings.count), "r2": r2, "adjusted_r2": adjusted}
    at_bound = free & ((params <= whole.low) | (params >= whole.high))
    return [
        CurveFit(
            names=whole.names,
            params=own,
            **{name: float(score[curve]) for name, score in scores.items()},
            at_bound=at_bound[curve],
            covariance=covariance[curve],
            model=whole.model.function,
            search=searches[curve] if searches else None,
        )
        for curve, own in enumerate(problem.unscaled(params))
    ]


def _inverse(curvature: Floats) -> tuple[Floats, Flags]:
    """The pseudo-inverse of each J'J, and the parameters that can move at no cost."""
    curvature = np.nan_to_num(curvature, posinf=0, neginf=0)
    sizes = np.sqrt(np.diagonal(curvature, axis1=1, axis2=2))
    sizes = np.where(sizes > 0, sizes, 1)
    scales = sizes[:, :, None] * sizes[:, None, :]
    values, vectors = np.linalg.eigh(curvature / scales)
    null = values < _SINGULAR
    inverse = (vectors * np.where(null, 0, 1 / values)[:, None]) @ vectors.transpose(0, 2, 1)
    return inverse / scales, (vectors**2 * null[:, None]).sum(axis=2) > _NULL_SHARE

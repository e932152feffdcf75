"""`fit_curve` and `fit_curves`."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from swarm.algorithms import Algorithm
from swarm.arrays import Floats
from swarm.curves.bounds import is_pair_of_numbers
from swarm.curves.objective import MEASURES, Fitness
from swarm.curves.predictors import as_numbers
from swarm.curves.probing import Function
from swarm.curves.problem import CurveProblem
from swarm.curves.readings import Loss
from swarm.curves.result import CurveFit, fits_near
from swarm.curves.uncertainty import Linearisation
from swarm.errors import InputError, SearchError, require, unknown
from swarm.optimize import Location, execute
from swarm.search.plan import Plan
from swarm.search.result import Result
from swarm.tracking import Tracking

# These steer the local solver of SciPy's `curve_fit`, and have no bearing on the optimum.
_SCIPY_SOLVER_OPTIONS = (
    *("method", "jac", "check_finite", "maxfev", "max_nfev", "ftol", "xtol", "gtol"),
    *("x_scale", "diff_step", "epsfcn", "factor", "diag"),
)
# With these, each loss is 95% as efficient as least squares where there are no outliers.
_SCALE_IN_NOISES = {"soft_l1": 1.287, "huber": 1.345, "cauchy": 2.385}
_WIDENING = 1e3  # A fit that ends on a bound of our own making is tried in a box this much wider.
_MOST_WIDENINGS = 3
_SAME_COST = 1e-6  # Fits whose costs differ by a smaller share are equally good.
_EXACT = 1e-20  # So are those that leave less than this share of the variance.


def fit_curve(
    model: str | Function, x: Any, y: Any, bounds: Any = None, seed: int = 0, **options: Any
) -> CurveFit:
    """Fit `model(x, *params)` to `y` by least squares, with no need of starting values.

    >>> import numpy as np, swarm
    >>> x = np.linspace(0, 50, 30)
    >>> decay = lambda x, size, rate: size * np.exp(-rate * x)
    >>> fit = swarm.fit_curve(decay, x, decay(x, 300, 0.07), bounds=([0, 1e-6], [1e6, 1e3]))
    >>> fit.params.round(6).tolist()
    [300.0, 0.07]

    Args:
        model: A function as for SciPy's `curve_fit`, or the name of a built-in model.
        x: What the model is given: numbers, dates, a row for each predictor, or a DataFrame.
        y: The readings, real or complex. NaN is a missing one.
        bounds: (low, high), as wide as need be. The search is most reliable if they are finite.
        seed: The source of all randomness.
        options: Those of `fit_curves`, such as `sigma`, `p0` and `loss`.

    Returns:
        The parameters, their standard errors and the quality of the fit.

    Raises:
        InputError: The data, the bounds or the model cannot be used, as the message says.
        SearchError: The model gave no finite value anywhere that was tried.
    """
    require(np.ndim(y) == 1, "y must be one curve; fit_curves takes several")
    return fit_curves(model, x, as_numbers(y, "y")[None], bounds, seed, **options)[0]


def fit_curves(
    model: str | Function,
    x: Any,
    y: Any,
    bounds: Any = None,
    seed: int = 0,
    *,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    weights: Any = None,
    nan_policy: Literal["raise", "omit"] | None = None,
    time_unit: str = "D",
    loss: Loss = "linear",
    scale: float | None = None,
    fitness: Fitness = "sse",
    algorithm: str | Algorithm = "pso_plus",
    budget: int = 10_000,
    patience: int | tuple[int, int] | None = None,
    journal: Location | None = None,
    tracking: Location | bool | Tracking | None = None,
    **scipy_options: Any,
) -> list[CurveFit]:
    """Fit one model to each row of `y`, all as one array.

    It warns of a fit that is ill-conditioned, or no better than a constant.

    Args:
        model: A function as for SciPy's `curve_fit`, or double_sigmoid, logistic4 or logistic5.
        x: What the model is given: numbers, dates, a row for each predictor, or a DataFrame.
        y: A row for each curve, real or complex. NaN is a missing reading.
        bounds: (low, high), which may span many orders of magnitude, or be infinite. A built-in
            model can take its own from the data.
        seed: The source of all randomness.
        p0: A guess. The optimum that it leads to is kept, unless the search finds a better.
        sigma: The readings' standard deviations, or the covariance matrix of a curve's errors.
        absolute_sigma: Take `sigma` at its word, and do not scale it by the residuals.
        weights: 1 / sigma², in place of `sigma`.
        nan_policy: "omit" also leaves out points whose `x` is missing. "raise" refuses any NaN.
        time_unit: Dates reach the model as the time since the earliest, in this unit of pandas'.
            So do durations.
        loss: linear, or against outliers soft_l1, huber or cauchy, as in SciPy.
        scale: The residual beyond which a robust loss gives way. By default it is estimated.
        fitness: sse, rmse, r2 or adjusted_r2: the value that the search records.
        algorithm: A name or settings. Its best point is always polished.
        budget: The most evaluations for each curve. A local solver's run is one.
        patience: End after this many iterations without a gain: one count, or the least and
            the most. By default (2, 40), or (3, 10) for a built-in model.
        journal: A file that keeps each evaluation.
        tracking: As for `minimize`.
        scipy_options: `f_scale` is `scale`. Those of SciPy's solver, such as `method`, `jac` and
            `maxfev`, are accepted and not needed.

    Returns:
        A fit for each row of `y`.

    Raises:
        InputError: The data, the bounds or the model cannot be used, as the message says.
        SearchError: The model gave no finite value for a curve, anywhere that was tried.
    """
    scale = scipy_options.pop("f_scale", scale)
    if stray := sorted(scipy_options.keys() - _SCIPY_SOLVER_OPTIONS):
        raise unknown("option", stray[0], [*fit_curves.__kwdefaults__, *_SCIPY_SOLVER_OPTIONS])  # type: ignore[misc]
    y, start = as_numbers(y, "y"), None if p0 is None else np.ravel(as_numbers(p0, "p0"))
    require(y.ndim == 2 and y.size, "y must hold readings, with a row for each curve")
    require(nan_policy in (None, "raise", "omit"), "nan_policy is None, 'raise' or 'omit'")
    require(nan_policy != "raise" or not np.isnan(y).any(), "y holds NaN")
    require(patience is None or np.min(patience) >= 1, "patience must be 1 or more")
    require(
        start is None or (np.isrealobj(start) and np.isfinite(start).all()), "p0 must be finite"
    )
    reading = {"omit_missing_x": nan_policy == "omit", "time_unit": time_unit, "fitness": fitness}
    problem = CurveProblem.of(model, x, y, bounds, weights, sigma=sigma, start=start, **reading)  # type: ignore[arg-type]
    _check_start(problem, start)
    patience_range = None if patience is None else (np.min(patience), np.max(patience))

    def plan_of(problem: CurveProblem) -> Plan:
        return problem.plan(patience_range, algorithm=algorithm, budget=budget, seed=seed)

    if loss != "linear" and scale is None:
        # Outliers inflate a plain fit's residuals, so the scale is taken twice.
        for _ in range(2):
            near = _solved(problem, plan_of, start)[0]
            noise = near.robust_noise * problem.unit
            problem = near.problem.with_loss(loss, _SCALE_IN_NOISES.get(loss, 1) * noise)
    elif scale is not None:
        problem = problem.with_loss(loss, np.full(len(y), float(scale)))
    if tracking:
        tracking, measure = Tracking.of(tracking), MEASURES[fitness]
        measure += " of the scaled readings" if problem.built_in else ""
        tracking = replace(tracking, labels={"measure": measure, **tracking.labels})
    near, results = _solved(problem, plan_of, start, journal=journal, tracking=tracking)
    fits = fits_near(near, results, absolute_sigma=absolute_sigma)
    if p0 is None and len(problem.free) == 2 and is_pair_of_numbers(bounds):
        fits = [_with_doubt_of_bounds(fit, bounds) for fit in fits]
    _warn_of_doubts(fits)
    return fits


def _check_start(problem: CurveProblem, start: Floats | None) -> None:
    if start is None:
        return
    objective = problem.objective
    count = len(objective.names)
    require(len(start) == count, f"p0 has {len(start)} values, but the model has {count}")
    is_outside = (start < objective.low) | (start > objective.high)
    if is_outside.any() and not problem.built_in:
        name = objective.names[int(is_outside.argmax())]
        raise InputError(f"p0 puts {name} outside its bounds")


def _solved(
    problem: CurveProblem,
    plan_of: Callable[[CurveProblem], Plan],
    start: Floats | None,
    **records: Any,
) -> tuple[Linearisation, list[Result]]:
    """Search, in a box that grows while a fit ends on an open side of it, and polish the best."""
    name = getattr(problem.objective.model.function, "__name__", "curve")
    for widenings_left in range(_MOST_WIDENINGS, -1, -1):
        results = execute(problem.objective, plan_of(problem), name=name, progress=False, **records)
        for failed in (result for result in results if not result.feasible):
            raise SearchError(f"curve {failed.problem + 1}: {failed.summary}")
        points = np.array([list(result.best_params.values()) for result in results])
        near = _polished(problem, points)
        if start is not None:
            near = _or_from_start(near, start)
        cramped = problem.at_open_end(near.params)
        if not (cramped.any() and widenings_left):
            break
        problem = problem.widened(cramped, _WIDENING)
    return near, results


def _polished(problem: CurveProblem, points: Floats) -> Linearisation:
    near = Linearisation(problem, problem.polished(problem.scaled_params(points)))
    return near if problem.built_in else near.refined()


def _or_from_start(found: Linearisation, start: Floats) -> Linearisation:
    """A tie goes to the start's optimum, which has the signs and order that the user expects."""
    problem, objective = found.problem, found.problem.objective
    inside = np.clip(problem.scaled(start), objective.low, objective.high)
    own, curves = _polished(problem, objective.points_of(inside)).params, np.arange(len(inside))
    enough = (1 + _SAME_COST) * problem.costs(found.params, curves)
    is_as_good = problem.costs(own, curves) <= enough + _EXACT * objective.readings.total
    return Linearisation(problem, np.where(is_as_good[:, None], own, found.params))


def _with_doubt_of_bounds(fit: CurveFit, bounds: Any) -> CurveFit:
    """SciPy has `p0` where we have `bounds`, and for two parameters both can be two numbers."""
    doubt = (
        f"the fit rests on a bound: {bounds[0]:g} and {bounds[1]:g} are read as (low, high) of both"
        " parameters, and a start is given as p0="
    )
    return replace(fit, warnings=[*fit.warnings, doubt]) if fit.at_bound.any() else fit


def _warn_of_doubts(fits: Sequence[CurveFit]) -> None:
    doubted = [(number, fit) for number, fit in enumerate(fits, 1) if fit.warnings]
    if not doubted:
        return
    number, fit = doubted[0]
    message = "; ".join(fit.warnings)
    if len(fits) > 1:
        count = f"{len(doubted)} of {len(fits)} fits are doubtful"
        message = f"{count}, first curve {number}: {message}"
    warnings.warn(message, stacklevel=4)

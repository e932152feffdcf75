"""From a model and its data to a search, and from the search's best points to parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm.arrays import Array, Floats
from swarm.curves.local_search import for_least_squares
from swarm.curves.models import MODELS, BuiltInModel
from swarm.curves.objective import MEASURES, CurveObjective, Fitness, Loss, Readings
from swarm.curves.patience import AdaptivePatience
from swarm.curves.probing import BatchedModel, Function, parameter_names, probe
from swarm.curves.projection import LOSSES
from swarm.errors import InputError, require, unknown
from swarm.search.plan import Plan, Stop
from swarm.solvers import SolverOptions
from swarm.solvers.descent import descend
from swarm.space import Space

MAX_PARAMETERS = 100
MAD_TO_DEVIATION = 1.4826  # A normal distribution's standard deviation, in median deviations.
_FINISH = SolverOptions("lm", steps=500, tolerance=1e-9, damping=1e-6)
_POLISH = SolverOptions("lm", steps=50, tolerance=1e-16, damping=1e-8)
# The least and most iterations without a gain. The built-in models have few false optima.
_PATIENCE = (2, 40)
_BUILT_IN_PATIENCE = (3, 10)
_MIN_GAIN_SHARE = 3e-4  # Of the cost that noise alone would leave: a smaller gain does not count.


def noise_level(y: Floats) -> Floats:
    """Estimate each row's noise from second differences, in which a smooth trend cancels."""
    bends = np.sort(np.abs(np.diff(y, 2, axis=1)), axis=1)  # NaN sorts last.
    if not bends.shape[1]:
        return np.zeros(len(y))
    middle = bends[np.arange(len(y)), np.isfinite(bends).sum(axis=1) // 2]
    return np.nan_to_num(MAD_TO_DEVIATION * middle / np.sqrt(6))


@dataclass(frozen=True)
class CurveProblem:
    """A batch of curves to fit with one model.

    The objective fits (y - offset) / unit, so that all curves share a built-in model's bounds.
    """

    objective: CurveObjective
    offset: Floats
    unit: Floats
    built_in: BuiltInModel | None

    @classmethod
    def of(
        cls,
        model: str | Function,
        x: Array,
        y: Floats,
        bounds: Any = None,
        weights: Any = None,
        *,
        fitness: Fitness = "sse",
        solve_linear: bool = True,
    ) -> "CurveProblem":
        """Check a model and its data. `y` has a row a curve, and NaN for a missing reading."""
        if isinstance(model, str) and model not in MODELS:
            raise unknown("model", model, MODELS)
        if fitness not in MEASURES:
            raise unknown("fitness", fitness, MEASURES)
        function = MODELS[model].function if isinstance(model, str) else model
        require(callable(function), "the model must be a function or a built-in model's name")
        weight = _weights(weights, y)
        y = np.where(weight > 0, y, np.nan)
        offset, unit, built_in = np.zeros(len(y)), np.ones(len(y)), None
        if isinstance(model, str):
            require(x.shape == y.shape[1:], f"{model} needs one x for each y")
        if isinstance(model, str) and bounds is None:
            require(np.ptp(x) > 0, "x has only one value")
            built_in = MODELS[model]
            low, high = np.array(built_in.bounds(x.min(), x.max()), dtype=float).T
            batched = BatchedModel(function, x, len(x), broadcasts=True)
            linear = np.arange(len(low)) < built_in.linear
            offset, unit = np.nanmin(y, axis=1), np.nanmax(y, axis=1) - np.nanmin(y, axis=1)
            unit[unit == 0] = 1
            names = parameter_names(function, len(low))
        else:
            low, high = _bounds(bounds, function)
            names = parameter_names(function, len(low))
            batched, linear = probe(function, x, y.shape[1], low, high)
        fewest, free = np.count_nonzero(weight, axis=1).min(), np.count_nonzero(low < high)
        require(fewest >= free, f"{fewest} points cannot settle {free} parameters")
        linear &= solve_linear
        linear[-1] &= not linear.all()  # A search needs an axis.
        scaled = np.nan_to_num((y - offset[:, None]) / unit[:, None])
        readings = Readings(np.ascontiguousarray(scaled), weight, "linear", np.ones(len(y)))
        objective = CurveObjective(batched, names, low, high, linear, readings, fitness)
        return cls(objective, offset, unit, built_in)

    def within(self, ranges: Mapping[str, tuple[float, float]]) -> "CurveProblem":
        """The same problem, with other bounds for these parameters."""
        names = list(self.objective.names)
        bounds = np.array([self.objective.low, self.objective.high])
        for name, ends in ranges.items():
            if name not in names:
                raise unknown("parameter", name, names)
            bounds[:, names.index(name)] = ends
        low, high = _bounds(bounds, self.objective.model.function)
        linear = self.objective.linear & (low < high)
        return replace(self, objective=replace(self.objective, low=low, high=high, linear=linear))

    def with_loss(self, loss: Loss, scale: Floats) -> "CurveProblem":
        """The same problem under a robust loss, with a `scale` for each curve."""
        if loss not in LOSSES:
            raise unknown("loss", loss, LOSSES)
        require((scale > 0).all(), "the scale of a robust loss must be above zero")
        readings = replace(self.objective.readings, loss=loss, scale=scale / self.unit)
        return replace(self, objective=replace(self.objective, readings=readings))

    def plan(self, patience: tuple[float, float] | None = None, **settings: Any) -> Plan:
        """A search that ends once it has stopped gaining."""
        objective, readings = self.objective, self.objective.readings
        problems = np.arange(len(readings.y))
        noise = noise_level(np.where(readings.weight > 0, readings.y, np.nan))
        # What a perfect model would leave, unless the points are too sparse or unordered to tell.
        floor = np.minimum(noise**2 * readings.weight.sum(axis=1), 1e-3 * readings.total)
        with np.errstate(invalid="ignore"):
            unfitted, floor = (objective.fitness(c, problems) for c in (readings.total, floor))
        iterations = patience or (_BUILT_IN_PATIENCE if self.built_in else _PATIENCE)
        stop = Stop(
            patience=AdaptivePatience(
                iterations, unfitted, 2 if objective.measure == "rmse" else 1
            ),
            min_gain=tuple(np.nan_to_num(_MIN_GAIN_SHARE * floor).tolist()),
        )
        return Plan(
            objective.space,
            problems=len(problems),
            vectorized=True,
            adapt=for_least_squares,
            stop=settings.pop("stop", stop),
            **settings,
        )

    @property
    def whole(self) -> CurveObjective:
        """The objective over all parameters, with precise derivatives."""
        return replace(self.objective, linear=np.zeros_like(self.objective.linear), precise=True)

    def scaled_params(self, points: Floats) -> Floats:
        """The parameters at the search's best points, once the solver has run to its end."""
        objective, problems = self.objective, np.arange(len(points))
        ends = descend(objective, Space(objective.space), points, problems, _FINISH)
        params = objective.params_at(ends.points, problems)
        return self.built_in.ordered(params) if self.built_in else params

    def polished(self, params: Floats) -> Floats:
        """Refine optima in all parameters, to all the digits that the data settles."""
        problems, whole = np.arange(len(params)), self.whole
        ends = descend(whole, Space(whole.space), whole.points_of(params), problems, _POLISH)
        return whole.params_at(ends.points, problems)

    @property
    def units(self) -> Floats:
        """What each curve's scaled parameters are multiplied by."""
        scaled = np.arange(len(self.objective.names)) < (
            self.built_in.linear if self.built_in else 0
        )
        return np.where(scaled, self.unit[:, None], 1.0)

    def unscaled(self, params: Floats) -> Floats:
        """Convert scaled parameters to the data's own unit."""
        params = params * self.units
        params[:, 0] += self.offset
        return params


def _weights(weights: Any, y: Floats) -> Floats:
    try:
        weight = np.broadcast_to(np.asarray(1.0 if weights is None else weights, float), y.shape)
    except ValueError:
        raise InputError("weights need one number for each y") from None
    weight = np.where(np.isnan(y), 0.0, weight)
    require(np.isfinite(weight).all() and (weight >= 0).all(), "weights must be finite and >= 0")
    require(not np.isinf(y[weight > 0]).any(), "y holds an infinite value")
    for row in np.flatnonzero(~weight.any(axis=1))[:1]:
        raise InputError(f"curve {row + 1} has no readings")
    return np.ascontiguousarray(weight)


def _bounds(bounds: Any, function: Function) -> tuple[Floats, Floats]:
    """Read bounds as `curve_fit` takes them: two lists, two numbers, or SciPy's `Bounds`."""
    require(bounds is not None, "your own model needs bounds=(low, high), which may be very wide")
    try:
        low, high = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
        low, high = np.broadcast_arrays(np.asarray(low, float), np.asarray(high, float))
    except (TypeError, ValueError):
        raise InputError("bounds are (low, high), each with one value a parameter") from None
    if not low.ndim:
        count = getattr(getattr(function, "__code__", None), "co_argcount", 0) - 1
        require(count > 0, "give a bound for each parameter: their number cannot be told")
        low, high = np.full(count, low), np.full(count, high)
    require(low.ndim == 1 and len(low), "bounds are (low, high), each with one value a parameter")
    require(len(low) <= MAX_PARAMETERS, f"a model may have up to {MAX_PARAMETERS} parameters")
    require(np.isfinite([low, high]).all(), "bounds must be finite, though they may be very wide")
    for index in np.flatnonzero(low > high)[:1]:
        raise InputError(f"parameter {index + 1} has its low bound above its high one")
    return low.copy(), high.copy()

"""From a model and its data to a search, and from the search's best points to parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from swarm.arrays import Array, Flags, Floats, Ints
from swarm.curves.bounds import finite_box, read_bounds
from swarm.curves.local_search import for_least_squares
from swarm.curves.models import MODELS, BuiltInModel
from swarm.curves.objective import MEASURES, CurveObjective, Fitness
from swarm.curves.patience import AdaptivePatience
from swarm.curves.predictors import PredictorReader, missing_points
from swarm.curves.probing import BatchedModel, Function, parameter_names, probe
from swarm.curves.projection import LOSSES
from swarm.curves.readings import Loss, Readings, read_errors, whitening_for
from swarm.errors import InputError, require, unknown
from swarm.search.plan import Plan, Stop
from swarm.solvers import SolverOptions
from swarm.solvers.descent import descend
from swarm.space import Space

MAD_TO_DEVIATION = 1.4826  # A normal distribution's standard deviation, in median deviations.
_FINISH = SolverOptions("lm", steps=500, tolerance=1e-9, damping=1e-6)
_POLISH = SolverOptions("lm", steps=50, tolerance=1e-16, damping=1e-8)
# The least and most iterations without a gain. The built-in models have few false optima.
_PATIENCE = (2, 40)
_BUILT_IN_PATIENCE = (3, 10)
_LINEAR_PATIENCE = (1, 1)  # A linear model has one optimum.
_LINEAR_WIDENING = 1e20  # An open end of a linear parameter goes this much further out.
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

    Attributes:
        objective: It fits (y - offset) / unit, so that all curves share a built-in model's bounds.
        linear: The parameters in which the model is linear, whether or not they are solved for.
        open_ends: A row of flags for the low bounds that stand in for none, and one for the high.
        reader: Turns a user's `x` into the model's.
        common_sigma: For each curve, the sigma of all its readings, or NaN if they differ.
    """

    objective: CurveObjective
    offset: Floats
    unit: Floats
    built_in: BuiltInModel | None
    linear: Flags
    open_ends: Flags
    reader: PredictorReader
    common_sigma: Floats

    @classmethod
    def of(
        cls,
        model: str | Function,
        x: Any,
        y: Array,
        bounds: Any = None,
        weights: Any = None,
        *,
        sigma: Any = None,
        start: Floats | None = None,
        omit_missing_x: bool = False,
        time_unit: str = "D",
        fitness: Fitness = "sse",
        solve_linear: bool = True,
    ) -> "CurveProblem":
        """Check a model and its data. `y` has a row a curve, and NaN for a missing reading.

        Raises:
            InputError: The data, the bounds or the model cannot be used, as the message says.
        """
        if isinstance(model, str) and model not in MODELS:
            raise unknown("model", model, MODELS)
        if fitness not in MEASURES:
            raise unknown("fitness", fitness, MEASURES)
        function = MODELS[model].function if isinstance(model, str) else model
        require(callable(function), "the model must be a function or a built-in model's name")
        weight, covariance = read_errors(y, weights, sigma)
        y, length = np.where(weight > 0, y, np.nan), y.shape[1]
        reader = PredictorReader.of(x, time_unit)
        if isinstance(model, str) or (isinstance(x, np.ndarray) and x.ndim == 1):
            shape = np.shape(reader(x) if isinstance(model, str) else x)
            require(shape == (length,), f"x has shape {shape}, but a curve has {length} values")
        built_in = MODELS[model] if isinstance(model, str) and bounds is None else None
        offset, unit = np.zeros(len(y)), np.ones(len(y))
        if built_in:
            require(np.isrealobj(y), f"{model} is for real readings")
            probed = _probed_built_in(built_in, reader(x))
            offset, unit = np.nanmin(y, axis=1), np.nanmax(y, axis=1) - np.nanmin(y, axis=1)
            unit[unit == 0] = 1
        else:
            probed, reader = _probed_function(function, reader, x, y, bounds, start)
        weight = _without_missing_x(weight, probed.missing, omit=omit_missing_x)
        common_sigma = _common_sigma(weight, covariance)
        whitening = whitening_for(weight, covariance, is_complex=np.iscomplexobj(y))
        batched, (low, high), linear = probed.model, probed.box, probed.linear
        if whitening.is_complex or whitening.unused.any() or covariance is not None:
            batched = replace(batched, whitening=whitening)
        weight = np.tile(weight, 2) if whitening.is_complex else weight
        fewest, free = np.count_nonzero(weight, axis=1).min(), np.count_nonzero(low < high)
        require(fewest >= free, f"{fewest} points cannot settle {free} parameters")
        solved = linear & solve_linear
        solved[-1] &= not solved.all()  # A search needs an axis.
        scaled = whitening(np.nan_to_num((y - offset[:, None]) / unit[:, None]))
        readings = Readings(
            np.ascontiguousarray(scaled), weight, "linear", np.ones(len(y)), whitening.constants
        )
        names = parameter_names(function, len(low))
        objective = CurveObjective(batched, names, low, high, solved, readings, fitness)
        problem = cls(
            objective, offset, unit, built_in, linear, probed.open_ends, reader, common_sigma
        )
        # To solve for a parameter costs the same in any range.
        return problem.widened(linear, _LINEAR_WIDENING)

    @property
    def free(self) -> Flags:
        """The parameters whose bounds leave them room."""
        return self.objective.low < self.objective.high

    def within(self, ranges: Mapping[str, tuple[float, float]]) -> "CurveProblem":
        """The same problem, with other bounds for these parameters."""
        names = list(self.objective.names)
        bounds = np.array([self.objective.low, self.objective.high])
        for name, ends in ranges.items():
            if name not in names:
                raise unknown("parameter", name, names)
            bounds[:, names.index(name)] = ends
        require(np.isfinite(bounds).all(), "bounds must be finite, though they may be very wide")
        low, high = read_bounds(bounds, self.objective.model.function)
        linear = self.objective.linear & (low < high)
        return replace(self, objective=replace(self.objective, low=low, high=high, linear=linear))

    def widened(self, which: Flags, factor: float) -> "CurveProblem":
        """The same problem, with the open ends of these parameters further out."""
        box = np.array([self.objective.low, self.objective.high])
        low, high = np.where(self.open_ends & which, factor * box, box)
        return replace(self, objective=replace(self.objective, low=low, high=high))

    def at_open_end(self, params: Floats) -> Flags:
        """Flag the parameters that, for some curve, rest on a bound that the user did not set."""
        box = np.array([self.objective.low, self.objective.high])
        return np.asarray(((params[:, None] == box) & self.open_ends).any(axis=(0, 1)))

    def with_loss(self, loss: Loss, scale: Floats) -> "CurveProblem":
        """The same problem under a robust loss, with a `scale` for each curve."""
        if loss not in LOSSES:
            raise unknown("loss", loss, LOSSES)
        require((scale > 0).all(), "the scale of a robust loss must be above zero")
        readings = replace(self.objective.readings, loss=loss, scale=scale / self.unit)
        return replace(self, objective=replace(self.objective, readings=readings))

    def plan(
        self,
        patience: tuple[float, float] | None = None,
        *,
        hurried: Flags | bool = False,
        **settings: Any,
    ) -> Plan:
        """A search that ends once it has stopped gaining.

        Args:
            patience: The least and the most iterations to wait for a gain.
            hurried: Flags the curves that always get the least.
            settings: Further ones of the `Plan`.
        """
        objective, readings = self.objective, self.objective.readings
        problems = np.arange(len(readings.y))
        noise = noise_level(np.where(readings.weight > 0, readings.y, np.nan))
        # What a perfect model would leave, unless the points are too sparse or unordered to tell.
        floor = np.minimum(noise**2 * readings.weight.sum(axis=1), 1e-3 * readings.total)
        with np.errstate(invalid="ignore"):
            unfitted, floor = (objective.fitness(c, problems) for c in (readings.total, floor))
        usual = _BUILT_IN_PATIENCE if self.built_in else _PATIENCE
        iterations = patience or (_LINEAR_PATIENCE if self.linear[self.free].all() else usual)
        power = 2 if objective.measure == "rmse" else 1
        stop = Stop(
            patience=AdaptivePatience(iterations, unfitted, power, hurried),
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

    @cached_property
    def whole(self) -> CurveObjective:
        """The objective over all parameters, with precise derivatives."""
        return replace(self.objective, linear=np.zeros_like(self.objective.linear), precise=True)

    def costs(self, params: Floats, curves: Ints) -> Floats:
        """The cost of each row of scaled parameters, on the curve that stands beside it."""
        with np.errstate(all="ignore"):
            return self.whole.cost(self.whole.points_of(params), curves)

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

    def scaled(self, params: Floats) -> Floats:
        """Convert one set of parameters, in the data's own unit, to a scaled row for each curve."""
        return (params - self.unscaled(np.zeros(self.units.shape))) / self.units

    def unscaled(self, params: Floats) -> Floats:
        """Convert scaled parameters to the data's own unit."""
        params = params * self.units
        params[:, 0] += self.offset
        return params


class _ProbedModel(NamedTuple):
    """A model with its box, its linear parameters, and the points that it lacks an `x` for."""

    model: BatchedModel
    box: tuple[Floats, Floats]
    open_ends: Flags
    linear: Flags
    missing: Flags


def _probed_built_in(model: BuiltInModel, x: Floats) -> _ProbedModel:
    require(np.isrealobj(x) and not np.isinf(x).any(), "x must be real and finite")
    known = x[~np.isnan(x)]
    require(len(known) and np.ptp(known) > 0, "x has only one value")
    low, high = np.array(model.bounds(known.min(), known.max()), dtype=float).T
    batched = BatchedModel(model.function, x, len(x), broadcasts=True, is_elementwise=True)
    linear = np.arange(len(low)) < model.linear
    return _ProbedModel(batched, (low, high), np.zeros((2, len(low)), bool), linear, np.isnan(x))


def _probed_function(
    function: Function, reader: PredictorReader, x: Any, y: Array, bounds: Any, start: Floats | None
) -> tuple[_ProbedModel, PredictorReader]:
    low, high = read_bounds(bounds, function, None if start is None else len(start))
    parameter_names(function, len(low))  # Its error says more than a failed call would.
    length, sizes = y.shape[1], np.ones(len(low)) if start is None else np.abs(start) + (start == 0)
    reader = reader.suited_to(function, x, length, finite_box(low, high, sizes))
    read_x = reader(x)
    box = finite_box(low, high, _likely_sizes(read_x, y, start, len(low)))
    batched, linear, values = probe(function, read_x, length, *box)
    require(
        np.iscomplexobj(y) or np.isrealobj(values),
        "the model returns complex values, but y is real; return their real part or their size",
    )
    # A gap in a column that the model never reads is no reason to drop a point.
    missing = missing_points(read_x, length) & np.isnan(values).all(axis=0)
    return _ProbedModel(batched, box, np.isinf([low, high]), linear, missing), reader


def _common_sigma(weight: Floats, covariance: Floats | None) -> Floats:
    with np.errstate(divide="ignore"):
        variances = (1.0 if covariance is None else np.diag(covariance)) / weight
    least, most = (
        end(np.where(weight > 0, variances, np.nan), 1) for end in (np.nanmin, np.nanmax)
    )
    return np.where(np.isclose(least, most, atol=0), np.sqrt(most), np.nan)


def _likely_sizes(x: Any, y: Array, start: Floats | None, count: int) -> Floats:
    """How large each parameter may be: as its start, or else as a reading, a place or a rate."""
    is_numeric = isinstance(x, np.ndarray) and x.dtype.kind in "fc"
    farthest = (is_numeric and np.abs(x[np.isfinite(x)]).max(initial=0)) or 1.0
    usual = max(np.nanmax(np.abs(y)), farthest, 1 / farthest)
    return np.full(count, usual) if start is None else np.where(start, np.abs(start), usual)


def _without_missing_x(weight: Floats, missing: Flags, *, omit: bool) -> Floats:
    at_readings = np.flatnonzero(missing & weight.any(axis=0))
    if len(at_readings) and not omit:
        raise InputError(
            f"x is missing at point {at_readings[0] + 1}; nan_policy='omit' leaves such points out"
        )
    return np.where(missing, 0.0, weight)

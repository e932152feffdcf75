"""The misfit of a model to a batch of curves, as an objective to search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from swarm.arrays import Array, Flags, Floats, Ints
from swarm.curves.probing import BatchedModel
from swarm.curves.projection import project, reduced_slopes
from swarm.curves.readings import Readings
from swarm.parameters import Float
from swarm.solvers import LeastSquares, NormalEquations

Fitness = Literal["sse", "rmse", "r2", "adjusted_r2"]
MEASURES = {"sse": "SSE", "rmse": "RMSE", "r2": "1 - R²", "adjusted_r2": "1 - adjusted R²"}
_CELLS_IN_CACHE = 2**15  # Model values in one chunk, which then fits a core's cache.
_LOG_FROM_RATIO = 999  # A range of one sign whose ends differ by more is searched in logarithms.
# Relative steps of finite differences: about the square root and the cube root of the precision.
_FORWARD_STEP = 1e-7
_CENTRAL_STEP = 5e-6


@dataclass(frozen=True)
class CurveObjective(LeastSquares):
    """A model's misfit to each curve, by variable projection (Golub and Pereyra).

    The `linear` parameters are solved for at each point, and so are no part of the space. A
    `precise` objective takes central differences, at twice the cost.
    """

    model: BatchedModel
    names: Sequence[str]
    low: Floats
    high: Floats
    linear: Flags
    readings: Readings
    measure: Fitness = "sse"
    precise: bool = False

    @property
    def swarm_key(self) -> list[Any]:
        return [self.model, self.low, self.high, self.linear, self.readings, self.measure]

    @cached_property
    def _searched(self) -> Ints:
        return np.flatnonzero(~self.linear)

    @cached_property
    def _signs(self) -> Floats:
        """A range far below zero is searched as its mirror image, on a logarithmic scale."""
        is_mirrored = (self.high < 0) & (self.low < _LOG_FROM_RATIO * self.high)
        return np.where(is_mirrored, -1.0, 1.0)[self._searched]

    @cached_property
    def _box(self) -> Floats:
        return np.sort(np.array([self.low, self.high])[:, self._searched] * self._signs, axis=0)

    @cached_property
    def space(self) -> dict[str, Float]:
        """The search space of the parameters that are not solved for."""
        return {
            "-" * (sign < 0) + self.names[index]: Float(
                low, high, log=low > 0 and high > _LOG_FROM_RATIO * low
            )
            for index, sign, (low, high) in zip(
                self._searched, self._signs.tolist(), self._box.T.tolist(), strict=True
            )
        }

    def points_of(self, params: Floats) -> Floats:
        """Convert rows of all the model's parameters to points of the space."""
        # In one memory layout, so that the solvers are compiled once.
        return np.ascontiguousarray(params[:, self._searched] * self._signs)

    def params_at(self, points: Floats, problem: Ints) -> Floats:
        """Convert points to all the model's parameters, solving the linear ones."""
        with np.errstate(all="ignore"):
            return self._in_chunks(lambda *chunk: self._projected(*chunk)[1:2], points, problem)[0]

    def __call__(self, params: Mapping[str, Array], problem: Ints) -> Floats:
        with np.errstate(all="ignore"):
            points = np.column_stack(list(params.values()))
            return self.fitness(self.cost(points, problem), problem)

    def fitness(self, cost: Floats, problem: Ints) -> Floats:
        if self.measure == "sse":
            return cost
        count = self.readings.count[problem]
        if self.measure == "rmse":
            return np.sqrt(cost / count)
        penalty = (count - 1) / np.maximum(count - len(self.names), 1)
        total = self.readings.total[problem]
        return cost / np.where(total > 0, total, 1) * (1 if self.measure == "r2" else penalty)

    def cost(self, points: Floats, problem: Ints) -> Floats:
        return self._in_chunks(lambda *chunk: self._projected(*chunk)[:1], points, problem)[0]

    def slopes(self, points: Floats, problem: Ints) -> NormalEquations:
        return NormalEquations(*self._in_chunks(self._slopes, points, problem))

    def _in_chunks(
        self, work: Callable[[Floats, Ints], Sequence[Floats]], points: Floats, problem: Ints
    ) -> Sequence[Floats]:
        rows = 1 + _CELLS_IN_CACHE // (self.model.length * len(self.names) // 2 + 1)
        if len(points) <= rows:
            return work(points, problem)
        starts = range(0, len(points), rows)
        parts = [work(points[at : at + rows], problem[at : at + rows]) for at in starts]
        return [np.concatenate(part) for part in zip(*parts, strict=True)]

    @cached_property
    def _linear_box(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The linear parameters' values nearest zero, a way to move each, and their bounds."""
        low, high = self.low[self.linear], self.high[self.linear]
        nearest = np.clip(0, low, high)
        return nearest, np.where(high > 0, high, low) - nearest, low, high

    @cached_property
    def _probes(self) -> Floats:
        """Settings of the linear parameters, whose differences give their basis."""
        nearest, reach, _, _ = self._linear_box
        probes = np.zeros((len(nearest) + 1, len(self.names)))
        probes[:, self.linear] = nearest + np.eye(len(nearest) + 1, len(nearest), -1) * reach
        return probes

    @cached_property
    def _placing(self) -> Floats:
        """A row of all parameters for each searched one, with its sign in its place."""
        return np.eye(len(self.names))[self._searched] * self._signs[:, None]

    def _projected(self, points: Floats, problem: Ints) -> tuple[Floats, Floats, Floats]:
        """Solve the linear parameters. Return costs, parameters and the basis."""
        params = points @ self._placing
        values = self.model.shifted(params, self._probes)
        arguments: Any = (*self._linear_box, *self.readings.arguments, problem)
        cost, linear = project(values, *arguments)
        params[:, self.linear] = linear
        return cost, params, values

    @cached_property
    def _step_limits(self) -> tuple[Floats, Floats]:
        """A step for differences is a share of the value, within these limits."""
        low, high = self._box
        least = np.where(low > 0, 0, 1e-6 * np.minimum(high - low, 1))
        return least, 100 * (high - low)

    def _sizes(self, points: Floats) -> Floats:
        least, most = self._step_limits
        return np.minimum(np.maximum(np.abs(points), least), most)

    def central_steps(self, params: Floats) -> Floats:
        """The usual step of a central difference in each searched parameter."""
        return _CENTRAL_STEP * self._sizes(self.points_of(params))

    def _slopes(self, points: Floats, problem: Ints) -> NormalEquations:
        cost, params, values = self._projected(points, problem)
        (low, high), size = self._box, self._sizes(points)
        if self.precise:
            steps = np.minimum(points + _CENTRAL_STEP * size, high) - points
            back = np.maximum(points - _CENTRAL_STEP * size, low) - points
            behind = self.model.in_groups(params[:, None] + back[:, :, None] * self._placing)
        else:
            steps = _FORWARD_STEP * size
            steps[points + steps > high] *= -1
            back, behind = 0.0, values[:, :1].copy()
        ahead = self.model.in_groups(params[:, None] + steps[:, :, None] * self._placing)
        linear = (params[:, self.linear].copy(), *self._linear_box[2:])
        differences = (ahead, behind, steps - back)
        arguments: Any = (*linear, *differences, *self.readings.arguments, problem)
        return NormalEquations(cost, *reduced_slopes(values, *arguments))

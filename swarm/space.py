"""A search space: the map between the unit cube, codes and the values that an objective sees.

Algorithms move *points* in the unit cube. A point snaps to a row of *codes*, one number an axis:
the value itself, the index of an option or a step, or NaN where a parameter does not exist. Two
points with the same codes are the same candidate.
"""

import contextlib
import itertools
import math
from collections.abc import Collection, Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from swarm.arrays import Array, Flags, Floats, Params
from swarm.errors import InputError, require, unknown
from swarm.parameters import Bits, Choice, Float, Int, Parameter

MAX_DIMENSIONS = 100_000
_LARGEST_LOG = math.log(np.finfo(float).max)
_MOST_BRANCHES = 1000  # Combinations of the parents' values that are listed to count a space.
_KINDS: dict[str, type[Parameter]] = {"float": Float, "int": Int, "choice": Choice, "bits": Bits}


class Space:
    """A dict of parameters, laid out as axes. Each array has an entry an axis.

    Attributes:
        dimensions: The number of axes. `axes` has those of each parameter.
        low: The least code, and `high` the greatest.
        levels: How many codes there are; infinite for a real number.
        unordered: Flags choices and bits, where no code is nearer to one than to another.
        listed: Flags all choices and bits, also those that form a scale.
    """

    def __init__(self, parameters: Mapping[str, Parameter]) -> None:
        require(isinstance(parameters, Mapping), "a search space is a dict of parameters by name")
        require(parameters, "the search space is empty")
        for name, parameter in parameters.items():
            require(
                isinstance(name, str) and isinstance(parameter, Parameter),
                f"{name!r} must name a swarm.Float, Int, Choice or Bits, not {parameter!r}",
            )
        self.parameters = dict(parameters)
        widths = [parameter.size or 1 for parameter in parameters.values()]
        self.dimensions = sum(widths)
        require(
            self.dimensions <= MAX_DIMENSIONS,
            f"the space has {self.dimensions:,} dimensions; the limit is {MAX_DIMENSIONS:,}",
        )
        self._columns: dict[str, int | slice] = {
            name: slice(end - width, end) if parameters[name].size else end - 1
            for name, width, end in zip(
                parameters, widths, itertools.accumulate(widths), strict=True
            )
        }
        every_axis = range(self.dimensions)
        self.axes = {
            name: np.atleast_1d(every_axis[at]).tolist() for name, at in self._columns.items()
        }
        self._conditions = {name: self._condition(name) for name in parameters}
        self._conditions = {name: needs for name, needs in self._conditions.items() if needs}
        self._only_floats = all(
            type(p) is Float and not (p.size or p.step) for p in parameters.values()
        )
        self._lay_out_axes(widths)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Space":
        """Read `{name: {type: float, low: 0, high: 1}}`, the form that YAML files use."""
        parameters = {}
        for name, entry in settings.items():
            try:
                require(isinstance(entry, Mapping), "write it as {type: float, low: 0, high: 1}")
                options = dict(entry)
                kind = options.pop("type", None)
                if kind not in _KINDS:
                    raise unknown("type", kind, _KINDS)
                parameters[name] = _KINDS[kind](**options)
            except (InputError, TypeError) as error:
                raise InputError(f"search space, {name}: {error}") from None
        return cls(parameters)

    def _lay_out_axes(self, widths: list[int]) -> None:
        axes = np.repeat([p.axis for p in self.parameters.values()], widths, axis=0).astype(float)
        self.low, self.high = axes[:, 0].copy(), axes[:, 1].copy()
        self.log, self.whole = axes[:, 2] > 0, axes[:, 3] > 0
        self.unordered = axes[:, 4] == 0
        self.listed = np.repeat(
            [isinstance(p, Choice | Bits) for p in self.parameters.values()], widths
        )
        self.levels = np.where(
            self.whole | (self.low == self.high), self.high - self.low + 1, np.inf
        )
        # Each whole number owns a cell of equal width, so the two ends are as likely as the rest.
        start, end = self._warp(self.low), self._warp(self.high + self.whole)
        # Overshooting by a rounding error lets 0 and 1 clip to exactly the bounds.
        slack = 4 * np.spacing(np.maximum(np.maximum(abs(start), abs(end)), self.log))
        self._origin, self._span = start - slack, end - start + 2 * slack
        self._log_axes, self._has_whole = np.flatnonzero(self.log), bool(self.whole.any())

    def _warp(self, codes: Floats) -> Floats:
        return np.log(codes, out=codes.copy(), where=self.log)

    def _condition(self, name: str) -> dict[str, list[float]]:
        """The codes of each parent under which `name` exists."""
        needs = {}
        for parent, wanted in (self.parameters[name].when or {}).items():
            kind = self.parameters.get(parent)
            order = list(self.parameters)
            if not isinstance(kind, Choice | Int) or kind.size:
                raise InputError(
                    f"{name} depends on {parent!r}, which is not a single choice or integer"
                )
            require(order.index(parent) < order.index(name), f"list {parent} before {name}")
            values = wanted if isinstance(wanted, list | range) else [wanted]
            needs[parent] = [kind.encode(value).item() for value in values]
        return needs

    @cached_property
    def size(self) -> float:
        """The number of distinct candidates, or an upper bound if conditions are very many."""
        parents = sorted({self.axes[name][0] for own in self._conditions.values() for name in own})
        if not parents or math.prod(self.levels[parents].tolist()) > _MOST_BRANCHES:
            return math.prod(self.levels.tolist())
        options = [np.arange(self.low[axis], self.high[axis] + 1) for axis in parents]
        chosen = np.array(list(itertools.product(*options)))
        codes = np.tile(self.low, (len(chosen), 1))
        codes[:, parents] = chosen
        branches = np.unique(np.nan_to_num(self.blank_absent(codes), nan=np.inf), axis=0)
        is_free = np.isfinite(branches)
        is_free[:, parents] = False
        return float(sum(math.prod(self.levels[free].tolist()) for free in is_free))

    def snap(self, points: Floats) -> Floats:
        """Codes for points of shape (n, dimensions)."""
        return self.blank_absent(self._codes(points))

    def _codes(self, points: Floats) -> Floats:
        codes = np.multiply(points, self._span, order="C")
        codes += self._origin
        if len(self._log_axes):
            # NumPy's exp rounds differently on some processors, and journals hold exact codes.
            logs = np.minimum(codes[:, self._log_axes], _LARGEST_LOG)
            powers = np.fromiter(map(math.exp, logs.ravel().tolist()), float, logs.size)
            codes[:, self._log_axes] = powers.reshape(logs.shape)
        if self._has_whole:
            np.floor(codes, out=codes, where=self.whole)
        np.maximum(codes, self.low, out=codes)
        return np.minimum(codes, self.high, out=codes)

    def blank_absent(self, codes: Floats) -> Floats:
        """Set to NaN, in place, the codes of parameters whose condition is not met."""
        for name, needs in self._conditions.items():
            for parent, indexes in needs.items():
                absent = ~np.isin(codes[:, self._columns[parent]], indexes)
                codes[absent, self._columns[name]] = np.nan
        return codes

    def locate(self, codes: Floats) -> Floats:
        """Points that snap to `codes`, up to rounding."""
        points = (self._warp(codes + self.whole / 2) - self._origin) / self._span
        return np.clip(np.nan_to_num(points, nan=0.5), 0, 1)

    def stretch(self, codes: Floats) -> Floats:
        """How fast the codes of real parameters change with the point."""
        return self._span * np.where(self.log, codes, 1.0)

    @property
    def middle(self) -> Floats:
        """The codes in the middle of each range, whatever the conditions are."""
        return np.asarray(self._codes(np.full((1, self.dimensions), 0.5))[0])

    def code(self, name: str, value: Any) -> Floats:
        """The codes of one parameter's value, which may lie outside its range."""
        if name not in self.parameters:
            raise unknown("parameter", name, self.parameters)
        try:
            code = self.parameters[name].encode(value)
            return code.reshape(self.low[self._columns[name]].shape).ravel()
        except (TypeError, ValueError) as error:
            raise InputError(f"{name}={value!r} does not fit the space: {error}") from None

    def encode(self, params: Mapping[str, Any]) -> Floats:
        """The codes of one dict of values."""
        require(isinstance(params, Mapping), f"a point is a dict of values, not {params!r}")
        codes = self.middle[None]
        for name, value in params.items():
            code, axes = self.code(name, value), self.axes[name]
            inside = (self.low[axes] <= code) & (code <= self.high[axes])
            require(inside.all(), f"{name}={value!r} lies outside the search space")
            is_off_step = self.whole[axes] & (code % 1 > 0)
            require(
                not is_off_step.any(),
                f"{name}={value!r} lies outside the search space: it is between two steps",
            )
            codes[0, axes] = code
        self.blank_absent(codes)
        missing = [n for n in self.parameters if n not in params and self.present(codes, n)[0]]
        require(not missing, f"the point gives no value for {', '.join(missing)}")
        return np.asarray(codes[0])

    def nearest(self, wishes: Mapping[str, Any]) -> Params:
        """The point nearest to these values, and in the middle wherever they say nothing of use."""
        codes = self.middle[None]
        for name, wish in wishes.items():
            parameter, column = self.parameters[name], self._columns[name]
            if isinstance(parameter, Choice) and parameter.axis.ordered and isinstance(wish, Real):
                wish = min(parameter.options, key=lambda option: abs(option - wish))
            with contextlib.suppress(TypeError, ValueError):
                code = parameter.encode(wish).reshape(self.low[column].shape)
                code = np.clip(code, self.low[column], self.high[column])
                code = np.where(self.whole[column], np.round(code), code)
                codes[0, column] = np.where(np.isnan(code), codes[0, column], code)
        return self.rows(self.blank_absent(codes))[0]

    def holds(self, params: Mapping[str, Any]) -> bool:
        """Whether a dict of values is a point of the space."""
        try:
            self.encode(params)
        except InputError:
            return False
        return True

    def contains(self, codes: Floats) -> Flags:
        """Flag the rows of codes that are in the space. NaN is within any range."""
        is_off_step = self.whole & (np.floor(codes) < codes)
        return np.asarray(~((codes < self.low) | (codes > self.high) | is_off_step).any(axis=1))

    def exists(self, codes: Floats, name: str) -> bool:
        """Whether the choices in one row of codes call for this parameter."""
        return bool(self.present(self.blank_absent(codes[None].copy()), name)[0])

    def present(self, codes: Floats, name: str) -> Flags:
        """Flag the rows of codes that have a value for this parameter."""
        return ~np.isnan(codes[:, self._columns[name]].reshape(len(codes), -1)[:, 0])

    def columns(self, codes: Floats) -> dict[str, Array]:
        """One array a parameter, which may be a view. An absent one holds its lowest value."""
        codes = np.where(np.isnan(codes), self.low, codes) if self._conditions else codes
        if self._only_floats:
            return dict(zip(self.parameters, codes.T, strict=False))
        return {
            name: parameter.decode(codes[:, self._columns[name]])
            for name, parameter in self.parameters.items()
        }

    def rows(self, codes: Floats) -> list[Params]:
        """One dict of plain values a candidate. An absent parameter is left out."""
        if self._only_floats and not self._conditions:
            return list(map(dict, map(zip, itertools.repeat(self.parameters), codes.tolist())))
        columns = (
            c.tolist() if c.ndim == 1 else list(c) for c in self.columns(codes.copy()).values()
        )
        rows = [dict(zip(self.parameters, row, strict=True)) for row in zip(*columns, strict=True)]
        for name in self._conditions:
            for index in np.flatnonzero(~self.present(codes, name)):
                del rows[index][name]
        return rows


def free_entries(entries: Mapping[str, Any], fixed: Collection[str] = ()) -> dict[str, Any]:
    """Of a space in the settings, what is searched: all that is neither null nor fixed."""
    return {name: e for name, e in entries.items() if e is not None and name not in fixed}

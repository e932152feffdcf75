"""`custom_search_space`: parameters that a function suggests on an Optuna trial, job by job.

A swarm needs its axes beforehand, so the function is first tried at many random points.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from swarm.arrays import Params
from swarm.errors import InputError, one_line, require
from swarm.parameters import Choice, Float, Parameter
from swarm.space import Space

from .space import Assignments, SweepSpace, Swept, whole_range

_PROBES = 500  # They miss a branch that 2% of the points take once in 20,000 sweeps.
_SHARE = "{}_share"  # The axis of a parameter whose range varies: how far along that range it is.


class SuggestingTrial:
    """What the function is given: the part of `optuna.Trial` that suggests values."""

    def __init__(self, given: Assignments, choose: Callable[[str, Parameter], Any]) -> None:
        self.assignments, self._choose = list(given), choose
        self.user_attrs: dict[str, Any] = {}

    @property
    def params(self) -> Params:
        return {swept.key: value for swept, value in self.assignments}

    def set_user_attr(self, key: str, value: Any) -> None:
        self.user_attrs[key] = value

    def suggest_float(
        self, name: str, low: float, high: float, *, step: float | None = None, log: bool = False
    ) -> float:
        return self._suggest(name, Float(low, high, step=step, log=log))

    def suggest_int(self, name: str, low: int, high: int, step: int = 1, log: bool = False) -> int:
        return self._suggest(name, whole_range(low, high, step, log=log))

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        return self._suggest(name, Choice(choices))

    def suggest_uniform(self, name: str, low: float, high: float) -> float:
        return self.suggest_float(name, low, high)

    def suggest_loguniform(self, name: str, low: float, high: float) -> float:
        return self.suggest_float(name, low, high, log=True)

    def suggest_discrete_uniform(self, name: str, low: float, high: float, q: float) -> float:
        return self.suggest_float(name, low, high, step=q)

    def _suggest(self, key: str, parameter: Parameter) -> Any:
        if key not in self.params:
            value = self._choose(key.lstrip("+"), parameter)
            self.assignments.append((Swept(key, parameter), value))
        return self.params[key]


class CustomSpace(SweepSpace):
    """A sweep's space, extended by what a function suggests.

    Args:
        base: The overrides of `params` and the command line.
        suggest: The user's function, with its config bound, so that it takes a trial.

    Raises:
        InputError: The function raises an error, or suggests a fixed override.
    """

    def __init__(self, base: SweepSpace, suggest: Callable[[SuggestingTrial], object]) -> None:
        super().__init__(base.swept, base.fixed)
        self._suggest, self._axes = suggest, base.parameters
        rng = np.random.default_rng(0)
        probes = [self._probe(rng) for _ in range(_PROBES)]
        ranges = defaultdict(list)
        for swept, _ in (assignment for probe in probes for assignment in probe):
            ranges[swept.key.lstrip("+")].append(swept.parameter)
        points = [{swept.key.lstrip("+"): value for swept, value in probe} for probe in probes]
        for name, own in ranges.items():
            require(name not in self.fixed, f"custom_search_space suggests {name}, which is fixed")
            if name not in self.swept:
                is_steady = all(parameter == own[0] for parameter in own)
                axis, parameter = (
                    (name, own[0]) if is_steady else (_SHARE.format(name), Float(0, 1))
                )
                self._axes[axis] = replace(parameter, when=self._condition(name, points))

    def _probe(self, rng: np.random.Generator) -> Assignments:
        point = {name: _value_at(own.parameter, rng.random()) for name, own in self.swept.items()}
        return self._suggested(point, lambda _, parameter: _value_at(parameter, rng.random()))

    def _suggested(self, params: Params, choose: Callable[[str, Parameter], Any]) -> Assignments:
        trial = SuggestingTrial(super().assignments(params), choose)
        trial.user_attrs |= dict(line.partition("=")[::2] for line in self.fixed.values())
        try:
            self._suggest(trial)
        except Exception as error:
            raise InputError(f"custom_search_space failed with {one_line(error)}") from error
        return trial.assignments

    def _condition(self, name: str, points: list[Params]) -> dict[str, Any] | None:
        """The options of an earlier choice under which alone `name` is suggested, if any are."""
        if all(name in point for point in points):
            return None
        for parent, parameter in self._axes.items():
            if isinstance(parameter, Choice):
                seen = [point.get(parent) for point in points if name in point]
                options = [option for option in parameter.options if option in seen]
                if all((parent in p and p[parent] in options) == (name in p) for p in points):
                    return {parent: options}
        return None

    @property
    def parameters(self) -> dict[str, Parameter]:
        return self._axes

    def assignments(self, params: Params) -> Assignments:
        def choose(name: str, parameter: Parameter) -> Any:
            if name in params and replace(self._axes[name], when=None) == parameter:
                return params[name]
            return _value_at(parameter, params.get(_SHARE.format(name), 0.5))

        return self._suggested(params, choose)

    def canonical(self, params: Params) -> Params:
        """The one point that stands for all which make the same job, so that none is repeated."""
        point = {name: _value_at(parameter, 0) for name, parameter in self._axes.items()}
        for swept, value in self.assignments(params):
            name = swept.key.lstrip("+")
            if name in params:
                point[name] = params[name]
            elif (axis := _SHARE.format(name)) in params:
                space = _alone(swept.parameter)
                middle = space.locate(space.encode({"value": value})).item()
                point[axis] = middle if np.isfinite(space.size) else params[axis]
        return point


def _alone(parameter: Parameter) -> Space:
    return Space({"value": replace(parameter, when=None)})


def _value_at(parameter: Parameter, share: float) -> Any:
    """The value that lies this share of the way along a parameter's range."""
    space = _alone(parameter)
    return space.rows(space.snap(np.array([[float(share)]])))[0]["value"]

"""The search space of an Optuna study, which shows only in what its trials have suggested."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from swarm.algorithms._moves import reflect
from swarm.arrays import Floats
from swarm.parameters import Choice, Float, Int, Parameter
from swarm.space import Space

_LARGEST_INTEGER = 2**53  # A range beyond this, such as that of a seed, is only drawn from.
_TRIALS_TO_SETTLE = 3  # A range that so many trials in a row have used replaces all before it.
_MOST_EDITS = 4  # A range that changes more often depends on other values, and never settles.
_TRIALS_TO_DROP = 20  # A parameter that so many have lacked, for no known reason, was removed.
_MOST_PARENT_VALUES = 32  # With more, a value seldom comes up twice, and so explains anything.


class Suggestion(NamedTuple):
    """How a parameter is suggested: from what, and under which codes of a parent, if any."""

    distribution: BaseDistribution
    parent: str | None = None
    parent_codes: tuple[int, ...] = ()


def parameter_for(distribution: BaseDistribution) -> Parameter:
    """Our parameter for a distribution. That of a categorical one stands for its indexes."""
    if isinstance(distribution, CategoricalDistribution):
        count = len(distribution.choices)
        is_scale = Choice(distribution.choices).axis.ordered
        return Int(0, count - 1) if is_scale else Choice([str(index) for index in range(count)])
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    low, high, log, step = distribution.low, distribution.high, distribution.log, distribution.step
    if isinstance(distribution, IntDistribution):
        return Int(low, high, log=log, step=step if step != 1 else None)
    return Float(low, high, log=log, step=step)


def _code(distribution: Any, value: Any) -> float:
    """As `parameter_for` has it. A value between two steps goes to the nearer."""
    number = float(distribution.to_internal_repr(value))
    step = getattr(distribution, "step", None)
    is_counted = step is not None and not (isinstance(distribution, IntDistribution) and step == 1)
    return float(round((number - distribution.low) / step)) if is_counted else number


def _value(distribution: BaseDistribution, parameter: Parameter, code: float) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices[int(code)]
    return parameter.decode(np.array(code)).item()


def value_within(distribution: Any, wish: Any, rng: np.random.Generator) -> Any:
    """A value of the distribution: `wish` reflected at its ends, or a random one without a wish."""
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices[rng.integers(len(distribution.choices))]
    low, high = distribution.low, distribution.high
    if _is_vast(distribution):
        return low + int(rng.random() * ((high - low) // distribution.step)) * distribution.step
    parameter = parameter_for(distribution)
    space, point = Space({"": parameter}), rng.random((1, 1))
    if wish is not None and low < high:
        inside = low + (high - low) * reflect(np.array([[(wish - low) / (high - low)]]))
        point = space.locate(parameter.encode(inside))
    return _value(distribution, parameter, space.snap(point).item())


@dataclass
class _Sightings:
    """What trials have shown of one parameter since it first appeared.

    Attributes:
        widest: A distribution that spans all that it has had.
        streak: How many trials in a row have had the `latest` one.
        changes: How often its distribution has differed from the one before.
        absences: How many complete trials in a row have lacked it.
        present_under: For each possible parent, its codes in trials that had this parameter. None
            stands for a trial without that parent. `absent_under` is for those that lacked it.
    """

    latest: BaseDistribution
    widest: BaseDistribution
    present_under: dict[str, set[float | None]]
    absent_under: dict[str, set[float | None]] = field(default_factory=lambda: defaultdict(set))
    streak: int = 0
    changes: int = 0
    absences: int = 0

    def add(self, distribution: Any) -> None:
        """Take in a trial that has suggested the parameter from this distribution."""
        self.changes += distribution != self.latest
        self.streak = self.streak + 1 if distribution == self.latest else 1
        self.latest, self.absences = distribution, 0
        widest: Any = self.widest
        if self.streak == 1 and hasattr(distribution, "low") and type(widest) is type(distribution):
            low, high = min(widest.low, distribution.low), max(widest.high, distribution.high)
            if distribution.step:  # Optuna warns unless the range is a whole number of steps.
                high = low + round((high - low) / distribution.step) * distribution.step
            self.widest = type(distribution)(low, high, distribution.log, distribution.step)
        if self.streak == _TRIALS_TO_SETTLE and self.changes <= _MOST_EDITS:
            self.widest = distribution


class SpaceInference:
    """Works out a study's parameters, their ranges and their conditions, trial by trial."""

    def __init__(self) -> None:
        self._seen: dict[str, _Sightings] = {}

    def observe(self, trial: FrozenTrial) -> None:
        """Take in a finished trial. One that did not complete may not have asked for everything."""
        parents: dict[str, float] = {}
        for name, distribution in trial.distributions.items():
            if name not in self._seen:
                candidates = {parent: set[float | None]() for parent in parents}
                self._seen[name] = _Sightings(distribution, distribution, candidates)
            self._seen[name].add(distribution)
            if 1 < len(_codes_of_parent(distribution)) <= _MOST_PARENT_VALUES:
                parents[name] = distribution.to_internal_repr(trial.params[name])
        for name, seen in self._seen.items():
            is_present = name in trial.params
            if is_present or trial.state == TrialState.COMPLETE:
                seen.absences += not is_present
                for parent, codes in seen.present_under.items():
                    (codes if is_present else seen.absent_under[parent]).add(parents.get(parent))

    def suggestions(self) -> dict[str, Suggestion]:
        """The parameters to search, with each parent before those that depend on it."""
        found: dict[str, Suggestion] = {}
        for name, seen in self._seen.items():
            explaining = [
                (len(_codes_of_parent(found[parent].distribution)), parent)
                for parent, absent in seen.absent_under.items()
                if parent in found and not seen.present_under[parent] & (absent | {None})
            ]
            if seen.widest.single() or _is_vast(seen.widest):
                continue
            if explaining:
                parent = min(explaining)[1]
                codes = _codes_of_parent(found[parent].distribution)
                allowed = tuple(code for code in codes if code not in seen.absent_under[parent])
                found[name] = Suggestion(seen.widest, parent, allowed)
            elif seen.absences < _TRIALS_TO_DROP:
                found[name] = Suggestion(seen.widest)
        return found


def _is_vast(distribution: BaseDistribution) -> bool:
    return (
        isinstance(distribution, IntDistribution)
        and max(-distribution.low, distribution.high) >= _LARGEST_INTEGER
    )


def _codes_of_parent(distribution: BaseDistribution) -> range:
    """Optuna's internal numbers for the values of a distribution that others may depend on."""
    if isinstance(distribution, CategoricalDistribution):
        return range(len(distribution.choices))
    if isinstance(distribution, IntDistribution) and not _is_vast(distribution):
        return range(distribution.low, distribution.high + 1, distribution.step)
    return range(0)


class StudySpace:
    """A study's parameters as a `Space`, and the map between their values and its codes."""

    def __init__(self, suggestions: Mapping[str, Suggestion]) -> None:
        self.suggestions = suggestions
        self.distributions = {name: own.distribution for name, own in suggestions.items()}
        self.parameters: dict[str, Parameter] = {}
        for name, (distribution, parent, codes) in suggestions.items():
            parameter = parameter_for(distribution)
            if parent is not None:
                values = list(map(str, codes) if type(self.parameters[parent]) is Choice else codes)
                parameter = replace(parameter, when={parent: values})
            self.parameters[name] = parameter
        self._space = Space(self.parameters)

    def params(self, codes: Floats) -> dict[str, Any]:
        """The values for a row of codes, without those whose condition is not met."""
        return {
            name: _value(self.distributions[name], parameter, code)
            for (name, parameter), code in zip(self.parameters.items(), codes.tolist(), strict=True)
            if not np.isnan(code)
        }

    def codes(self, params: Mapping[str, Any]) -> Floats | None:
        """The codes for a trial's values, or None if they lie outside the space or say nothing."""
        codes = np.full((1, len(self.parameters)), np.nan)
        for axis, (name, distribution) in enumerate(self.distributions.items()):
            if name in params:
                codes[0, axis] = _code(distribution, params[name])
        is_inside = self._space.contains(codes)[0] and not np.isnan(codes).all()
        return codes[0] if is_inside else None

    def is_whole(self, codes: Floats) -> bool:
        """Whether these codes have a value for every parameter that they call for."""
        due = self._space.blank_absent(np.where(np.isnan(codes), self._space.low, codes)[None])
        return np.array_equal(np.isnan(due[0]), np.isnan(codes))

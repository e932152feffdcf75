"""A sweep's overrides as a search space, and a point of that space as a job's overrides."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import (
    ChoiceSweep,
    IntervalSweep,
    Override,
    QuotedString,
    RangeSweep,
    Transformer,
)
from hydra.errors import HydraException

from swarm.arrays import Params
from swarm.errors import InputError, require
from swarm.parameters import Choice, Float, Int, Parameter
from swarm.validation import validated


class Swept(NamedTuple):
    """An override whose value is searched.

    Attributes:
        key: As it was written, with any `+` or `++`.
        spellings: For a choice, each option in Hydra's grammar.
    """

    key: str
    parameter: Parameter
    spellings: Sequence[str] = ()

    def override(self, value: Any) -> str:
        """The override that sets this value."""
        if isinstance(self.parameter, Choice) and self.spellings:
            return f"{self.key}={self.spellings[self.parameter.index(value)]}"
        return f"{self.key}={'null' if value is None else value}"


# What one job is given: each swept override, and its value.
Assignments = list[tuple[Swept, Any]]


@dataclass
class SweepSpace:
    """A sweep's overrides, by their keys without any `+`: those searched, and those fixed."""

    swept: dict[str, Swept] = field(default_factory=dict)
    fixed: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(
        cls,
        search_space: Mapping[str, Any],
        params: Mapping[str, Any],
        arguments: Sequence[str],
        loader: ConfigLoader,
    ) -> "SweepSpace":
        """Read the sweeper's two settings and the command line. For one key, the last wins.

        Raises:
            InputError: An override is malformed, or its range is empty.
        """
        space, parser = cls(), OverridesParser.create(loader)
        for key, entry in search_space.items():
            name = f"hydra.sweeper.search_space.{key}"
            parameter = validated(_SearchSpaceEntry, entry, name).parameter
            space.swept[key.lstrip("+")] = Swept(key, parameter)
        for line in [*_as_overrides(params), *arguments]:
            try:
                space._add(parser.parse_overrides([line])[0], line)
            except (HydraException, InputError) as error:
                cause = str(error).partition("\nSee http")[0]
                raise InputError(f"{line}: {' '.join(cause.split())}") from None
        return space

    def _add(self, override: Override, line: str) -> None:
        name = override.get_key_element().lstrip("+~")
        self.swept.pop(name, None)
        self.fixed.pop(name, None)
        if override.is_sweep_override():
            self.swept[name] = _swept(override)
        else:
            self.fixed[name] = line

    @property
    def parameters(self) -> dict[str, Parameter]:
        """What the search sees."""
        return {name: swept.parameter for name, swept in self.swept.items()}

    def assignments(self, params: Params) -> Assignments:
        """What the job at this point is given."""
        return [(swept, params[name]) for name, swept in self.swept.items()]

    def overrides(self, params: Params) -> list[str]:
        """All overrides of the job at this point."""
        swept = [own.override(value) for own, value in self.assignments(params)]
        return [*self.fixed.values(), *swept]


def _as_overrides(params: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in params.items():
        if isinstance(value, Mapping):
            yield from _as_overrides(value, f"{prefix}{key}.")
        elif str(key).startswith("~") and value is None:
            yield key
        else:
            yield f"{prefix}{key}={value if isinstance(value, str) else Transformer.str(value)}"


def _swept(override: Override) -> Swept:
    key, sweep = override.get_key_element(), override.value()
    if isinstance(sweep, IntervalSweep):
        assert sweep.start is not None and sweep.end is not None
        kind = Int if isinstance(sweep.start, int) else Float
        return Swept(key, kind(sweep.start, sweep.end, log="log" in sweep.tags))
    if isinstance(sweep, RangeSweep):
        return Swept(key, _stepped(sweep))
    if isinstance(sweep, ChoiceSweep):
        sweep.shuffle = False  # Its order would differ from run to run, and means nothing here.
    spelt = {Transformer.str(option): _plain(option) for option in override.sweep_iterator()}
    if all(type(option) in (int, float) for option in spelt.values()):
        spelt = dict(sorted(spelt.items(), key=lambda entry: entry[1]))  # They form a scale.
    return Swept(key, Choice(list(spelt.values())), list(spelt))


def _plain(option: Any) -> Any:
    """An option as results show it. A list or a dict is its text, so that it fills one cell."""
    if isinstance(option, QuotedString):
        return option.text
    return Transformer.str(option) if isinstance(option, list | dict) else option


def _stepped(sweep: RangeSweep) -> Parameter:
    """The values that Hydra's own sweeper gives for a range, free of rounding errors."""
    numbers = sweep.start, sweep.stop, sweep.step
    start, stop, step = (Decimal(str(number)) for number in numbers)
    count = math.ceil((stop - start) / step) if step else 0
    require(count > 0, "the range is empty")
    low, high = sorted([start, start + (count - 1) * step])
    if all(isinstance(number, int) for number in numbers):
        return whole_range(int(low), int(high), int(abs(step)), log="log" in sweep.tags)
    return Float(float(low), float(high), step=float(abs(step)))


def whole_range(low: int, high: int, step: int, *, log: bool) -> Int:
    """Whole numbers as Optuna describes them, where a step of 1 is no step."""
    return Int(low, high, step=None if step == 1 else step, log=log and step == 1)


@dataclass(frozen=True)
class _SearchSpaceEntry:
    """One entry of `search_space`, which is how Hydra 1.1 wrote a sweep."""

    type: Literal["int", "float", "categorical"]
    low: float | None = None
    high: float | None = None
    step: float | None = None
    log: bool = False
    choices: list[Any] | None = None

    @property
    def parameter(self) -> Parameter:
        if self.type == "categorical":
            return Choice(self.choices or ())
        if self.low is None or self.high is None:
            raise InputError(f"an entry of search_space of type {self.type} needs low and high")
        if self.type == "int":
            return whole_range(int(self.low), int(self.high), int(self.step or 1), log=self.log)
        return Float(self.low, self.high, step=self.step, log=self.log)

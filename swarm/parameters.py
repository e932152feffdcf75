"""The kinds of parameter that a search space is made of."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from swarm.arrays import Array, Floats
from swarm.errors import InputError, require
from swarm.fingerprint import OMITTED_IF_NONE

_ROUNDING = 1e-6  # In steps: a value this near to a step is on it.


class Axis(NamedTuple):
    """The numbers that stand for a parameter's values: its codes."""

    low: float
    high: float
    log: bool = False
    whole: bool = True
    ordered: bool = True


@dataclass(frozen=True, kw_only=True)
class Parameter(ABC):
    """One entry of a search space.

    Args:
        size: Makes it an array of this length.
        when: With `{"kind": "a"}` it exists only under that value, or list of values, of an
            earlier `Choice` or `Int`.
    """

    size: int | None = None
    when: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        require(
            self.size is None or (isinstance(self.size, Integral) and int(self.size) >= 1),
            f"size must be a whole number from 1 up, not {self.size!r}",
        )
        require(isinstance(self.when or {}, Mapping), "when maps a choice's name to its value")

    @property
    @abstractmethod
    def axis(self) -> Axis: ...

    @abstractmethod
    def decode(self, codes: Floats) -> Array: ...

    def encode(self, value: Any) -> Floats:
        return np.asarray(value, dtype=float)


@dataclass(frozen=True)
class _Range(Parameter):
    low: float
    high: float
    log: bool = field(default=False, kw_only=True)
    step: float | None = field(default=None, kw_only=True, metadata=OMITTED_IF_NONE)

    def __post_init__(self) -> None:
        super().__post_init__()
        ends = f"{self.low!r} to {self.high!r}"
        numeric = isinstance(self.low, Real) and isinstance(self.high, Real)
        require(numeric and math.isfinite(self.high - self.low), f"{ends} is not a finite range")
        require(self.low <= self.high, f"the range {ends} is empty: low is above high")
        require(not self.log or self.low > 0, f"a log range must be above zero, not {ends}")
        if self.step is not None:
            is_positive = isinstance(self.step, Real) and 0 < self.step < math.inf
            require(is_positive, f"step must be a number above zero, not {self.step!r}")
            require(not self.log, "a range takes log or step, but not both")

    @property
    def _steps(self) -> Axis:
        """With a step, a value's code is the number of steps from `low`."""
        assert self.step
        return Axis(0, math.floor((self.high - self.low) / self.step + _ROUNDING))

    def encode(self, value: Any) -> Floats:
        if not self.step:
            return super().encode(value)
        steps = (super().encode(value) - self.low) / self.step
        return np.where(abs(steps - np.round(steps)) < _ROUNDING, np.round(steps) + 0.0, steps)


@dataclass(frozen=True)
class Float(_Range):
    """A real number in a range.

    Args:
        low: The least value, which is included.
        high: The greatest, which is included too.
        log: Search on a logarithmic scale, for a range above zero that spans decades.
        step: Take only `low`, `low + step` and so on, up to `high`.
        size: Makes it an array of this length.
        when: The values of earlier choices under which it exists, as in `{"kind": "a"}`.

    Raises:
        InputError: The range is empty or not finite.
    """

    @property
    def axis(self) -> Axis:
        return self._steps if self.step else Axis(self.low, self.high, self.log, whole=False)

    def decode(self, codes: Floats) -> Array:
        if not self.step:
            return codes
        # Three steps of 0.1 are to give 0.3, and not 0.30000000000000004.
        places = max(-int(Decimal(str(end)).as_tuple().exponent) for end in (self.low, self.step))
        return np.clip(np.round(self.low + codes * self.step, max(places, 0)), self.low, self.high)


@dataclass(frozen=True)
class Int(_Range):
    """A whole number in a range.

    Args:
        low: The least value, which is included.
        high: The greatest, which is included too.
        log: Search on a logarithmic scale, for a range above zero that spans decades.
        step: Take only `low`, `low + step` and so on, up to `high`.
        size: Makes it an array of this length.
        when: The values of earlier choices under which it exists, as in `{"kind": "a"}`.

    Raises:
        InputError: The range is empty or not finite.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            all(end == int(end) and abs(end) < 2**53 for end in (self.low, self.high)),
            f"an integer range needs whole ends below 2**53, not {self.low} to {self.high}",
        )
        require(not (self.step or 0) % 1, f"an integer range needs a whole step, not {self.step}")

    @property
    def axis(self) -> Axis:
        return self._steps if self.step else Axis(self.low, self.high, self.log)

    def decode(self, codes: Floats) -> Array:
        return (self.low + codes * self.step if self.step else codes).astype(np.int64)


@dataclass(frozen=True)
class Choice(Parameter):
    """One of a list of options.

    Args:
        options: Any objects. Three or more numbers in rising or falling order count as ordinal.
        size: Makes it an array of this length.
        when: A condition, as for `Float`.

    Raises:
        InputError: There are none, or they are in a set, which has no fixed order.
    """

    options: Sequence[Any]

    def __post_init__(self) -> None:
        super().__post_init__()
        # A set has no fixed order, so one seed would not give one result.
        require(not isinstance(self.options, str | set), "a choice takes a list of options")
        object.__setattr__(self, "options", tuple(self.options))
        require(self.options, "a choice needs at least one option")

    @property
    def axis(self) -> Axis:
        """Three or more numbers that rise or fall are a scale, with neighbours."""
        numbers = list(self.options) if set(map(type, self.options)) <= {int, float} else []
        is_scale = len(numbers) > 2 and sorted(numbers) in (numbers, numbers[::-1])
        return Axis(0, len(self.options) - 1, ordered=is_scale)

    @cached_property
    def _table(self) -> Array:
        kinds = {type(option) for option in self.options}
        if len(kinds) == 1 and kinds <= {bool, int, float, str}:
            return np.array(self.options)
        return np.fromiter(self.options, dtype=object)

    def decode(self, codes: Floats) -> Array:
        return self._table[codes.astype(np.intp)]

    def encode(self, value: Any) -> Floats:
        return np.array([self.index(item) for item in (value if self.size else [value])], float)

    def index(self, option: Any) -> int:
        """An option of the same type comes first, since 1 and 1.0 can mean different things."""
        equal = [i for i, own in enumerate(self.options) if own is option or _equal(own, option)]
        if not equal:
            raise InputError(f"{option!r} is not one of {list(self.options)}")
        return max(equal, key=lambda i: type(self.options[i]) is type(option))


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    return bool(first == second)


@dataclass(frozen=True)
class Bits(Parameter):
    """An array of booleans.

    Args:
        size: The array's length.
        when: A condition, as for `Float`.
    """

    size: int = field()

    @property
    def axis(self) -> Axis:
        return Axis(0, 1, ordered=False)

    def decode(self, codes: Floats) -> Array:
        return codes > 0

"""Errors that an option would settle, worded for the interface that the user is in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from swarm.errors import InputError

Interface = Literal["study", "python", "command"]

_ADVICE: dict[str, dict[Interface, str]] = {
    "decimal": {
        "study": "set data.decimal=. or \"data.decimal=','\"",
        "python": "pass decimal='.' or decimal=','",
        "command": "pass --decimal . or --decimal ,",
    },
    "encoding": {
        "study": "set data.encoding",
        "python": "pass encoding",
        "command": "pass --encoding",
    },
    "day_first": {
        "study": "set data.day_first",
        "python": "pass day_first",
        "command": "pass --day-first or --no-day-first",
    },
    "allow_empty": {
        "python": "to predict all the same, pass allow_empty=True",
        "command": "to predict all the same, pass --allow-empty",
    },
    "long_gap": {
        "python": "if that is no mistake, pass long_gap=True",
        "command": "if that is no mistake, pass --long-gap",
    },
}


class OptionNeededError(InputError):
    """Input that cannot be used unless the user says how, through `option`."""

    def __init__(self, cause: str, option: str, interface: Interface = "study") -> None:
        super().__init__(cause, option, interface)
        self.cause, self.option, self.interface = cause, option, interface

    def __str__(self) -> str:
        advice = _ADVICE[self.option]
        return f"{self.cause}; {advice.get(self.interface, advice['python'])}"


def located(error: InputError, place: str) -> InputError:
    """The same error, with the `place` where it arose in front of its message."""
    if isinstance(error, OptionNeededError):
        return OptionNeededError(f"{place}: {error.cause}", error.option, error.interface)
    return InputError(f"{place}: {error}")


@contextmanager
def advice_for(interface: Interface) -> Iterator[None]:
    """Within this block or decorated function, errors name options as `interface` spells them."""
    try:
        yield
    except OptionNeededError as error:
        raise OptionNeededError(error.cause, error.option, interface) from None

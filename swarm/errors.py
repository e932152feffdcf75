"""The errors that swarmtune raises on purpose. Each message is one line that names the cause."""

import difflib
from collections.abc import Iterable


class SwarmError(Exception):
    """Base of the errors that the command line prints without a traceback."""


class InputError(SwarmError, ValueError):
    """A setting, a search space or a file cannot be used as given."""


class SearchError(SwarmError, RuntimeError):
    """A search has no solution to give."""


class TrackingError(InputError):
    """The MLflow store cannot be reached or written."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the likeliest correction."""
    options = list(known)
    close = difflib.get_close_matches(str(name), options, n=1)
    if close:
        return InputError(f"unknown {kind} {name!r}; did you mean {close[0]!r}?")
    listed = ", ".join(options[:25]) + (", ..." if len(options) > 25 else "")
    return InputError(f"unknown {kind} {name!r}; choose from {listed}")


def one_line(error: BaseException) -> str:
    text = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
    return " ".join(text.split()).rstrip(":")[:500]

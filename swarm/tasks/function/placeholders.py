"""Filling values into a command's words and into templates, as in `--lr={lr}` or `{lr:.3g}`."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from swarm.errors import unknown
from swarm.fingerprint import plain
from swarm.search.false_start import SetupError

_LEAST_WRITTEN_OUT = 1e-30  # Smaller numbers keep their exponent, to spare a row of zeros.
# Other braces, such as those of JSON, are text. So is {{name}}, which gives {name}.
_NAME = r"[^\W\d][\w./-]*"
_PLACEHOLDER = re.compile(
    rf"\{{(?P<escaped>\{{{_NAME}\}})\}}|\{{(?P<name>{_NAME})(?::(?P<format>[\w.,+<>^%#-]+))?\}}"
)


def names_in(text: str) -> list[str]:
    """The names that the placeholders in `text` ask for."""
    return [found["name"] for found in _PLACEHOLDER.finditer(text) if found["name"]]


def check_names(text: str, known: Collection[str]) -> None:
    """Raise an `InputError` if a placeholder in `text` asks for a name that is not `known`."""
    for name in names_in(text):
        if name not in known:
            raise unknown("parameter in the command", name, known)


def filled(text: str, values: Mapping[str, Any]) -> str:
    """`text` with each placeholder of these values replaced. A list's items get commas between."""

    def replacement(found: re.Match[str]) -> str:
        if found["name"] not in values:
            return found["escaped"] or found[0]
        return ",".join(_texts(values[found["name"]], found))

    return _PLACEHOLDER.sub(replacement, text)


def filled_words(words: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """A command with its values in place. No value is ever split, or read as a placeholder.

    A list that is a whole word gives a word for each item. A word that asks for a parameter which
    this candidate lacks is left out, and with `--depth {depth}` so is the option before it.
    """
    result: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        whole = _PLACEHOLDER.fullmatch(word)
        if any(name not in values for name in names_in(word)):
            if whole and re.fullmatch(r"-[^={]+", before):
                result.pop()
        elif whole and whole["name"]:
            result += _texts(values[whole["name"]], whole)
        else:
            result.append(filled(word, values))
    return result


def _texts(value: Any, placeholder: re.Match[str]) -> list[str]:
    value = plain(value)
    if isinstance(value, list):
        return [text for item in value for text in _texts(item, placeholder)]
    if not placeholder["format"] and (value is None or isinstance(value, bool)):
        return ["null" if value is None else str(value).lower()]
    if not placeholder["format"] and isinstance(value, float) and abs(value) > _LEAST_WRITTEN_OUT:
        # argparse takes -1e-05 for an option, and PyYAML takes 1e-05 for text.
        return [np.format_float_positional(value, trim="0")]
    try:
        return [format(value, placeholder["format"] or "")]
    except (ValueError, TypeError):
        raise SetupError(f"{placeholder[0]} cannot format the value {value!r}") from None

"""Between what a user types and Hydra: quoting what its grammar rejects, and its errors."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException

from swarm.errors import InputError, require, unknown

# Hydra would read the folder 2024_01 as the number 202401.
_ALWAYS_TEXT = {
    "data.path",
    "data.test_path",
    "data.mask_path",
    "data.test_mask_path",
    "data.target",
    "data.group",
    "data.decimal",
    "out",
    "scheduler",
    "warm_start",
    "task.calibrator",
    "task.problem",
    "task.objective",
}


def for_hydra(overrides: Sequence[str], *, multirun: bool) -> list[str]:
    return [_quoted(override, multirun) for override in overrides]


def with_own_data(overrides: list[str]) -> list[str]:
    """A user's file starts from neutral settings, never from those of the built-in data."""
    keys = {override.partition("=")[0] for override in overrides}
    is_own = any(re.match(r"\+*data\.(path$|channels)", key) for key in keys)
    return ["data=own/${task}", *overrides] if is_own and "data" not in keys else overrides


def _quoted(override: str, multirun: bool) -> str:
    key, equals, value = override.partition("=")
    require(equals or key.startswith("~"), f"{override!r} is no setting: write it as name=value")
    if value[:1] in ("'", '"', "") or value == "null":
        return override
    try:
        (parsed,) = OverridesParser.create().parse_overrides([override])
        if multirun if parsed.is_sweep_override() else key not in _ALWAYS_TEXT:
            return override
    except HydraException:
        pass

    def quote(text: str) -> str:
        return QuotedString(text.strip(), Quote.single).with_quotes()

    if value[0] + value[-1] == "[]" and key not in _ALWAYS_TEXT:
        return f"{key}=[{','.join(map(quote, value[1:-1].split(',')))}]"
    return f"{key}={quote(value)}"


def explained(error: Exception, defaults: Callable[[], Mapping[str, Any]]) -> InputError:
    """One line in place of Hydra's several."""
    message = str(error)
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return unknown(group, name, error.options)
    if refused := re.search(r"Could not override '([^']+)'", message):
        key = refused[1]
        advice = unknown("setting", key, _keys(defaults()))
        if "did you mean" not in str(advice):
            return InputError(f"unknown setting {key!r}; add --help to list them")
        is_new_entry = re.search(r"\.(space|fixed|tolerance)\.[^.]+$", key)
        return InputError(f"{advice} To add it, write +{key}=") if is_new_entry else advice
    return InputError(message.strip().splitlines()[0])


def _keys(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in settings.items():
        yield f"{prefix}{name}"
        if isinstance(value, Mapping):
            yield from _keys(value, f"{prefix}{name}.")

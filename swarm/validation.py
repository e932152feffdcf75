"""Turning plain settings into typed ones, or into one line that says what is wrong."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from swarm.errors import InputError

Settings = TypeVar("Settings")
_RULES = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


def validated(kind: type[Settings], settings: Mapping[str, Any], prefix: str = "") -> Settings:
    """Build the dataclass `kind`. Messages name a setting by `prefix` and its field."""
    # pydantic applies a config to a plain dataclass only when it is inside another type.
    wrapped: Any = list[kind]  # type: ignore[valid-type]
    try:
        built: Settings = TypeAdapter(wrapped, config=_RULES).validate_python([settings])[0]
    except ValidationError as errors:
        error = errors.errors()[0]
        if cause := error.get("ctx", {}).get("error"):
            raise InputError(str(cause)) from None
        path, given = prefix, settings
        for part in error["loc"][1:]:
            if isinstance(given, Mapping) and (part in given or error["type"] == "missing"):
                path, given = f"{path}.{part}".lstrip("."), given.get(str(part), {})
        if error["type"] == "unexpected_keyword_argument":
            raise InputError(f"unknown setting {path!r}") from None
        if error["type"] == "missing":
            raise InputError(f"{path} is not set") from None
        raise InputError(f"{path}={given!r}: {error['msg'][0].lower()}{error['msg'][1:]}") from None
    return built

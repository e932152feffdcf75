"""Finding algorithms and tasks by name, so that adding one edits no list."""

import importlib
import pkgutil
from pathlib import Path
from typing import TypeVar

from swarm.errors import unknown

Plugin = TypeVar("Plugin")


def plugin_names(kind: str) -> list[str]:
    """The modules of `swarm.<kind>s`. Those that start with an underscore hold shared code."""
    modules = pkgutil.iter_modules([str(Path(__file__).parent / f"{kind}s")])
    return [module.name for module in modules if not module.name.startswith("_")]


def plugin_named(kind: str, name: str, base: type[Plugin]) -> type[Plugin]:
    if name not in plugin_names(kind):
        raise unknown(kind, name, plugin_names(kind))
    module = importlib.import_module(f"swarm.{kind}s.{name}")
    return next(
        member
        for member in vars(module).values()
        if isinstance(member, type)
        and issubclass(member, base)
        and member.__module__ == module.__name__
    )

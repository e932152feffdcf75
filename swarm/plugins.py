"""Finding algorithms, learners and tasks by name: ours, a user's own, or an installed package's."""

import importlib
import os
import pkgutil
import sys
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import cloudpickle

from swarm.errors import InputError, one_line, require, unknown
from swarm.fingerprint import fingerprint

Plugin = TypeVar("Plugin")


def plugin_names(kind: str) -> list[str]:
    """The plain names of a kind: our own, and the entry points of `swarmtune.<kind>s`."""
    return [*built_in_names(kind), *sorted(entry_points(group=f"swarmtune.{kind}s").names)]


def built_in_names(kind: str) -> list[str]:
    """The modules of `swarm.<kind>s`. Those that start with an underscore hold shared code."""
    modules = pkgutil.iter_modules([str(Path(__file__).parent / f"{kind}s")])
    return [module.name for module in modules if not module.name.startswith("_")]


def is_reference(name: str) -> bool:
    """Whether a name points into code, as `file.py:Class` and `package.module:Class` do."""
    return ":" in name


def load_plugin(kind: str, name: str, base: type[Plugin]) -> type[Plugin]:
    """Find a subclass of `base`.

    Args:
        kind: What it is, such as "algorithm".
        name: One of `plugin_names(kind)`, `file.py:Class` or `package.module:Class`.
        base: The class that it must extend.

    Raises:
        InputError: There is no such class, or its module does not load.
    """
    if name in built_in_names(kind):
        module = importlib.import_module(f"swarm.{kind}s.{name}")
        own = (m for m in vars(module).values() if getattr(m, "__module__", "") == module.__name__)
        return next(m for m in own if isinstance(m, type) and issubclass(m, base))
    if not is_reference(str(name)):
        if name not in plugin_names(kind):
            raise unknown(kind, name, plugin_names(kind))
        name = entry_points(group=f"swarmtune.{kind}s")[name].value
    found = load_reference(name)
    require(
        isinstance(found, type) and issubclass(found, base),
        f"{name} must be a subclass of swarm.{base.__name__}",
    )
    return found


def load_reference(reference: str, folder: str | os.PathLike[str] = ".") -> Any:
    """The class or function that `file.py:name` or `package.module:name` refers to."""
    return member_of(load_module(reference, folder), reference)


def member_of(module: ModuleType, reference: str) -> Any:
    """The class or function of `module` that a reference ends with."""
    place, _, name = reference.rpartition(":")
    if not callable(found := getattr(module, name, None)):
        known = [name for name, value in vars(module).items() if callable(value)]
        raise unknown(f"name in {place}", name, known)
    return found


def load_module(reference: str, folder: str | os.PathLike[str] = ".") -> ModuleType:
    """The module that a reference starts with. A file is looked for in `folder`, and run anew."""
    place = reference.rpartition(":")[0]
    require(place, f"write it as file.py:name or package.module:name, not {reference!r}")
    path = Path(folder, place).resolve() if place.endswith(".py") else None
    require(not path or path.is_file(), f"no such file: {path}")
    # As when a script is run, its neighbours can be imported.
    if (neighbours := str(path.parent if path else Path(folder).resolve())) not in sys.path:
        sys.path.append(neighbours)
    try:
        return _run_file(path) if path else importlib.import_module(place)
    except Exception as error:
        raise InputError(f"loading {place} failed with {one_line(error)}") from error


def _run_file(path: Path) -> ModuleType:
    source = path.read_bytes()
    name = f"user_{fingerprint(source)}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(source, path, "exec"), vars(module))
    cloudpickle.register_pickle_by_value(module)  # No worker could import it by this name.
    return module

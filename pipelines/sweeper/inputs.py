"""Finding out what a job depends on: the user's modules, global data, and the files it reads."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

import numpy as np

from swarm.fingerprint import fingerprint
from swarm.source_text import is_users_file, values_named_by

MAX_DATA_FILES = 1000  # Enough to notice that a folder of images was replaced.
_INSTALLED = (
    *("/proc/", "/sys/", "/dev/", "/etc/", "/run/", "/usr/share/", "/usr/lib/"),
    *("/System/Library/", "/Library/", "/private/etc/"),  # macOS
    *(f"{Path(sys.prefix, folder)}{os.sep}" for folder in ("bin", "lib", "share", "Scripts")),
    f"{Path(sys.base_prefix, 'DLLs')}{os.sep}",  # Python's compiled modules, on Windows
)
_DATA = (int, float, np.number, np.ndarray, list, tuple, dict)  # Besides pandas's tables.
_OUR_PACKAGES = ("swarm.", "hydra_plugins.")


@dataclass
class OpenedFiles:
    """The user's files that were opened from Python, by their full paths."""

    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)


_watching: list[OpenedFiles] = []


@contextmanager
def watching_files() -> Iterator[OpenedFiles]:
    """Note what this process opens meanwhile."""
    _install_hook()
    _watching.append(opened := OpenedFiles())
    try:
        yield opened
    finally:
        _watching.pop()


def application_modules(function: Callable[..., Any]) -> set[str]:
    """The files of the loaded modules that are the user's own, or of the function's package."""
    package = str(getattr(inspect.unwrap(function), "__module__", None)).partition(".")[0]
    files = set()
    for name, module in sys.modules.copy().items():
        file = getattr(module, "__dict__", {}).get("__file__")  # A lazy module would load, or warn.
        if not isinstance(file, str) or name.startswith(_OUR_PACKAGES):
            continue
        if name.partition(".")[0] == package or _is_users(file):
            files.add(str(Path(file).absolute()))
    return files


def global_digests(function: Callable[..., Any]) -> dict[str, str]:
    """Digests of the global data that the script's functions use, by name.

    A script may load it before any sweeper can watch. Text is left out, since it so often holds
    the time or a name for the run.
    """
    names = getattr(inspect.unwrap(function), "__globals__", {})
    functions = [
        inspect.unwrap(own) for own in (function, *names.values()) if inspect.isfunction(own)
    ]
    used = {
        id(value)
        for own in functions
        if getattr(own, "__globals__", None) is names
        for value in values_named_by(own)
    }
    return {
        f"the variable {name}": fingerprint(value)
        for name, value in names.items()
        if id(value) in used and (isinstance(value, _DATA) or hasattr(type(value), "iloc"))
    }


@lru_cache(maxsize=2**14)  # Each job asks again about every module.
def _is_users(file: str) -> bool:
    return not file.startswith(_INSTALLED) and is_users_file(Path(file))


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_event)  # Python has no way to remove one.


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename") or not _watching:
        return
    is_read = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
    noted = _watching[-1].read if is_read else _watching[-1].written
    name = arguments[0 if event == "open" else 1]
    if isinstance(name, int) or len(noted) >= MAX_DATA_FILES:
        return
    with suppress(OSError, ValueError):  # An error here would become the job's own.
        path = os.path.abspath(os.fsdecode(name))  # noqa: PTH100  (A link may be repointed.)
        if _is_users(path):
            noted.add(source_from_cache(path) if path.endswith(".pyc") else path)

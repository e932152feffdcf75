"""Finding out which of the user's files a job depends on: its modules, and what it reads."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from swarm.source_text import is_users_file

MAX_DATA_FILES = 1000  # Enough to notice that a folder of images was replaced.
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/run/", "/usr/share/", "/usr/lib/")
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


def users_modules() -> set[str]:
    """The files of the user's own modules that this process has imported."""
    modules = [m for name, m in sys.modules.copy().items() if not name.startswith(_OUR_PACKAGES)]
    # Not getattr: a lazy module would load, or warn.
    files = (getattr(module, "__dict__", {}).get("__file__") for module in modules)
    return set(_users(os.path.realpath(file) for file in files if _is_outside_packages(file)))


def _is_outside_packages(file: object) -> bool:
    return isinstance(file, str) and "-packages" not in file


def _users(paths: Iterable[str]) -> Iterator[str]:
    installed = (
        *_SYSTEM_FOLDERS,
        *(f"{sys.prefix}{os.sep}{own}" for own in ("bin", "lib", "share")),
    )
    for path in paths:
        if not path.startswith(installed) and is_users_file(Path(path)):
            yield path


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
        noted.update(_users([source_from_cache(path) if path.endswith(".pyc") else path]))

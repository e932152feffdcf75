"""A user's function, named as `model.py:function` or `package.module:function`."""

import importlib
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from swarm.errors import InputError, one_line, require, unknown
from swarm.fingerprint import fingerprint


@dataclass(frozen=True, repr=False)
class NamedFunction:
    """Only the name travels to a worker, which loads the function for itself."""

    name: str
    folder: Path
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return self.name

    def __getstate__(self) -> dict[str, Any]:
        return {"name": self.name, "folder": self.folder, "arguments": self.arguments}

    def __call__(self, *given: Any) -> Any:
        return self.function(*given, **self.arguments)

    @cached_property
    def swarm_key(self) -> str:
        """Follows the function's whole file, and the code and data that it reaches elsewhere."""
        return fingerprint([self._module, self.function, self.arguments])

    @cached_property
    def function(self) -> Callable[..., Any]:
        attribute = self.name.rpartition(":")[2]
        found = getattr(self._module, attribute, None)
        if not callable(found):
            known = [name for name, value in vars(self._module).items() if callable(value)]
            raise unknown(f"function in {self.name.rpartition(':')[0]}", attribute, known)
        return found

    @cached_property
    def _module(self) -> ModuleType:
        place = self.name.rpartition(":")[0]
        require(place, f"name a function as model.py:function, not {self.name!r}")
        path = self.folder / place if place.endswith(".py") else None
        require(not path or path.is_file(), f"no such file: {path}")
        # As when a script is run, its neighbours can be imported.
        if (neighbours := str(path.parent if path else self.folder)) not in sys.path:
            sys.path.append(neighbours)
        try:
            return _run_file(path) if path else importlib.import_module(place)
        except Exception as error:
            raise InputError(f"loading {place} failed with {one_line(error)}") from error


def _run_file(path: Path) -> ModuleType:
    source = path.read_bytes()
    name = f"problem_{fingerprint(source)}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(source, path, "exec"), vars(module))
    return module

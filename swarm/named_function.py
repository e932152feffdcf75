"""A user's function, named as `model.py:function` or `package.module:function`.

A worker imports this module, so it stays light, and apart from the tasks, which load pandas.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from swarm.fingerprint import file_digest, fingerprint, source_digest
from swarm.plugins import load_module, member_of


@dataclass(frozen=True, repr=False)
class NamedFunction:
    """A function that is loaded where it is called, so that only its name goes to a worker.

    `inputs` are the files that it reads. Like its own file, they are relative to `folder`.
    """

    name: str
    folder: Path
    arguments: Mapping[str, Any] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return self.name

    def __getstate__(self) -> dict[str, Any]:
        return {"name": self.name, "folder": self.folder, "arguments": self.arguments}

    def __call__(self, *given: Any) -> Any:
        return self._function(*given, **self.arguments)

    @cached_property
    def swarm_key(self) -> str:
        """A digest of its whole file and the user's modules that this imports, and its inputs."""
        inputs = [file_digest(self.folder / name) for name in self.inputs]
        code = source_digest(self._module, self._function)
        return fingerprint([code, self.name.rpartition(":")[2], self.arguments, inputs])

    @cached_property
    def _module(self) -> ModuleType:
        return load_module(self.name, self.folder)

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return member_of(self._module, self.name)

"""Trained weights on disk, so that no stage or resumed run trains the same network twice."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from swarm.arrays import Array
from swarm.fingerprint import fingerprint
from swarm.formats import read_arrays


@dataclass(frozen=True)
class Shelf:
    """`key` stands for the images. A label is whatever else decides the weights."""

    folder: Path
    key: str

    def _path(self, label: Any) -> Path:
        return self.folder / f"{fingerprint([self.key, label])}.npz"

    def get(self, label: Any) -> dict[str, Array] | None:
        return read_arrays(path) if (path := self._path(label)).exists() else None

    def put(self, label: Any, arrays: Mapping[str, Any]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".part", delete=False) as file:
            np.savez(file, **arrays)
        Path(file.name).replace(self._path(label))  # A kill never leaves half a file.

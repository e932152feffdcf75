"""Fitted models and their predictions on disk, so that nothing is trained twice."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from swarm.arrays import Array
from swarm.fingerprint import fingerprint
from swarm.formats import read_arrays

_ARRAYS = "arrays.npz"


@dataclass(frozen=True)
class ModelStore:
    """A cache with a folder for each entry. An entry is whole or absent, whatever kills its writer.

    Any number of processes may write at once. A reader must be able to make a missing entry again,
    since a journal may outlive the store and a cluster's worker may not share its disk.

    Attributes:
        folder: Where the entries lie.
        key: What stands for the data. An entry's label is whatever else decides its content.
    """

    folder: Path
    key: str

    def path(self, label: Any) -> Path:
        """Return the entry's folder, which exists once the entry is whole."""
        return self.folder / fingerprint([self.key, label])

    @contextmanager
    def writing(self, label: Any, arrays: Mapping[str, Any]) -> Iterator[Path]:
        """Store `arrays`, with any further files that the block writes into the yielded folder."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".part", ".", self.folder) as scratch:
            draft = Path(scratch, "entry")
            draft.mkdir()
            np.savez(draft / _ARRAYS, allow_pickle=False, **arrays)
            yield draft
            try:
                draft.rename(self.path(label))
            except OSError:
                if not self.path(label).exists():  # Otherwise another process was quicker.
                    raise

    def put(self, label: Any, arrays: Mapping[str, Any]) -> None:
        """Store an entry that has only arrays."""
        with self.writing(label, arrays):
            pass

    def get(self, label: Any) -> dict[str, Array] | None:
        """Return the entry's arrays, or None if it is absent."""
        path = self.path(label) / _ARRAYS
        return read_arrays(path) if path.exists() else None

"""Writing a set's files, never over another file."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from swarm.errors import require


def require_free(targets: Iterable[Path]) -> None:
    """Raise an `InputError` if any of these files exists."""
    for target in targets:
        require(
            not target.exists(),
            f"{target} differs from the published data; move it away, or set SWARM_DATA elsewhere",
        )


def store(files: Mapping[str, bytes], folder: Path) -> None:
    """Write all the files that a set lacks at once, since a study would not notice half a set."""
    new = {
        target: content
        for name, content in files.items()
        if not ((target := folder / name).is_file() and target.read_bytes() == content)
    }
    require_free(new)
    for target, content in new.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{os.getpid()}.part")
        try:
            partial.write_bytes(content)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

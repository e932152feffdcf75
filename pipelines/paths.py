"""The settings that are relative paths, and what they become when a study runs somewhere else."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

_OTHER_PATHS = (
    *(".data.samples", ".data.channels", ".warm_start", ".earlier", ".task.problem"),
    *(".task.objective", ".task.constraints", ".task.repair", ".task.inputs", ".task.folder"),
)


def seen_from(folder: Path, settings: Any, name: str = "") -> Any:
    """Return `settings`, which were typed from here, for a study that runs in `folder`."""

    def rebased(path: str, _: str) -> str:
        if not Path(path).exists():
            return path
        try:  # ".." leads up from where a link points to, such as macOS's /tmp.
            return Path(os.path.relpath(path, folder.resolve())).as_posix()
        except ValueError:  # Windows has no relative path to another drive.
            return Path(path).absolute().as_posix()

    return _with_paths(rebased, settings, name)


def borrowing_from(project: Path, settings: Any) -> Any:
    """Return `settings` for a study that runs here, in a copy of what Git and DVC track.

    What the copy lacks is read in the `project` itself: files outside it, and untracked ones.
    """

    def located(path: str, name: str) -> str:
        original, copy = project / path, Path(path)
        is_copied = copy.exists() and not os.path.normpath(path).startswith(os.pardir)
        if is_copied and name.startswith(".data."):  # Git may have a folder's README alone.
            is_copied = all((copy / f.relative_to(original)).exists() for f in original.rglob("*"))
        return path if is_copied or not original.exists() else os.path.normpath(original)

    return _with_paths(located, settings, "")


def _with_paths(change: Callable[[str, str], str], setting: Any, name: str) -> Any:
    """Apply `change` to each relative path, with the dotted name of its setting."""
    if isinstance(setting, Mapping):
        return {key: _with_paths(change, own, f"{name}.{key}") for key, own in setting.items()}
    if isinstance(setting, list):
        return [_with_paths(change, entry, name) for entry in setting]
    is_named = any(f"{name}.".startswith(f"{other}.") for other in _OTHER_PATHS)
    is_path = name.endswith("path") or is_named or ".py:" in str(setting)
    if not (is_path and isinstance(setting, str)) or Path(setting).is_absolute():
        return setting
    path, colon, function = setting.partition(":")
    return change(path, name) + colon + function

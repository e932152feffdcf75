"""The versions of everything that swarmtune stores, and reading and writing it as JSON."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from swarm.arrays import Array
from swarm.errors import InputError, one_line, require
from swarm.fingerprint import plain

VERSIONS = {
    "journal": 2,
    "model": 2,
    "dataset": 2,
    "update": 1,
    "searches": 1,
    "search_run": 2,
    "study": 2,
    "run": 1,
    "sweep": 1,
}
# A folder that holds this file is swarmtune's output, and is never read as a user's data.
OUTPUT_MARKER = ".swarm"


def stamp(kind: str) -> dict[str, Any]:
    return {"format": f"swarmtune-{kind}", "version": VERSIONS[kind]}


def check_format(content: Any, kind: str, source: str | os.PathLike[str]) -> dict[str, Any]:
    if not isinstance(content, dict) or content.get("format") != f"swarmtune-{kind}":
        raise InputError(f"{source} is not a swarmtune {kind}")
    require(
        content["version"] <= VERSIONS[kind],
        f"{source} is a {kind} of version {content['version']}; upgrade swarmtune to open it",
    )
    return content


def write_json(path: Path, content: Mapping[str, Any], kind: str | None = None) -> None:
    stamped = (stamp(kind) if kind else {}) | plain(content)
    write_whole(path, json.dumps(stamped, indent=2, ensure_ascii=False) + "\n")


def write_whole(path: Path, text: str) -> None:
    """Neither a kill nor a full disk leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    draft.write_text(text, encoding="utf-8", newline="\n")
    draft.replace(path)


def read_json(path: Path, kind: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} holds no {kind}: {path.name} is missing") from None
    except ValueError:
        raise InputError(f"{path} is damaged") from None
    return check_format(content, kind, path)


def read_arrays(path: Path) -> dict[str, Array]:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(f"cannot load {path} ({one_line(error)[:120]})") from error


def mark_as_output(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / OUTPUT_MARKER).touch()

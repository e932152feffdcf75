"""Short digests of settings, data and code, equal across processes when the content is equal."""

import dataclasses
import hashlib
import math
import os
import re
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Number
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from swarm.source_text import is_users_code, source_texts

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# The metadata of a dataclass field that is left out while it is None, so that adding the field
# keeps the digests by which stored searches are found.
OMITTED_IF_NONE = {"omitted_if_none": True}
# What Python, macOS's Finder and Windows's Explorer leave in a folder that they have looked at.
_LITTER = re.compile(r".*\.pyc$|\.DS_Store$|\._|Thumbs\.db$|desktop\.ini$")


def plain(value: Any) -> Any:
    """`value` as strict JSON can hold it. NaN and infinity become null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not callable(value):
        fields = {name: plain(part) for name, part in _fields(value)}
        return {"type": type(value).__name__.lower(), **fields}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return _ADDRESS.sub("", repr(value))


def _fields(instance: Any) -> list[tuple[str, Any]]:
    return [
        (field.name, getattr(instance, field.name))
        for field in dataclasses.fields(instance)
        if field.metadata != OMITTED_IF_NONE or getattr(instance, field.name) is not None
    ]


def source_digest(*code: Any) -> str:
    """A digest of the source text of files, modules, classes or functions.

    A file stands for itself. The others bring in the user's own code that they name or import.
    """
    seen: dict[Any, Any] = {}
    return fingerprint([text for part in code for text in source_texts(part, seen)])


def file_digest(path: Path) -> str:
    """A digest of a file's bytes, or of the names and bytes of all files in a folder."""
    if path.is_dir():
        files = [f for f in sorted(path.rglob("*")) if f.is_file() and not _LITTER.match(f.name)]
        return fingerprint([(f.relative_to(path).as_posix(), file_digest(f)) for f in files])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(value: Any) -> str:
    """A digest of data or settings. An object can say what stands for it in a `swarm_key`.

    Any of the user's own code in it counts by its source text, and a library's by its name.
    """
    digest = hashlib.sha256()
    for piece in _pieces(value, set()):
        digest.update(piece if isinstance(piece, bytes) else repr(piece).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]


def _pieces(value: Any, seen: set[int]) -> Iterator[object]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, Number | str | bytes | range | os.PathLike):
        yield value
    elif isinstance(value, set | frozenset):
        yield sorted(map(fingerprint, value))
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield from (str(value.dtype), value.shape, value.tobytes())
    elif (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.Series):
        cells = value.map(repr) if value.dtype == object else value
        yield pandas.util.hash_pandas_object(cells, index=False).to_numpy().tobytes()
    elif id(value) not in seen:
        parts = _parts(value)
        yield type(value).__name__, len(parts)
        for part in parts:
            yield from _pieces(part, seen | {id(value)})


def _parts(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | np.ndarray):
        return list(value)
    if hasattr(type(value), "swarm_key"):
        return [value.swarm_key]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, FunctionType | ModuleType | type):
        return [source_digest(value) if is_users_code(value) else value.__name__]
    if dataclasses.is_dataclass(value):
        return _fields(value)
    if hasattr(value, "get_params"):  # A scikit-learn estimator.
        return [value.get_params(deep=False), _attributes(value)]
    if hasattr(value, "dist") and hasattr(value, "kwds"):  # A frozen SciPy distribution.
        return [value.dist.name, value.args, value.kwds]
    if hasattr(value, "tocoo"):
        return [value.tocoo().data, *value.tocoo().coords]
    if hasattr(value, "items") and not isinstance(value, type(os.environ)):
        return list(value.items())
    return [getattr(value, "__name__", None), type(value), _attributes(value)]


def _attributes(value: Any) -> dict[str, Any]:
    """All attributes of a user's object. Of a library's only its arrays, as the rest may churn."""
    is_plain = type(value).__name__.endswith("Namespace") or is_users_code(type(value))
    attributes = getattr(value, "__dict__", {}).items()
    return {name: part for name, part in attributes if is_plain or isinstance(part, np.ndarray)}

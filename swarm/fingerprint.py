"""Short digests of settings, data and code, equal across processes when the content is equal."""

import dataclasses
import dis
import hashlib
import inspect
import math
import os
import re
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from swarm.source_text import source_texts

_NOTE_TAKING = {"append", "appendleft", "extend", "insert", "add", "update", "setdefault"}
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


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
        fields = {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
        return {"type": type(value).__name__.lower(), **fields}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return _ADDRESS.sub("", repr(value))


def source_digest(*code: Any) -> str:
    """A digest of the source text of files, modules, classes or functions.

    It takes in the user's own code that these name or import, but never a library's.
    """
    seen: dict[Any, Any] = {}
    return fingerprint([text for part in code for text in source_texts(part, seen)])


def fingerprint(value: Any) -> str:
    """Digest a value. A function is digested with its code and the data that it reads."""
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
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType) and isinstance(value.__func__, FunctionType):
        return _function_parts(value.__func__, value.__self__)
    if isinstance(value, type):
        return [value.__qualname__, _methods(value)]
    if callable(value) and isinstance(call := type(value).__call__, FunctionType):
        return _function_parts(call, value)
    if dataclasses.is_dataclass(value):
        return [(f.name, getattr(value, f.name)) for f in dataclasses.fields(value)]
    if isinstance(value, ModuleType):
        return [value.__name__, _own_sources(value)]
    if hasattr(value, "get_params"):  # A scikit-learn estimator.
        return [value.get_params(deep=False), _state(value)]
    if hasattr(value, "dist") and hasattr(value, "kwds"):  # A frozen SciPy distribution.
        return [value.dist.name, value.args, value.kwds]
    if hasattr(value, "tocoo"):
        return [value.tocoo().data, *value.tocoo().coords]
    if hasattr(value, "items") and not isinstance(value, type(os.environ)):
        return list(value.items())
    return [getattr(value, "__name__", None), _methods(type(value)), _state(value)]


def _is_users(module: object) -> bool:
    """Whether a module is the user's own, and not Python's, an installed package's or ours."""
    name, file = getattr(module, "__name__", ""), getattr(module, "__file__", None)
    is_library = name.partition(".")[0] in ("swarm", *sys.stdlib_module_names)
    return name == "__main__" or bool(file and "-packages" not in file and not is_library)


def _methods(kind: type) -> list[CodeType]:
    members = vars(kind).values() if _is_users(sys.modules.get(kind.__module__)) else ()
    return [member.__code__ for member in members if isinstance(member, FunctionType)]


def _state(value: Any) -> dict[str, Any]:
    """All attributes of a user's object. Of a library's only its arrays, as the rest may churn."""
    kind = type(value)
    whole = kind.__name__.endswith("Namespace") or _is_users(sys.modules.get(kind.__module__))
    attributes = getattr(value, "__dict__", {}).items()
    return {name: part for name, part in attributes if whole or isinstance(part, np.ndarray)}


def _own_sources(start: ModuleType) -> list[bytes]:
    """The source of a user's module, and of the user's modules that it draws on."""
    found: dict[str, bytes] = {}
    waiting = [start]
    while waiting:
        module = waiting.pop()
        if _is_users(module) and module.__name__ not in (*found, "__main__"):
            found[module.__name__] = Path(str(module.__file__)).read_bytes()
            for member in vars(module).values():
                is_code = isinstance(member, ModuleType | FunctionType | type)
                waiting += filter(None, [inspect.getmodule(member)] if is_code else [])
    return list(found.values())


def _function_parts(function: FunctionType, owner: object = None) -> list[Any]:
    """Code, defaults and captured values, less what the function itself changes as it runs.

    A counter or a list of calls differs after every run, and would stop any from resuming.
    """
    steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
    names = dict.fromkeys(step.argval for step in steps if isinstance(step.argval, str))
    written = {s.argval for s in steps if s.opname.startswith("STORE_") and "FAST" not in s.opname}
    takes_notes = None in written or not _NOTE_TAKING.isdisjoint(names)
    captured = {
        step.argval: function.__globals__[step.argval]
        for step in steps
        if step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__
    }
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            captured[name] = cell.cell_contents
        except ValueError:  # Not yet assigned.
            continue
    captured |= getattr(owner, "__dict__", {})

    def steady(name: str, value: Any) -> bool:
        return name not in written and not (takes_notes and isinstance(value, list | dict | set))

    def shallow(value: Any) -> Any:
        installed = isinstance(value, FunctionType) and "-packages" in value.__code__.co_filename
        return value.__qualname__ if installed else value

    inputs = {name: shallow(value) for name, value in captured.items() if steady(name, value)}
    return [function.__code__, function.__defaults__, function.__kwdefaults__, inputs]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)

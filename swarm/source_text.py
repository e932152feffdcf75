"""The source text behind a function, class or module, by which a change of code is noticed.

Text is the same on every version of Python, which bytecode is not.
"""

import ast
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any


def source_texts(code: Any, seen: dict[Any, Any]) -> Iterator[str]:
    """The text of `code`, and of the user's own code that it names. `seen` ends any recursion.

    An object stands for its class. Code whose text is gone, as after `exec`, gives its name.
    """
    place = code if isinstance(code, Path) else id(code)
    if place in seen:
        return
    seen[place] = code  # Holding it keeps its id from being given to another.
    further: list[Any] = []
    if isinstance(code, Path):
        yield _text_of(code)
    elif isinstance(code, ModuleType):
        file = Path(getattr(code, "__file__", None) or "")
        further = with_imported_files(file) if file.suffix == ".py" else []
    elif isinstance(code, FunctionType | type):
        yield from _definition(code)
        further = (
            [part for part in _named_by(code) if is_users_code(part)] if is_users_code(code) else []
        )
    else:
        further = [_inner(code)]
    for part in further:
        yield from source_texts(part, seen)


def values_named_by(code: Any) -> Iterator[Any]:
    """What a function has at hand: its bound arguments, its object's attributes and its names."""
    if isinstance(code, FunctionType):
        yield from (*(code.__defaults__ or ()), *(code.__kwdefaults__ or {}).values())
        yield from _named_by(code)
    elif isinstance(code, partial):
        yield from (*code.args, *code.keywords.values(), *values_named_by(code.func))
    else:
        yield from getattr(getattr(code, "__self__", code), "__dict__", {}).values()


def _inner(wrapper: Any) -> Any:
    """The function in a partial, a bound method or a decorator's object; else the class."""
    if isinstance(wrapper, partial):
        return wrapper.func
    if inspect.ismethod(wrapper):
        return wrapper.__func__
    return inspect.getattr_static(wrapper, "__wrapped__", type(wrapper))


def _definition(code: FunctionType | type) -> Iterator[str]:
    """Its own lines, and for a function those that set the global names that it uses."""
    try:
        if isinstance(code, type):
            yield inspect.getsource(code)
            return
        text = "".join(inspect.findsource(code.__code__)[0])
        tree, names = _parsed(text), _names_in(code.__code__)
    except (OSError, TypeError, SyntaxError):
        yield code.__name__
        return
    # inspect would give a lambda's whole statement, which may well hold the budget.
    own = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and code.__code__.co_firstlineno
        == min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    ]
    assignments = [
        node
        for node in tree.body
        if isinstance(node, ast.Assign)
        and any(getattr(target, "id", None) in names for target in node.targets)
    ]
    yield from (ast.get_source_segment(text, node) or "" for node in own + assignments)


@lru_cache(maxsize=16)
def _parsed(text: str) -> ast.Module:
    return ast.parse(text.removeprefix("\ufeff"))


def _names_in(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return sorted({*code.co_names, *(name for part in inner for name in _names_in(part))})


def _named_by(code: FunctionType | type) -> Iterator[Any]:
    """A class's bases and methods, or what a function's global and enclosing names refer to."""
    if isinstance(code, type):
        yield from code.__bases__
        methods = (inspect.unwrap(m) for m in vars(code).values() if isinstance(m, FunctionType))
        # What a dataclass generates has no file, and differs between versions of Python.
        yield from (method for method in methods if method.__code__.co_filename != "<string>")
        return
    yield from (code.__globals__.get(name) for name in _names_in(code.__code__))
    for cell in code.__closure__ or ():
        with suppress(ValueError):  # Not yet assigned.
            yield cell.cell_contents


def is_users_code(code: Any) -> bool:
    """Whether code is the user's own, and not Python's, an installed package's or ours."""
    if not isinstance(code, ModuleType | FunctionType | type):
        return is_users_code(_inner(code))
    module = code if isinstance(code, ModuleType) else sys.modules.get(code.__module__)
    if getattr(module, "__name__", None) == "__main__":
        return code is not module  # A whole script also holds the budget and the like.
    file = getattr(module, "__file__", None)
    return bool(file) and is_users_file(Path(str(file)))


def is_users_file(path: Path) -> bool:
    """Whether a file lies outside Python's library, the installed packages and ours."""
    libraries = Path(__file__).parent, Path(inspect.__file__).parent
    return "-packages" not in str(path) and not any(map(path.is_relative_to, libraries))


def _text_of(file: Path) -> str:
    return file.read_bytes().decode(errors="replace").replace("\r\n", "\n")


def with_imported_files(file: Path, *roots: Path) -> list[Path]:
    """A module's file and, if it is the user's, all their files that it leads to.

    Imports are looked for beside each file, in `roots` and along `sys.path`.
    """
    files = [file]
    for found in files if is_users_file(file) else ():  # The list grows meanwhile.
        with suppress(SyntaxError):  # A file of that name need not be the one that is imported.
            imported = dict.fromkeys(_imported_files(found, roots))
            files += [new for new in imported if new not in files]
    return files


def _imported_files(path: Path, roots: tuple[Path, ...]) -> Iterator[Path]:
    """The user's files that a file imports, also inside its functions. None of them is run."""
    folders = [path.parent, *roots, *filter(is_users_file, map(Path, sys.path))]
    for node in ast.walk(_parsed(_text_of(path))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                parts = f"{package}.{alias.name}".strip(".").split(".")
                for folder in [path.parents[level - 1]] if level else folders:
                    yield from filter(is_users_file, _files_along(folder, parts))


def _files_along(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        folder /= part
        files = folder.with_name(f"{part}.py"), folder / "__init__.py"
        yield from (file.resolve() for file in files if file.is_file())

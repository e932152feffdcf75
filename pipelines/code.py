"""Digests of the code that a study uses, so that DVC reruns no other study for a change."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import swarm
from swarm.fingerprint import fingerprint
from swarm.plugins import plugin_names

from .study import Study

if TYPE_CHECKING:
    from grimp import ImportGraph

_LIBRARY, _APPLICATION = Path(swarm.__file__).parent, Path(__file__).parent
_DRAWING = {"report", "figures", "reporting"}


def digests(study: Study) -> dict[str, str]:
    """For the task alone, then with its searches, then with its report."""
    task = {f"swarm.tasks.{study.task_name}"}
    named = {"auto", *_words(study.config), *(entry.algorithm.name for entry in study.algorithms)}
    algorithms = {f"swarm.algorithms.{name}" for name in named & {*plugin_names("algorithm")}}
    search = task | algorithms | {"swarm.search.chain"}
    reports = {f"{module}.report" for module in _reached(task, with_drawing=False)}
    report = search | (reports & _graph().modules) | {"swarm.reporting.searches"}
    stages = [_APPLICATION / f"{name}.py" for name in ("study", "stages", "searching")]
    writers = sorted(path for path in (_APPLICATION / "report").iterdir() if path.is_file())
    return {
        "task": _digest(_reached(task, with_drawing=False), []),
        "search": _digest(_reached(search, with_drawing=False), stages),
        "report": _digest(_reached(report, with_drawing=True), stages + writers),
    }


def _words(settings: Any) -> Iterator[str]:
    """A task may name an algorithm anywhere in its settings."""
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, Mapping | list):
        for entry in settings.values() if isinstance(settings, Mapping) else settings:
            yield from _words(entry)


@cache
def _graph() -> "ImportGraph":
    import grimp

    return grimp.build_graph("swarm", exclude_type_checking_imports=True, cache_dir=None)


def _reached(roots: set[str], *, with_drawing: bool) -> set[str]:
    reached, waiting = set(), set(roots)
    while waiting:
        reached.add(module := waiting.pop())
        imported = _graph().find_modules_directly_imported_by(module) - reached
        waiting |= {m for m in imported if with_drawing or _DRAWING.isdisjoint(m.split("."))}
    return reached


def _digest(modules: Iterable[str], further: list[Path]) -> str:
    places = [_LIBRARY.joinpath(*module.split(".")[1:]) for module in sorted(modules)]
    files = [p / "__init__.py" if p.is_dir() else p.with_suffix(".py") for p in places]
    return fingerprint([path.read_bytes() for path in [*files, *further]])

"""Digests of the code that a study uses, so that DVC reruns no other study for a change."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import swarm
from swarm.errors import InputError
from swarm.fingerprint import source_digest
from swarm.models import families
from swarm.plugins import built_in_names, is_reference, load_module

from .study import Study

if TYPE_CHECKING:
    from grimp import ImportGraph

_LIBRARY, _APPLICATION = Path(swarm.__file__).parent, Path(__file__).parent
_DRAWING = {"report", "figures", "reporting"}
# The graph of imports does not show these.
_LOADED_BY_NAME = {families.__name__: {own.partition(":")[0] for own in families.BUILT_IN.values()}}


def digests(study: Study) -> dict[str, str]:
    """For the task alone, then with its searches, then with its report."""
    task = {type(study.task).__module__} & _graph().modules or {"swarm.tasks"}
    own_task = [type(study.task), *_referred_to(study.config["task"])]
    own_search = own_task + [sys.modules[type(e.algorithm).__module__] for e in study.algorithms]
    named = {"auto", *_words(study.config), *(entry.algorithm.name for entry in study.algorithms)}
    algorithms = {f"swarm.algorithms.{name}" for name in named & {*built_in_names("algorithm")}}
    search = task | algorithms | {"swarm.search.chain"}
    reports = {f"{module}.report" for module in _reached(task, with_drawing=False)}
    report = search | (reports & _graph().modules) | {"swarm.reporting.searches"}
    stages = [_APPLICATION / f"{name}.py" for name in ("study", "stages", "searching")]
    writers = sorted(path for path in (_APPLICATION / "report").iterdir() if path.is_file())
    writers.append(_APPLICATION / "dvc_outputs.py")
    return {
        "task": _digest(_reached(task, with_drawing=False), own_task),
        "search": _digest(_reached(search, with_drawing=False), own_search + stages),
        "report": _digest(_reached(report, with_drawing=True), own_search + stages + writers),
    }


def _referred_to(settings: Any) -> list[Any]:
    """The modules of the user's own classes that settings name, as `file.py:Class` does."""
    modules = []
    for word in filter(is_reference, _words(settings)):
        with suppress(InputError):  # Other text may have a colon too.
            modules.append(load_module(word))
    return modules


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
        imported = _graph().find_modules_directly_imported_by(module)
        imported = (imported | _LOADED_BY_NAME.get(module, set())) - reached
        waiting |= {m for m in imported if with_drawing or _DRAWING.isdisjoint(m.split("."))}
    return reached


def _digest(modules: Iterable[str], further: list[Any]) -> str:
    places = [_LIBRARY.joinpath(*module.split(".")[1:]) for module in sorted(modules)]
    files = [p / "__init__.py" if p.is_dir() else p.with_suffix(".py") for p in places]
    files += [own for file in files if (own := file.with_suffix(".yaml")).exists()]
    return source_digest(*files, *further)

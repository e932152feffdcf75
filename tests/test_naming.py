"""A reader can find each class by its name, and `help()` explains every exported one."""

import ast
import inspect
from collections import defaultdict
from pathlib import Path

import swarm

ROOT = Path(__file__).parents[1]


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in [*ROOT.glob("swarm/**/*.py"), *ROOT.glob("pipelines/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                homes[node.name.strip("_").lower()].append(str(path.relative_to(ROOT)))
    assert len(homes) > 100
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def has_own_docstring(exported):
    """Read from the source, since a dataclass makes one up and a subclass inherits one."""
    return ast.get_docstring(ast.parse(inspect.getsource(exported)).body[0])


def test_every_exported_name_has_a_docstring():
    assert [name for name in swarm.__all__ if not has_own_docstring(getattr(swarm, name))] == []

"""What conf/ offers, read from its files' own comments. Nothing heavy is imported for this."""

import re
from collections.abc import Iterator
from pathlib import Path

CONF = Path(__file__).resolve().parent.parent / "conf"
GROUPS = ("task", "algorithm", "data", "experiment")
_DEFAULTS_LIST = re.compile(r"^defaults:\n(?:  - .*\n)+\n*", re.MULTILINE)


def choices(group: str) -> list[str]:
    """The options of a config group, such as the names of the tasks."""
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def overview() -> str:
    """The part of `swarm --help` that lists every group's options."""
    lines = []
    for group in "task", "algorithm":
        lines.append(f"{group}=")
        for name in choices(group):
            summary = _text(f"{group}/{name}").partition("\n")[0].removeprefix("# ")
            lines.append(f"  {name:<14}{summary}")
    for group in "data", "experiment":
        lines += [f"{group}=", f"  {', '.join(choices(group))}"]
    return "\n".join(lines)


def settings_of(task: str, algorithm: str) -> str:
    """Every setting with its default and its meaning, under the prefix that it is typed with."""
    sections = {
        "task.": [f"task/{task}"],
        "data.": list(_with_parents(f"data/own/{task}")),
        "algorithm.": list(_with_parents(f"algorithm/{algorithm}")),
        "": ["common"],
    }
    parts = []
    for prefix, names in sections.items():
        texts = (_DEFAULTS_LIST.sub("", _text(name)).strip() for name in names)
        if body := "\n# For this choice:\n".join(filter(None, texts)):
            parts.append(f"---- {prefix}NAME=VALUE ----\n{body}")
    return "\n\n".join(parts)


def _text(name: str) -> str:
    """A user's own class has no file here."""
    path = CONF / f"{name}.yaml"
    return path.read_text(encoding="utf-8") if path.is_file() else ""


def _with_parents(name: str) -> Iterator[str]:
    """The configs that this one builds on, and then itself."""
    if (CONF / f"{name}.yaml").is_file():
        listed = _DEFAULTS_LIST.search(_text(name))
        for parent in re.findall(r"- ([/a-z][\w/]*)", listed[0] if listed else ""):
            yield from _with_parents((Path(name).parent / parent).as_posix().lstrip("/"))
        yield name

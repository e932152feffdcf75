"""Finding a program's score in what it prints, or in a file that it writes."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from swarm.errors import InputError, require
from swarm.search.false_start import SetupError

# Fortran writes 1.5D-03. Digits after a comma would make 0,93 or 1,234 a wrong number.
_NUMBER = r"(?>[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?|(?i:nan|inf(?:inity)?)\b))"
_WRAPPED = rf"(?:(?:tensor|np\.float\d+)\()?({_NUMBER})"
_AFTER_NAME = rf"""["']?(?:\s*[:=|│]\s*|\s+){_WRAPPED}(?!,\d)"""
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


@dataclass(frozen=True)
class ScoreReader:
    """How a program states its score. Each method gives a list of all values for each objective.

    Attributes:
        objectives: How many numbers make a score.
        names: What the program calls each, as in `val_loss: 0.31`.
        pattern: In place of names, a regular expression with a group for each. With neither, a
            score is a line of nothing but numbers.
    """

    objectives: int
    names: Sequence[str] = ()
    pattern: str | None = None

    def __post_init__(self) -> None:
        require(not (self.names and self.pattern), "set task.score or task.score_pattern, not both")
        try:
            count = sum(expression.groups for expression in self._expressions)
        except re.error as error:
            raise InputError(f"task.score_pattern is no regular expression ({error})") from None
        due = "task.score_pattern needs a (group)" if self.pattern else "task.score needs a name"
        require(count == self.objectives, f"{due} for each of {self.objectives} objectives")

    @cached_property
    def _expressions(self) -> list[re.Pattern[str]]:
        if self.names:
            return [re.compile(rf"(?<![\w/.-]){re.escape(n)}{_AFTER_NAME}") for n in self.names]
        bare = r"\)?[\s,;]+".join([_WRAPPED] * self.objectives)
        return [re.compile(self.pattern or rf"^[\s\[(]*{bare}[\s\])]*$")]

    @property
    def sought(self) -> str:
        """What it looks for, in words."""
        if self.names:
            return f"number for {' and '.join(self.names)}"
        if self.pattern:
            return "match of task.score_pattern"
        return "line of just " + ("a number" if self.objectives == 1 else "its numbers")

    def in_lines(self, lines: Iterable[str]) -> list[list[float]]:
        """The values in lines of text. Raises `SetupError` if the pattern picks out no number."""
        values: list[list[float]] = [[] for _ in range(self.objectives)]
        for line in lines:
            line = _COLOUR.sub("", line)
            for first, expression in enumerate(self._expressions):
                for found in expression.finditer(line):
                    for objective, text in enumerate(found.groups(), first):
                        values[objective] += [] if text is None else [_number(text)]
        return values

    def in_file(self, path: Path) -> list[list[float]]:
        """The values under the names in a JSON file, in those columns of a CSV file, or in text."""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            if self.names and path.suffix.lower() == ".csv":
                rows = list(csv.DictReader(file, skipinitialspace=True))
                return [[_number(row[n]) for row in rows if row.get(n)] for n in self.names]
            if self.names and path.suffix.lower() == ".json":
                try:
                    content = json.load(file)
                except ValueError as error:
                    raise SetupError(f"{path.name} is not valid JSON ({error})") from None
                return [list(_under(name, content)) for name in self.names]
            return self.in_lines(line.rstrip("\n") for line in file)


def _under(name: str, content: Any) -> Iterator[float]:
    """The numbers at a dotted path, such as `val.loss`, through any lists on the way."""
    if isinstance(content, list):
        for item in content:
            yield from _under(name, item)
    elif isinstance(content, dict):
        for key, item in content.items():
            if name == key or name.startswith(f"{key}."):
                yield from _under(name[len(key) + 1 :], item)
    elif not name:
        yield _number("nan" if content is None else str(content))


def _number(text: str) -> float:
    with suppress(ValueError):
        return float(text.lower().replace("d", "e"))
    raise SetupError(f"the program's score, {text!r}, is not a number")

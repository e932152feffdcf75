"""A black-box problem as YAML describes it. conf/task/function.yaml explains each setting."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from swarm.candidates.ranking import Penalty
from swarm.data.settings import listed
from swarm.errors import require
from swarm.fingerprint import fingerprint
from swarm.named_function import NamedFunction
from swarm.search.false_start import MAX_INITIAL_FAILURES
from swarm.search.learning_curves import CountedEpoch
from swarm.search.plan import Noise, Plan
from swarm.search.pruning import EpochPruner
from swarm.space import Space
from swarm.tasks.function.command import Command
from swarm.tasks.function.files import problem_file, read_yaml
from swarm.tasks.function.program import Program
from swarm.tasks.function.scores import ScoreReader
from swarm.validation import validated

Handling = Literal["feasibility", "static", "growing", "repair"]
_MOST_OBJECTIVES = 31  # moocore's limit for the hypervolume.
_PROGRAM_SETTINGS = ("score", "score_pattern", "score_file", "env", "templates")
_LABELS = {
    "feasibility": "feasibility first",
    "static": "static penalty",
    "growing": "growing penalty",
}


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A function or program to optimise, with its space and constraints.

    Relative paths start from `folder`.
    """

    title: str | None = None
    folder: Path
    objective: str | None = None
    space: dict[str, Any]
    direction: str | list[str] = "minimize"
    budget: int | None = None
    timeout: float | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    inputs: str | list[str] = field(default_factory=list)
    objectives: int | list[str] = 1
    constraints: str | None = None
    repair: str | None = None
    handling: Handling | list[Handling] | None = None
    penalty: float | None = None
    noisy: bool | Noise = False
    vectorized: bool = False
    recheck: bool = True
    curve: CountedEpoch | None = None
    race: bool | EpochPruner = False
    command: str | list[str] | None = None
    score: str | list[str] | None = None
    score_pattern: str | None = None
    score_file: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    templates: str | list[str] = field(default_factory=list)
    max_initial_failures: int = MAX_INITIAL_FAILURES

    def __post_init__(self) -> None:
        require(self.objective or self.command, "set task.objective, or task.command")
        require(
            not (self.objective and self.command), "set task.objective or task.command, not both"
        )
        for name in _PROGRAM_SETTINGS:
            require(self.command or not getattr(self, name), f"task.{name} needs task.command")
        require(not (self.command and self.vectorized), "a command cannot be vectorized")
        require(
            self.curve or not (self.command and self.race),
            "task.race needs a score for each epoch: set task.curve to last or best",
        )
        require(
            not (self.race and self.score_file),
            "task.race needs the scores printed, since task.score_file is read at the end",
        )

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> "Problem":
        """The problem of the `task` settings, over those of the file that they name."""
        given = {name: value for name, value in settings.items() if value not in (None, {})}
        source = given.pop("problem", None if given.keys() & {"objective", "command"} else "drains")
        stored: dict[str, Any] = {"folder": "."}
        if source:
            path = problem_file(source)
            stored = {"title": path.stem, **read_yaml(path), "folder": path.resolve().parent}
        merged = _merged(stored, given)
        merged["folder"] = Path(merged["folder"]).resolve()
        if isinstance(merged.get("command"), list):
            merged["command"] = list(map(_as_word, merged["command"]))
        return validated(cls, merged, "task")

    @property
    def name(self) -> str:
        """What reports call it: its title, or else its function or its script."""
        if isinstance(self.function, Program):
            return self.title or self.function.command.script.stem
        return self.title or self.function.name.rpartition(":")[2]

    def _named(self, name: str | None) -> NamedFunction | None:
        return NamedFunction(name, self.folder) if name else None

    @cached_property
    def function(self) -> NamedFunction | Program:
        """The objective."""
        inputs, plan = tuple(listed(self.inputs)), self._plan
        if not self.command:
            return NamedFunction(str(self.objective), self.folder, self.arguments, inputs)
        program = Program(
            Command.parse(self.command, self.folder),
            self.folder,
            ScoreReader(len(plan.value_names), listed(self.score), self.score_pattern),
            self.score_file,
            self.arguments,
            self.env,
            inputs,
            listed(self.templates),
            by_epoch=bool(self.curve),
        )
        program.check(plan.space, seeded=bool(plan.noise and plan.noise.seeded))
        return program

    @cached_property
    def key(self) -> str:
        """Follows the settings, the functions and their inputs, wherever they lie."""
        helpers = filter(None, map(self._named, [self.constraints, self.repair]))
        keys = [self.function.swarm_key, *(helper.swarm_key for helper in helpers)]
        return fingerprint([replace(self, folder=Path()), keys])

    @cached_property
    def _plan(self) -> Plan:
        is_named_by_scores = self.objectives == 1 and len(listed(self.score)) > 1
        return Plan(
            Space.from_settings(self.space).parameters,
            objectives=listed(self.score) if is_named_by_scores else self.objectives,
            direction=self.direction,
            constraints=self._named(self.constraints),
            noisy=self.noisy,
            vectorized=self.vectorized,
            curve=self.curve,
            race=self.race,
            timeout=self.timeout,
        )

    def plans(self) -> dict[str, Plan]:
        """A plan for each way of handling constraints, by its label."""
        plan = self._plan
        require(
            len(plan.value_names) <= _MOST_OBJECTIVES,
            f"a study compares fronts of up to {_MOST_OBJECTIVES} objectives",
        )
        changes: dict[str, dict[str, Any]] = {
            "feasibility": {},
            "static": {"penalty": Penalty(self.penalty or 500)},
            "growing": {"penalty": Penalty(self.penalty or 100, growth=0.05)},
            "repair": {"repair": self._named(self.repair)},
        }
        usual: Handling = "repair" if self.repair else "static" if self.penalty else "feasibility"
        ways = listed(self.handling) or [usual]
        require(self.repair or "repair" not in ways, "task.handling=repair needs task.repair")
        return {_LABELS.get(way, way): replace(plan, **changes[way]) for way in ways}


def _as_word(word: Any) -> Any:
    """In a list, YAML reads the placeholder {lr} as a map."""
    is_placeholder = isinstance(word, Mapping) and list(word.values()) == [None]
    return f"{{{next(iter(word))}}}" if is_placeholder else word


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, change in changes.items():
        nested = isinstance(change, Mapping) and isinstance(base.get(name), Mapping)
        merged[name] = _merged(base[name], change) if nested else change
    return merged

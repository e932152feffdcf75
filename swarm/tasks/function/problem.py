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
from swarm.search.plan import Noise, Plan
from swarm.space import Space
from swarm.tasks.function.files import problem_file, read_yaml
from swarm.tasks.function.named import NamedFunction
from swarm.validation import validated

Handling = Literal["feasibility", "static", "growing", "repair"]
_MOST_OBJECTIVES = 31  # moocore's limit for the hypervolume.
_LABELS = {
    "feasibility": "feasibility first",
    "static": "static penalty",
    "growing": "growing penalty",
}


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A function to optimise, with its space and constraints. Paths start from `folder`."""

    title: str
    folder: Path
    objective: str
    space: dict[str, Any]
    budget: int = 1000
    arguments: dict[str, Any] = field(default_factory=dict)
    inputs: list[str] = field(default_factory=list)
    objectives: int | list[str] = 1
    constraints: str | None = None
    repair: str | None = None
    handling: Handling | list[Handling] | None = None
    penalty: float | None = None
    noisy: bool | Noise = False
    vectorized: bool = False

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> "Problem":
        given = {name: value for name, value in settings.items() if value not in (None, {})}
        source = given.pop("problem", None if "objective" in given else "drains")
        stored = {"title": given.get("objective", "").rpartition(":")[2], "folder": Path.cwd()}
        if source:
            path = problem_file(source)
            stored = {"title": path.stem, **read_yaml(path), "folder": path.resolve().parent}
        return validated(cls, _merged(stored, given), "task")

    def _named(self, name: str | None) -> NamedFunction | None:
        return NamedFunction(name, self.folder) if name else None

    @cached_property
    def function(self) -> NamedFunction:
        return NamedFunction(self.objective, self.folder, self.arguments, tuple(self.inputs))

    @cached_property
    def key(self) -> str:
        """Follows the settings, the functions and their inputs, wherever they lie."""
        helpers = filter(None, map(self._named, [self.constraints, self.repair]))
        keys = [self.function.swarm_key, *(helper.swarm_key for helper in helpers)]
        return fingerprint([replace(self, folder=Path()), keys])

    def plans(self) -> dict[str, Plan]:
        """A plan for each way of handling constraints, by its label."""
        plan = Plan(
            Space.from_settings(self.space).parameters,
            objectives=self.objectives,
            constraints=self._named(self.constraints),
            noisy=self.noisy,
            vectorized=self.vectorized,
        )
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


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, change in changes.items():
        nested = isinstance(change, Mapping) and isinstance(base.get(name), Mapping)
        merged[name] = _merged(base[name], change) if nested else change
    return merged

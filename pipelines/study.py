"""A study: resolved settings, checked and turned into a task and its algorithms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from swarm.algorithms import Algorithm, algorithm_from
from swarm.errors import require, unknown
from swarm.extras import require_extra, what_is_lacking
from swarm.fingerprint import fingerprint
from swarm.plugins import is_reference, plugin_names
from swarm.search.earlier import Earlier
from swarm.search.plan import MAX_BUDGET, Stop, check_pace
from swarm.search.warm import best_of_run
from swarm.tasks import Task, task_named
from swarm.tracking import TASK, TITLE, Tracking, Upload
from swarm.validation import validated
from swarm.workers import Workers

# These change how a run goes, but never what it finds.
INCIDENTAL = ("workers", "scheduler", "out", "tracking", "progress")


@dataclass(frozen=True, kw_only=True)
class TrackingSettings:
    """Where a study is put on record."""

    uri: str | None = None
    experiment: str = "swarm"
    patience: float = Tracking.patience
    upload: Upload = Tracking.upload
    evaluation_runs: int = Tracking.evaluation_runs


@dataclass(frozen=True, kw_only=True)
class StudySettings:
    """The settings of a study. conf/common.yaml explains each."""

    task: dict[str, Any]
    data: dict[str, Any] = field(default_factory=dict)
    algorithm: dict[str, Any]
    baselines: list[str | dict[str, Any]] | None
    budget: int | None
    repeats: int | None
    seed: int
    start: list[dict[str, Any]]
    warm_start: str | None
    stop: Stop
    workers: int | Literal["auto"]
    tracking: TrackingSettings
    progress: bool | None
    earlier: str | None = None
    earlier_value: str | list[str] | None = None
    earlier_assume: dict[str, Any] = field(default_factory=dict)
    in_flight: int | None = None
    timeout: float | None = None
    scheduler: str | None = None
    out: str | None = None

    def __post_init__(self) -> None:
        require(
            self.budget is None or 1 <= self.budget <= MAX_BUDGET,
            f"budget must be from 1 to {MAX_BUDGET:,}",
        )
        require(self.repeats is None or self.repeats >= 1, "repeats must be 1 or more")
        check_pace(self.in_flight, self.timeout)
        require(self.seed >= 0, "seed cannot be negative")
        require(self.workers == "auto" or self.workers >= 1, "workers must be 1 or more, or auto")


class LabelledAlgorithm(NamedTuple):
    """An algorithm, and its name in reports if that is not its own."""

    algorithm: Algorithm
    label: str | None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "LabelledAlgorithm":
        """From an algorithm's settings, which may hold a `label`."""
        options = dict(settings)
        label = options.pop("label", None)
        return cls(algorithm_from(options), label)


class Study:
    """A task with the algorithms, budget and seeds that it is to be searched with.

    Its MLflow runs get any further `tags`.

    Attributes:
        settled: The settings that depend on which libraries are installed, as they turned out.
        notes: What was left out or replaced for want of a library, and how to install that.
    """

    def __init__(self, config: Mapping[str, Any], tags: Mapping[str, str] | None = None) -> None:
        self.tags = tags or {}
        settings = validated(StudySettings, config)
        options = dict(settings.task)
        self.task_name = options.pop("name")
        self.task: Task = task_named(self.task_name)(options, settings.data)
        self.settled, self.notes = _settled(self.task, settings)
        self.settings = settings = replace(settings, **self.settled)
        self.budget = settings.budget or self.task.usual_budget
        self.repeats = settings.repeats or self.task.usual_repeats
        self.config = {**config, **self.settled, "budget": self.budget, "repeats": self.repeats}
        self.algorithms = [LabelledAlgorithm.of(settings.algorithm)]
        self.own_baselines: list[str] = []
        known = [*self.task.own_baselines, *plugin_names("algorithm")]
        for entry in (
            self.task.usual_baselines if settings.baselines is None else settings.baselines
        ):
            if not isinstance(entry, str):
                self.algorithms.append(LabelledAlgorithm.of(entry))
            elif entry not in known and not is_reference(entry):
                raise unknown("baseline", entry, known)
            elif entry not in self.task.own_baselines:
                self.algorithms.append(LabelledAlgorithm.of({"name": entry}))
            elif entry not in self.own_baselines:
                if extra := self.task.baseline_extras.get(entry):
                    require_extra(extra, needed_by=f"the baseline {entry}")
                self.own_baselines.append(entry)

    @property
    def title(self) -> str:
        """What the console, reports and MLflow call the study."""
        return f"{self.task_name} on {self.task.subject}"

    @property
    def seeds(self) -> range:
        """The seed of each repeat."""
        return range(self.settings.seed, self.settings.seed + self.repeats)

    def workers(self, most: int | None = None) -> Workers:
        """Where evaluations run. For `workers=auto`, `most` replaces the task's own limit."""
        where = self.settings.scheduler or self.settings.workers
        if where == "auto":
            from loky import cpu_count

            fitting = int(cpu_count()) // self.settings.task.get("threads", 1)
            where = max(1, min(fitting, most or self.task.most_auto_workers))
        return Workers(where, isolated=self.task.may_crash)

    @cached_property
    def source_key(self) -> str:
        """A digest of all files that the study reads: its data and any earlier results."""
        settings = self.settings
        warm = best_of_run(settings.warm_start) if settings.warm_start else None
        sources: list[Any] = [self.task.source_key(), warm]
        if settings.earlier:
            from swarm.search.earlier.sources import digest_of

            sources += [
                digest_of(settings.earlier),
                settings.earlier_value,
                settings.earlier_assume,
            ]
        return fingerprint(sources)

    def earlier(self, case: str) -> Earlier | None:
        """The earlier evaluations that guide the searches of a case, if there are any."""
        own = self.settings
        if not own.earlier:
            return None
        return Earlier(own.earlier, value=own.earlier_value, assume=own.earlier_assume, case=case)

    def key(self, *ignored: str) -> str:
        """A digest of the data and of the settings that matter, apart from `ignored`."""
        settings = vars(self.settings) | {"budget": self.budget, "repeats": self.repeats}
        # Earlier evaluations are part of the source key, by their content.
        left_out = (*INCIDENTAL, *ignored, "earlier", "earlier_value", "earlier_assume")
        kept = {k: v for k, v in settings.items() if k not in left_out}
        # Data is known by its content, wherever it lies.
        data = self.settings.data.items()
        kept["data"] = {k: v for k, v in data if not k.endswith("path")}
        return fingerprint([sorted(kept.items()), self.source_key])

    def tracking(self, **labels: str) -> Tracking:
        """Where the study's runs are recorded, with the `labels` of one search."""
        where = self.settings.tracking
        tags = {TASK: self.task_name, TITLE: self.title, **self.tags}
        # The address may hold a password, and the store has no need of it.
        config = {name: value for name, value in self.config.items() if name != "tracking"}
        return Tracking(**vars(where), config=config, tags=tags, labels=labels)


def _settled(task: Task, settings: StudySettings) -> tuple[dict[str, Any], list[str]]:
    """Spell out the defaults that depend on what is installed, so that they go on record."""
    settled: dict[str, Any] = {"task": {**settings.task, **task.settled}} if task.settled else {}
    notes = list(task.notes)
    for name, extra in task.baseline_extras.items() if settings.baselines is None else ():
        if name in task.usual_baselines and (lacking := what_is_lacking(extra)):
            kept = settled.get("baselines", task.usual_baselines)
            settled["baselines"] = [entry for entry in kept if entry != name]
            notes.append(f"The baseline {name} is left out. It needs {lacking}")
    return settled, notes

"""The studies. A module or package here that defines a `Task` is available under its own name."""

import importlib
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

import pandas as pd

from swarm.arrays import Flags
from swarm.errors import InputError
from swarm.formats import read_json
from swarm.plugins import load_plugin
from swarm.reporting.findings import DataFindings, Findings, StoredFindings, StudyResult
from swarm.search.chain import Chain
from swarm.search.evaluation import Objective
from swarm.search.plan import Plan
from swarm.search.summary import Summary
from swarm.workers import Workers

if TYPE_CHECKING:
    from swarm.reporting.blocks import Section


@dataclass(frozen=True)
class Case:
    """One problem of a study. The study fills the plan's algorithm, budget and seed in.

    `key` changes whenever the objective's values could. `measure` says what they are.
    `variants` are further plans, by label, for the study's own algorithm to compete under.
    Without `has_baselines`, that algorithm is the only one to run. A case that `serves` one of
    the task's own baselines runs only if that is asked for.
    """

    name: str
    objective: Objective | Chain
    plan: Plan
    key: str
    measure: str = "value"
    variants: Mapping[str, Plan] = field(default_factory=dict)
    has_baselines: bool = True
    serves: str | None = None


@dataclass(frozen=True)
class Folders:
    """Where each stage of a run writes."""

    root: Path

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def selection(self) -> Path:
        return self.root / "selection"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def model(self) -> Path:
        return self.root / "model"

    def evaluations(self) -> pd.DataFrame:
        return pd.read_parquet(self.root / "evaluations.parquet")


class TableModel(Protocol):
    def predict(self, data: Any, **reading: Any) -> pd.DataFrame: ...


@runtime_checkable
class ImageModel(Protocol):
    def predict(self, image: Any) -> Flags: ...

    def write_masks(self, source: Path, output: Path) -> int: ...


Model = TableModel | ImageModel


class Task(ABC):
    """A study's own part of each stage. Stages meet only through files, so DVC can run each alone.

    The constructor checks the `task` and `data` settings.
    """

    usual_budget: int = 50
    usual_repeats: int = 3
    usual_baselines: Sequence[str | Mapping[str, Any]] = ("random",)
    own_baselines: ClassVar[Sequence[str]] = ()
    may_crash: ClassVar[bool] = False  # Its objective then always runs in another process.

    @abstractmethod
    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None: ...

    @property
    @abstractmethod
    def subject(self) -> str:
        """What is studied, in a word or two."""

    @abstractmethod
    def source_key(self) -> str:
        """A digest of the files that the study reads."""

    def prepare(self, folders: Folders) -> DataFindings:
        return DataFindings()

    def select(self, folders: Folders, workers: Workers) -> Findings:
        return Findings()

    @abstractmethod
    def cases(self, folders: Folders) -> list[Case]: ...

    def follow_ups(
        self, folders: Folders, searches: Sequence[Summary], workers: Workers
    ) -> list[Case]:
        """Cases that build on the searches. Each is searched once, by the study's own algorithm
        and first seed, within its plan's own budget."""
        return []

    @abstractmethod
    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> StudyResult:
        """Score the searches and baselines. The study's own algorithm and seed come first."""

    @classmethod
    def sections(cls, findings: StoredFindings) -> list["Section"]:
        """The task's part of a report, from stored findings alone.

        By default the `report` module of its package draws it, and is not loaded before.
        """
        return importlib.import_module(f"{cls.__module__}.report").sections(findings)

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> Model:
        raise InputError(f"the task {stored['task']} makes no model")


def headline_of(scores: Mapping[str, float]) -> str:
    return "test " + ", ".join(f"{name} {score:.4g}" for name, score in scores.items())


def task_named(name: str) -> type[Task]:
    return load_plugin("task", name, Task)  # type: ignore[type-abstract]


def model_folder(folder: str | os.PathLike[str]) -> Path:
    path = Path(folder)
    return Folders(path).model if Folders(path).model.is_dir() else path


def load_model(folder: str | os.PathLike[str], learner: str | None = None) -> Model:
    """Open a run's `model` folder, or the run's own. No code that it holds or names is run.

    A model of your own learner needs its `file.py:Class` or `module:Class` again, as `learner`.
    """
    path = model_folder(folder)
    stored = read_json(path / "model.json", "model")
    return task_named(stored["task"]).load_model(path, stored | {"allowed_learner": learner})

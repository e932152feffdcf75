"""The studies. A module or package here that defines a `Task` is available under its own name."""

import importlib
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

import pandas as pd

from swarm.arrays import Flags
from swarm.errors import InputError, require
from swarm.formats import read_json
from swarm.optimize.cases import Case as Case
from swarm.plugins import is_reference, load_plugin
from swarm.reporting.findings import DataFindings, Findings, StoredFindings, StudyResult
from swarm.search.summary import Summary
from swarm.workers import Workers

if TYPE_CHECKING:
    from swarm.reporting.blocks import Section
    from swarm.reporting.comparison import StudySearches
    from swarm.reporting.verdict import Verdict


@dataclass(frozen=True)
class Folders:
    """Where each stage of a run writes.

    Attributes:
        trials: For the files of single evaluations. It lies beside the journal, and lasts as long.
    """

    root: Path
    trials: Path | None = None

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
    """A saved model that predicts for the rows of a table."""

    @property
    def predict(self) -> Callable[..., pd.DataFrame]:
        """Takes a DataFrame or a file, and any options for reading it."""


@runtime_checkable
class ImageModel(Protocol):
    """A saved model that segments images."""

    def predict(self, image: Any) -> Flags: ...

    def write_masks(self, source: Path, output: Path) -> int: ...


Model = TableModel | ImageModel


class Task(ABC):
    """A kind of study: its own part of each stage, from reading the data to the report.

    Stages meet only through files, so that DVC can run each alone. The constructor is given the
    `task` and `data` settings as dicts, and raises an `InputError` if they will not do.

    Attributes:
        usual_budget: The default `budget`. `usual_repeats` and `usual_baselines` are alike.
        most_auto_workers: The most that `workers=auto` starts.
        own_baselines: Names of comparisons that are no search, which `evaluate` scores.
        baseline_extras: For each baseline that needs an optional library, its key in
            `swarm.extras.EXTRAS`. Without it a usual baseline is left out, and a named one refused.
        settled: Those `task` settings that were left to what is installed, as they turned out.
            They are recorded in place of the given ones.
        notes: What a user should know of how they turned out.
        may_crash: Its objective then always runs in another process.
        prepare_uses_settings: Whether its prepared data depends on the `task` settings. If not,
            DVC keeps that data when they change.
    """

    usual_budget: int = 50
    usual_repeats: int = 3
    usual_baselines: Sequence[str | Mapping[str, Any]] = ("random",)
    most_auto_workers: int = 8
    own_baselines: ClassVar[Sequence[str]] = ()
    baseline_extras: ClassVar[Mapping[str, str]] = {}
    settled: Mapping[str, Any] = {}
    notes: Sequence[str] = ()
    may_crash: ClassVar[bool] = False
    prepare_uses_settings: ClassVar[bool] = True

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
        """Read, split and clean the data, and write it to `folders.data`."""
        return DataFindings()

    def workers_for_data(self, folders: Folders) -> int:
        """The most that `workers=auto` starts, given the size of the prepared data."""
        return self.most_auto_workers

    def select(self, folders: Folders, workers: Workers) -> Findings:
        """Choose among the features, and write the choice to `folders.selection`."""
        return Findings()

    @abstractmethod
    def cases(self, folders: Folders) -> list[Case]:
        """The problems to search."""

    def cases_to_check(self) -> list[Case]:
        """The cases without a key, which DVC must check before it calls a study up to date."""
        return []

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
    def verdict(cls, findings: StoredFindings, searches: "StudySearches") -> "Verdict":
        """What the study came to, from its stored findings and searches alone.

        By default the `report` module of its package says, if there is one. Otherwise it is the
        verdict on the searches, under the `headline` of the study's result.
        """
        from swarm.reporting.search_verdict import search_verdict

        if own := cls._of_report_module("verdict"):
            return own(findings, searches)
        verdict = search_verdict(searches)
        headline = findings.values.get("headline") and findings.read(StudyResult).headline
        return replace(verdict, score=headline or verdict.score)

    @classmethod
    def sections(cls, findings: StoredFindings) -> list["Section"]:
        """The task's part of a report, from stored findings alone.

        By default the `report` module of its package draws it, if there is one. A report with no
        section called "Result" gets one with the best points of the searches.
        """
        own = cls._of_report_module("sections")
        return own(findings) if own else []

    @classmethod
    def _of_report_module(cls, name: str) -> Callable[..., Any] | None:
        """The nearest base class's package that has a module `report` supplies the function."""
        for package in (base.__module__ for base in cls.__mro__):
            if hasattr(sys.modules.get(package), "__path__") and find_spec(f"{package}.report"):
                return getattr(importlib.import_module(f"{package}.report"), name, None)
        return None

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> Model:
        """Open the model that `evaluate` saved. `stored` is the content of its model.json."""
        raise InputError(f"the task {stored['task']} makes no model")

    @staticmethod
    def model_requirements(stored: Mapping[str, Any]) -> Iterable[str]:
        """The packages, beyond swarmtune's own, that the model with this model.json needs."""
        return ()


def task_named(name: str) -> type[Task]:
    return load_plugin("task", name, Task)  # type: ignore[type-abstract]


def model_folder(folder: str | os.PathLike[str]) -> Path:
    path = Path(folder)
    return Folders(path).model if Folders(path).model.is_dir() else path


def load_model(folder: str | os.PathLike[str], learner: str | None = None) -> Model:
    """Open a saved model. No code that it holds or names is run.

    Args:
        folder: A run's `model` folder, or the run's own.
        learner: For a model of your own learner, its `file.py:Class` or `module:Class` again.

    Raises:
        InputError: The folder holds no model, a damaged one, or one of a newer release.
    """
    path = model_folder(folder)
    stored = read_json(path / "model.json", "model")
    require(
        not is_reference(stored["task"]),
        f"{path} names code to run; a model's task must be built in or an entry point",
    )
    return task_named(stored["task"]).load_model(path, stored | {"allowed_learner": learner})

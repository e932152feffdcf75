"""Findings: the typed values that the stages of a study leave for later stages and its report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar, get_args, get_type_hints

import pandas as pd

from swarm.formats import read_json, write_json

T = TypeVar("T")
Kind = TypeVar("Kind", bound="Findings")

# Marks a field from which no row, cell, reading or image can be recovered. Only such fields go to
# a tracking server.
Shared = Annotated[T, "shared"]
_WITHHELD = {"swarm.withheld": True}  # Stored in place of each value that was not sent.


class WithheldError(LookupError):
    """A finding was read that had not been sent to the tracking server."""


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What one stage of a study found. A subclass declares the fields.

    A field holds a DataFrame, a value that JSON can hold, or nested `Findings` with no DataFrame.
    It is private unless its type is `Shared[...]`. Its name is its name in storage, so never rename
    one, and give a new one a default. The stages of one study must not use a name twice.
    """

    def values(self) -> dict[str, Any]:
        """Return the fields by name, without the optional ones that are None."""
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        optional = {f.name for f in fields(self) if f.default is None}
        return {
            name: value.values() if isinstance(value, Findings) else value
            for name, value in values.items()
            if value is not None or name not in optional
        }

    def stored(self) -> "StoredFindings":
        """Return the untyped form, in which the findings of several stages can be joined."""
        return StoredFindings(self.values(), frozenset(self.shared_paths()))

    def save(self, folder: Path) -> None:
        """Write `findings.json`, and a Parquet file for each table, into `folder`."""
        self.stored().save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote. Raises `InputError` if it is missing or damaged."""
        return StoredFindings.load(folder).read(cls)

    def shared_paths(self) -> Iterator[str]:
        """Yield the dotted name of each field that may go to a tracking server."""
        for name, hint in get_type_hints(type(self), include_extras=True).items():
            if isinstance(value := getattr(self, name), Findings):
                yield from (f"{name}.{path}" for path in value.shared_paths())
            elif "shared" in get_args(hint):
                yield name

    if not TYPE_CHECKING:  # A type checker would take this to mean that any attribute exists.

        def __getattribute__(self, name):
            value = super().__getattribute__(name)
            if isinstance(value, dict) and value.keys() == _WITHHELD.keys():
                raise WithheldError(name)
            return value


@dataclass(frozen=True)
class StoredFindings:
    """The findings of any stages of a study, as files and MLflow hold them.

    Args:
        values: Tables and plain values, by the name of their field.
        shared: The dotted paths of the values that may go to a tracking server.
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    shared: frozenset[str] = frozenset()

    def __or__(self, other: "StoredFindings") -> "StoredFindings":
        shared = {path for path in self.shared if path.partition(".")[0] not in other.values}
        return StoredFindings({**self.values, **other.values}, other.shared | shared)

    def read(self, kind: type[Kind]) -> Kind:
        """Return the fields of `kind`. Reading one that was withheld raises `WithheldError`."""
        hints = get_type_hints(kind)
        values = {name: value for name, value in self.values.items() if name in hints}
        for name, value in values.items():
            is_nested = isinstance(hints[name], type) and issubclass(hints[name], Findings)
            if is_nested and value != _WITHHELD:
                values[name] = StoredFindings(value).read(hints[name])
        return kind(**values)

    def without_private(self) -> "StoredFindings":
        """Return what a tracking server may hold: each private value is replaced by a marker."""

        def masked(path: str, value: Any) -> Any:
            if path in self.shared or (isinstance(value, list | dict) and not value):
                return value
            if any(shared.startswith(f"{path}.") for shared in self.shared):
                return {name: masked(f"{path}.{name}", part) for name, part in value.items()}
            return _WITHHELD

        return StoredFindings({k: masked(k, v) for k, v in self.values.items()}, self.shared)

    def save(self, folder: Path) -> None:
        """Write `findings.json`, and a Parquet file for each table, into `folder`."""
        tables = {k: v for k, v in self.values.items() if isinstance(v, pd.DataFrame)}
        facts = {k: v for k, v in self.values.items() if k not in tables}
        index = {"facts": facts, "tables": list(tables), "shared": sorted(self.shared)}
        write_json(folder / "findings.json", index, "study")
        for name, table in tables.items():
            table.to_parquet(folder / f"{name}.parquet", index=False)

    @classmethod
    def load(cls, folder: Path) -> "StoredFindings":
        """Read what `save` wrote. Raises `InputError` if it is missing or damaged."""
        index = read_json(folder / "findings.json", "study")
        tables = {name: pd.read_parquet(folder / f"{name}.parquet") for name in index["tables"]}
        # Version 1 marked nothing as shared.
        return cls(index["facts"] | tables, frozenset(index.get("shared", ())))


def without_markers(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return nested `values` without those that stand for something withheld."""
    return {
        name: without_markers(value) if isinstance(value, Mapping) else value
        for name, value in values.items()
        if value != _WITHHELD
    }


@dataclass(frozen=True, kw_only=True)
class StudyInfo(Findings):
    """Which study some findings belong to.

    `searches` are the identities of its searches. Studies with one `pool` are reported together.
    """

    title: Shared[str]
    task: Shared[str | None] = None
    searches: Shared[list[str] | None] = None
    pool: Shared[str | None] = None


@dataclass(frozen=True, kw_only=True)
class DataFindings(Findings):
    """What a study found on reading its data.

    The `notes` are printed first, and may quote cells. The `warnings` stand beside a score that
    they make doubtful; they may name columns, but never quote a cell.
    """

    notes: list[str] = field(default_factory=list)
    warnings: Shared[list[str]] = field(default_factory=list)
    data_fingerprint: Shared[str | None] = None


@dataclass(frozen=True, kw_only=True)
class TableFindings(DataFindings):
    """What became of a table: the rows that each step removed, class counts and sample traces."""

    target: Shared[str]
    cleaning: Shared[pd.DataFrame]
    label_traces: pd.DataFrame
    classes: pd.DataFrame | None = None
    sensor_traces: pd.DataFrame | None = None


@dataclass(frozen=True, kw_only=True)
class StudyMetrics(Findings):
    """The contents of `metrics.json`. A subclass adds the task's scores."""

    best_params: Shared[dict[str, Any] | None]


@dataclass(frozen=True, kw_only=True)
class ModelMetrics(StudyMetrics):
    """A model's parameters, and its scores by the name of their metric."""

    best_params: Shared[dict[str, Any]]
    test: Shared[dict[str, float]]
    validation: Shared[dict[str, float] | None] = None
    test_on_unseen_groups: Shared[dict[str, float] | None] = None


@dataclass(frozen=True, kw_only=True)
class StudyResult(Findings):
    """What `Task.evaluate` returns.

    A subclass may add a table `scores`, with a row for each method, case and seed. It is pooled
    when several studies are reported together.

    Attributes:
        metrics: The contents of `metrics.json`.
        headline: The first line of the verdict, unless the task writes a verdict of its own.
        exports: The names of the tables that also go into the run's folder as CSV files.
    """

    metrics: StudyMetrics
    headline: str = ""
    exports: Shared[list[str]] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class FinalModel(Findings):
    """The search that the final model came from, and what that model is made of."""

    method: Shared[str]
    seed: Shared[int]
    features: Shared[list[str] | None] = None
    networks: Shared[int | None] = None


@dataclass(frozen=True, kw_only=True)
class ModelResult(StudyResult):
    """The evaluation of a table model by its `metric`, beside the `scores` of every method.

    `group_unit` says what the split's groups are, such as "files".
    """

    metrics: ModelMetrics
    metric: Shared[str]
    final: FinalModel
    scores: Shared[pd.DataFrame]
    group_unit: Shared[str | None] = None

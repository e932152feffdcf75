"""The settings of a table study. conf/data/files.yaml explains each."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from swarm.errors import require

Name = TypeVar("Name", bound=str)
CalendarPart = Literal["hour", "weekday", "day_of_month", "day_of_year", "trend"]
# More folds leave each fit more rows, which matters most where they are few and cheap to fit.
_FOLDS_UP_TO_ROWS = {25_000: 5, 150_000: 3}


@dataclass(frozen=True, kw_only=True)
class Dedup:
    """The settings of deduplication, under `data.dedup`."""

    window: int = 100
    key: str | list[str] | None = None
    passes: list[str | list[str]] = field(default_factory=list)
    tolerance: float | dict[str, float] = 0.0
    weigh: bool = True

    def __post_init__(self) -> None:
        require(self.window >= 0, "data.dedup.window cannot be negative")


@dataclass(frozen=True, kw_only=True)
class FrostSimulation:
    """The size and the seed of the simulated frost logs, under `data.simulate`."""

    rows: int
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class DataSettings:
    """The settings under `data`. Raises InputError if they contradict one another."""

    name: str | None = None
    path: str | None = None
    simulate: FrostSimulation | None = None
    bundled: Literal["power_plant", "khan", "haute_borne"] | None = None
    layout: Literal["cmapss"] | None = None
    test_path: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None

    target: str | None = None
    kind: Literal["auto", "classes", "numbers"] = "auto"
    order: list[str] = field(default_factory=list)
    positive: str | None = None
    weight: str | None = None
    match_case: bool = False
    missing: list[float | str] | float | str | None = None
    censored: Literal["limit", "half", "drop"] | None = None
    drop: list[str] | str = field(default_factory=list)
    keep: list[str] | str = field(default_factory=list)
    categorical: list[str] | str = field(default_factory=list)
    calendar: list[CalendarPart] | None = None

    group: str | None = None
    time: str | list[str] | None = None
    day_first: bool | None = None
    split: Literal["groups", "blocks", "random"] = "groups"
    test_share: float = 0.25
    folds: int | Literal["auto"] = 3
    seed: int = 0

    min_rows: int = 0
    dedup: Dedup = field(default_factory=Dedup)
    undersample: float = 1.0
    clean_first: bool = False
    selection: Literal["rfe", "swarm"] = "rfe"
    feature_counts: Literal["auto"] | list[int | Literal["all"]] = "auto"

    def __post_init__(self) -> None:
        require(self.location or self.simulate, "data.path is not set: name a file or a folder")
        require(
            not (self.path and self.simulate),
            "this data config is a simulation with its own cleaning; use data=files with a path",
        )
        require(
            not (self.path and self.bundled),
            "this data config names a bundled set; use data=files with a path",
        )
        require(self.target, "data.target is not set: name the column to predict")
        require(0 < self.test_share < 1, "data.test_share must lie between 0 and 1")
        require(self.fold_count(0) >= 1, "data.folds must be 1 or more, or auto")
        require(self.seed >= 0, "data.seed cannot be negative")
        require(0 < self.undersample <= 1, "data.undersample is the share to keep: above 0, to 1")
        require(
            not (self.split == "random" and (self.time or self.test_path)),
            "data.split=random cannot be combined with data.time or data.test_path",
        )
        counts = ["all"] if self.feature_counts == "auto" else self.feature_counts
        require(
            counts and all(count == "all" or int(count) >= 1 for count in counts),
            "data.feature_counts needs counts of 1 or more",
        )

    def fold_count(self, rows: int) -> int:
        """Return the number of validation folds for a table with this many training rows."""
        if self.folds != "auto":
            return self.folds
        return next((folds for most, folds in _FOLDS_UP_TO_ROWS.items() if rows <= most), 1)

    @property
    def missing_values(self) -> list[float | str]:
        """The values that `missing` names, as a list."""
        if self.missing is None:
            return []
        return self.missing if isinstance(self.missing, list) else [self.missing]

    @property
    def location(self) -> str | None:
        """The path of the user's data or of the bundled set, or None for a simulation."""
        bundled = Path(__file__).parent / "bundled" / f"{self.bundled}.csv.xz"
        return self.path or (str(bundled) if self.bundled else None)

    @property
    def title(self) -> str:
        """What reports call the data."""
        return self.name or Path(self.path or "simulated").resolve().name.split(".")[0]


def listed(names: Name | list[Name] | None) -> list[Name]:
    """A setting that is one name, several or none, as a list."""
    return [names] if isinstance(names, str) else list(names or [])

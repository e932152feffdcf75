"""The settings of the qPCR study. conf/task/qpcr.yaml and conf/data/plate.yaml explain each."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from swarm.curves.objective import Fitness
from swarm.data.cells import Names
from swarm.errors import require

EFFICIENCY_RANGE = (0.5, 1.3)  # Outside it an assay or its standards have failed.


@dataclass(frozen=True, kw_only=True)
class QpcrSettings:
    """The `task` settings of `task=qpcr`."""

    model: Literal["auto", "double_sigmoid", "logistic4", "logistic5"] = "auto"
    cq: Literal["auto", "normalised", "threshold", "sdm", "cy0"] = "auto"
    threshold: float | dict[str, float] | None = None
    baseline: tuple[float, float] | None = None
    least_rise: float | None = None
    replicate_gap: float = 0.5
    drop_outliers: bool = False
    internal_standard: str | None = None
    references: list[str] | str = field(default_factory=list)
    calibrator: str | None = None
    efficiency: float | dict[str, float] | None = None
    fitness: Fitness | list[Fitness] = "sse"
    bounds: dict[str, tuple[float, float]] = field(default_factory=dict)
    solve_linear: bool = True
    patience: tuple[int, int] = (3, 10)
    min_gain: float | None = None

    def __post_init__(self) -> None:
        require(
            all(level > 0 for level in _each(self.threshold)), "task.threshold must be above zero"
        )
        low, high = EFFICIENCY_RANGE
        require(
            all(low <= efficiency <= high for efficiency in _each(self.efficiency)),
            f"task.efficiency is from {low} to {high}: 0.95 is 95%, and 1 a doubling in each cycle",
        )
        require(
            not self.baseline or self.baseline[0] < self.baseline[1],
            "task.baseline is [first cycle, last cycle]",
        )
        require(self.fitness, "task.fitness is empty")
        require(1 <= self.patience[0] <= self.patience[1], "task.patience is [least, most]")
        require(
            bool(self.references) == bool(self.calibrator),
            "relative expression needs both task.references and task.calibrator",
        )

    @property
    def method(self) -> str:
        """The kind of Cq that the results rest on."""
        if self.cq != "auto":
            return self.cq
        return "normalised" if self.threshold is None else "threshold"

    @property
    def uses_threshold(self) -> bool:
        """Whether that Cq depends on a threshold, and so compares only between equal ones."""
        return self.method in ("normalised", "threshold")


def _each(setting: float | dict[str, float] | None) -> list[float]:
    if isinstance(setting, dict):
        return list(setting.values())
    return [] if setting is None else [setting]


def by_target(setting: float | dict[str, float] | None, targets: pd.Series, name: str) -> pd.Series:
    """A setting's value for each of `targets`, or NaN. Raises `InputError` if it names another."""
    if not isinstance(setting, dict):
        return pd.Series(setting, targets.index, float)
    known = Names(targets.unique())
    given = {known.find(target, f"target in {name}"): value for target, value in setting.items()}
    return targets.map(given).astype(float)


@dataclass(frozen=True, kw_only=True)
class SimulatedPlate:
    """The settings of `data.simulate`: the seed, and how many unknown samples to draw."""

    seed: int = 0
    samples: int = 8


@dataclass(frozen=True, kw_only=True)
class PlateSettings:
    """The `data` settings of `task=qpcr`."""

    name: str | None = None
    path: str | None = None
    channels: dict[str, str] = field(default_factory=dict)
    simulate: SimulatedPlate | None = None
    skip: list[str] = field(default_factory=list)
    samples: str | list[dict[str, Any]] | None = None
    header: bool | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None

    def __post_init__(self) -> None:
        sources = sum(map(bool, (self.path, self.channels, self.simulate)))
        require(sources, "data.path is not set: name a file or a folder")
        require(sources == 1, "set one of data.path, data.channels and data.simulate")

    @property
    def title(self) -> str:
        path = self.path or next(iter(self.channels.values()), "simulated")
        return self.name or Path(path).resolve().name.split(".")[0]

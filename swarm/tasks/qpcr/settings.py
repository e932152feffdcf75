"""The settings of the qPCR study. conf/task/qpcr.yaml and conf/data/plate.yaml explain each."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from swarm.curves.objective import Fitness
from swarm.errors import require


@dataclass(frozen=True, kw_only=True)
class QpcrSettings:
    """The `task` settings of `task=qpcr`."""

    model: Literal["auto", "double_sigmoid", "logistic4", "logistic5"] = "auto"
    cq: Literal["threshold", "sdm", "cy0"] = "threshold"
    threshold: float | dict[str, float] | None = None
    baseline: tuple[float, float] | None = None
    least_rise: float | None = None
    replicate_gap: float = 0.5
    drop_outliers: bool = False
    internal_standard: str | None = None
    references: list[str] | str = field(default_factory=list)
    calibrator: str | None = None
    fitness: Fitness | list[Fitness] = "sse"
    bounds: dict[str, tuple[float, float]] = field(default_factory=dict)
    solve_linear: bool = True
    patience: tuple[int, int] = (3, 10)
    min_gain: float | None = None

    def __post_init__(self) -> None:
        given = self.threshold
        levels = given.values() if isinstance(given, dict) else [1 if given is None else given]
        require(all(level > 0 for level in levels), "task.threshold must be above zero")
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

"""The settings of the boosting study. conf/task/boosting.yaml explains each."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from swarm.errors import require, unknown
from swarm.models.metrics import METRICS
from swarm.models.priors import TREES
from swarm.parameters import Int, Parameter
from swarm.space import Space, free_entries

DEFAULT_TREES = 100


@dataclass(frozen=True, kw_only=True)
class BoostingSettings:
    library: Literal["xgboost", "lightgbm"] = "xgboost"
    metric: str = "auto"
    space: dict[str, Any]
    fixed: dict[str, Any] = field(default_factory=dict)
    patience: int | None = 40
    race: bool | float = True
    good_starts: bool = True
    coarse_rows: int | None = 10_000
    bins: int = 256
    threads: int = 1

    def __post_init__(self) -> None:
        if self.metric not in ("auto", *METRICS):
            raise unknown("metric", self.metric, METRICS)
        require(self.patience is None or self.patience >= 1, "task.patience must be 1 or more")
        require(self.bins >= 2 and self.threads >= 1, "task.bins or task.threads is too low")
        require(self.searched, f"the search space needs a parameter besides {TREES}")
        require(self.trees[0] >= 1, f"{TREES} must be 1 or more")

    @cached_property
    def _parameters(self) -> dict[str, Parameter]:
        return Space.from_settings(free_entries(self.space, self.fixed)).parameters

    @property
    def searched(self) -> dict[str, Parameter]:
        return {name: entry for name, entry in self._parameters.items() if name != TREES}

    @property
    def trees(self) -> tuple[int, int]:
        """The range in which the best number of trees is read off each fit."""
        count = self.fixed.get(TREES, DEFAULT_TREES)
        entry = self._parameters.get(TREES) or Int(count, count)
        require(isinstance(entry, Int), f"{TREES} takes a range of type int")
        return int(entry.axis.low), int(entry.axis.high)

"""The settings of the CNN study. conf/task/cnn.yaml explains each."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from swarm.arrays import Params
from swarm.errors import require, unknown
from swarm.models.metrics import METRICS, Metric
from swarm.parameters import Choice, Parameter
from swarm.space import Space, free_entries
from swarm.tasks._torch import Device
from swarm.tasks.cnn.network import TAPS, NetworkSettings

_RMSE = METRICS["rmse"]
SCORES: dict[str, Metric] = {
    "mse": _RMSE._replace(name="mse", formula=lambda *given: _RMSE.score(*given) ** 2),
    **{name: METRICS[name] for name in ("rmse", "mae", "r2")},
}
_TUNABLE = [name for name in NetworkSettings._fields if name != "seed"]
_FEWEST_STEPS = 16  # In an epoch: a small table gets smaller batches.
_SMALLEST_BATCH = 8
_RULES = {
    "learning_rate": (lambda rate: rate > 0, "above zero"),
    "hidden": (lambda width: width >= 1 and width == int(width), "a whole number from 1 up"),
    "dropout": (lambda share: 0 <= share < 1, "from 0 to below 1"),
    "weight_decay": (lambda decay: decay >= 0, "zero or more"),
}


@dataclass(frozen=True, kw_only=True)
class FinalTraining:
    """The settings of `task.final`: the winner's training on all the fitted rows."""

    epochs: int = 100
    patience: int | None = 10
    seeds: int = 3


@dataclass(frozen=True, kw_only=True)
class CnnSettings:
    """The `task` settings of `task=cnn`."""

    front: Literal["flat", "pooled"] = "flat"
    channels: int = 8
    metric: Literal["mse", "rmse", "mae", "r2"] = "mse"
    space: dict[str, Any]
    fixed: dict[str, Any] = field(default_factory=dict)
    batch: int = 128
    average: bool = True
    warm_up: int = 50
    best_epoch: bool = True
    epochs: int = 16
    share: float = 0.3
    race: bool = True
    final: FinalTraining = field(default_factory=FinalTraining)
    device: Device = "auto"

    def __post_init__(self) -> None:
        counts = (self.channels, self.batch, self.epochs, self.final.epochs, self.final.seeds)
        require(min(counts) >= 1, "task.channels, batch, epochs and seeds must be 1 or more")
        require(0 < self.share <= 1, "task.share is above 0, and up to 1")
        for name in [*self.searched, *self.fixed]:
            if name not in _TUNABLE:
                raise unknown("parameter", name, _TUNABLE)
        for name, (is_sound, rule) in _RULES.items():
            values = self._extremes(name)
            is_number = all(isinstance(value, int | float) for value in values)
            require(is_number and all(map(is_sound, values)), f"{name} must be {rule}")
        size = self.channels * TAPS
        require(
            "kernel" not in self.searched or self.searched["kernel"].size == size,
            f"a kernel of {self.channels} channels needs size: {size}",
        )

    @cached_property
    def searched(self) -> dict[str, Parameter]:
        return Space.from_settings(free_entries(self.space, self.fixed)).parameters

    def _extremes(self, name: str) -> list[Any]:
        if name not in self.searched:
            return [self.fixed.get(name, NetworkSettings._field_defaults[name])]
        parameter = self.searched[name]
        return list(parameter.options if isinstance(parameter, Choice) else parameter.axis[:2])

    @property
    def widest(self) -> int:
        """The most hidden units that a candidate can have."""
        return int(max(self._extremes("hidden")))

    def batch_for(self, rows: int) -> int:
        """The batch size for a table of so many rows."""
        return min(self.batch, max(rows // _FEWEST_STEPS, _SMALLEST_BATCH))

    def member(self, params: Params, seed: int = 0) -> NetworkSettings:
        """The hyperparameters of a candidate, with those that are fixed."""
        member = NetworkSettings(**self.fixed | params, seed=seed)
        return member._replace(hidden=round(member.hidden))

    def loss(self, error: Any, spread: float, variance: float) -> Any:
        """Convert a mean error on the standardised target to the metric's loss."""
        if self.metric == "r2":
            return error / variance
        return error**0.5 * spread if self.metric == "rmse" else error * spread**self.power

    @property
    def power(self) -> int:
        """The power of the absolute error whose mean the metric needs."""
        return 1 if self.metric == "mae" else 2

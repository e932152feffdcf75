"""The settings of the U-Net study. conf/task/unet.yaml explains each."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from swarm.errors import require, unknown
from swarm.parameters import Float
from swarm.space import Space, free_entries
from swarm.tasks._segmentation.settings import SegmentationSettings
from swarm.tasks._torch import Device

_TUNABLE = ("learning_rate", "weight_decay")


@dataclass(frozen=True, kw_only=True)
class ShortTrainingSettings:
    """The settings of `task.search`: the short training of each candidate."""

    width: int = 64
    images: int = 400
    epochs: int = 6
    inherited_epochs: int = 3
    radius: float = 0.1


@dataclass(frozen=True, kw_only=True)
class UnetSettings(SegmentationSettings):
    """The `task` settings of `task=unet`."""

    space: dict[str, Any]
    search: ShortTrainingSettings = field(default_factory=ShortTrainingSettings)
    channels: int = 16
    batch: int = 16
    members: int = 3
    epochs: int = 50
    patience: int | None = None
    device: Device = "auto"

    def __post_init__(self) -> None:
        counts = (self.channels, self.batch, self.members, self.epochs, self.search.images)
        require(
            min(counts) >= 1, "task.channels, batch, members, epochs and images must be 1 or more"
        )
        require(self.search.width >= 32, "task.search.width must be 32 or more")
        require(
            0 <= self.search.inherited_epochs < self.search.epochs,
            "task.search.inherited_epochs must be fewer than task.search.epochs",
        )
        for name, parameter in self.domain.parameters.items():
            if name not in _TUNABLE:
                raise unknown("parameter", name, _TUNABLE)
            require(
                isinstance(parameter, Float) and parameter.low >= 0,
                f"{name} takes a range of floats from zero up",
            )

    @cached_property
    def domain(self) -> Space:
        return Space.from_settings(free_entries(self.space))

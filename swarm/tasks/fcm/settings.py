"""The settings of the fuzzy c-means study. conf/task/fcm.yaml explains each."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from swarm.arrays import Params
from swarm.errors import require, unknown
from swarm.parameters import Parameter
from swarm.space import Space, free_entries
from swarm.tasks._segmentation.settings import SegmentationSettings
from swarm.tasks.fcm.features import MemberSettings
from swarm.tasks.fcm.member import Refinement
from swarm.validation import validated


@dataclass(frozen=True, kw_only=True)
class FcmSettings(SegmentationSettings):
    """The `task` settings of `task=fcm`."""

    members: dict[str, dict[str, Any] | None]
    usual: dict[str, Any] = field(default_factory=dict)
    space: dict[str, Any] | None = None
    images: int = 200
    race: bool | float = False
    refinement: Refinement | None = None

    def __post_init__(self) -> None:
        require(self.names, "task.members is empty")
        require(self.images >= 1, "task.images must be 1 or more")
        for name in set(self.space or ()) - set(vars(MemberSettings())):
            raise unknown("parameter", name, vars(MemberSettings()))
        for member in self.names:
            self.member_settings(member, {})
        if self.refinement:
            self.refinement.plan(np.zeros(6), 0)

    @cached_property
    def names(self) -> list[str]:
        return [name for name, own in self.members.items() if own is not None]

    def searched(self, member: str) -> dict[str, Parameter]:
        """The space of one member's search, which lacks what that member fixes."""
        free = free_entries(self.space or {}, self.members[member] or ())
        return Space.from_settings(free).parameters if free else {}

    def member_settings(self, member: str, params: Params) -> MemberSettings:
        """One member's settings: what it fixes, else `params`, else the usual."""
        return validated(
            MemberSettings, self.usual | params | (self.members[member] or {}), "task.members"
        )

"""The settings that the segmentation studies share. docs/images.md explains the clean-up."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from swarm.errors import require, unknown
from swarm.images.cleanup import VOTES, Cleanup, Vote
from swarm.parameters import Choice, Parameter
from swarm.space import Space, free_entries
from swarm.validation import validated


@dataclass(frozen=True, kw_only=True)
class CleanupSettings:
    """The settings of `task.cleanup`. `usual` starts the search, and serves without one."""

    space: dict[str, Any] = field(default_factory=dict)
    usual: dict[str, Any] = field(default_factory=dict)
    vote: Vote | None = None
    budget: int = 60
    hand_over: Literal["sound", "best"] = "sound"

    def __post_init__(self) -> None:
        require(self.budget >= 1, "task.cleanup.budget must be 1 or more")
        for name in {*self.searched} - {"vote", *vars(Cleanup())}:
            raise unknown("clean-up step", name, vars(Cleanup()))
        validated(Cleanup, self.usual, "task.cleanup.usual")

    @property
    def usual_with_vote(self) -> dict[str, Any]:
        return self.usual | {"vote": self.vote or VOTES[0]}

    @cached_property
    def searched(self) -> dict[str, Parameter]:
        entries = free_entries(self.space)
        votes = {"vote": Choice([self.vote] if self.vote else VOTES)}
        return (Space.from_settings(entries).parameters if entries else {}) | votes


@dataclass(frozen=True, kw_only=True)
class SegmentationSettings:
    """The `task` settings that fcm and unet share."""

    width: int | None = None
    cleanup: CleanupSettings = field(default_factory=CleanupSettings)

    @property
    def working_width(self) -> int:
        """The width to which images are stretched."""
        return self.usual_width if self.width is None else self.width

    @property
    def usual_width(self) -> int:
        return 128

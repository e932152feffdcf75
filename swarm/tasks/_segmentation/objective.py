"""The objective of the search for a vote and a clean-up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm.arrays import Array, Flags, Params
from swarm.candidates.outcome import Score
from swarm.images.cleanup import VOTES, Cleanup, voted
from swarm.images.collection import ImageSubset
from swarm.images.ensemble import EnsembleMember
from swarm.images.scores import overlap

_MOST_IMAGES = 300  # Bounds the time of one evaluation.


def mean_dice(masks: Iterable[Flags], truths: Flags) -> float:
    """The mean over images of each mask's Dice against its true one."""
    return float(np.mean([overlap(*pair)["dice"] for pair in zip(masks, truths, strict=True)]))


@dataclass(frozen=True)
class CleanupObjective:
    """One minus the validation Dice, as a function of the vote and the clean-up.

    It holds the masks under each vote as packed bits, so that an evaluation runs no member.
    """

    masks: Mapping[str, Array]
    truths: Array
    member_dice: Sequence[float]
    usual: Mapping[str, Any]

    @classmethod
    def of(
        cls, members: Sequence[EnsembleMember], validation: ImageSubset, usual: Mapping[str, Any]
    ) -> "CleanupObjective":
        """Run the members on the validation images, and vote in every way."""
        validation = validation.first(_MOST_IMAGES)
        images, truths = validation.images(), validation.masks()
        each = [member(images) for member in members]
        dice = [mean_dice((voted([own], "mean") for own in maps), truths) for maps in each]
        masks = {
            str(vote): np.array(
                [np.packbits(voted(own, vote, dice), -1) for own in zip(*each, strict=True)]
            )
            for vote in VOTES
        }
        return cls(masks, np.packbits(truths, -1), dice, usual)

    @property
    def swarm_key(self) -> list[Any]:
        return [self.masks, self.truths, self.usual]

    def __call__(self, params: Params) -> Score:
        steps = {**self.usual, **params}
        masks, truths = (
            np.unpackbits(m, -1).view(bool) for m in (self.masks[steps.pop("vote")], self.truths)
        )
        dice = mean_dice(map(Cleanup(**steps), masks), truths)
        return Score(1 - dice, notes={"member_dice": np.array(self.member_dice)})

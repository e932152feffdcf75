"""The objective of the search for a vote and a clean-up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from swarm.arrays import Array, Flags, Floats, Params
from swarm.candidates.outcome import Score
from swarm.images.cleanup import Cleanup, voted
from swarm.images.collection import ImageSubset
from swarm.images.ensemble import EnsembleMember
from swarm.images.opencv import cv2
from swarm.images.pixels import CANVAS
from swarm.images.scores import overlap

_MOST_IMAGES = 300  # Bounds the time of one evaluation.
# In standard errors. On ISIC 2017, winners with less were worse than the usual steps on new images.
_CLEAR_LEAD = 2


def dice_by_image(masks: Iterable[Flags], truths: Flags) -> Floats:
    """Each mask's Dice against its true one."""
    return np.array([overlap(*pair)["dice"] for pair in zip(masks, truths, strict=True)])


def mean_dice(masks: Iterable[Flags], truths: Flags) -> float:
    """The mean of `dice_by_image`."""
    return float(dice_by_image(masks, truths).mean())


@dataclass(frozen=True)
class CleanupObjective:
    """One minus the validation Dice, as a function of the vote and the clean-up.

    It holds each image's map from each member, so that an evaluation runs no member. Its notes
    say whether a candidate `leads_clearly` over the `usual` vote and steps, image by image.
    """

    maps: Array
    truths: Array
    member_dice: Sequence[float]
    usual: Mapping[str, Any]

    @classmethod
    def of(
        cls, members: Sequence[EnsembleMember], validation: ImageSubset, usual: Mapping[str, Any]
    ) -> "CleanupObjective":
        """Run the members on the validation images."""
        validation = validation.first(_MOST_IMAGES)
        images, truths = validation.images(), validation.masks()
        each = [member(images) for member in members]
        dice = [mean_dice((voted([own], "mean") for own in maps), truths) for maps in each]
        maps = np.array([list(map(_reduced, own)) for own in zip(*each, strict=True)])
        return cls(maps, np.packbits(truths, -1), dice, usual)

    @property
    def swarm_key(self) -> list[Any]:
        return [self.maps, self.truths, self.usual]

    def __call__(self, params: Params) -> Score:
        dice = self._dice(params)
        gains = dice - self._usual_dice
        error = gains.std(ddof=1) / len(gains) ** 0.5 if len(gains) > 1 else np.inf
        notes = {
            "member_dice": np.array(self.member_dice),
            "usual_dice": float(self._usual_dice.mean()),
            "leads_clearly": bool(gains.mean() > _CLEAR_LEAD * error),
        }
        return Score(1 - float(dice.mean()), notes=notes)

    @cached_property
    def _usual_dice(self) -> Floats:
        return self._dice({})

    def _dice(self, params: Params) -> Floats:
        steps = {**self.usual, **params}
        vote, cleanup = steps.pop("vote"), Cleanup(**steps)
        probabilities = (list(own / np.float32(255)) for own in self.maps)
        masks = (cleanup.of_vote(own, vote, self.member_dice) for own in probabilities)
        return dice_by_image(masks, np.unpackbits(self.truths, -1).view(bool))


def _reduced(probabilities: Array) -> Array:
    """A map in 8 bits and no larger than the canvas, which bounds what a worker is sent."""
    if probabilities.shape[1] > CANVAS.width:
        probabilities = cv2.resize(probabilities, CANVAS, interpolation=cv2.INTER_LINEAR)
    return cv2.convertScaleAbs(probabilities, alpha=255)

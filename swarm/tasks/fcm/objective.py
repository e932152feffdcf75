"""The objective of the search for a member's features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarm.arrays import Ints, Params
from swarm.candidates.outcome import Score
from swarm.images.cleanup import Cleanup
from swarm.images.collection import ImageSubset
from swarm.models.cross_validation import fold_order
from swarm.tasks._segmentation.objective import mean_dice
from swarm.tasks.fcm.member import FuzzyMember
from swarm.tasks.fcm.settings import FcmSettings

_MOST_FOLDS = 10  # Most candidates are pruned after one. Smaller folds mislead the search.
_FEWEST_IMAGES_A_FOLD = 10  # On fewer, one failed image would decide.


@dataclass(frozen=True)
class MemberLoss:
    """One minus a member's Dice, under the usual clean-up. Its centres are left unrefined.

    It yields the loss so far after each fold of images, so that a poor candidate can be pruned.
    """

    settings: FcmSettings
    member: str
    subset: ImageSubset

    @cached_property
    def folds(self) -> list[Ints]:
        """The places in `subset` of each fold's images."""
        count = np.clip(len(self.subset) // _FEWEST_IMAGES_A_FOLD, 1, _MOST_FOLDS)
        return np.array_split(np.arange(len(self.subset)), count)

    def __call__(self, params: Params) -> Iterator[Score]:
        member = FuzzyMember(self.settings.member_settings(self.member, params))
        cleanup = Cleanup(**self.settings.cleanup.usual)
        losses: dict[int, float] = {}
        for fold in fold_order(params, len(self.folds)):
            maps = member(self.subset.images(self.folds[fold]))
            masks = (cleanup.of_vote([own], "mean") for own in maps)
            losses[fold] = 1 - mean_dice(masks, self.subset.masks(self.folds[fold]))
            scored = sorted(losses)  # So that the mean is the same from whichever fold it started.
            sizes = [len(self.folds[each]) for each in scored]
            loss = np.average([losses[each] for each in scored], weights=sizes)
            yield Score(float(loss), parts=dict(losses))

"""The objective of the search for a member's features."""

from dataclasses import dataclass

from swarm.arrays import Params
from swarm.images.cleanup import Cleanup
from swarm.images.collection import ImageSubset
from swarm.tasks._segmentation.objective import mean_dice
from swarm.tasks.fcm.member import FuzzyMember
from swarm.tasks.fcm.settings import FcmSettings


@dataclass(frozen=True)
class MemberLoss:
    """One minus a member's Dice, under the usual clean-up. Its centres are left unrefined."""

    settings: FcmSettings
    member: str
    subset: ImageSubset

    def __call__(self, params: Params) -> float:
        maps = FuzzyMember(self.settings.member_settings(self.member, params))(self.subset.images())
        cleanup = Cleanup(**self.settings.cleanup.usual)
        return 1 - mean_dice((cleanup.of_vote([own], "mean") for own in maps), self.subset.masks())

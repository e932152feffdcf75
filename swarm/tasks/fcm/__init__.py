"""Lesion segmentation by an ensemble of fuzzy c-means, with features tuned by a swarm."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from swarm.extras import installed_packages, require_extra
from swarm.fingerprint import fingerprint
from swarm.images.collection import ImageCollection
from swarm.images.ensemble import Ensemble, EnsembleMember, Segmenter
from swarm.images.splitting import TRAINING, VALIDATION
from swarm.search.plan import Plan
from swarm.search.summary import Summary
from swarm.space import Space
from swarm.tasks import Case, Folders
from swarm.tasks._segmentation import (
    PLAIN,
    REFINED,
    STANDARD_PSO,
    UNTUNED,
    Segmentation,
    by_algorithm,
    first_winners,
)
from swarm.tasks.fcm.member import FuzzyMember
from swarm.tasks.fcm.objective import MemberLoss
from swarm.tasks.fcm.plain import PlainFcm
from swarm.tasks.fcm.settings import FcmSettings
from swarm.validation import validated


class Fcm(Segmentation):
    """`task=fcm`: a search for each member's features, and then one for the clean-up."""

    name = "fcm"
    claims = ((8, 15), (2, 5), (1, 3))
    usual_budget = 80
    usual_repeats = 1
    usual_baselines = (PLAIN, STANDARD_PSO, "cascade")
    baseline_extras: ClassVar = {PLAIN: "fuzzy"}
    settings: FcmSettings

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        require_extra("images", needed_by="task=fcm")
        self.settings = validated(FcmSettings, settings, "task")
        super().__init__(data)

    def cases(self, folders: Folders) -> list[Case]:
        settings, collection = self.settings, ImageCollection(folders.data)
        subset, cases = collection.subset(TRAINING, VALIDATION).first(settings.images), []
        for member in settings.names if len(subset) else ():
            if space := settings.searched(member):
                usual = settings.member_settings(member, {})
                start = Space(space).nearest({name: vars(usual)[name] for name in space})
                plan = Plan(space, start=[start], race=settings.race)
                key = fingerprint([collection.key, subset.rows, usual, settings.cleanup.usual])
                cases.append(
                    Case(member, MemberLoss(settings, member, subset), plan, key, "1 - Dice")
                )
        return cases

    def members(self, folders: Folders, searches: Sequence[Summary]) -> dict[str, EnsembleMember]:
        best, settings = first_winners(searches), self.settings
        return {
            name: FuzzyMember(
                settings.member_settings(name, best.get(name, {})), settings.refinement, seed
            )
            for seed, name in enumerate(settings.names)
        }

    def baseline_segmenters(
        self, folders: Folders, searches: Sequence[Summary], baselines: Sequence[str]
    ) -> dict[str, list[Segmenter]]:
        baseline_segmenters: dict[str, list[Segmenter]] = {}
        if PLAIN in baselines:
            baseline_segmenters[PLAIN] = [PlainFcm()]
            if self.settings.refinement:
                baseline_segmenters[REFINED] = [PlainFcm(self.settings.refinement)]
            if searches:
                baseline_segmenters[UNTUNED] = list(self.members(folders, []).values())
        for label, theirs in list(by_algorithm(searches).items())[1:]:
            baseline_segmenters[label] = list(self.members(folders, theirs).values())
        return baseline_segmenters

    @staticmethod
    def model_requirements(stored: Mapping[str, Any]) -> Iterable[str]:
        return installed_packages("images")

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> Ensemble:
        require_extra("images", needed_by="task=fcm")
        return Ensemble.of(stored, list(map(FuzzyMember.from_stored, stored["members"])))

"""Lesion segmentation by an ensemble of fuzzy c-means, with features tuned by a swarm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from swarm.arrays import Params
from swarm.errors import require, unknown
from swarm.fingerprint import fingerprint
from swarm.images.cleanup import Cleanup, voted
from swarm.images.collection import TRAINING, VALIDATION, Collection, Part
from swarm.images.ensemble import Ensemble, Member, Segmenter
from swarm.parameters import Parameter
from swarm.search.plan import Plan
from swarm.search.summary import Summary
from swarm.space import Space, free_entries
from swarm.tasks import Case, Folders
from swarm.tasks._segmentation import STANDARD_PSO, Segmentation, SegmentationSettings
from swarm.tasks._segmentation.ballots import mean_dice
from swarm.tasks.fcm.features import Recipe
from swarm.tasks.fcm.member import FuzzyMember, Refinement
from swarm.tasks.fcm.plain import Plain
from swarm.validation import validated


@dataclass(frozen=True, kw_only=True)
class FcmSettings(SegmentationSettings):
    members: dict[str, dict[str, Any] | None]
    usual: dict[str, Any] = field(default_factory=dict)
    space: dict[str, Any] | None = None
    images: int = 200
    refinement: Refinement | None = None

    def __post_init__(self) -> None:
        require(self.names, "task.members is empty")
        require(self.images >= 1, "task.images must be 1 or more")
        for name in set(self.space or ()) - set(vars(Recipe())):
            raise unknown("parameter", name, vars(Recipe()))
        for member in self.names:
            self.recipe(member, {})
        if self.refinement:
            self.refinement.plan(np.zeros(6), 0)

    @cached_property
    def names(self) -> list[str]:
        return [name for name, own in self.members.items() if own is not None]

    def searched(self, member: str) -> dict[str, Parameter]:
        """What a member fixes is not searched."""
        free = free_entries(self.space or {}, self.members[member] or ())
        return Space.from_settings(free).parameters if free else {}

    def recipe(self, member: str, params: Params) -> Recipe:
        return validated(Recipe, self.usual | params | (self.members[member] or {}), "task.members")


@dataclass(frozen=True)
class MemberLoss:
    """One minus a member's Dice, under the usual clean-up. Its centres are left unrefined."""

    settings: FcmSettings
    member: str
    part: Part

    def __call__(self, params: Params) -> float:
        maps = FuzzyMember(self.settings.recipe(self.member, params))(self.part.images())
        cleanup = Cleanup(**self.settings.cleanup.usual)
        return 1 - mean_dice((cleanup(voted([own], "mean")) for own in maps), self.part.masks())


class Fcm(Segmentation):
    name = "fcm"
    claims = ((8, 15), (2, 5), (1, 3))
    usual_budget = 80
    usual_repeats = 1
    usual_baselines = ("plain", STANDARD_PSO, "cascade")
    settings: FcmSettings

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        self.settings = validated(FcmSettings, settings, "task")
        super().__init__(data)

    def cases(self, folders: Folders) -> list[Case]:
        settings, collection = self.settings, Collection(folders.data)
        part, cases = collection.part(TRAINING, VALIDATION).first(settings.images), []
        for member in settings.names if len(part) else ():
            if space := settings.searched(member):
                usual = settings.recipe(member, {})
                plan = Plan(space, start=[Space(space).nearest({n: vars(usual)[n] for n in space})])
                key = fingerprint([collection.key, part.rows, usual, settings.cleanup.usual])
                cases.append(
                    Case(member, MemberLoss(settings, member, part), plan, key, "1 - Dice")
                )
        return cases

    def members(self, folders: Folders, searches: Sequence[Summary]) -> dict[str, Member]:
        """Each takes the first search of its case."""
        best = {search.case: search.best_params or {} for search in reversed(searches)}
        settings = self.settings
        return {
            name: FuzzyMember(settings.recipe(name, best.get(name, {})), settings.refinement, seed)
            for seed, name in enumerate(settings.names)
        }

    def rivals(
        self, folders: Folders, searches: Sequence[Summary], baselines: Sequence[str]
    ) -> dict[str, list[Segmenter]]:
        rivals: dict[str, list[Segmenter]] = {}
        if "plain" in baselines:
            rivals["plain"] = [Plain()]
            if self.settings.refinement:
                rivals["plain, with refined centres"] = [Plain(self.settings.refinement)]
            if searches:
                rivals["untuned"] = list(self.members(folders, []).values())
        for label in list(dict.fromkeys(search.algorithm for search in searches))[1:]:
            theirs = [search for search in searches if search.algorithm == label]
            rivals[label] = list(self.members(folders, theirs).values())
        return rivals

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> Ensemble:
        return Ensemble.of(stored, [validated(FuzzyMember, own) for own in stored["members"]])

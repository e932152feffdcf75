"""What the segmentation studies share: three members, a vote, a tuned clean-up, and an ablation."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from swarm.errors import require, unknown
from swarm.findings import Findings
from swarm.fingerprint import fingerprint
from swarm.images.cleanup import VOTES, Cleanup, Vote
from swarm.images.collection import VALIDATION, Collection, ImageSettings, prepare_images
from swarm.images.ensemble import Ensemble, Member, Segmenter
from swarm.images.pixels import Size
from swarm.parameters import Choice, Parameter
from swarm.search.plan import Plan
from swarm.search.summary import Summary
from swarm.space import Space, free_entries
from swarm.tasks import Case, Folders, Task
from swarm.tasks._segmentation.ballots import Ballots
from swarm.validation import validated
from swarm.workers import Workers

if TYPE_CHECKING:
    from swarm.reporting.blocks import Section

CLEAN_UP = "clean-up"
STANDARD_PSO = {"name": "pso", "label": "standard pso", "neighbourhood": "global", "aligned": 0}
STANDARD_PSO |= {"inertia": 0.7298, "cognitive": 1.49618, "social": 1.49618}


@dataclass(frozen=True, kw_only=True)
class Tidying:
    """`usual` is where the search starts, and what serves without masks."""

    space: dict[str, Any] = field(default_factory=dict)
    usual: dict[str, Any] = field(default_factory=dict)
    vote: Vote | None = None
    budget: int = 60

    def __post_init__(self) -> None:
        require(self.budget >= 1, "task.cleanup.budget must be 1 or more")
        for name in {*self.searched} - {"vote", *vars(Cleanup())}:
            raise unknown("clean-up step", name, vars(Cleanup()))
        validated(Cleanup, self.usual, "task.cleanup.usual")

    @cached_property
    def searched(self) -> dict[str, Parameter]:
        entries = free_entries(self.space)
        votes = {"vote": Choice([self.vote] if self.vote else VOTES)}
        return (Space.from_settings(entries).parameters if entries else {}) | votes


@dataclass(frozen=True, kw_only=True)
class SegmentationSettings:
    width: int = 128
    cleanup: Tidying = field(default_factory=Tidying)


class Segmentation(Task):
    """A subclass makes members, and the rivals that its ablation compares them with.

    `claims` are the source's gains in Dice, in percent: of the swarm, the vote and the clean-up.
    """

    name: ClassVar[str]
    claims: ClassVar[Sequence[tuple[float, float]]]
    own_baselines = ("plain",)
    settings: SegmentationSettings

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = validated(ImageSettings, data, "data")
        require(32 <= self.settings.width <= 1024, "task.width must be from 32 to 1,024")
        self.size = Size.working(self.settings.width)

    @property
    def subject(self) -> str:
        return self.data.title

    def source_key(self) -> str:
        return self.data.source_key()

    def prepare(self, folders: Folders) -> Findings:
        return prepare_images(self.data, self.size, folders.data)

    @abstractmethod
    def members(self, folders: Folders, searches: Sequence[Summary]) -> dict[str, Member]:
        """Those of the study's own algorithm, by name."""

    @abstractmethod
    def rivals(
        self, folders: Folders, searches: Sequence[Summary], baselines: Sequence[str]
    ) -> dict[str, list[Segmenter]]:
        """By label, single segmenters whose scores are averaged: `plain`, and each baseline's."""

    def follow_ups(
        self, folders: Folders, searches: Sequence[Summary], workers: Workers
    ) -> list[Case]:
        validation, tidying = Collection(folders.data).part(VALIDATION), self.settings.cleanup
        if not len(validation):
            return []
        members = list(self.members(folders, searches).values())
        ballots = Ballots.of(members, validation, tidying.usual)
        space, usual = Space(tidying.searched), vars(Cleanup(**tidying.usual))
        wishes = {name: usual[name] for name in space.parameters if name in usual}
        start = [space.nearest(wishes | {"vote": vote}) for vote in VOTES]
        plan = Plan(tidying.searched, budget=tidying.budget, start=start)
        return [Case(CLEAN_UP, ballots, plan, fingerprint(ballots), "1 - validation Dice")]

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> Findings:
        from swarm.tasks._segmentation.examination import examine

        collection, tidying = Collection(folders.data), self.settings.cleanup
        tuned = [search for search in searches if search.case != CLEAN_UP]
        members, last = self.members(folders, tuned), searches[-1] if searches else None
        params = tidying.usual | ((last.best_params or {}) if last else {})
        vote = params.pop("vote", tidying.vote or VOTES[0])
        weights = last.best_notes["member_dice"] if last else [1.0] * len(members)
        model = Ensemble(list(members.values()), self.size, weights, vote, Cleanup(**params))
        model.save(folders.model, self.name)
        own = tuned[0].algorithm if tuned else "untuned"
        findings = examine(collection, model, own, self.rivals(folders, tuned, baselines), folders)
        best = {s.case: s.best_params for s in reversed(tuned) if s.algorithm == own}
        metrics: dict[str, Any] = {
            "best_params": dict(reversed(best.items())) | {CLEAN_UP: params | {"vote": vote}}
        }
        metrics |= findings.facts["metrics"]
        if last and last.best_value is not None:
            metrics["validation"] = {"dice": 1 - last.best_value}
        facts = {"metrics": metrics, "own": own, "claims": self.claims}
        return findings | Findings(facts | {"members": dict(zip(members, weights, strict=True))})

    @classmethod
    def sections(cls, findings: Findings) -> list["Section"]:
        from swarm.tasks._segmentation.report import sections

        return sections(findings)

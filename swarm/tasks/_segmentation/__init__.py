"""What the segmentation studies share: three members, a vote, a tuned clean-up, and an ablation."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from swarm.arrays import Params
from swarm.errors import require
from swarm.fingerprint import fingerprint
from swarm.images.cleanup import VOTES, Cleanup
from swarm.images.collection import ImageCollection, ImageSettings, prepare_images
from swarm.images.ensemble import Ensemble, EnsembleMember, Segmenter
from swarm.images.pixels import Size
from swarm.images.splitting import VALIDATION
from swarm.reporting.findings import DataFindings
from swarm.search.plan import Plan
from swarm.search.summary import Summary
from swarm.space import Space
from swarm.tasks import Case, Folders, Task
from swarm.tasks._segmentation.findings import (
    ImageFindings,
    SegmentationMetrics,
    SegmentationResult,
)
from swarm.tasks._segmentation.objective import CleanupObjective
from swarm.tasks._segmentation.settings import SegmentationSettings
from swarm.validation import validated
from swarm.workers import Workers

CLEAN_UP = "clean-up"
# Rows of the ablation.
PLAIN, REFINED, UNTUNED = "plain", "plain, with refined centres", "untuned"
# The source's baseline: the textbook's constants, with a swarm that suits the budget.
STANDARD_PSO = {"name": "pso", "label": "standard pso", "neighbourhood": "global", "aligned": 0}
STANDARD_PSO |= {"inertia": 0.7298, "cognitive": 1.49618, "social": 1.49618}


def by_algorithm(searches: Sequence[Summary]) -> dict[str, list[Summary]]:
    """Group searches by their algorithm's label. The study's own comes first."""
    labels = dict.fromkeys(search.algorithm for search in searches)
    return {label: [s for s in searches if s.algorithm == label] for label in labels}


def first_winners(searches: Sequence[Summary]) -> dict[str, Params]:
    """For each case, the best parameters of its first search."""
    winners: dict[str, Params] = {}
    for search in searches:
        winners.setdefault(search.case, search.best_params or {})
    return winners


class Segmentation(Task):
    """The base of the segmentation tasks. A subclass makes members and baselines.

    Attributes:
        claims: The source study's gains in Dice, in percent: of the swarm, vote and clean-up.
    """

    name: ClassVar[str]
    claims: ClassVar[Sequence[tuple[float, float]]]
    own_baselines = (PLAIN,)
    settings: SegmentationSettings

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = validated(ImageSettings, data, "data")
        self.size = Size.working(self.settings.working_width)
        require(32 <= self.size.width <= 1024, "task.width must be from 32 to 1,024")

    @property
    def subject(self) -> str:
        return self.data.title

    def source_key(self) -> str:
        return self.data.source_key()

    def prepare(self, folders: Folders) -> DataFindings:
        notes = prepare_images(self.data, self.size, folders.data)
        return ImageFindings(notes=notes, images=ImageCollection(folders.data).table)

    @abstractmethod
    def members(self, folders: Folders, searches: Sequence[Summary]) -> dict[str, EnsembleMember]:
        """The ensemble's members by name, as the study's own algorithm tuned them.

        One named `UNTUNED` votes, but is no part of that algorithm's score.
        """

    @abstractmethod
    def baseline_segmenters(
        self, folders: Folders, searches: Sequence[Summary], baselines: Sequence[str]
    ) -> dict[str, list[Segmenter]]:
        """For each baseline's label, segmenters whose scores are averaged."""

    def follow_ups(
        self, folders: Folders, searches: Sequence[Summary], workers: Workers
    ) -> list[Case]:
        cleanup = self.settings.cleanup
        validation = ImageCollection(folders.data).subset(VALIDATION)
        if not len(validation):
            return []
        members = list(self.members(folders, searches).values())
        objective = CleanupObjective.of(members, validation, cleanup.usual_with_vote)
        space, usual = Space(cleanup.searched), vars(Cleanup(**cleanup.usual))
        defaults = {name: usual[name] for name in space.parameters if name in usual}
        start = [space.nearest(defaults | {"vote": vote}) for vote in VOTES]
        plan = Plan(cleanup.searched, budget=cleanup.budget, start=start)
        return [Case(CLEAN_UP, objective, plan, fingerprint(objective), "1 - validation Dice")]

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> SegmentationResult:
        from swarm.tasks._segmentation.evaluation import evaluate_ensemble

        tuned = [search for search in searches if search.case != CLEAN_UP]
        # Without masks to validate on, there was no search for a clean-up.
        cleanup_search = next((search for search in searches if search.case == CLEAN_UP), None)
        members, cleanup = self.members(folders, tuned), self.settings.cleanup
        steps, weights, validation = cleanup.usual_with_vote, [1.0] * len(members), None
        kept_usual = False
        if cleanup_search:
            notes = cleanup_search.best_notes
            weights, validation = notes["member_dice"], {"dice": notes["usual_dice"]}
            kept_usual = cleanup.hand_over == "sound" and not notes["leads_clearly"]
            if not kept_usual:
                steps |= cleanup_search.best_params or {}
                validation = {"dice": 1 - (cleanup_search.best_value or 0)}
        vote = steps.pop("vote")
        model = Ensemble(list(members.values()), self.size, weights, vote, Cleanup(**steps))
        model.save(folders.model, self.name)
        own = tuned[0].algorithm if tuned else UNTUNED
        singles = self.baseline_segmenters(folders, tuned, baselines)
        singles[own] = [member for name, member in members.items() if name != UNTUNED]
        scores, gallery, ablation = evaluate_ensemble(
            ImageCollection(folders.data), model, singles, folders
        )
        test = {name: scores[name].mean() for name in scores.columns.drop("image")}
        return SegmentationResult(
            metrics=SegmentationMetrics(
                best_params=first_winners(tuned) | {CLEAN_UP: vars(model.cleanup) | {"vote": vote}},
                test=test or None,
                validation=validation,
                images=None if test else len(scores),
            ),
            exports=["image_scores"] if test else [],
            own=own,
            members=dict(zip(members, weights, strict=True)),
            claims=self.claims,
            kept_usual_cleanup=kept_usual,
            ablation=ablation,
            image_scores=scores,
            gallery=gallery,
        )

"""One fuzzy c-means segmenter, whose centres a swarm refines for each image."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from swarm.algorithms import algorithm_from
from swarm.arrays import Array, Floats
from swarm.images import clustering
from swarm.images.opencv import cv2
from swarm.images.pixels import Size
from swarm.optimize import execute
from swarm.parameters import Float
from swarm.search.plan import Plan
from swarm.tasks.fcm.features import (
    MemberSettings,
    PreparedImage,
    distance_from_skin,
    pixel_features,
    pixel_grid,
    prepare_image,
)
from swarm.validation import validated

_HISTOGRAM_BINS = 2**15  # As many as five bits for each of three channels.
_FCM_TOLERANCE = 1e-3  # As a share of the distance between centres: a fraction of one level.
_CENTRALITY = 4.0  # A pixel's weight falls as exp(-_CENTRALITY * radius²).


@dataclass(frozen=True, kw_only=True)
class Refinement:
    """The settings of `task.refinement`: a search over centres, from FCM's solution."""

    algorithm: dict[str, Any]
    budget: int

    def __call__(self, weighted: clustering.WeightedPoints, centres: Floats, seed: int) -> Floats:
        low, span = weighted.points.min(axis=1), np.ptp(weighted.points, axis=1) + 1e-9

        def costs(params: Mapping[str, Array]) -> Floats:
            return clustering.costs(
                *weighted, low + span * params["centres"].reshape(-1, *centres.shape)
            )

        plan = self.plan(np.clip((centres - low) / span, 0, 1).ravel(), seed)
        (result,) = execute(costs, plan, progress=False)
        return np.asarray(low + span * result.best_params["centres"].reshape(centres.shape))

    def plan(self, start: Floats, seed: int) -> Plan:
        """The search, over centres scaled to the unit cube."""
        return Plan(
            {"centres": Float(0, 1, size=len(start))},
            algorithm=algorithm_from(self.algorithm, "task.refinement.algorithm"),
            budget=self.budget,
            seed=seed,
            start=[{"centres": start}],
            vectorized=True,
        )


@dataclass(frozen=True)
class FuzzyMember:
    """A segmenter that clusters each image's pixel features by fuzzy c-means."""

    settings: MemberSettings
    refinement: Refinement | None = None
    seed: int = 0

    def __call__(self, images: Array) -> Array:
        return np.array([self._probabilities(image) for image in images], np.float32)

    def _probabilities(self, image: Array) -> Array:
        """Segment one image, in two passes if `relent` is set.

        A large lesion reaches into the rim, and passes there for uneven light. So the larger the
        first pass finds it, the less the second corrects.
        """
        settings, prepared = self.settings, prepare_image(image, self.settings)
        if not settings.relent:
            return self._segment(prepared, settings, self.refinement)
        first = self._segment(prepared, settings, None)
        share = np.count_nonzero(first > 0.5) / first.size
        kept = math.exp(-settings.relent * share)
        milder = {name: kept * getattr(settings, name) for name in ("light", "floor", "centre")}
        return self._segment(prepared, replace(settings, **milder), self.refinement)

    def _segment(
        self, prepared: PreparedImage, settings: MemberSettings, refinement: Refinement | None
    ) -> Array:
        features, in_view = pixel_features(prepared, settings), prepared.in_view
        weighted = clustering.histogram(features, in_view.ravel().astype(float), _HISTOGRAM_BINS)
        centres, _ = clustering.fit_centres(
            weighted, settings.clusters, 2.0, self.seed, _FCM_TOLERANCE
        )
        if refinement:
            centres = refinement(weighted, centres, self.seed)
        # Clusters are merged by degree: the further from the skin, the more each counts as lesion.
        distance = distance_from_skin(centres)
        degree = (distance - distance.min()) / (np.ptp(distance) + 1e-9)
        shares = clustering.memberships(features.astype(float), centres, 2.0)
        lesion = ((degree @ shares).reshape(in_view.shape) * in_view).astype(np.float32)
        if settings.opening:
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * settings.opening + 1,) * 2)
            lesion = cv2.morphologyEx(lesion, cv2.MORPH_OPEN, disc)
        odds = lesion * (1 - settings.level)
        tilted = odds / (odds + (1 - lesion) * settings.level)  # `level` becomes one half.
        return tilted * _central_region(tilted > 0.5, lesion) if settings.central else tilted

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "FuzzyMember":
        """Rebuild a member from what `save` returned."""
        fields = dict(stored)
        return validated(cls, {"settings": fields.pop("recipe"), **fields})

    def save(self, folder: Path, name: str) -> dict[str, Any]:
        refinement = self.refinement and vars(self.refinement)
        return {"recipe": vars(self.settings), "refinement": refinement, "seed": self.seed}


def _central_region(mask: Array, strength: Array) -> Array:
    """Mask out every region but the one with the most weight near the centre."""
    count, regions = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    if count < 3:
        return np.ones_like(mask)
    nearness = np.exp(-_CENTRALITY * pixel_grid(Size.of(mask)).radius[mask])
    central = np.bincount(regions[mask], nearness * strength[mask] ** 2).argmax()
    return np.asarray(~mask | (regions == central))

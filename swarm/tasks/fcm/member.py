"""One fuzzy c-means segmenter, whose centres a swarm refines for each image."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from swarm.algorithms import algorithm_from
from swarm.arrays import Array, Floats
from swarm.images import clustering
from swarm.images.pixels import Size
from swarm.optimize import execute
from swarm.parameters import Float
from swarm.search.plan import Plan
from swarm.tasks.fcm.features import (
    MemberSettings,
    PreparedImage,
    distance_from_skin,
    features_of,
    pixel_grid,
    prepare_image,
)

_BINS, _TOLERANCE, _CENTRALITY = 2**15, 1e-3, 4.0


@dataclass(frozen=True, kw_only=True)
class Refinement:
    """A search over the centres, from the FCM solution. `algorithm` has a name and settings."""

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
    recipe: MemberSettings
    refinement: Refinement | None = None
    seed: int = 0

    def __call__(self, images: Array) -> Array:
        return np.array([self._probabilities(image) for image in images], np.float32)

    def _probabilities(self, image: Array) -> Array:
        """A large lesion reaches into the rim, and passes there for uneven light. So it gets a
        second look, with less correction."""
        recipe, view = self.recipe, prepare_image(image, self.recipe)
        if not recipe.relent:
            return self._clustered(view, recipe, self.refinement)
        share = float(np.mean(self._clustered(view, recipe, None) > 0.5))
        kept = math.exp(-recipe.relent * share)
        milder = {name: kept * getattr(recipe, name) for name in ("light", "floor", "centre")}
        return self._clustered(view, replace(recipe, **milder), self.refinement)

    def _clustered(
        self, view: PreparedImage, recipe: MemberSettings, refinement: Refinement | None
    ) -> Array:
        features, in_view = features_of(view, recipe), view.in_view
        weighted = clustering.histogram(features, in_view.ravel().astype(float), _BINS)
        centres, _ = clustering.centres_of(weighted, recipe.clusters, 2.0, self.seed, _TOLERANCE)
        if refinement:
            centres = refinement(weighted, centres, self.seed)
        # Clusters are merged by degree: the further from the skin, the more each counts as lesion.
        distance = distance_from_skin(centres)
        degree = (distance - distance.min()) / (np.ptp(distance) + 1e-9)
        shares = clustering.memberships(np.ascontiguousarray(features.T, float), centres, 2.0)
        lesion = ((degree @ shares).reshape(in_view.shape) * in_view).astype(np.float32)
        if recipe.opening:
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * recipe.opening + 1,) * 2)
            lesion = cv2.morphologyEx(lesion, cv2.MORPH_OPEN, disc)
        odds = lesion * (1 - recipe.level)
        tilted = odds / (odds + (1 - lesion) * recipe.level)  # `level` becomes one half.
        return tilted * _central_region(tilted > 0.5, lesion) if recipe.central else tilted

    def save(self, folder: Path, name: str) -> dict[str, Any]:
        refinement = self.refinement and vars(self.refinement)
        return {"recipe": vars(self.recipe), "refinement": refinement, "seed": self.seed}


def _central_region(mask: Array, strength: Array) -> Array:
    """What does not belong to the other regions than the one with most weight near the centre."""
    count, regions = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    if count < 3:
        return np.ones_like(mask)
    nearness = np.exp(-_CENTRALITY * pixel_grid(Size.of(mask)).radius)
    weights = np.bincount(regions.ravel(), (nearness * strength**2).ravel())
    return np.asarray((regions == 0) | (regions == 1 + weights[1:].argmax()))

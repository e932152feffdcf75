"""What a segmentation study's stages find."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from swarm.reporting.findings import DataFindings, Shared, StudyMetrics, StudyResult


@dataclass(frozen=True, kw_only=True)
class ImageFindings(DataFindings):
    """Each image's name, files, size and part of the split."""

    images: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class SegmentationMetrics(StudyMetrics):
    """The settings of each part of the model, and its scores or the count of unscored `images`."""

    best_params: Shared[dict[str, dict[str, Any]]]
    test: Shared[dict[str, float] | None] = None
    validation: Shared[dict[str, float] | None] = None
    images: Shared[int | None] = None


@dataclass(frozen=True, kw_only=True)
class SegmentationResult(StudyResult):
    """The ensemble on the test images.

    `own` is the study's algorithm, `members` has each member's validation Dice, and `claims` the
    source's gains. The `ablation` knows an image only by its row in `image_scores`. The `gallery`
    has the overlays as JPEGs; release 0.3.0 stored only twelve. `kept_usual_cleanup` says that
    the searched vote and clean-up had no clear lead, and were passed over.
    """

    metrics: SegmentationMetrics
    own: Shared[str]
    members: Shared[dict[str, float]]
    claims: Shared[Sequence[Sequence[float]]]
    kept_usual_cleanup: Shared[bool] = False
    ablation: Shared[pd.DataFrame | None] = None
    image_scores: pd.DataFrame
    gallery: pd.DataFrame

"""What the feature study's stages find."""

from dataclasses import dataclass

import pandas as pd

from swarm.reporting.findings import Findings, ModelMetrics, ModelResult, Shared


@dataclass(frozen=True, kw_only=True)
class FeatureRankings(Findings):
    """The order of the features that each case's search sets out from: a column for each case."""

    rankings: Shared[pd.DataFrame]


@dataclass(frozen=True, kw_only=True)
class SubsetMetrics(ModelMetrics):
    """The outer folds' scores, the sizes of the subsets, and the scores on a test file if any."""

    features: Shared[int]
    features_in_outer_folds: Shared[float]
    test_file: Shared[dict[str, float] | None] = None


@dataclass(frozen=True, kw_only=True)
class SubsetResult(ModelResult):
    """How often each feature was `chosen`, and the outer scores of each subset on a `front`."""

    metrics: SubsetMetrics
    chosen: Shared[pd.DataFrame]
    front: Shared[pd.DataFrame]

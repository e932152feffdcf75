"""What the boosting study's stages find."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from swarm.reporting.findings import Findings, ModelMetrics, ModelResult, Shared


@dataclass(frozen=True, kw_only=True)
class FeatureSelection(Findings):
    """The columns of each case, by its name, and how the method `selection` came to them."""

    subsets: Shared[dict[str, list[int]]]
    ranking: Shared[pd.DataFrame]
    selection: Shared[str] = "rfe"
    screen: Shared[pd.DataFrame | None] = None


@dataclass(frozen=True, kw_only=True)
class BoostingMetrics(ModelMetrics):
    """The scores, the count of `features`, and all that the final model's library was given."""

    model_params: Shared[dict[str, Any] | None] = None
    features: Shared[int]


@dataclass(frozen=True, kw_only=True)
class BoostingResult(ModelResult):
    """The final booster on the test rows. `trees` is the range that their count could take.

    Numbers have `predictions`, and classes have `confusion` and `per_class`.
    """

    metrics: BoostingMetrics
    library: Shared[str]
    trees: Shared[Sequence[int] | None]
    contributions: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None
    confusion: pd.DataFrame | None = None
    per_class: pd.DataFrame | None = None

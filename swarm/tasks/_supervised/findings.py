"""What the stages of task=table and task=boosting find."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from swarm.reporting.findings import Findings, ModelMetrics, ModelResult, Shared


@dataclass(frozen=True, kw_only=True)
class FeatureSelection(Findings):
    """The columns of each case, by its name, and how the method `selection` came to them.

    `supported` is the case that the `screen` speaks for. Without a screen, validation chooses.
    A blend's search also has its `portfolio` here, as points of its space.
    """

    subsets: Shared[dict[str, list[int]]]
    ranking: Shared[pd.DataFrame | None] = None
    selection: Shared[str] = "rfe"
    screen: Shared[pd.DataFrame | None] = None
    supported: Shared[str | None] = None
    portfolio: Shared[list[dict[str, Any]] | None] = None


@dataclass(frozen=True, kw_only=True)
class SupervisedMetrics(ModelMetrics):
    """The scores, and the count of `features`.

    `model_params` is all that one booster's library was given, and `members` describes a blend.
    `is_start` says that the search showed no gain, so that its start was handed over;
    `start_validation` is that start's score, to set beside `validation`. A fitted `temperature` and
    `class_weights`, in the order of the classes, are those of `DecisionRule`. `recalled_rows`
    counts the distinct training rows in the model's `RowMemory`.
    """

    model_params: Shared[dict[str, Any] | None] = None
    members: Shared[list[dict[str, Any]] | None] = None
    features: Shared[int]
    is_start: Shared[bool] = False
    start_validation: Shared[float | None] = None
    recalled_rows: Shared[int | None] = None
    temperature: Shared[float | None] = None
    class_weights: Shared[list[float] | None] = None


@dataclass(frozen=True, kw_only=True)
class SupervisedResult(ModelResult):
    """The final model on the test rows. `trees` is the range that a booster's count could take.

    `finalists` has the interval and latency of the final model, in its first row, and of those that
    a user might take instead. With `refitted`, the saved model has seen the test rows too. Numbers
    have `predictions`, and classes have `confusion`, `per_class`, `curves` and `calibration`.
    `weighted` says that the scores weigh the rows.
    """

    metrics: SupervisedMetrics
    library: Shared[str]
    trees: Shared[Sequence[int] | None] = None
    finalists: Shared[pd.DataFrame | None] = None
    refitted: Shared[bool] = False
    weighted: Shared[bool] = False
    contributions: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None
    confusion: pd.DataFrame | None = None
    per_class: pd.DataFrame | None = None
    curves: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None

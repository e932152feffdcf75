"""What the rolling study's stages find."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from swarm.reporting.findings import DataFindings, ModelMetrics, Shared, StudyResult

# Over a single forecast, the error of persistence is the change in the reading itself.
_MIN_FORECASTS_SUMMED = 10


@dataclass(frozen=True, kw_only=True)
class SeriesFindings(DataFindings):
    """The series on its grid of steps, and the fields of the objects that read and walk it."""

    series: pd.DataFrame
    encoder: Any
    clock: dict[str, Any]
    frame: Shared[dict[str, Any]]
    schedule: Shared[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class RollingMetrics(ModelMetrics):
    """The forecasts' scores, the count of re-tunings, and how many of them changed the model."""

    retunings: Shared[int]
    changes: Shared[int]


@dataclass(frozen=True, kw_only=True)
class RollingResult(StudyResult):
    """Each method's `scores` overall and `errors` by interval, and what the study's own did."""

    metrics: RollingMetrics
    metric: Shared[str]
    space: Shared[dict[str, dict[str, Any]]]
    scores: Shared[pd.DataFrame]
    errors: pd.DataFrame
    forecasts: pd.DataFrame
    retunings: pd.DataFrame

    def shared_paths(self) -> Iterator[str]:
        """Also share the `errors`, if each of them sums up enough forecasts."""
        yield from super().shared_paths()
        if (
            self.forecasts["actual"].count()
            >= _MIN_FORECASTS_SUMMED * self.errors["turn"].nunique()
        ):
            yield "errors"

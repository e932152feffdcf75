"""What the qPCR study's stages find."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from swarm.reporting.findings import DataFindings, Shared, StudyMetrics, StudyResult
from swarm.tasks.qpcr.plate import AMPLIFIED, NOT_AMPLIFIED, Plates


@dataclass(frozen=True, kw_only=True)
class PlateFindings(DataFindings):
    """Three tables with a row for each curve: its well, its readings and whether it amplified."""

    layout: pd.DataFrame
    readings: pd.DataFrame
    calls: pd.DataFrame

    @property
    def plates(self) -> Plates:
        return Plates.from_tables({"layout": self.layout, "readings": self.readings})


@dataclass(frozen=True, kw_only=True)
class QpcrMetrics(StudyMetrics):
    """Counts of curves, the quality of their fits, and each standard curve by plate and target.

    Of the `instrument_calls` that the files hold, `same_calls` are ours too.
    """

    curves: Shared[int]
    amplified: Shared[int]
    with_cq: Shared[int]
    median_r2: Shared[float]
    standard_curves: dict[str, Any]
    mean_cq_error: Shared[float | None] = None
    inconclusive: Shared[int] = 0
    instrument_calls: Shared[int | None] = None
    same_calls: Shared[int | None] = None


@dataclass(frozen=True, kw_only=True)
class QpcrResult(StudyResult):
    """The wells' results under one curve `model` and `cq` method, and each method's `scores`.

    `alone` has the fits of the first local solver that ran without a swarm.
    """

    metrics: QpcrMetrics
    model: Shared[str]
    cq: Shared[str]
    scores: Shared[pd.DataFrame]
    wells: pd.DataFrame
    standard_curves: pd.DataFrame
    replicates: pd.DataFrame
    expression: pd.DataFrame | None = None
    alone: pd.DataFrame | None = None

    @property
    def called_wells(self) -> pd.DataFrame:
        """`wells`, with a `call` even if they were stored with `amplified` alone."""
        calls = self.wells["amplified"].map({True: AMPLIFIED, False: NOT_AMPLIFIED})
        return self.wells.assign(call=self.wells.get("call", calls))

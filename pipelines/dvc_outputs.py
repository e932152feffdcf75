"""The two small files by which DVC compares experiments: the scores, and the convergence."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarm.formats import write_json
from swarm.reporting.comparison import StudySearches
from swarm.reporting.verdict import ReportedScore

from .report.formats import write_csv
from .report.study import StudyReport

_CURVE_POINTS = 100  # A plot of DVC's is 300 pixels wide.


def write_for_dvc(report: StudyReport, folder: Path) -> None:
    """Write `scores.json` and `convergence.csv` into a study's `folder`.

    DVC shows every entry of a metrics file in alphabetical order, so this one has only scores.
    """
    score, metrics = report.verdict.score, report.findings.values["metrics"]
    scores: dict[str, Any] = {"test": metrics["test"]} if metrics.get("test") else {}
    if isinstance(score, ReportedScore):
        scores |= {"measure": score.measure, "score": score.value}
    else:  # A front or a plate has no single score.
        scores["totals"] = {k: v for k, v in metrics.items() if not k.endswith("_params")}
    write_json(folder / "scores.json", scores)
    write_csv(_convergence(report.searches), folder / "convergence.csv")


def _convergence(searches: StudySearches) -> pd.DataFrame:
    """One curve, since DVC draws one line an experiment: the median of the own algorithm's.

    That is over the seeds, and over all cases with the first one's measure.
    """
    own = [run for run in searches.runs if run.summary.algorithm == searches.method]
    own = [run for run in own if run.summary.measure == own[0].summary.measure]
    longest = max((len(run.values) for run in own), default=1)
    counts = np.unique(np.linspace(1, longest, _CURVE_POINTS).round().astype(np.int64))
    curves = [searches.cases[run.summary.case].values_after(run, counts)["best"] for run in own]
    # Until every search has a value, a median would rise as the slower ones join.
    best = np.median(curves, axis=0) if own else np.nan
    return pd.DataFrame({"evaluations": counts, "best": best}).dropna()

"""What a bare search found: its best point and other optima, or its front."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from swarm.candidates import pareto
from swarm.reporting.blocks import Blocks, TableBlock
from swarm.reporting.comparison import SearchComparison, StudySearches
from swarm.search.summary import Run, Summary

_VARIANT = " with "  # As in the label "cascade with repair".


def own_runs(searches: StudySearches) -> list[Run]:
    """Return the searches of the first case by the study's own algorithm, in all its variants."""
    case = next(
        (r.summary.case for r in searches.runs if r.summary.algorithm == searches.method), None
    )
    stem = searches.method.partition(_VARIANT)[0]
    return [
        run
        for run in searches.runs
        if (run.summary.case, run.summary.algorithm.partition(_VARIANT)[0]) == (case, stem)
    ]


def reported_run(runs: Sequence[Run]) -> Run:
    """Return the best of these searches, or the one that came closest to being feasible.

    Under noise it is the first: to choose among the estimates would bring back the luck that they
    were made to avoid.
    """
    if runs[0].summary.settings["noisy"]:
        return runs[0]
    return min(
        runs,
        key=lambda run: (
            not run.summary.feasible,
            run.summary.best_loss,
            run.summary.least_violation or 0,
        ),
    )


def joint_front(runs: Sequence[Run]) -> pd.DataFrame:
    """Return the points that no point of any of these fronts beats, with the objectives first."""
    names = runs[0].summary.value_names
    points = pd.DataFrame([point for run in runs for point in run.summary.front])
    kept = points[pareto.non_dominated(np.concatenate([run.front for run in runs]))]
    return kept[[*names, *kept.columns.drop(names)]].sort_values(names[0], kind="stable")


def solution_blocks(searches: StudySearches) -> Blocks:
    """Yield the tables of what the study's own algorithm found, and each method's best point."""
    if not (own := own_runs(searches)):
        return
    about = reported_run(own).summary
    whose = f"{about.algorithm} with seed {about.seed}"
    if about.closest_params:
        caption = "The point of least violation. It breaks a constraint, and is not a solution."
        yield _named_values("least_violation", caption, about.closest_params)
    if about.front:
        front = joint_front([run for run in own if run.summary.feasible])
        yield _points("front", "The front over all the study's own searches.", front)
    if about.best_params:
        yield _named_values("best_params", f"The best point of {whose}.", about.best_params)
    if len(about.top_values) > 1:
        optima = map(_row, [about] * len(about.top), about.top, about.top_values)
        caption = f"Good points of {whose} that have no better one nearby: other optima, or leads."
        yield _points("optima", caption, pd.DataFrame(optima))
    if about.best_notes:
        caption = "What the objective noted at the best point."
        yield _named_values("best_notes", caption, about.best_notes)
    yield from _best_of_each(searches.cases[about.case])


def _best_of_each(comparison: SearchComparison) -> Blocks:
    bests = [reported_run(runs).summary for runs in comparison.by_algorithm.values()]
    rows = [
        {"method": own.algorithm, "seed": own.seed} | _row(own, own.best_params, own.best_value)
        for own in bests
        if own.best_params
    ]
    if len(bests) > 1 and rows:
        which = "first seed's" if comparison.is_noisy else "best"
        caption = f"Each method's {which} point."
        yield _points("best_points", caption, pd.DataFrame(rows), value=comparison.higher_is_better)


def _row(about: Summary, params: dict[str, Any], value: float | None) -> dict[str, Any]:
    columns = {name: about.space[name]["column"] for name in params}
    # A parameter's name must not take the place of a label.
    columns |= {name: f"param_{name}" for name in ("method", "seed", "case") if name in params}
    return {"value": value} | {columns[name]: params[name] for name in params}


def _named_values(name: str, caption: str, values: dict[str, Any]) -> TableBlock:
    table = pd.DataFrame(values.items(), columns=["name", "value"], dtype=object)
    return _points(name, caption, table)


def _points(name: str, caption: str, table: pd.DataFrame, **higher_is_better: bool) -> TableBlock:
    """In the CSV file, a vector is one cell of JSON."""
    data = table.astype(object).map(lambda own: json.dumps(own) if isinstance(own, list) else own)
    return TableBlock(name, caption, data, table, higher_is_better=higher_is_better)

"""`swarm trial`: a few short searches, for advice before the real ones are paid for."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

from swarm.errors import require
from swarm.optimize import execute
from swarm.search.advice import NOTHING_TO_ADVISE, advise
from swarm.tasks import Folders

from . import stages
from .searching import jobs_of
from .study import Study

_SEEDS = 3
_BUDGET_SHARE = 0.1
_MIN_BUDGET = 15
_MAX_BUDGET = 1000


def trial(study: Study) -> list[str]:
    """Search the study's first case briefly, and return lines of advice and a time estimate."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = Folders(Path(scratch))
        stages.run(study, folders, ["prepare", "select"], folders.root / "unused")
        jobs = list(jobs_of(study, study.task.cases(folders)))
    require(jobs, "this study has nothing to search")
    case, _, plan = jobs[0]
    budget = min(max(round(_BUDGET_SHARE * plan.budget), _MIN_BUDGET), _MAX_BUDGET, plan.budget)
    # Try the algorithm that the full budget would get, which need not be the short one's.
    chosen = type(plan.suited_algorithm())
    if not issubclass(chosen, type(plan.optimiser)):
        plan = replace(plan, algorithm=chosen())
    plans = [replace(plan, budget=budget, seed=plan.seed + turn) for turn in range(_SEEDS)]
    objective, links = case.sample()
    started = time.perf_counter()
    with study.workers() as workers:
        results = [
            execute(objective, short, workers=workers, callbacks=case.callbacks)[0]
            for short in plans
        ]
    pace = (time.perf_counter() - started) / sum(max(len(result.history), 1) for result in results)
    return [
        f"{results[0].algorithm.name} on {case.name}:"
        f" {_SEEDS} seeds of {budget} evaluations, out of {plan.budget}.",
        *(f"- {sentence}" for sentence in advise(*results) or [NOTHING_TO_ADVISE]),
        f"At this pace the study's {len(jobs)} searches take about"
        f" {pace * links * len(jobs) * plan.budget:,.0f} s.",
    ]

"""The search stage: every case, by every algorithm, from every seed."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swarm.formats import read_json, write_json
from swarm.search.evaluation import Dispatcher
from swarm.search.identity import ObjectiveIdentity
from swarm.search.journal import Journal
from swarm.search.plan import Plan, Stop
from swarm.search.rescoring import current_version
from swarm.search.summary import Run, Summary, describe_plan
from swarm.search.warm import start_points
from swarm.tasks import Case, Folders
from swarm.workers import Workers

from .folder import TRIALS
from .study import LabelledAlgorithm, Study

_POINTS_SAMPLED = 4
_log = logging.getLogger(__name__)


class Job(NamedTuple):
    """One search to carry out."""

    case: Case
    labels: dict[str, str]
    plan: Plan


def jobs_of(study: Study, cases: Sequence[Case]) -> Iterator[Job]:
    """A search for each case, algorithm and seed. The study's own algorithm comes first."""
    settings = study.settings
    shared: dict[str, Any] = {"budget": study.budget, "in_flight": settings.in_flight}
    if settings.stop != Stop():
        shared["stop"] = settings.stop
    for case in (case for case in cases if case.serves in (None, *study.own_baselines)):
        warm = start_points(settings.warm_start or (), case.plan.space)
        shared["start"] = [*settings.start, *warm, *case.plan.start]
        shared["earlier"] = study.earlier(case.name)
        shared["timeout"] = settings.timeout or case.plan.timeout
        own, *baselines = study.algorithms
        baselines = baselines if case.has_baselines else []
        entries = [
            (own, variant, plan) for variant, plan in (case.variants or {"": case.plan}).items()
        ]
        entered: dict[str, object] = {}
        for labelled, variant, plan in entries + [(other, "", case.plan) for other in baselines]:
            plan = replace(plan, algorithm=labelled.algorithm, **shared)
            suited = plan.suited_algorithm()
            settings_in_full = describe_plan(plan, suited)["settings"]
            if settings_in_full in entered.values():
                continue
            name, suffix = labelled.label or suited.name, f" with {variant}" if variant else ""
            suffix += f" {len(entered) + 1}" if name + suffix in entered else ""
            entered[name + suffix] = settings_in_full
            for seed in study.seeds:
                yield Job(case, _labels(case, labelled, suffix), replace(plan, seed=seed))


def _follow_ups(study: Study, cases: Sequence[Case]) -> Iterator[Job]:
    own = study.algorithms[0]
    for case in cases:
        plan = replace(
            case.plan, algorithm=own.algorithm, seed=study.seeds[0], timeout=study.settings.timeout
        )
        yield Job(case, _labels(case, own), plan)


def _labels(case: Case, labelled: LabelledAlgorithm, suffix: str = "") -> dict[str, str]:
    labels = {"case": case.name, "measure": case.measure, "suffix": suffix}
    return labels | ({"algorithm": labelled.label} if labelled.label else {})


def search(study: Study, folders: Folders, workers: Workers, journal_path: Path) -> None:
    """Carry out every search of a study, and write `evaluations.parquet` and `searches.json`."""
    folders = replace(folders, trials=journal_path.with_name(TRIALS))
    # Every plan is made first, so that one that an algorithm refuses wastes no other's time.
    jobs = list(jobs_of(study, study.task.cases(folders)))
    with Journal(journal_path) as journal:
        runs = list(_carried_out(study, jobs, workers, journal, "search"))
        further = study.task.follow_ups(folders, [run.summary for run in runs], workers)
        runs += _carried_out(
            study, list(_follow_ups(study, further)), workers, journal, "follow-up"
        )
    tables = [run.table for run in runs] or [pd.DataFrame({"search": []}, dtype="str")]
    pd.concat(tables).to_parquet(folders.root / "evaluations.parquet", index=False)
    summaries = [asdict(run.summary) for run in runs]
    write_json(folders.root / "searches.json", {"searches": summaries}, "searches")


def _carried_out(
    study: Study, jobs: Sequence[Job], workers: Workers, journal: Journal, kind: str
) -> Iterator[Run]:
    for number, (case, labels, plan) in enumerate(jobs, start=1):
        name, progress = f"{kind} {number} of {len(jobs)}", study.settings.progress
        # The last stage waits for a server that is down, so no search need.
        tracking = replace(study.tracking(**labels), patience=0)
        run = case.search(
            plan, tracking, name=name, workers=workers, journal=journal, progress=progress
        )
        summary = run.summary
        best = summary.best_value
        outcome = summary.outcome if best is None else f"{case.measure} {best:.5g}"
        _log.info("  %d/%d  %s: %s", number, len(jobs), summary.name, outcome)
        yield run


def checked_state(study: Study, journal_path: Path) -> list[Any]:
    """Check the objectives that have no key. What this gives changes if a search is due again."""
    if not (cases := study.task.cases_to_check()):
        return []
    with Journal(journal_path) as journal, study.workers() as workers:
        # If no search has ever finished, the stage is due anyway, and makes its own check.
        for case in (case for case in cases if journal.results and not case.key):
            plan = replace(case.plan, timeout=study.settings.timeout or case.plan.timeout)
            with Dispatcher.opened(case.objective, plan, workers) as dispatcher:
                identity = ObjectiveIdentity.of(case.objective)
                current_version(journal, plan, case.name, identity, dispatcher)
        changes = sum(record["version"] > 0 for record in journal.objectives)
        return [journal.id, changes, journal.failures_to_retry, *map(_sampled_rules, cases)]


def _sampled_rules(case: Case) -> list[Any]:
    """What the constraints and the repair make of a few points, since they too may read files."""
    space = case.plan.domain
    codes = space.snap(np.random.default_rng(0).random((_POINTS_SAMPLED, space.dimensions)))
    answers = []
    for plan in case.variants.values() or [case.plan]:
        with suppress(Exception):  # The search will say what is wrong.
            answers += list(map(plan.repair, space.rows(codes))) if plan.repair else []
            points = [space.columns(codes)] if plan.vectorized else space.rows(codes)
            answers += list(map(plan.constraints, points)) if plan.constraints else []
    return answers


def load_summaries(folders: Folders) -> list[Summary]:
    """The summaries that the search stage wrote, in the order of the searches."""
    stored = read_json(folders.root / "searches.json", "searches")
    return [Summary(**entry) for entry in stored["searches"]]


def load_runs(folders: Folders) -> list[Run]:
    """Each search's summary with its evaluations, as the search stage wrote them."""
    evaluations = folders.evaluations()
    rows = evaluations.groupby("search").indices
    return [
        Run(summary, evaluations.iloc[rows.get(summary.name, [])].reset_index(drop=True))
        for summary in load_summaries(folders)
    ]

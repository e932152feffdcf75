"""`swarm report`: every study and search in an MLflow store, from the store alone."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from swarm.errors import require
from swarm.formats import OUTPUT_MARKER, mark_as_output
from swarm.reporting.blocks import shown
from swarm.reporting.findings import StoredFindings, StudyInfo
from swarm.search.summary import Run
from swarm.tracking import Tracking
from swarm.tracking.searches import load_search
from swarm.tracking.store import IDENTITY, Store, flattened, reaching

from ..folder import slug
from .writing import StudyReport, study_report, write_report


def main(arguments: argparse.Namespace) -> None:
    """Write the report of the store and experiment that the command's `arguments` name.

    Raises:
        InputError: If there is no finished run, or the output folder holds the user's files.
    """
    output: Path = arguments.output
    tracking = Tracking(arguments.tracking, arguments.experiment)
    with reaching(tracking):
        found = list(_study_reports(Store(tracking, create=False), arguments.only or ""))
    require(found, f"{tracking.shown} holds no finished run to report")
    reports: dict[Path, StudyReport] = {}
    namesakes: Counter[str] = Counter()
    for report in found:
        namesakes[report.title] += 1
        title = report.title + (f" ({count})" if (count := namesakes[report.title]) > 1 else "")
        folder = output / slug(title)
        if folder in reports:  # Different titles can have one slug.
            folder = folder.with_name(f"{folder.name}-{len(reports)}")
        reports[folder] = report._replace(title=title)
    page = output / "index.html"
    taken = [path for path in [*reports, page] if path.exists()]
    require(
        not taken or (output / OUTPUT_MARKER).exists(),
        f"{output} holds files that swarm report did not write; choose another folder with -o",
    )
    mark_as_output(output)
    write_report("swarmtune report", reports, page)
    print(page)


def _study_reports(store: Store, only: str) -> Iterator[StudyReport]:
    """Yield a report for each pool of studies, then for each problem searched outside any."""
    finished = {kind: store.finished(kind) for kind in ("study", "search")}
    searches = {run.data.tags[IDENTITY] or run.info.run_id: run for run in finished["search"]}
    pools: dict[str | None, list[StoredFindings]] = defaultdict(list)
    for study in finished["study"]:
        if only in study.data.tags["swarm.title"]:
            with store.downloaded(study, "findings") as folder:
                findings = StoredFindings.load(folder)
            pools[findings.read(StudyInfo).pool].append(findings)
    for pool in pools.values():
        identities = dict.fromkeys(
            i for findings in pool for i in findings.read(StudyInfo).searches or ()
        )
        runs = [Run(*load_search(store, searches[i])) for i in identities if i in searches]
        yield _pooled(pool, _with_distinct_labels(runs))
    loose: dict[tuple[object, ...], list[Run]] = defaultdict(list)
    for tracked in searches.values():
        if "swarm.task" not in tracked.data.tags and only in tracked.data.params["case"]:
            run = Run(*load_search(store, tracked))
            summary = run.summary
            loose[summary.case, summary.case_key, summary.budget, str(summary.space)].append(run)
    for (case, *_), runs in loose.items():
        yield study_report(
            StudyInfo(title=str(case)).stored(), _latest(_with_distinct_labels(runs))
        )


def _pooled(pool: Sequence[StoredFindings], runs: Sequence[Run]) -> StudyReport:
    """The scores and searches of all the studies, with the final model of the first."""
    labels = {run.summary.identity: run.summary.algorithm for run in runs}
    values = dict(pool[0].values)
    if "search" in values.get("scores", ()):
        scores = pd.concat((member.values["scores"] for member in pool), ignore_index=True)
        scores["method"] = scores["search"].map(labels).fillna(scores["method"])
        values["scores"] = scores.drop_duplicates(["method", "case", "seed"], keep="last")
    own_search = next(iter(pool[0].read(StudyInfo).searches or ()), None)
    if "final" in values and own_search in labels:
        values["final"] = values["final"] | {"method": labels[own_search]}
    return study_report(StoredFindings(values), _latest(runs))


def _latest(runs: Sequence[Run]) -> list[Run]:
    return list({(r.summary.case, r.summary.algorithm, r.summary.seed): r for r in runs}.values())


def _with_distinct_labels(runs: Sequence[Run]) -> list[Run]:
    """Where one label covers several settings, add to it those that differ."""
    settings = [dict(flattened(run.summary.settings | {"seed": None})) for run in runs]
    relabelled = []
    for run, own in zip(runs, settings, strict=True):
        summary = run.summary
        namesakes = [
            theirs
            for other, theirs in zip(runs, settings, strict=True)
            if (other.summary.algorithm, other.summary.case) == (summary.algorithm, summary.case)
        ]
        differing = [
            f"{name.rpartition('.')[2]} {shown(value)}"
            for name, value in own.items()
            if any(theirs.get(name) != value for theirs in namesakes)
        ]
        label = summary.algorithm + (f" ({', '.join(differing)})" if differing else "")
        relabelled.append(Run(replace(summary, algorithm=label), run.table))
    return relabelled

"""`swarm report`: every study and search in an MLflow store, from the store alone."""

import argparse
from collections import defaultdict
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
from .writing import Chapter, chapter_of, write_report


def main(arguments: argparse.Namespace) -> None:
    output: Path = arguments.output
    tracking = Tracking(arguments.tracking, arguments.experiment)
    with reaching(tracking):
        found = list(_chapters(Store(tracking, create=False), arguments.only or ""))
    require(found, f"{tracking.shown} holds no finished run to report")
    chapters: dict[Path, Chapter] = {}
    for chapter in found:
        turn = sum(other.title == chapter.title for other in found[: len(chapters) + 1])
        title = chapter.title + (f" ({turn})" if turn > 1 else "")
        folder = output / slug(title)
        folder = (
            folder.with_name(f"{folder.name}-{len(chapters)}") if folder in chapters else folder
        )
        chapters[folder] = chapter._replace(title=title)
    page = output / "index.html"
    taken = [path for path in [*chapters, page] if path.exists()]
    require(
        not taken or (output / OUTPUT_MARKER).exists(),
        f"{output} holds files that swarm report did not write; choose another folder with -o",
    )
    mark_as_output(output)
    write_report("swarmtune report", chapters, page)
    print(page)


def _chapters(store: Store, only: str) -> Iterator[Chapter]:
    """One for each pool of studies, then one for each problem searched outside any study."""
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
        yield _pooled(pool, _told_apart(runs))
    loose: dict[tuple[object, ...], list[Run]] = defaultdict(list)
    for tracked in searches.values():
        if "swarm.task" not in tracked.data.tags and only in tracked.data.params["case"]:
            run = Run(*load_search(store, tracked))
            about = run.summary
            loose[about.case, about.case_key, about.budget, str(about.space)].append(run)
    for (case, *_), runs in loose.items():
        yield chapter_of(StudyInfo(title=str(case)).stored(), _latest(_told_apart(runs)))


def _pooled(pool: Sequence[StoredFindings], runs: Sequence[Run]) -> Chapter:
    """The scores and searches of all the studies, with the final model of the first."""
    labels = {run.summary.identity: run.summary.algorithm for run in runs}
    values = dict(pool[0].values)
    if "search" in values.get("scores", ()):
        scores = pd.concat((member.values["scores"] for member in pool), ignore_index=True)
        scores["method"] = scores["search"].map(labels).fillna(scores["method"])
        values["scores"] = scores.drop_duplicates(["method", "case", "seed"], keep="last")
    if "final" in values and runs:
        values["final"] = values["final"] | {"method": runs[0].summary.algorithm}
    return chapter_of(StoredFindings(values), _latest(runs))


def _latest(runs: Sequence[Run]) -> list[Run]:
    return list({(r.summary.case, r.summary.algorithm, r.summary.seed): r for r in runs}.values())


def _told_apart(runs: Sequence[Run]) -> list[Run]:
    """Where one label covers several settings, add to it those that differ."""
    settings = [dict(flattened(run.summary.settings | {"seed": None})) for run in runs]
    relabelled = []
    for run, own in zip(runs, settings, strict=True):
        about = run.summary
        namesakes = [
            theirs
            for other, theirs in zip(runs, settings, strict=True)
            if (other.summary.algorithm, other.summary.case) == (about.algorithm, about.case)
        ]
        differing = [
            f"{name.rpartition('.')[2]} {shown(value)}"
            for name, value in own.items()
            if any(theirs.get(name) != value for theirs in namesakes)
        ]
        label = about.algorithm + (f" ({', '.join(differing)})" if differing else "")
        relabelled.append(Run(replace(about, algorithm=label), run.table))
    return relabelled

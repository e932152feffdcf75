"""`swarm report`: every study and search in an MLflow store, from the store alone."""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from swarm.data.table import some
from swarm.errors import require
from swarm.formats import OUTPUT_MARKER, mark_as_output
from swarm.reporting.blocks import shown
from swarm.reporting.comparison import StudySearches
from swarm.reporting.findings import StoredFindings, StudyInfo
from swarm.search.summary import Run
from swarm.tracking import Tracking
from swarm.tracking.searches import load_search
from swarm.tracking.store import IDENTITY, Store, flattened, reaching

from ..folder import slug
from .index import INDEX_FOLDER, IndexEntry, write_index
from .study import StudyReport

if TYPE_CHECKING:
    from mlflow.entities import Run as TrackedRun

_MOST_TITLES_LISTED = 20


class TrackedStudy(NamedTuple):
    """A study's findings, with the algorithm and the first seed that its MLflow run names."""

    findings: StoredFindings
    method: str
    seed: int


def main(arguments: argparse.Namespace) -> None:
    """Write the report of the store and experiment that the command's `arguments` name.

    Raises:
        InputError: If there is no finished run, none fits `--only`, or the output folder holds
            the user's files.
    """
    output: Path = arguments.output
    tracking = Tracking(arguments.tracking, arguments.experiment)
    with reaching(tracking):
        found = list(_study_reports(Store(tracking, create=False), arguments.only or ""))
    reports: dict[Path, tuple[str, StudyReport]] = {}
    namesakes: Counter[str] = Counter()
    for report in found:
        namesakes[report.title] += 1
        title = report.title + (f" ({count})" if (count := namesakes[report.title]) > 1 else "")
        folder = output / (slug(title) or "study")
        # Different titles can have one slug, and macOS and Windows ignore its case.
        if folder.name.casefold() in (INDEX_FOLDER, *(own.name.casefold() for own in reports)):
            folder = folder.with_name(f"{folder.name}-{len(reports)}")
        reports[folder] = title, report
    index = output / "index.html"
    taken = [*reports, index, output / INDEX_FOLDER]
    require(
        not any(path.exists() for path in taken) or (output / OUTPUT_MARKER).exists(),
        f"{output} holds files that swarm report did not write; choose another folder with -o",
    )
    mark_as_output(output)
    entries = {}
    for folder, (title, report) in reports.items():
        report.write(folder, folder / "report.html", title)
        entries[title] = IndexEntry.of(report, folder / "report.html")
    write_index(entries, index)
    print(index)


def _study_reports(store: Store, only: str) -> Iterator[StudyReport]:
    """Yield a report for each pool of studies, then for each problem searched outside any."""
    studies, searches = store.finished("study"), store.finished("search")
    loose = [run for run in searches if "swarm.task" not in run.data.tags]
    titles = dict.fromkeys(map(_title, [*studies, *loose]))
    require(titles, f"{store.tracking.shown} holds no finished run to report")
    wanted = [title for title in titles if _words(only) in _words(title)]
    require(
        wanted,
        f"no study has {only!r} in its title; there are: {some(titles, _MOST_TITLES_LISTED)}",
    )

    by_identity = {run.data.tags[IDENTITY]: run for run in searches}
    pools: dict[str | None, list[TrackedStudy]] = defaultdict(list)
    for run in (run for run in studies if _title(run) in wanted):
        with store.downloaded(run, "findings") as folder:
            findings, params = StoredFindings.load(folder), run.data.params
        study = TrackedStudy(findings, params["algorithm"], int(params["seed"]))
        pools[findings.read(StudyInfo).pool].append(study)
    for pool in pools.values():
        identities = dict.fromkeys(i for study in pool for i in _searches_of(study))
        runs = [Run(*load_search(store, by_identity[i])) for i in identities if i in by_identity]
        yield _pooled(pool, _with_distinct_labels(runs), missing=len(identities) - len(runs))

    problems: dict[tuple[object, ...], list[Run]] = defaultdict(list)
    for search in (Run(*load_search(store, run)) for run in loose if _title(run) in wanted):
        about = search.summary
        problem = about.case, about.case_key, about.budget, str(about.space), str(about.signs)
        problems[problem].append(search)
    for (case, *_), runs in problems.items():
        together = StudySearches.led_by_first(_latest(_with_distinct_labels(runs)))
        yield StudyReport(StudyInfo(title=str(case)).stored(), together)


def _title(run: "TrackedRun") -> str:
    return str(run.data.tags.get("swarm.title") or run.data.params["case"])


def _words(text: str) -> str:
    """So that wind_farm, wind-farm and Wind Farm are alike."""
    return re.sub(r"[\s_-]+", " ", text.casefold())


def _searches_of(study: TrackedStudy) -> list[str]:
    return study.findings.read(StudyInfo).searches or []


def _pooled(pool: Sequence[TrackedStudy], runs: Sequence[Run], missing: int) -> StudyReport:
    """The scores and searches of all the studies, with the final model of the first.

    A sweep's jobs end in any order, so the first is the oldest algorithm's lowest seed.
    """
    first = min((own for own in pool if own.method == pool[0].method), key=lambda own: own.seed)
    labels = {run.summary.identity: run.summary.algorithm for run in runs}
    values = dict(first.findings.values)
    if "search" in values.get("scores", ()):
        scores = pd.concat((own.findings.values["scores"] for own in pool), ignore_index=True)
        scores["method"] = scores["search"].map(labels).fillna(scores["method"])
        values["scores"] = scores.drop_duplicates(["method", "case", "seed"], keep="last")
    # The label may have gained the settings that tell it from a namesake.
    own_labels = (labels[i] for i in _searches_of(first) if i in labels)
    method = next((n for n in own_labels if n.startswith(f"{first.method} (")), first.method)
    if "final" in values:
        values["final"] = values["final"] | {"method": method}
    searches = StudySearches(_latest(runs), method, first.seed, missing)
    return StudyReport(StoredFindings(values), searches)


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

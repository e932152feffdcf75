"""The stages of a study. `swarm run` calls them in turn, and DVC calls each alone."""

import logging
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from swarm.formats import write_json
from swarm.reporting.findings import StoredFindings, StudyInfo
from swarm.serving.mlmodel import write_mlmodel
from swarm.tasks import Folders, load_model
from swarm.tracking.backlog import awaiting_backlog
from swarm.workers import Workers

from . import searching
from .report.formats import write_csv
from .study import Study

if TYPE_CHECKING:
    from .report.study import StudyReport

_SHARE_WAITED = 0.04  # Of a study's time, for a server to take the runs of its evaluations.
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stage:
    """What every stage is given."""

    study: Study
    folders: Folders
    shared_workers: Callable[[], Workers]
    journal: Path

    @property
    def workers(self) -> Workers:
        """The run's workers. They are counted at their first use, when the data's size is known."""
        return self.shared_workers()


def prepare(stage: Stage) -> None:
    """Read, split and clean the data."""
    findings = stage.study.task.prepare(stage.folders)
    findings = replace(findings, notes=[*stage.study.notes, *findings.notes])
    findings.save(stage.folders.data)
    _log.info(stage.study.title)
    for note in findings.notes:
        _log.info("  %s", note)


def select(stage: Stage) -> None:
    """Choose among the features."""
    stage.study.task.select(stage.folders, stage.workers).save(stage.folders.selection)


def search(stage: Stage) -> None:
    """Carry out every search, or resume it."""
    from swarm.tracking.store import require_writable  # Slow to load; bad input is refused first.

    require_writable(stage.study.tracking())
    _log.info("Searching")
    searching.search(stage.study, stage.folders, stage.workers, stage.journal)


def evaluate(stage: Stage) -> None:
    """Fit and score the final model and the baselines, and save the model."""
    _log.info("Evaluating")
    study, folders = stage.study, stage.folders
    searches = searching.load_summaries(folders)
    findings = study.task.evaluate(folders, searches, study.own_baselines, stage.workers)
    findings.save(folders.results)
    for name in findings.exports:
        write_csv(getattr(findings, name), folders.root / f"{name}.csv")
    learner = study.settings.task.get("library")
    if folders.model.is_dir():
        write_mlmodel(folders.model, load_model(folders.model, learner))
    write_json(folders.root / "metrics.json", findings.metrics.values())


def report(stage: Stage) -> None:
    """Write the resolved settings and the report."""
    _log.info("Reporting")
    study, root = stage.study, stage.folders.root
    config = yaml.safe_dump(dict(study.tracking().config), sort_keys=False, allow_unicode=True)
    (root / "config.yaml").write_text(config, encoding="utf-8")
    shutil.rmtree(root / "report", ignore_errors=True)
    report_on(stage.study, stage.folders).write(root / "report", root / "report.html")


def report_on(study: Study, folders: Folders) -> "StudyReport":
    """Return the report on an evaluated study, of which nothing is drawn yet."""
    from swarm.reporting.comparison import StudySearches

    from .report.study import StudyReport  # Matplotlib loads slowly.

    searches = StudySearches.led_by_first(searching.load_runs(folders))
    return StudyReport(all_findings(study, folders), searches, type(study.task))


def publish(stage: Stage) -> None:
    """Put the study on record in MLflow, and print its verdict."""
    from .publishing import put_on_record  # MLflow loads slowly, so bad input is refused first.

    report = report_on(stage.study, stage.folders)
    try:
        put_on_record(stage.study, stage.folders, report.findings)
    finally:  # The verdict ends the output, and stands even if the store is down.
        print(report.for_console(stage.folders.root / "report.html"))


STAGES: dict[str, Callable[[Stage], None]] = {
    stage.__name__: stage for stage in (prepare, select, search, evaluate, report, publish)
}


def run(study: Study, folders: Folders, names: Iterable[str], journal: Path) -> None:
    """Take `study` through the stages with these `names`, which share their workers."""
    with awaiting_backlog(_SHARE_WAITED), ExitStack() as stack:

        @cache
        def workers() -> Workers:
            return stack.enter_context(study.workers(study.task.workers_for_data(folders)))

        for name in names:
            STAGES[name](Stage(study, folders, workers, journal))


def all_findings(study: Study, folders: Folders) -> StoredFindings:
    """Return what the stages of an evaluated study found."""
    findings = StudyInfo(task=study.task_name, title=study.title).stored()
    for folder in folders.data, folders.selection, folders.results:
        findings |= StoredFindings.load(folder)
    return findings

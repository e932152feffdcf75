"""The report on one study, from its stored findings and searches alone."""

import shutil
import textwrap
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from swarm.plugins import plugin_names
from swarm.reporting.blocks import Section
from swarm.reporting.comparison import StudySearches
from swarm.reporting.drawing import house_style
from swarm.reporting.findings import DataFindings, StoredFindings, StudyInfo, WithheldError
from swarm.reporting.search_verdict import search_doubts, search_verdict
from swarm.reporting.searches import explanations, search_sections
from swarm.reporting.solutions import solution_blocks
from swarm.reporting.verdict import Verdict
from swarm.tasks import Task, task_named

from .writing import NOT_SENT, write_report

_RESULT = "Result"
_LABEL_WIDTH = 13  # Of the console's column of labels.
_UNWRAPPED = (10_000, 0)  # The size of a log file, in which a sentence should stay one line.


@dataclass(frozen=True)
class StudyReport:
    """A study's verdict and sections.

    Attributes:
        findings: Those of all its stages.
        searches: Its searches.
        task: Its class. By default it is looked up by name: stored findings may name an installed
            task, but never a file to run.
    """

    findings: StoredFindings
    searches: StudySearches
    task: type[Task] | None = None

    @property
    def title(self) -> str:
        """What the study is called."""
        return self.findings.read(StudyInfo).title

    @cached_property
    def _task(self) -> type[Task]:
        name = self.findings.read(StudyInfo).task
        return self.task or (task_named(str(name)) if name in plugin_names("task") else Task)

    @cached_property
    def verdict(self) -> Verdict:
        """The task's verdict, with the doubts that any study can have."""
        verdict = None
        with suppress(WithheldError):
            verdict = self._task.verdict(self.findings, self.searches)
        verdict = verdict or search_verdict(self.searches)
        warnings = self.findings.read(DataFindings).warnings
        own = [run for run in self.searches.runs if run.summary.algorithm == self.searches.method]
        return replace(
            verdict,
            algorithm=next(explanations(own), "") if verdict.gain else "",
            doubts=[*warnings, *verdict.doubts, *search_doubts(self.searches)],
        )

    def write(self, folder: Path, page: Path, title: str | None = None) -> None:
        """Write the HTML file `page`, and its Markdown, tables and figures into `folder`."""
        with house_style():
            markdown = write_report(
                title or self.title, self._sections(), folder, page, verdict=self.verdict
            )
        (folder / "README.md").write_text(markdown, encoding="utf-8")

    def _sections(self) -> list[Section]:
        try:
            own = self._task.sections(self.findings)
        except WithheldError:  # The task gave its blocks as lists, so none can be saved.
            own = [Section("The task's own sections", [NOT_SENT], place=0)]
        if not any(section.title == _RESULT for section in own):
            own = [Section(_RESULT, solution_blocks(self.searches), place=10), *own]
        return own + search_sections(self.searches, self.verdict.settings)

    def for_console(self, page: Path) -> str:
        """Return the verdict as lines for a terminal, ending with the path of the `page`."""
        width = max(shutil.get_terminal_size(_UNWRAPPED).columns, 4 * _LABEL_WIDTH)
        lines = [f"{self.title}: {self.verdict.score}"]
        for label, text in self.verdict.statements():
            indents = f"  {label}".ljust(_LABEL_WIDTH), " " * _LABEL_WIDTH
            lines += textwrap.wrap(
                text, width, initial_indent=indents[0], subsequent_indent=indents[1]
            )
        return "\n".join([*lines, "  Report".ljust(_LABEL_WIDTH) + str(page)])

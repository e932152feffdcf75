"""Writing reports: a folder of Markdown, tables and figures for each study, and one HTML page."""

import base64
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from swarm.plugins import plugin_names
from swarm.reporting.blocks import Block, Blocks, FigureBlock, ListBlock, Section, TableBlock, shown
from swarm.reporting.data import warnings_section
from swarm.reporting.drawing import house_style
from swarm.reporting.findings import StoredFindings, StudyInfo, WithheldError
from swarm.reporting.searches import search_sections
from swarm.search.summary import Run
from swarm.tasks import Task, task_named

from .formats import latex_table, markdown_table, markdown_text, write_csv

_MOST_ROWS_SHOWN = 60
_DPI = 130
_NOT_SENT = (
    "This section is incomplete: the rest needs data that was not sent to the tracking server."
    " The report in the run's own folder has it, and tracking.upload=all sends it."
)
_log = logging.getLogger(__name__)


class StudyReport(NamedTuple):
    """One study's part of a page.

    Its sections are drawn only when they are written, so one study is in memory at a time.
    """

    title: str
    draw: Callable[[], list[Section]]


class RenderedBlock(NamedTuple):
    """A block as Markdown, and as the values that the HTML template shows."""

    markdown: str
    page: dict[str, Any]


def study_report(
    findings: StoredFindings, runs: Sequence[Run], task: type[Task] | None = None
) -> StudyReport:
    """Return the report on a study's `findings` and its searches' `runs`.

    Stored findings may name an installed task, but never a file to run.
    """
    study = findings.read(StudyInfo)
    if not task and study.task in plugin_names("task"):
        task = task_named(str(study.task))

    def draw() -> list[Section]:
        try:
            own = task.sections(findings) if task else []
        except WithheldError:  # The task gave its blocks as lists, so none can be saved.
            own = [Section("The task's own sections", [_NOT_SENT], place=0)]
        own.append(warnings_section(findings))
        return own + (search_sections(runs) if runs else [])

    return StudyReport(study.title, draw)


def write_report(title: str, reports: Mapping[Path, StudyReport], page: Path) -> None:
    """Write each of the `reports` into its folder, and all into the HTML file `page`.

    Sections that lack findings which a tracking server was not sent are named in a warning.
    """
    with house_style():
        written = [_write_study(folder, report) for folder, report in reports.items()]
    source = (Path(__file__).parent / "page.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page.write_text(template.render(title=title, reports=written), encoding="utf-8")


def _write_study(folder: Path, report: StudyReport) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    markdown, sections, incomplete = [f"# {markdown_text(report.title)}"], [], []
    for section in sorted(report.draw(), key=lambda section: section.place):
        available = list(_available(section))
        incomplete += [section.title] if _NOT_SENT in available else []
        blocks = [_write_block(folder, block) for block in available]
        if not blocks:
            continue
        markdown += [f"## {markdown_text(section.title)}", *(block.markdown for block in blocks)]
        sections.append({"title": section.title, "blocks": [block.page for block in blocks]})
    (folder / "README.md").write_text("\n\n".join(markdown) + "\n", encoding="utf-8")
    if incomplete:
        _log.warning("%s lacks data that was not sent, in: %s", report.title, "; ".join(incomplete))
    return {"title": report.title, "sections": sections}


def _available(section: Section) -> Blocks:
    try:
        yield from section.blocks
    except WithheldError:
        yield _NOT_SENT


def _write_block(folder: Path, block: Block) -> RenderedBlock:
    match block:
        case TableBlock():
            return _write_table(folder, block)
        case FigureBlock():
            return _write_figure(folder, block)
        case ListBlock(items):
            return RenderedBlock(
                "\n".join(f"- {markdown_text(i)}" for i in items), {"points": items}
            )
        case _:
            return RenderedBlock(markdown_text(block), {"text": block})


def _write_table(folder: Path, table: TableBlock) -> RenderedBlock:
    write_csv(table.data, folder / f"{table.name}.csv")
    frame = table.data if table.shown is None else table.shown
    if "case" in frame and frame["case"].nunique() == 1:
        frame = frame.drop(columns="case")
    caption = table.caption
    if len(frame) > _MOST_ROWS_SHOWN:
        caption += f" The first {_MOST_ROWS_SHOWN} of {len(frame):,} rows; the CSV file has all."
    body = [list(map(shown, row)) for row in frame[:_MOST_ROWS_SHOWN].itertuples(index=False)]
    rows = [list(map(str, frame)), *body]
    numeric = [
        all(re.fullmatch(r"[-+\d.e ±inf%]*", row[place]) for row in body)
        for place in range(frame.shape[1])
    ]
    (folder / f"{table.name}.tex").write_text(latex_table(rows, caption, numeric), encoding="utf-8")
    markdown = f"{markdown_text(caption)} ([CSV]({table.name}.csv))\n\n{markdown_table(rows)}"
    return RenderedBlock(markdown, {"caption": caption, "rows": rows, "numeric": numeric})


def _write_figure(folder: Path, block: FigureBlock) -> RenderedBlock:
    figure, png = block.figure, folder / f"{block.name}.png"
    figure.savefig(png, dpi=_DPI)
    figure.set_layout_engine("none")  # The layout is settled, and costs more than drawing.
    figure.savefig(png.with_suffix(".svg"), metadata={"Date": None})
    figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
    caption = markdown_text(block.caption)
    image = base64.b64encode(png.read_bytes()).decode()
    page = {"caption": block.caption, "image": image, "width": round(96 * figure.get_figwidth())}
    return RenderedBlock(f"{caption}\n\n![{caption}]({png.name})", page)

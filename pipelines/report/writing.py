"""Writing a report: one HTML page, and a folder with its Markdown, tables and figures."""

import base64
import hashlib
import html
import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from swarm.reporting.blocks import Block, Blocks, FigureBlock, ListBlock, Section, TableBlock
from swarm.reporting.findings import WithheldError
from swarm.reporting.verdict import Verdict

from ..folder import slug
from .cells import PrintedColumn, printed_columns
from .figure_files import save_figure
from .formats import markdown_table, markdown_text, write_csv
from .latex import latex_table
from .pictures import data_uri, row_pictures

NOT_SENT = (
    "This section is incomplete: the rest needs data that was not sent to the tracking server."
    " The report in the run's own folder has it, and tracking.upload=all sends it."
)
_MARKDOWN_ROWS = 60
_ROWS_AT_FIRST = 2000  # A browser lays out this many at once. A button shows the rest.
_FEWEST_ROWS_TO_FILTER = 12
_LONG_TEXT = 30  # In characters. A cell with more is kept wide enough to read.
_CSS_PIXELS_AN_INCH = 96
_log = logging.getLogger(__name__)


class RenderedBlock(NamedTuple):
    """A block as Markdown, and as the values that the HTML template shows."""

    markdown: str
    page: dict[str, Any]


def write_report(
    title: str,
    sections: Iterable[Section],
    folder: Path,
    page: Path,
    *,
    verdict: Verdict | None = None,
    links: Mapping[str, str] | None = None,
) -> str:
    """Write a report as the HTML file `page`, and return it as Markdown for `folder`.

    Call it within `house_style`. Sections that lack findings which a tracking server was not sent
    are named in a warning.

    Args:
        title: Its heading.
        sections: Its content.
        folder: For the files of the tables and figures.
        page: The one file that holds it all.
        verdict: What it opens with.
        links: The address that a table's cell links to, by the cell's text.
    """
    folder.mkdir(parents=True, exist_ok=True)
    ordered = sorted(sections, key=lambda section: section.place)
    contents = [(section.title, list(_available(section))) for section in ordered]
    if incomplete := [name for name, blocks in contents if NOT_SENT in blocks]:
        _log.warning("%s lacks data that was not sent, in: %s", title, "; ".join(incomplete))
    markdown, picture, written = [f"# {markdown_text(title)}"], None, []
    if verdict:
        statements = (f"- **{name}:** {markdown_text(text)}" for name, text in verdict.statements())
        markdown += [f"**{markdown_text(str(verdict.score))}**", "\n".join(statements)]
        if figure := _take_figure([blocks for _, blocks in contents], verdict.picture):
            text, picture = _write_figure(folder, figure)
            markdown.append(text)
    for name, blocks in contents:
        if rendered := [_write_block(folder, block, title, links or {}) for block in blocks]:
            markdown += [f"## {markdown_text(name)}", *(block.markdown for block in rendered)]
            written.append({"title": name, "blocks": [block.page for block in rendered]})
    source = _template().render(title=title, verdict=verdict, picture=picture, sections=written)
    page.write_text(source, encoding="utf-8")
    return "\n\n".join(markdown) + "\n"


@cache
def _template() -> jinja2.Template:
    source, style, script = (
        (Path(__file__).parent / f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("html.jinja", "css", "js")
    )
    constants = {
        "style": style,
        "script": script,
        # The page's policy lets this script run, and no other.
        "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "rows_at_first": _ROWS_AT_FIRST,
        "fewest_rows_to_filter": _FEWEST_ROWS_TO_FILTER,
    }
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(source, constants)


def _available(section: Section) -> Blocks:
    try:
        yield from section.blocks
    except WithheldError:
        yield NOT_SENT


def _take_figure(sections: Sequence[list[Block]], name: str) -> FigureBlock | None:
    """Remove the figure of this name from its section. If there is none, convergence will do."""
    for wanted in name, Verdict.picture:
        for blocks in sections:
            for place, block in enumerate(blocks):
                if isinstance(block, FigureBlock) and block.name == wanted:
                    del blocks[place]
                    return block
    return None


def _write_block(folder: Path, block: Block, title: str, links: Mapping[str, str]) -> RenderedBlock:
    match block:
        case TableBlock():
            return _write_table(folder, block, title, links)
        case FigureBlock():
            return _write_figure(folder, block)
        case ListBlock(items):
            lines = (f"- {markdown_text(item)}" for item in items)
            return RenderedBlock("\n".join(lines), {"points": items})
        case _:
            return RenderedBlock(markdown_text(block), {"text": block})


def _write_table(
    folder: Path, table: TableBlock, title: str, links: Mapping[str, str]
) -> RenderedBlock:
    name, columns = table.name, printed_columns(table)
    caption = table.caption + " The best is in bold." * any(own.winners for own in columns)
    csv, tex = folder / f"{name}.csv", folder / f"{name}.tex"
    write_csv(table.data, csv)
    tex.write_text(latex_table(columns, caption, f"{slug(title)}:{name}"), encoding="utf-8")

    count = len(columns[0].cells)
    cut = f" The first {_MARKDOWN_ROWS} of {count:,} rows." if count > _MARKDOWN_ROWS else ""
    markdown = f"{markdown_text(caption + cut)} ([CSV]({name}.csv))"

    cells = [_html_cells(column, links) for column in columns]
    pictures = row_pictures(table.pictures, name) if table.pictures else None
    if pictures:
        button = '<td><button class="picture" aria-label="Open the picture">{}</button></td>'
        cells.insert(1, [button.format(own) if own else "<td></td>" for own in pictures.rows])
    page = {
        "name": name,
        "caption": caption,
        "csv": data_uri(csv.read_bytes(), "text/csv"),
        "latex": data_uri(tex.read_bytes(), "application/x-tex"),
        "columns": columns,
        "rows": [Markup("".join(row)) for row in zip(*cells, strict=True)],
        "pictures": pictures,
    }
    return RenderedBlock(f"{markdown}\n\n{markdown_table(columns, _MARKDOWN_ROWS)}", page)


def _html_cells(column: PrintedColumn, links: Mapping[str, str]) -> list[str]:
    """Made here and not in the template, which is many times slower over a long table."""
    cells = []
    for row, text in enumerate(column.cells):
        cell = html.escape(text)
        cell = f'<a href="{html.escape(links[text])}">{cell}</a>' if text in links else cell
        cell = f"<b>{cell}</b>" if row in column.winners else cell
        kind = "number" if column.is_numeric else "long" if len(text) > _LONG_TEXT else None
        cells.append(f'<td class="{kind}">{cell}</td>' if kind else f"<td>{cell}</td>")
    return cells


def _write_figure(folder: Path, block: FigureBlock) -> RenderedBlock:
    figure, png = block.figure, folder / f"{block.name}.png"
    save_figure(figure, png)
    caption = markdown_text(block.caption)
    page = {
        "caption": block.caption,
        "image": data_uri(png.read_bytes(), "image/png"),
        "width": round(_CSS_PIXELS_AN_INCH * figure.get_figwidth()),
    }
    return RenderedBlock(f"{caption}\n\n![{caption}]({png.name})", page)

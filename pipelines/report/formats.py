"""Tables as CSV and Markdown, in which a user's text stays text."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from .cells import PrintedColumn

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*([eE][+-]?\d+)?$)")


def write_csv(table: pd.DataFrame, destination: Path | TextIO, *, header: bool = True) -> None:
    """Write `table` as CSV, with an apostrophe before text that a spreadsheet would run."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    text = table.select_dtypes(exclude="number")
    table = table.assign(**{str(name): column.map(inert) for name, column in text.items()})
    # A text stream writes the system's line end itself, and would double Windows's carriage return.
    end = os.linesep if isinstance(destination, Path) else "\n"
    table.rename(columns=inert).to_csv(destination, index=False, header=header, lineterminator=end)


def markdown_text(text: str) -> str:
    """Return `text` on one line, with Markdown's special characters escaped."""
    # An underscore inside a word starts no emphasis, and is too common to escape.
    return re.sub(r"([\\`*\[\]<>|$~&]|\b_|_\b)", r"\\\1", " ".join(text.split()))


def markdown_table(columns: Sequence[PrintedColumn], most_rows: int) -> str:
    """Return the first `most_rows` of these columns as a Markdown table."""

    def lines_of(column: PrintedColumn) -> list[str]:
        cells = enumerate(map(markdown_text, column.cells[:most_rows]))
        body = [f"**{cell}**" if row in column.winners else cell for row, cell in cells]
        return [markdown_text(column.header), "---:" if column.is_numeric else "---", *body]

    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*map(lines_of, columns), strict=True))

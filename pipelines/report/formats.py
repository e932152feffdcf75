"""Tables as CSV, Markdown and LaTeX, in which a user's text stays text."""

import re
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*([eE][+-]?\d+)?$)")
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"},
    **{"[": "{[}", "]": "{]}", "*": "{*}", "\n": " "},
}
Rows = list[list[str]]


def write_csv(table: pd.DataFrame, destination: Path | TextIO, *, header: bool = True) -> None:
    """Write `table` as CSV, with an apostrophe before text that a spreadsheet would run."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    text = table.select_dtypes(exclude="number")
    table = table.assign(**{str(name): column.map(inert) for name, column in text.items()})
    table.rename(columns=inert).to_csv(destination, index=False, header=header)


def markdown_text(text: str) -> str:
    # An underscore inside a word starts no emphasis, and is too common to escape.
    """Return `text` on one line, with Markdown's special characters escaped."""
    return re.sub(r"([\\`*\[\]<>|$~&]|\b_|_\b)", r"\\\1", " ".join(text.split()))


def markdown_table(rows: Rows) -> str:
    """Return `rows`, of which the first is the header, as a Markdown table."""
    lines = [" | ".join(map(markdown_text, row)) for row in rows]
    lines.insert(1, " | ".join(["---"] * len(rows[0])))
    return "\n".join(f"| {line} |" for line in lines)


def latex_table(rows: Rows, caption: str, numeric: list[bool]) -> str:
    """Return `rows` as a booktabs table. The columns flagged `numeric` align to the right."""

    def escaped(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    alignment = "".join("r" if is_numeric else "l" for is_numeric in numeric)
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{escaped(caption)}}}"]
    lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])

"""Tables as LaTeX that goes into a paper unedited. It needs no package but booktabs."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from .cells import PrintedColumn

T = TypeVar("T")

# How many digits, in each size of type, and how many lines fit a page of the class `article`.
_PAGE_WIDTHS = {r"\small": 73, r"\footnotesize": 78, r"\scriptsize": 84}
_PAGE_LINES = 40
_COLUMN_GAP = 2  # In characters.
_BOLD_WIDTH = 1.15
_WIDEST_CELL = 30  # Longer text is wrapped.
_MOST_KEY_COLUMNS = 3  # Those that name a row are repeated in each part of a split table.
_RULE_LINES = 2  # The height of a tabular's rules and the space around it.
_FLOATS_BETWEEN_FLUSHES = 12  # LaTeX holds back at most 52 floats, and 18 in older releases.
_MOST_ROWS = 1600  # A 1,536-well plate fits. No paper prints more.

_SYMBOLS = {"±": r"\pm", "×": r"\times", "−": "-", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx"}
_SYMBOLS |= {"²": "^2", "³": "^3", "°": r"^\circ", "µ": r"\mu", "·": r"\cdot", "→": r"\to"}
_COMMANDS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\`{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}"},  # After a row's end, they would be its options.
    **{"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ł": r"\l{}"},
    **{"…": r"\dots{}", "–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''"},
    **{character: f"${command}$" for character, command in _SYMBOLS.items()},
}
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        re.findall(
            r"\w+",
            "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma"
            " tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
        ),
        strict=True,
    )
)
# Combining marks, and the commands that put them on a letter.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
# As Python prints them, and not as part of a word.
_EXPONENT = re.compile(r"(?<![\w.-])(-?\d(?:\.\d+)?)e([-+]\d\d+)(?!\w)")
_MINUS = re.compile(r"(?<!\S)-(?=\d)")


class TypesetColumn(NamedTuple):
    """A column in LaTeX: its header and then its cells, each with its height in lines."""

    cells: list[str]
    heights: list[int]
    width: float
    alignment: str


def latex_text(text: str) -> str:
    r"""Return `text` as LaTeX that prints it, with numbers such as 4.4e-05 set as mathematics.

    >>> print(latex_text("50% of α_1 is 4.4e-05"))
    50\% of $\alpha$\_1 is $4.4\times10^{-5}$
    """
    text = "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    text = _EXPONENT.sub(lambda found: rf"${found[1]}\times10^{{{int(found[2])}}}$", text)
    return _MINUS.sub("$-$", text)


@cache
def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character in _GREEK:
        return f"$\\{_GREEK[character]}$"
    if character.isascii() or not character.isprintable():
        return character if character.isprintable() else ""
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    # XeLaTeX and LuaLaTeX take any script. pdfLaTeX would stop, so it gets a stand-in.
    stand_in = letter if letter.isascii() and letter.isalpha() else rf"\tiny U+{ord(character):04X}"
    return rf"\ifdefined\Umathchar {character}\else{{{stand_in}}}\fi{{}}"


def latex_table(columns: Sequence[PrintedColumn], caption: str, label: str) -> str:
    """Return a booktabs table with this caption, whose label is `tab:` and then `label`.

    What is too wide or too long for a page is continued below, with the rows' names repeated.
    """
    if (rows := len(columns[0].cells)) > _MOST_ROWS:
        caption += f" The first {_MOST_ROWS:,} of {rows:,} rows."
    typeset = [_typeset(column) for column in columns]
    width = sum(column.width for column in typeset)
    size = next((size for size, room in _PAGE_WIDTHS.items() if width <= room), r"\scriptsize")
    tabulars = _tabulars(typeset, _PAGE_WIDTHS[size])
    label = re.sub(r"[^a-zA-Z0-9:_-]", lambda found: f"{ord(found[0]):x}", label)
    lines = [r"% Needs \usepackage{booktabs}."]
    for number, pieces in enumerate(_packed(tabulars, lambda piece: piece[1], _PAGE_LINES)):
        lines += [r"\clearpage"] if number and not number % _FLOATS_BETWEEN_FLUSHES else []
        lines += [r"\begin{table}[htbp]", r"\centering"]
        if number:
            lines.append(rf"Table~\ref{{tab:{label}}}, continued\par")
        else:
            lines += [rf"\caption{{{latex_text(caption)}}}", rf"\label{{tab:{label}}}"]
        lines += [rf"\medskip{size}\setlength{{\tabcolsep}}{{4pt}}"]
        lines += ["\n\\par\\medskip\n".join(source for source, _ in pieces), r"\end{table}"]
    return "\n".join(lines) + "\n"


def _typeset(column: PrintedColumn) -> TypesetColumn:
    wrapped = list(map(_wrapped, column.cells[:_MOST_ROWS]))
    # A mean with no deviation keeps the room for one, so that the means stand in line.
    spread = next((cell[cell.index(" ± ") :] for cell in column.cells if " ± " in cell), "")
    longest = max(map(len, [*column.header.split(), *(line for c in wrapped for line in c), " "]))
    wrapped.insert(0, textwrap.wrap(column.header, min(longest, _WIDEST_CELL)))
    alignment = "r" if column.is_numeric else "l"
    cells = []
    for row, lines in enumerate(wrapped, start=-1):
        cell = r"\\".join(map(latex_text, lines))
        if len(lines) > 1:
            shape = f"[{'b' if row < 0 else 't'}]{{@{{}}{alignment}@{{}}}}"
            cell = rf"\begin{{tabular}}{shape}{cell}\end{{tabular}}"
        cell = rf"\textbf{{\boldmath {cell}}}" if row in column.winners else cell
        if spread and column.is_numeric and row >= 0 and " ± " not in column.cells[row]:
            cell += rf"\phantom{{ {latex_text(spread)}}}"
        cells.append(cell)
    width = max((_width(line) for lines in wrapped for line in lines), default=0)
    width *= _BOLD_WIDTH if column.winners else 1
    return TypesetColumn(cells, [len(own) or 1 for own in wrapped], width + _COLUMN_GAP, alignment)


def _wrapped(cell: str) -> list[str]:
    lines, characters = [cell], _WIDEST_CELL
    while max(map(_width, lines), default=0) > _WIDEST_CELL:
        lines, characters = textwrap.wrap(cell, characters), characters - 1
    return lines


def _width(line: str) -> float:
    """In the widths of a digit. An exponent takes two more than its characters."""
    return sum(map(_character_width, line)) + 2 * bool(_EXPONENT.search(line))


@cache
def _character_width(character: str) -> float:
    if r"\tiny" in _character(character):
        return 6
    is_wide = character.isupper() or character in "mw±%&<>=+#"
    return 1.6 if is_wide else 0.7 if character in " .,:;ijlft" else 1


def _tabulars(columns: Sequence[TypesetColumn], room: float) -> Iterator[tuple[str, int]]:
    """Yield each piece of a table that fits a page, with its height in lines."""
    keys = list(columns[:1])
    for column in columns[1:_MOST_KEY_COLUMNS]:
        names = set(zip(*(key.cells for key in keys), strict=True))
        if len(names) == len(column.cells) or sum(own.width for own in [*keys, column]) > room / 2:
            break
        keys.append(column)
    room -= sum(key.width for key in keys)
    for group in _packed(columns[len(keys) :], lambda own: own.width, room):
        side_by_side = [*keys, *group]
        cells = zip(*(own.cells for own in side_by_side), strict=True)
        heights = zip(*(own.heights for own in side_by_side), strict=True)
        header, *body = (
            (" & ".join(row) + r" \\", max(height))
            for row, height in zip(cells, heights, strict=True)
        )
        spare = header[1] + _RULE_LINES
        for rows in _packed(body, lambda row: row[1], _PAGE_LINES - spare):
            lines = [rf"\begin{{tabular}}{{{''.join(own.alignment for own in side_by_side)}}}"]
            lines += [r"\toprule", header[0], r"\midrule", *(source for source, _ in rows)]
            lines += [r"\bottomrule", r"\end{tabular}"]
            yield "\n".join(lines), spare + sum(height for _, height in rows)


def _packed(items: Iterable[T], size: Callable[[T], float], room: float) -> list[list[T]]:
    """Deal `items` in order into as few groups as fit the `room`, and at least one."""
    groups: list[list[T]] = [[]]
    used = 0.0
    for item in items:
        if groups[-1] and used + size(item) > room:
            groups, used = [*groups, []], 0
        groups[-1].append(item)
        used += size(item)
    return groups

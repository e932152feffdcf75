"""From the bytes of a text file to its cells. Libraries find the encoding and the separator."""

import csv
import io
import itertools
import re

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from swarm.data.limits import check_shape
from swarm.data.options import OptionNeededError
from swarm.data.rules import CURRENT_RULES, ReadingRules
from swarm.errors import InputError, require

_SAMPLE_LINES = 200  # Enough to get past any title or export details.
_SAMPLE_FIELDS = 60  # The detector of separators is slow on wider lines.
_ONE_VALUE = re.compile(r"-?[\d.]+(,\d+)?|[^,;\t| ]*")
# Left to choose among all its code pages, the detector often takes a rare one for a short file.
_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp932", "cp1252"]


def as_utf8(content: bytes, encoding: str | None) -> bytes:
    """The text in `content` as UTF-8. `encoding` overrides the one that chardet detects.

    Raises InputError if it is not text in that encoding.
    """
    import chardet

    found = chardet.detect(
        _non_ascii_words(content), include_encodings=_ENCODINGS, compat_names=False
    )
    try:
        text = content.decode(encoding or found["encoding"] or "")
    except (UnicodeError, LookupError):
        raise OptionNeededError(
            f"it is not text in {encoding or 'a known encoding'}", "encoding"
        ) from None
    # Loggers pad with NUL, and Python's csv module on Windows doubles the carriage return.
    return text.removeprefix("\ufeff").encode().replace(b"\0", b"").replace(b"\r\r\n", b"\n")


def _non_ascii_words(content: bytes) -> bytes:
    """The distinct words of `content` that are not ASCII, as a sample for the detector.

    In a whole table the numbers drown them, and it takes GBK or Windows-1252 for Big5.
    """
    if b"\0" in content[:256]:  # UTF-16 cannot be cut at single bytes.
        return content
    if content.isascii():  # Many times quicker than finding that out line by line.
        return b""
    lines = (line for line in io.BytesIO(content) if not line.isascii())
    # A lone °C in Windows-1252 is also a character in Big5, though never a word.
    sample = re.sub(rb"(?<![@-\xff])\xb0[CF]\b", b"\xb0", b"".join(itertools.islice(lines, 5000)))
    words = re.findall(rb"[0-9@-\xff]+", sample)
    return b"".join(word + b" " for word in dict.fromkeys(words) if not word.isascii())


def split_text(
    content: bytes, rules: ReadingRules = CURRENT_RULES
) -> tuple[pa.Table, str, list[int]]:
    """The cells, the separator, and the widths of the first rows.

    An empty line is no row, except in a single column, where it is an empty cell. Raises InputError
    if a quotation is never closed or a row is wider than the header.
    """
    if rules.strip_padding:
        content = _without_padding(content)
    delimiter = _delimiter(_first_lines(content))
    if delimiter == " " or b' "' in content:  # Arrow takes padding for cells, or for their start.
        content = content.replace(b"\t", b" ") if delimiter == " " else content
        padding = rb'("[^"]*")|(^|[\r\n%b]) +' % delimiter.encode()
        content = re.sub(padding, rb"\1\2", content)
    widths = list(map(len, csv.reader(_first_lines(content), delimiter=delimiter)))
    width = max(widths, default=1)
    check_shape(content.count(b"\n") or content.count(b"\r"), width)
    # A quote that is never closed swallows the rest of the file, and so this last row.
    last_row = "\n" * (not content.endswith(b"\n")) + delimiter * (width - 1) + "\0"
    cells, uneven = _parsed(content + last_row.encode(), delimiter, width)
    require(cells[-1][-1:].to_pylist() == ["\0"], 'a quotation mark (") is never closed')
    cells = cells[:-1]
    for row in uneven:
        if row.actual_columns > width:
            line = content.count(b"\n", 0, content.find(row.text.encode())) + 1
            raise InputError(f"line {line} has more cells than the header")
    if short := [row for row in uneven if row.text.strip()]:
        lines = (row.text + delimiter * (width - row.actual_columns) for row in short)
        padded, _ = _parsed("\n".join(lines).encode(), delimiter, width)
        places = [row.number - 1 - n for n, row in enumerate(uneven) if row.text.strip()]
        order = np.insert(np.arange(len(cells)), places, len(cells) + np.arange(len(short)))
        cells = pa.concat_tables([cells, padded]).take(order)
    return cells, delimiter, widths


def _without_padding(content: bytes) -> bytes:
    """The text without the separators of another kind that fill up its lines: "a;b,,,".

    A spreadsheet adds them when it saves a file that it opened with the wrong separator.
    """
    lines = [line.rstrip("\n") for line in _first_lines(content)]
    for padding, separator in itertools.permutations(",;\t", 2):
        if padding == "\t" or not any(line.endswith(padding) for line in lines):
            continue
        counts = [re.sub(r'"[^"]*"', "", line).count(separator) for line in lines]
        usual = max(set(counts), key=counts.count)
        header = lines[counts.index(usual)]
        if usual and header.endswith(padding) and padding not in header.rstrip(padding):
            return re.sub(rb"%b+(?=[\r\n]|\Z)" % padding.encode(), b"", content)
    return content


def _parsed(
    content: bytes, delimiter: str, width: int
) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    """The rows of this width, and the others."""
    uneven: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    names = list(map(str, range(width)))
    cells = arrow_csv.read_csv(
        pa.BufferReader(content),
        # With threads, Arrow cannot number the rows that it sets aside.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**25),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=width > 1,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    return cells, uneven


def _first_lines(content: bytes) -> list[str]:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8")
    return list(itertools.islice((line for line in lines if line.strip(" \n")), _SAMPLE_LINES))


def _delimiter(lines: list[str]) -> str:
    from clevercsv import Detector

    # Quoted text and padding are taken out, so that only separators are left to choose among.
    bare = re.sub(r'"[^"]*"', "x", "".join(lines[:60]))
    bare = "\n".join(map(_first_fields, re.sub("  +", " ", bare).splitlines()))
    bare = re.sub(r" *([,;\t|]) *|^ +| +$", r"\1", bare, flags=re.MULTILINE)
    name, *below = bare.split("\n")
    if not re.search(r"[,;\t|]|^[-\d]", name) and all(map(_ONE_VALUE.fullmatch, below)) and below:
        return "\t"  # One column, whose commas and spaces separate nothing.
    # Under a header with another separator, spaces are inside values.
    has_header = any(
        re.search(rf"[^\W\d][{mark}]", line) and line.count(mark) == below[-1].count(mark)
        for line in [name, *below][:-1]
        for mark in ",;\t|"
    )
    dialect = Detector().detect(bare, delimiters=list(",;\t|" + " " * (not has_header)))
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _first_fields(line: str) -> str:
    """The start of a very wide line, which says as much about its dialect as the whole."""
    for delimiter in "\t;|, ":
        if line.count(delimiter) > _SAMPLE_FIELDS:
            return delimiter.join(line.split(delimiter, _SAMPLE_FIELDS)[:-1])
    return line

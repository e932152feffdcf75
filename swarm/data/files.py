"""Finding table files, and turning each into grids of cells."""

import bz2
import gzip
import hashlib
import io
import itertools
import lzma
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from swarm.data.layout import distinct_names
from swarm.data.limits import MAX_FILE_BYTES, check_bytes, check_shape
from swarm.data.options import located
from swarm.data.rules import CURRENT_RULES, ReadingRules
from swarm.data.text import as_utf8, split_text
from swarm.errors import InputError, one_line, require
from swarm.fingerprint import fingerprint
from swarm.formats import OUTPUT_MARKER

_BYTES_A_READ = 2**24
_TEXT = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".log"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
_PARQUET = {".parquet", ".pq"}
TABLES = frozenset(_TEXT | _WORKBOOKS | _PARQUET)
_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stream: pa.input_stream(stream, compression="zstd"),
}
_NEVER_DATA = re.compile(r"[.~]|__MACOSX|(readme|licen[cs]e)\b", re.IGNORECASE)


class SourceFile(NamedTuple):
    """A file on disk or in a zip archive, and its `name` relative to the path that was given."""

    name: str
    file: Path | zipfile.Path

    @property
    def size(self) -> int:
        """The size in bytes, unzipped."""
        file = self.file
        return (
            file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
        )


class CellGrid(NamedTuple):
    """A file's cells as text, with the header still among the rows unless it `has_names`.

    `delimiter` is None where the format, and not a spelling, says what is a number. `widths`
    count the cells of the first rows, before short ones were padded. A sheet that `is_hidden` is
    left empty.
    """

    name: str
    cells: pa.Table
    delimiter: str | None = None
    widths: Sequence[int] = ()
    has_names: bool = False
    is_hidden: bool = False


def find_sources(
    path: Path, suffixes: Collection[str] = TABLES
) -> tuple[list[SourceFile], list[str]]:
    """The table files under `path` in natural order, and the names of the files passed over.

    Raises InputError if there are none with one of the `suffixes`, or they are too large.
    """
    require(path.exists(), f"no such file or folder: {path}")
    tables, others = [], []
    for source in _walk(path, "" if path.is_dir() else path.name):
        known = _suffixes(source.name)[0] in suffixes
        if source.file == path or (known and not _NEVER_DATA.match(source.file.name)):
            tables.append(source)
        else:
            others.append(source.name)
    require(tables, f"{path} holds no CSV, TSV, text, Excel or Parquet file")
    check_bytes({source.name: source.size for source in tables})
    return sorted(tables, key=lambda source: natural_key(source.name)), sorted(others)


def _walk(place: Path | zipfile.Path, name: str) -> Iterator[SourceFile]:
    if isinstance(place, Path) and place.is_file() and place.suffix.lower() == ".zip":
        require(zipfile.is_zipfile(place), f"{name} is not a zip archive")
        place = zipfile.Path(place)
    if not place.is_dir():
        yield SourceFile(name, place)
    elif not (name and (place / OUTPUT_MARKER).exists()):
        for child in place.iterdir():
            if not (child.is_dir() and _NEVER_DATA.match(child.name)):
                yield from _walk(child, f"{name}/{child.name}".lstrip("/"))


def natural_key(name: str) -> list[tuple[str, int]]:
    """A sort key by which "log 9" comes before "log 10"."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", name)]


def _suffixes(name: str) -> tuple[str, str]:
    """The format's suffix and the compression's."""
    path = PurePosixPath(name.lower())
    if path.suffix in _DECOMPRESSORS:
        return path.with_suffix("").suffix, path.suffix
    return path.suffix, ""


def digest_of_files(path: Path, suffixes: Collection[str] = TABLES) -> str:
    """A digest of the names and contents of the files that `find_sources` finds under `path`."""
    digests = []
    for source in find_sources(path, suffixes)[0]:
        with source.file.open("rb") as stream:
            digests.append((source.name, hashlib.file_digest(stream, "sha256").digest()))  # type: ignore[call-overload]
    return fingerprint(digests)


def is_text(source: SourceFile) -> bool:
    """Whether `read_grids` takes this file for text."""
    return _suffixes(source.name)[0] not in _WORKBOOKS | _PARQUET


@contextmanager
def content_of(source: SourceFile) -> Iterator[bytes]:
    """A file's bytes, unpacked. Any error in reading or parsing them becomes an InputError."""
    compression = _suffixes(source.name)[1]
    try:
        with source.file.open("rb") as stream:
            unpacked = _DECOMPRESSORS[compression](stream) if compression else stream
            pieces = iter(lambda: unpacked.read(_BYTES_A_READ), b"")
            content = b"".join(itertools.islice(pieces, MAX_FILE_BYTES // _BYTES_A_READ + 1))
        check_bytes({"it": len(content)})
        yield content
    except InputError as error:
        raise located(error, f"cannot read {source.name}") from error
    except Exception as error:  # Each format's library has errors of its own.
        raise InputError(f"cannot read {source.name}: {one_line(error)}") from error


def read_grids(
    source: SourceFile, encoding: str | None, rules: ReadingRules = CURRENT_RULES
) -> list[CellGrid]:
    """The grid of a file, or one for each sheet of a workbook. Raises InputError if unreadable."""
    kind = _suffixes(source.name)[0]
    with content_of(source) as content:
        if kind in _PARQUET:
            about = pq.read_metadata(io.BytesIO(content))
            check_shape(about.num_rows, about.num_columns)
            frame = pd.read_parquet(io.BytesIO(content))
            frame = frame.reset_index(drop=not any(frame.index.names))
            return [CellGrid(source.name, arrow_table(frame), has_names=True)]
        if kind in _WORKBOOKS:
            return list(_sheets(source.name, content, rules))
        return [CellGrid(source.name, *split_text(as_utf8(content, encoding), rules))]


def _sheets(name: str, content: bytes, rules: ReadingRules) -> Iterator[CellGrid]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for about in book.sheets_metadata:
        title = f"{name} [{about.name}]" if len(book.sheet_names) > 1 else name
        if rules.skip_hidden_sheets and about.visible != SheetVisibleEnum.Visible:
            yield CellGrid(title, pa.table({}), is_hidden=True)
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
        check_shape(sheet.height, sheet.width)
        rows = sheet.to_python()
        columns = [list(map(_spelt, column)) for column in zip(*rows, strict=True)]
        cells = pa.table(columns, names=list(map(str, range(len(columns)))))
        yield CellGrid(title, cells, delimiter="\t")


def _spelt(cell: object) -> str:
    """A cell as text. A true number is spelt so that it cannot be taken for 1.234 thousand."""
    if not isinstance(cell, float):
        return str(cell)
    text = str(cell).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." else text


def arrow_table(frame: pd.DataFrame) -> pa.Table:
    """A frame as an Arrow table: numbers as floats where those hold them, and the rest as text."""
    columns = [
        column.to_numpy(float, na_value=np.nan)
        if column.dtype.kind == "f"
        or (column.dtype.kind in "iu" and not (column.abs() > 2**53).any())
        else pa.array(column if column.dtype == "str" else column.astype("str"), pa.large_string())
        for _, column in frame.items()
    ]
    return pa.table(columns, names=distinct_names(list(frame)))

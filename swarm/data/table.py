"""Reading a file or a folder of files as one table."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from swarm.arrays import Array, Ints
from swarm.data.cells import Names, as_numbers, as_text, column_key, is_numeric
from swarm.data.columns import PERCENT, PERCENT_POINTS, are_percent_points, typed_cells
from swarm.data.files import arrow_table, find_sources, read_grids
from swarm.data.layout import table_in
from swarm.data.limits import check_shape
from swarm.data.missing import largest_reading
from swarm.data.options import located
from swarm.data.rules import CURRENT_RULES, ReadingRules
from swarm.errors import InputError, require, unknown
from swarm.fingerprint import fingerprint


@dataclass(frozen=True)
class Table:
    """The rows of one or more files.

    Attributes:
        frame: Columns of floats or text.
        file: For each row, its index in `files`.
        files: The name of each file or sheet.
        notes: What was passed over.
        digests: The name of each file, by a digest of its content.
        units: The signs, such as % or $, that the numbers of some columns had.
        verbatim: For each row, the untouched text of the columns that the reader was asked for.
    """

    frame: pd.DataFrame
    file: Ints
    files: list[str]
    notes: list[str]
    digests: dict[str, str] = field(default_factory=dict)
    units: dict[str, set[str]] = field(default_factory=dict)
    verbatim: pd.DataFrame | None = None

    @classmethod
    def of(
        cls,
        frames: Mapping[str, pd.DataFrame],
        notes: Sequence[str] = (),
        units: Mapping[str, Mapping[str, set[str]]] | None = None,
    ) -> "Table":
        """Stack typed frames whose columns may differ in order, case and spacing.

        `frames` and `units` are by the name of the file.
        """
        columns: dict[str, None] = {}
        aligned = {}
        units_by_column: dict[str, dict[str, set[str]]] = defaultdict(dict)
        for file, frame in frames.items():
            others = Names(name for name in columns if name not in frame)
            renamed = {n: others.get(n) or n for n in map(str, frame) if n not in columns}
            aligned[file] = frame.rename(columns=renamed)
            columns |= dict.fromkeys(renamed.values())
            for own, signs in (units or {}).get(file, {}).items():
                units_by_column[renamed.get(own, own)][file] = signs
        text = {
            name
            for frame in aligned.values()
            for name in frame.select_dtypes(exclude=float).columns
        }
        for frame in aligned.values():
            for name in text.intersection(frame.select_dtypes(float).columns):
                frame[name] = as_text(frame[name])
        absences = [
            f"Column {name!r} is missing from {some(lacking)}."
            for name in columns
            if (lacking := [file for file, frame in aligned.items() if name not in frame])
        ]
        file_of = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames.values()])
        stacked = pd.concat(aligned.values(), ignore_index=True)
        merged = {name: _merged_units(name, own, aligned) for name, own in units_by_column.items()}
        return cls(stacked, file_of, list(frames), [*notes, *absences], units=merged)

    def __len__(self) -> int:
        return len(self.frame)

    def rows(self, which: Array) -> "Table":
        """The table of the rows with these indexes or flags."""
        frame = self.frame.iloc[which].reset_index(drop=True)
        return Table(frame, self.file[which], self.files, self.notes, units=self.units)

    def unit_of(self, name: str) -> str | None:
        """The sign on the numbers of a column, if any. Raises InputError if they have several."""
        units = sorted(self.units.get(name, ()))
        require(len(units) < 2, f"column {name!r} mixes {' and '.join(units)}; use one of them")
        return units[0] if units else None


def _merged_units(
    name: str, units: Mapping[str, set[str]], frames: Mapping[str, pd.DataFrame]
) -> set[str]:
    """The units of one column over all the files, given those of each file that has any."""
    merged = set().union(*units.values())
    if PERCENT in merged:
        largest = {False: 0.0, True: 0.0}
        for file in (file for file in frames if name in frames[file]):
            has_sign = PERCENT in units.get(file, ())
            values = as_numbers(frames[file][name]).to_numpy()
            largest[has_sign] = max(largest[has_sign], largest_reading(values))
        if are_percent_points(largest[False], largest[True]):
            merged.add(PERCENT_POINTS)
    return merged


def read_table(
    path: str | os.PathLike[str],
    *,
    expected: Sequence[str] = (),
    encoding: str | None = None,
    decimal: str | None = None,
    every_row: bool = False,
    apart_from: Mapping[str, str] | None = None,
    as_written: Sequence[str] = (),
    na_labels: Sequence[str] | None = None,
    rules: ReadingRules = CURRENT_RULES,
    verbatim: Sequence[str] = (),
) -> Table:
    """Read CSV, TSV, space-separated text, Excel or Parquet, compressed or not.

    Args:
        path: A file, a zip archive, or a folder, which is searched in depth.
        expected: Columns that every file must have. They also help to find the header.
        encoding: Overrides the detected one.
        decimal: "." or ",", for files in which 1,234 could be either.
        every_row: Keep what may be data without values, and files that repeat another.
        apart_from: The `digests` of another table. Files that it was read from are left out.
        as_written: Columns of labels, in which 007 is not 7.
        na_labels: Columns in which NA is a label. By default, those of two-letter codes.
        rules: The rules of the model that the table is read for.
        verbatim: Further columns that every file must have, to return also as they are typed.

    Returns:
        An object whose `frame` has the rows of all the files, and whose `notes` say what was
        skipped.

    Raises:
        InputError: If a file cannot be read, is ambiguous, or is over a limit.
    """
    sources, others = find_sources(Path(path).expanduser())
    remarks: dict[str, list[str]] = defaultdict(list)
    if others:
        remarks["not a table, so not read"] = others
    frames: dict[str, pd.DataFrame] = {}
    units, untouched, expected = {}, {}, [*expected, *verbatim]
    seen, rows = dict(apart_from or {}), 0
    for grid in (grid for source in sources for grid in read_grids(source, encoding, rules)):
        if grid.is_hidden:
            remarks["a hidden sheet, so not read"].append(grid.name)
            continue
        try:
            cells, said = (
                (grid.cells, [])
                if grid.has_names
                else table_in(grid.cells, expected, grid.widths, every_row=every_row)
            )
            frame, units[grid.name] = typed_cells(
                cells, grid.delimiter, decimal, as_written, na_labels, rules
            )
        except InputError as error:
            raise located(error, grid.name) from None
        original = seen.setdefault(_digest(frame), grid.name)
        if frame.empty:
            said = ["no data rows"]
        elif original != grid.name and not every_row:
            said = [f"a copy of {original}, so not used"]
        else:
            frames[grid.name], rows = frame, rows + len(frame)
            untouched[grid.name] = _untouched(cells, verbatim)
            check_shape(rows, frame.shape[1])
        for remark in said:
            remarks[remark].append(grid.name)
    require(frames, f"{path} holds no data rows" + " but the test rows" * bool(apart_from))
    for name in _files_of_another_kind(frames, expected):
        remarks["another kind of table, so not used"].append(name)
        del frames[name]
    notes = [f"{some(files)}: {remark}." for remark, files in remarks.items()]
    typed = pd.concat([untouched[name] for name in frames], ignore_index=True) if verbatim else None
    return replace(Table.of(frames, notes, units), digests=seen, verbatim=typed)


def table_of_frame(
    frame: pd.DataFrame,
    decimal: str | None = None,
    as_written: Sequence[str] = (),
    na_labels: Sequence[str] | None = None,
    rules: ReadingRules = CURRENT_RULES,
) -> Table:
    """Type a frame's cells as `read_table` types a file's, with the same arguments and errors."""
    typed = typed_cells(arrow_table(frame), None, decimal, as_written, na_labels, rules)
    return Table.of({"": typed.frame}, units={"": typed.units})


def _untouched(cells: pa.Table, names: Sequence[str]) -> pd.DataFrame:
    """Those of the named columns that a file has, as text."""
    index = Names(cells.column_names if names else ())
    columns = {name: cells[own].to_pandas() for name in names if (own := index.get(name))}
    return pd.DataFrame({n: as_text(c) if is_numeric(c) else c for n, c in columns.items()})


def _digest(frame: pd.DataFrame) -> str:
    """A digest of a frame. Numbers go in blocks, as a column at a time is slow if it is wide."""
    numbers, step = frame.select_dtypes(float).to_numpy(), 100_000
    blocks = [fingerprint(numbers[row : row + step]) for row in range(0, len(frame), step)]
    return fingerprint([frame.columns.tolist(), blocks, frame.select_dtypes(exclude=float)])


def _files_of_another_kind(
    frames: Mapping[str, pd.DataFrame], expected: Sequence[str]
) -> list[str]:
    """Files, such as a sheet of notes, that lack the expected columns and most others too."""
    names = {file: Names(frame) for file, frame in frames.items()}
    lacking = {file: [n for n in expected if not names[file].get(n)] for file in frames}
    model = min(lacking, key=lambda file: len(lacking[file]))
    usual = {column_key(str(name)) for name in frames[model]}
    for file, frame in frames.items():
        alike = 2 * len(usual & {column_key(str(name)) for name in frame}) >= len(usual)
        if lacking[file] and alike:
            raise InputError(f"{file}: {unknown('column', lacking[file][0], map(str, frame))}")
        doubled = [name for name in expected if f"{names[file].get(name)} #2" in frame]
        require(not doubled, f"{file} has two columns named {some(doubled)}")
    return [file for file in frames if lacking[file]]


def some(names: Iterable[object], most: int = 6) -> str:
    """The first few names, and a count of the rest."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more

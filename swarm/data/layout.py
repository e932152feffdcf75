"""Finding the table inside a grid: past titles, units, blank rows and totals."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swarm.data.cells import column_key
from swarm.errors import InputError

UNNAMED = "column_"
_HEAD_ROWS = (20, 200)  # The fewest and the most rows in which the header is sought.
_HEAD_CELLS = 500_000  # Between those, as many rows as hold this many cells.
_NUMBER = r"[-+−($€£]*[\d.,]*\d[\d.,' ]*([eE][+-]?\d+)?[-)%]?"
_NO_VALUE = r"(?i)|n/?a|nan|null|none|\?|#.*"
_TOTAL = r"(?i)((grand )?totals?|sum|summe|gesamt|合计|总计|合計|總計):?"
_RULE = r"[-=_*`~]{3,}"  # A line drawn under the table, or the fence of a block of code.
_MEAN = r"(?i)(average|mean):?"


def table_in(
    grid: pa.Table, expected: Sequence[str], widths: Sequence[int] = (), *, every_row: bool = False
) -> tuple[pa.Table, list[str]]:
    """The data rows under their column names, and what was passed over.

    A row that holds one of the `expected` names is the header. With `every_row`, a row that may
    be data with its values missing is kept, as is an empty one above the last. Raises InputError
    if a row has more cells than the header, by the `widths` of the first rows.
    """
    # Arrow's calls cost a tenth of pandas', which shows with thousands of columns.
    columns = list(map(_trimmed, grid.columns))
    filled = np.array([pc.not_equal(column, "") for column in columns], dtype=bool, ndmin=2)
    (rows,) = np.nonzero(filled.any(axis=0))
    if not len(rows):
        return pa.table({}), []
    whole = pa.table({str(i): columns[i] for i in np.flatnonzero(filled.any(axis=1))})
    grid = _taken(whole, rows)
    head = _as_objects(grid[: int(np.clip(_HEAD_CELLS // len(columns), *_HEAD_ROWS))])
    flat = pd.Series(head.ravel(), dtype="str")
    is_number = flat.str.fullmatch(_NUMBER).to_numpy().reshape(head.shape)
    is_word = ~is_number & ~flat.str.fullmatch(_NO_VALUE).to_numpy().reshape(head.shape)
    lower = slice(len(head) // 2, None)
    numeric = is_number[lower].sum(axis=0) > is_word[lower].sum(axis=0)
    header = _header_row(head, is_number, numeric, expected)
    if header is not None and (line := rows[header]) < len(widths):
        # Such a row has a separator inside a value, so its cells lie under the wrong names.
        for longer in np.flatnonzero(filled[widths[line] :, line:].any(axis=0))[:1]:
            row = ", ".join(_as_objects(whole.slice(line + longer, 1))[0])
            raise InputError(f"the row {row[:100]!r} has more cells than the header")
    start = 0 if header is None else header + 1
    has_units = (
        start < len(head)
        and not is_number[start, numeric].any()
        and 2 * is_word[start, numeric].sum() > numeric.sum() > 1
        and not _has_a_label_seen_below(head[start:, ~numeric])
    )
    start += int(has_units)
    body = grid[start:]
    footer = _footer_rows(body, every_row=every_row)
    body = body[: len(body) - footer]
    names = [""] * head.shape[1] if header is None else list(head[header])
    repeated = np.all([pc.equal(c, name) for c, name in zip(body.columns, names, strict=True)], 0)
    kept = rows[start : len(rows) - footer][~repeated]
    (blank,) = np.nonzero(~filled.any(axis=0))
    if every_row and len(kept):
        inside = (blank > rows[max(start - 1, 0)]) & (blank < kept[-1])
        kept, blank = np.union1d(kept, blank[inside]), blank[~inside]
    skipped = {
        "rows above the header": header or 0,
        "rows of units": int(has_units),
        "blank rows": len(blank),
        "repeated headers": int(repeated.sum()),
        "rows of totals or notes below the table": footer,
    }
    remarks = [f"{what} skipped: {count}" for what, count in skipped.items() if count]
    if header is None:
        remarks.append(f"no header, so the columns are {UNNAMED}1, {UNNAMED}2 and so on")
    body = _taken(whole, kept).rename_columns(distinct_names(names))
    used = [i for i, name in enumerate(names) if name or pc.any(pc.not_equal(body[i], "")).as_py()]
    return body.select(used), remarks


def _trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column itself if nothing changes, so that a long table is not held twice."""
    trimmed = pc.utf8_trim_whitespace(column.fill_null("") if column.null_count else column)
    return column if trimmed.equals(column) else trimmed


def _taken(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """A run of rows needs no copy."""
    is_run = len(rows) and rows[-1] - rows[0] == len(rows) - 1
    return table.slice(rows[0], len(rows)) if is_run else table.take(rows)


def _as_objects(rows: pa.Table) -> np.ndarray:
    return np.array([column.to_pylist() for column in rows.columns], dtype=object).T


def _header_row(
    head: np.ndarray, is_number: np.ndarray, numeric: np.ndarray, expected: Sequence[str]
) -> int | None:
    filled = (head != "").sum(axis=1)
    wide = 2 * filled > np.median(filled[len(head) // 2 :])
    wanted = {column_key(name) for name in expected}
    any_numeric = any(re.fullmatch(_NUMBER, name) for name in wanted)
    words = (
        row[~numbers] for row, numbers in zip(head, is_number & (not any_numeric), strict=True)
    )
    hits = [len(wanted & set(map(column_key, row))) for row in words] * wide
    if hits.any():
        return int(np.argmax(hits * (head.shape[1] + 1) + filled))
    is_data = wide & (2 * is_number[:, numeric].sum(axis=1) > numeric.sum())
    if not is_data.any():
        return int(wide.argmax())
    above = np.flatnonzero(wide[: is_data.argmax()]).tolist()
    return max(above, key=lambda row: len(set(head[row]) - {""}), default=None)


def _has_a_label_seen_below(text: np.ndarray) -> bool:
    return bool(((text[1:] == text[0]) & (text[0] != "")).any())


def _footer_rows(body: pa.Table, *, every_row: bool) -> int:
    count = 0
    for row in _as_objects(body[max(len(body) - 5, 1) :])[::-1]:
        (filled,) = np.nonzero(row != "")
        first = row[filled[0]]
        # "Average" is a label, and no total, in a column that has it elsewhere.
        unique = pc.sum(pc.equal(body[int(filled[0])], first)).as_py() == 1
        is_note = (
            not every_row and len(filled) == 1 < len(row) - 1 and not re.match(r"[-+]?\d", first)
        )
        is_mean = re.fullmatch(_MEAN, first) and not (every_row and len(filled) == len(row))
        is_rule = len(filled) == 1 < len(row) and re.fullmatch(_RULE, first)
        if not (unique and (is_note or is_mean or is_rule or re.fullmatch(_TOTAL, first))):
            break
        count += 1
    return count


def distinct_names(names: Sequence[object]) -> list[str]:
    """Column names made tidy and distinct: an empty one gets its place, a repeat its turn."""
    distinct: dict[str, None] = {}
    for position, given in enumerate(names, start=1):
        base = " ".join(str(given).split()) or f"{UNNAMED}{position}"
        name, turn = base, 1
        while name in distinct:
            turn += 1
            name = f"{base} #{turn}"
        distinct[name] = None
    return list(distinct)

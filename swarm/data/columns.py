"""Which of a file's columns are numbers, however those are spelt."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swarm.arrays import Array, Floats
from swarm.data.cells import Names, as_numbers, finite_floats
from swarm.errors import InputError, require

_MISSING = r"(?i)|na|n/a|n\.a\.|-?nan|nat|null|\?|#n/[abd]|#nv|#[¡¿]?[\pL/0]+[!?]|###+|err:\d+"
_USUALLY_MISSING = pa.array(["", "NA", "N/A"])
_NULL = pa.scalar(None, pa.string())
# These can be labels, and mean "missing" only among numbers.
_NO_NUMBER = r"(?i)none|missing|[-–—.]+|[+-]?(inf|infinity|∞)"
_MORE_THAN_A_NUMBER = r"0\d+|\d{16,}|\d+\.\d*[1-9]0+"  # 007, a long ID, version 1.10
_RESPELLINGS = [
    ("−", "-"),
    (r"\s*[$€£¥]\s*|\s*(%|°[CF]?)$", ""),
    (r"^\((.+)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    (r"(\d)[ '’](\d{3})", r"\1\2"),
    (r"(\d)[ '’](\d{3})", r"\1\2"),  # Again, since matches cannot overlap.
]


def _grouped(separator: str) -> str:
    return rf"[+-]?[1-9]\d{{0,2}}({re.escape(separator)}\d{{3}})+"


def _spelt_with(text: pd.Series, mark: str) -> pd.Series:
    """Flag the cells that are numbers if `mark` is the decimal mark."""
    decimal, whole = re.escape(mark), _grouped("," if mark == "." else ".")
    return text.str.fullmatch(
        rf"(({whole}|[+-]?\d+)({decimal}\d*)?|[+-]?{decimal}\d+)([eE][+-]?\d+)?"
    )


def _respelt(text: pd.Series) -> pd.Series:
    """With any number freed of units and unusual signs."""
    odd = text[~text.str.fullmatch(r"-?[\d.,]*|.*\d:\d.*") & text.notna()]
    odd = odd.str.normalize("NFKC") if not odd.str.isascii().all() else odd
    for pattern, replacement in _RESPELLINGS:
        odd = odd.str.replace(pattern, replacement, regex=True)
    return text.mask(text.index.isin(odd.index), odd)


def _cast(column: pa.Array) -> Floats | None:
    """None unless every cell is plainly a number or missing."""
    try:
        if not pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_in(column, _USUALLY_MISSING), _NULL, column)
            column[:20].cast(pa.float64())  # Arrow fails slowly on a long column.
        return finite_floats(column)
    except pa.ArrowInvalid:
        return None


class _Spellings:
    """The distinct cells of some columns, each read once under either decimal mark."""

    def __init__(self, cells: pa.Table) -> None:
        chunks = [c.cast(pa.large_string()) for column in cells.columns for c in column.chunks]
        joined = pa.chunked_array(chunks, pa.large_string()).fill_null("")
        encoded = joined.dictionary_encode().combine_chunks()
        codes = encoded.indices.to_numpy().reshape(cells.shape[::-1])
        self.codes = dict(zip(cells.column_names, codes, strict=True))
        stripped = encoded.dictionary.to_pandas().astype("str").str.strip()
        self.text = stripped.mask(stripped.str.fullmatch(_MISSING))
        respelt = _respelt(self.text)
        self.given = self.text.notna().to_numpy()
        self.no_number = respelt.str.fullmatch(_NO_NUMBER).to_numpy()
        self.grouped = respelt.str.fullmatch(f"{_grouped(',')}|{_grouped('.')}").to_numpy()
        self.is_number = {mark: _spelt_with(respelt, mark).to_numpy() for mark in ".,"}
        self.plain, self.values, self.proves = {}, {}, {}
        for mark, other in ".,", ",.":
            plain = respelt.where(self.is_number[mark]).str.replace(other, "").str.replace(",", ".")
            self.plain[mark] = plain.fillna(self.text).array
            self.values[mark] = finite_floats(pa.array(plain))
            self.proves[mark] = self.is_number[mark] & ~self.is_number[other]

    def evidence(self, name: str) -> set[str]:
        """The decimal marks that some cell proves, since it is no number under the other."""
        return {mark for mark, proves in self.proves.items() if proves[self.codes[name]].any()}

    def typed(self, name: str, shown: set[str], delimiter: str | None, given: str | None) -> Any:
        codes = self.codes[name]
        distinct = pd.unique(codes[self.given[codes]])
        mark = self._mark(name, distinct, shown, delimiter, given)
        words = distinct[~self.is_number[mark][distinct]]
        numbers = len(distinct) - len(words)
        if not len(distinct) or (numbers and self.no_number[words].all()):
            return self.values[mark][codes]
        return (self.plain[mark] if 2 * numbers >= len(words) else self.text.array).take(codes)

    def _mark(
        self, name: str, distinct: Array, shown: set[str], delimiter: str | None, given: str | None
    ) -> str:
        own = self.evidence(name)
        if len(own) == 2:
            first = [self.text[distinct[only[distinct]][0]] for only in self.proves.values()]
            share = np.mean(self.is_number["."][distinct] | self.is_number[","][distinct])
            require(share < 0.5, f"column {name!r} mixes decimal marks: {' and '.join(first)}")
            return "."
        if marks := own or (shown if len(shown) == 1 else {given} if given else set()):
            return next(iter(marks))
        either = self.text.iloc[distinct[self.grouped[distinct]]]
        has_commas = delimiter != "," and either.str.contains(",").any()
        if len(either) and (shown or has_commas or delimiter == ";"):
            raise InputError(
                f"{either.iloc[0]} in column {name!r} could be a decimal or a thousand;"
                " set data.decimal=. or \"data.decimal=','\""
            )
        return "."


def read_cells(
    cells: pa.Table, delimiter: str | None, decimal: str | None, as_written: Sequence[str] = ()
) -> pd.DataFrame:
    """Type one file's columns. The decimal mark is what the column, or else the file, shows."""
    written = dict(zip(cells.column_names, cells.columns, strict=True))
    columns: dict[str, Any] = {name: _cast(column) for name, column in written.items()}
    numeric = [name for name in columns if columns[name] is not None]
    spellings = [_Spellings(cells.select([n for n in columns if columns[n] is None]))]
    shown = set().union(*map(spellings[0].evidence, spellings[0].codes))
    if delimiter and (delimiter == ";" or decimal == "," or "," in shown):
        # Where decimal commas are likely, 1.234 may be a thousand and more.
        doubtful = []
        for name in numeric:
            dotted = written[name].filter(pc.match_substring(written[name], "."))
            if all(re.fullmatch(_grouped("."), cell.as_py()) for cell in dotted):
                doubtful += [name] * bool(len(dotted))
            else:
                shown.add(".")
        spellings.append(_Spellings(cells.select(doubtful)))
    elif any((columns[name] % 1 > 0).any() for name in numeric):
        shown.add(".")
    for some in spellings:
        columns |= {name: some.typed(name, shown, delimiter, decimal) for name in some.codes}
    for name in filter(None, map(Names(columns).get, as_written)):
        text = written[name].to_pandas()
        is_code = text.dtype == "str" and text.str.fullmatch(_MORE_THAN_A_NUMBER).any()
        if is_code and as_numbers(text).equals(pd.Series(columns[name])):
            columns[name] = text.where(as_numbers(text).notna())
    return pd.DataFrame(columns)

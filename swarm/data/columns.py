"""Which of a file's columns are numbers, however those are spelt."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swarm.arrays import Array, Flags, Floats
from swarm.data.cells import Names, as_numbers, as_text, finite_floats, is_numeric
from swarm.data.missing import largest_reading
from swarm.data.options import OptionNeededError
from swarm.data.rules import CURRENT_RULES, ReadingRules
from swarm.errors import require

NA = "NA"  # A missing value to R, and a label among codes of countries or continents.
TWO_LETTER_CODE = "[A-Z]{2}"
PERCENT = "%"
PERCENT_POINTS = "numbers 100 times as large without %"

_MISSING = r"(?i)|na|n/a|n\.a\.|-?nan|nat|null|\?|#n/[abd]|#nv|#[¡¿]?[\pL/0]+[!?]|###+|err:\d+"
_USUALLY_MISSING = pa.array(["", "NA", "N/A"])
_NULL = pa.scalar(None, pa.string())
# These can be labels, and mean "missing" only among numbers.
_NO_NUMBER = r"(?i)none|missing|[-–—.]+|[+-]?(inf|infinity|∞)"
_MORE_THAN_A_NUMBER = r"0\d+|\d{16,}|\d+\.\d*[1-9]0+"  # 007, a long ID, version 1.10
_SIGN = r"([$€£¥%]|°[CF])"
# Percentage points are 100 times their fractions. Five times is too much to be chance.
_POINTS_OVER_FRACTIONS = 5
_RESPELLINGS = [
    ("−", "-"),
    (r"\s*[$€£¥]\s*|\s*(%|°[CF]?)$", ""),
    (r"^\((.+)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    (r"(\d)[ '’](\d{3})", r"\1\2"),
    (r"(\d)[ '’](\d{3})", r"\1\2"),  # Again, since matches cannot overlap.
]


class TypedCells(NamedTuple):
    """One file's columns as floats or text, and the `units`, such as % or $, that numbers had."""

    frame: pd.DataFrame
    units: dict[str, set[str]]


def are_percent_points(largest_plain: float, largest_fraction: float) -> bool:
    """Whether numbers without a % sign mean 12.5 where their fellows with one are read as 0.125."""
    return bool(largest_plain > max(1, _POINTS_OVER_FRACTIONS * largest_fraction))


def _grouped(separator: str) -> str:
    return rf"[+-]?[1-9]\d{{0,2}}({re.escape(separator)}\d{{3}})+"


def _spelt_with(text: pd.Series, mark: str) -> pd.Series:
    """Flag the cells that are numbers if `mark` is the decimal mark."""
    decimal, whole = re.escape(mark), _grouped("," if mark == "." else ".")
    return text.str.fullmatch(
        rf"(({whole}|[+-]?\d+)({decimal}\d*)?|[+-]?{decimal}\d+)([eE][+-]?\d+)?"
    )


def _respelt(text: pd.Series) -> pd.Series:
    """The text with any number freed of units and unusual signs."""
    odd = text[~text.str.fullmatch(r"-?[\d.,]*|.*\d:\d.*") & text.notna()]
    odd = odd.str.normalize("NFKC") if not odd.str.isascii().all() else odd
    for pattern, replacement in _RESPELLINGS:
        odd = odd.str.replace(pattern, replacement, regex=True)
    return text.mask(text.index.isin(odd.index), odd)


def _hundredth(number: str) -> str:
    """Shift the exponent, so that 0.7% is the very float that 0.007 is. Dividing would not be."""
    digits, _, exponent = number.lower().partition("e")
    return repr(float(f"{digits}e{int(exponent or 0) - 2}"))


def _cast(column: pa.Array) -> Floats | None:
    """The column as floats, or None unless every cell is plainly a number or missing."""
    try:
        if not pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_in(column, _USUALLY_MISSING), _NULL, column)
            column[:20].cast(pa.float64())  # Arrow fails slowly on a long column.
        return finite_floats(column)
    except pa.ArrowInvalid:
        return None


class _Spellings:
    """The distinct cells of some columns, each read once under either decimal mark."""

    def __init__(self, cells: pa.Table, rules: ReadingRules) -> None:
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
        signed = self.text[(self.is_number["."] | self.is_number[","]) & (respelt != self.text)]
        signs = signed.str.normalize("NFKC").str.extract(_SIGN, expand=False)
        self.sign = signs.reindex(self.text.index).fillna("").array
        is_fraction = np.asarray(self.sign == PERCENT) & rules.percent_as_fraction
        self.plain, self.values, self.proves = {}, {}, {}
        for mark, other in ".,", ",.":
            plain = respelt.where(self.is_number[mark]).str.replace(other, "").str.replace(",", ".")
            if (percentages := is_fraction & self.is_number[mark]).any():
                plain[percentages] = plain[percentages].map(_hundredth)
            self.plain[mark] = plain.fillna(self.text).array
            self.values[mark] = finite_floats(pa.array(plain))
            self.proves[mark] = self.is_number[mark] & ~self.is_number[other]

    def evidence(self, name: str) -> set[str]:
        """The decimal marks that some cell proves, since it is no number under the other."""
        return {mark for mark, proves in self.proves.items() if proves[self.codes[name]].any()}

    def typed(self, name: str, shown: set[str], delimiter: str | None, given: str | None) -> Any:
        """The column as floats or text. `shown` are the file's marks, and `given` the user's."""
        codes = self.codes[name]
        distinct = pd.unique(codes[self.given[codes]])
        mark = self._mark(name, distinct, shown, delimiter, given)
        words = distinct[~self.is_number[mark][distinct]]
        numbers = len(distinct) - len(words)
        if not len(distinct) or (numbers and self.no_number[words].all()):
            return self.values[mark][codes]
        return (self.plain[mark] if 2 * numbers >= len(words) else self.text.array).take(codes)

    def units(self, name: str) -> set[str]:
        """The signs on a column's numbers, and PERCENT_POINTS if only some have their %."""
        distinct = pd.unique(self.codes[name])
        signs = self.sign[distinct]
        units = set(signs.unique()) - {""}
        if PERCENT in units:
            # The smaller reading of 1,234 will do to compare sizes.
            values = np.fmin(self.values["."][distinct], self.values[","][distinct])
            has_sign: Flags = np.asarray(signs == PERCENT)
            plain, fractions = (largest_reading(values[own]) for own in (~has_sign, has_sign))
            units |= {PERCENT_POINTS} if are_percent_points(plain, fractions) else set()
        return units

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
            raise OptionNeededError(
                f"{either.iloc[0]} in column {name!r} could be a decimal or a thousand", "decimal"
            )
        return "."


def read_cells(
    cells: pa.Table, delimiter: str | None, decimal: str | None, as_written: Sequence[str] = ()
) -> pd.DataFrame:
    """The frame of `typed_cells`, for a caller that needs no units."""
    return typed_cells(cells, delimiter, decimal, as_written).frame


def typed_cells(
    cells: pa.Table,
    delimiter: str | None,
    decimal: str | None,
    as_written: Sequence[str] = (),
    na_labels: Sequence[str] | None = None,
    rules: ReadingRules = CURRENT_RULES,
) -> TypedCells:
    """Type one file's columns. The decimal mark is what the column, or else the file, shows.

    Args:
        cells: The data rows, under their column names.
        delimiter: What separated them, or None if the format says what is a number.
        decimal: The mark to take where the file shows none.
        as_written: Columns of labels, in which 007 is not 7.
        na_labels: Columns in which NA is a label. By default, those of two-letter codes.
        rules: The rules of the model that the cells are read for.

    Raises:
        InputError: If the decimal mark is in doubt, or differs within a column.
    """
    written = dict(zip(cells.column_names, cells.columns, strict=True))
    columns: dict[str, Any] = {name: _cast(column) for name, column in written.items()}
    numeric = [name for name in columns if columns[name] is not None]
    spellings = [_Spellings(cells.select([n for n in columns if columns[n] is None]), rules)]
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
        spellings.append(_Spellings(cells.select(doubtful), rules))
    elif any((columns[name] % 1 > 0).any() for name in numeric):
        shown.add(".")
    units: dict[str, set[str]] = {}
    for some in spellings:
        units |= {name: found for name in some.codes if (found := some.units(name))}
        columns |= {name: some.typed(name, shown, delimiter, decimal) for name in some.codes}
    names = Names(columns)
    for name in filter(None, map(names.get, as_written)):
        text = written[name].to_pandas()
        is_code = text.dtype == "str" and text.str.fullmatch(_MORE_THAN_A_NUMBER).any()
        if is_code and as_numbers(text).equals(pd.Series(columns[name])):
            columns[name] = text.where(as_numbers(text).notna())
    for name in filter(
        None, spellings[0].codes if na_labels is None else map(names.get, na_labels)
    ):
        if written[name].type != pa.float64():
            is_na = pc.equal(pc.utf8_trim_whitespace(written[name]), NA).fill_null(False).to_numpy()
            if is_na.any() and (na_labels or _are_two_letter_codes(pd.Series(columns[name]))):
                columns[name] = as_text(pd.Series(columns[name])).mask(is_na, NA)
    return TypedCells(pd.DataFrame(columns), units)


def _are_two_letter_codes(column: pd.Series) -> bool:
    """Whether half of a column's labels are codes such as EU or NO."""
    labels = pd.Series(column.dropna().unique())
    return not is_numeric(labels) and labels.str.fullmatch(TWO_LETTER_CODE).mean() >= 0.5

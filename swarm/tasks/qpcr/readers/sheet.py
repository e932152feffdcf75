"""One table of a file, with its columns known by what they hold."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from swarm.data.cells import as_numbers, as_text, name_key
from swarm.data.columns import read_cells
from swarm.data.files import CellGrid
from swarm.data.layout import UNNAMED, distinct_names, table_in
from swarm.errors import InputError
from swarm.tasks.qpcr.plate import (
    AMPLIFIED,
    FACTS,
    FEWEST_READINGS,
    INCONCLUSIVE,
    NOT_AMPLIFIED,
    Curve,
    WellFacts,
    names_a_role,
)
from swarm.tasks.qpcr.settings import PlateSettings

_MOST_WELLS = 5184  # Of the largest qPCR chip, so a greater number is a reading and names no well.
_PREAMBLE_ROWS = 60  # An export's details take up to about 50 rows above its table.
# The names that each kind of column goes by, the most telling first. The т of Cт is Cyrillic, and
# a file in a Western code page has a question mark for it and for Δ.
_NAMES = {
    "well": "well position|well|wells|well id|well name|position|pos|samplepos|tube|孔位",
    "cycle": "cycle|cycles|cycle number|cycle no|cycle no.|cycle #|cycle#|cyc|zyklus|循环|循环数",
    "stage": "stage number|prog#",
    "step": "step number|seg#",
    "reading": "rn|fluorescence|rfu|fluo|reading|signal|intensity|value|荧光值"
    "|drn|delta rn|δrn|?rn",
    "experiment": "experiment",
    "plate": "plate|plate id|plate name|run",
    "target": "target|target name|gene|gene name|detector|detector name|assay",
    "dye": "dye|fluor|reporter|fluorophore|channel",
    "sample": "sample|sample name|samplename|sample id",
    "role": "role|task|content",
    "type": "sample type|type",
    "replicate": "replicate|rep",
    "quantity": "quantity|starting quantity (sq)|starting quantity|sq|concentration|conc|copies",
    "omitted": "omit|omitted|exclude|excluded",
    "cq": "instrument cq|machine cq|cq|ct|cт|c?|c(t)|crt|cp",
    "call": "amp status|call",
}
_EXPECTED = "|".join(_NAMES[kind] for kind in ("well", "cycle")).split("|")
_LABELS = "|".join(_NAMES[kind] for kind in ("well", "plate", "target", "sample")).split("|")
_POWER = r"(?i)^(?:([\d.]+) ?[x×*] ?)?10 ?\^ ?(-?\d+)$"
CALLS = {
    "amp": AMPLIFIED,
    "positive": AMPLIFIED,
    "no amp": NOT_AMPLIFIED,
    "noamp": NOT_AMPLIFIED,
    "negative": NOT_AMPLIFIED,
    "inconclusive": INCONCLUSIVE,
    "invalid": INCONCLUSIVE,
}


@dataclass(frozen=True)
class FileContents:
    """What a reader found in one file.

    Attributes:
        curves: Its amplification curves. One that names no plate is on the file's own.
        descriptions: The rows of each table that describes wells. An earlier table counts for more.
        advice: What to tell the user, should there be no curves.
    """

    curves: list[Curve] = field(default_factory=list)
    descriptions: list[list[WellFacts]] = field(default_factory=list)
    advice: str = ""


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Begin the message of any `InputError` with this name of a file or a table."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def title_of(grid: CellGrid) -> str:
    """The name of a workbook's sheet or of an export's section, or else nothing."""
    named = re.fullmatch(r".* \[(.*)\]", grid.name)
    return named[1] if named else ""


def preamble_of(grid: CellGrid) -> str:
    """The first rows of a grid as text, where an export says what it is."""
    rows = zip(*(column.to_pylist() for column in grid.cells[:_PREAMBLE_ROWS].columns), strict=True)
    return "\n".join(" ".join(map(str, filter(None, row))) for row in rows)


@dataclass(frozen=True)
class Sheet:
    """One table of a file, which may hold curves or describe wells."""

    frame: pd.DataFrame

    @classmethod
    def of(cls, grid: CellGrid, settings: PlateSettings) -> "Sheet":
        """Find the table among a file's cells, and tell its numbers from its text."""
        with naming(grid.name):
            cells = grid.cells
            if not grid.has_names:
                cells = _with_header(table_in(cells, _EXPECTED, grid.widths)[0], settings.header)
            return cls(read_cells(cells, grid.delimiter, settings.decimal, _LABELS))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        present = {name_key(str(name)): str(name) for name in self.frame}
        # A unit may follow a name: Quantity (copies).
        return {re.sub(r" ?[(\[].*[)\]]$", "", key): n for key, n in present.items()} | present

    def named(self, names: str) -> list[str]:
        """The columns that have one of these lower-case names, which bars separate."""
        return [self._spellings[name] for name in names.split("|") if name in self._spellings]

    def all_of(self, kind: str) -> list[str]:
        """Every column of one kind, such as "reading", the most telling first."""
        return self.named(_NAMES[kind])

    @cached_property
    def columns(self) -> dict[str, str]:
        """The column of each kind that the table has."""
        found = {kind: named[0] for kind in _NAMES if (named := self.all_of(kind))}
        if "dye" in found and "reading" not in found and self.holds_readings(found["dye"]):
            found["reading"] = found.pop("dye")  # RDML's own word for a reading is fluor.
        if "well" in found and "reading" not in found and self._is_a_curve(found["well"]):
            del found["well"]  # A tube named POS.
        if "type" in found and all(map(names_a_role, as_text(self.frame[found["type"]]).dropna())):
            found.setdefault("role", found["type"])  # Otherwise it is a tissue, or the like.
        if "well" not in found and "sample" in found and "reading" in found:
            found["well"] = found["sample"]
        for name in self.named("well"):
            found |= {"number": name} if found.get("well", name) != name else {}
        return found

    def holds_readings(self, name: str) -> bool:
        """Whether a column has as many distinct numbers as the shortest curve."""
        return as_numbers(self.frame[name]).nunique() >= FEWEST_READINGS

    def _is_a_curve(self, name: str) -> bool:
        numbers = as_numbers(self.frame[name])
        return bool((numbers % 1 > 0).any() or (numbers.count() and numbers.max() > _MOST_WELLS))

    def entries(self, rows: pd.DataFrame | None = None) -> list[WellFacts]:
        """What each row that names a well says about it: of these `rows`, or of the whole table."""
        if "well" not in self.columns:
            return []
        rows = self.frame if rows is None else rows
        rows = rows[rows[self.columns["well"]].notna()]
        kinds = ["well", "number", "experiment", "plate", *FACTS]
        read = {"quantity": _quantities, "cq": _cq_values, "call": _calls}
        facts = {
            kind: read.get(kind, as_text)(rows[self.columns[kind]])
            for kind in kinds
            if kind in self.columns
        }
        return [
            {str(kind): fact for kind, fact in row.items() if pd.notna(fact)}
            for row in pd.DataFrame(facts).to_dict("records")
        ]


def _quantities(column: pd.Series) -> pd.Series:
    if column.dtype != "str":
        return column
    factor, power = (as_numbers(part) for _, part in column.str.extract(_POWER).items())
    numbers = as_numbers(column).fillna(factor.fillna(1) * 10**power)
    if unread := column[numbers.isna() & column.str.contains(r"\d")].tolist():
        raise InputError(f"cannot read the quantity {unread[0]!r}: give a number with no unit")
    return numbers


def _cq_values(column: pd.Series) -> pd.Series:
    """A cell with no number is undetermined, unless the run was not analysed at all."""
    return as_numbers(column).fillna(np.inf if column.count() else np.nan)


def _calls(column: pd.Series) -> pd.Series:
    """Other words, such as a genotype, are no call of amplification."""
    return as_text(column).map(lambda word: CALLS.get(name_key(word)), "ignore")


def _with_header(cells: pa.Table, has_header: bool | None) -> pa.Table:
    """Where the columns have no names, take a first row of tube numbers for them."""
    if len(cells) < 2 or not all(name.startswith(UNNAMED) for name in cells.column_names):
        return cells
    first = [column[0].as_py() for column in cells.columns]
    if _are_tube_numbers(first, cells[1:]) if has_header is None else has_header:
        return cells[1:].rename_columns(distinct_names(first))
    return cells


def _are_tube_numbers(first: Sequence[str], below: pa.Table) -> bool:
    if not all(re.fullmatch(r"[1-9]\d{0,3}", cell) for cell in first):
        return False
    numbers = np.array(first, dtype=int)
    cells = [cell for column in below[:5].columns for cell in column.to_pylist()]
    has_fractions = 2 * sum(bool(re.search(r"[.,]\d", cell)) for cell in cells) > len(cells)
    counts_up = len(first) > 2 and numbers[0] == 1 and set(np.diff(numbers)) <= {0, 1}
    return has_fractions or bool(counts_up)

"""Curves and sample sheets in tables: wide or long, from an instrument or typed by hand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from swarm.arrays import Floats
from swarm.data.cells import as_numbers, as_text, label_keys, name_key
from swarm.data.columns import read_cells
from swarm.data.files import CellGrid
from swarm.data.layout import UNNAMED, distinct_names, table_in
from swarm.errors import InputError, require
from swarm.tasks.qpcr.plate import FACTS, Curve, WellFacts, names_a_role

FEWEST_READINGS = 10  # A shorter series is no amplification curve.
_MOST_WELLS = 5184  # Of the largest qPCR chip, so a greater number is a reading and names no well.
DYES = r"fam|hex|vic|joe|tet|ned|tamra|rox|sybr(?: ?green)?|evagreen|cy ?[35](?:\.5)?|texas ?red"
# The names that each kind of column goes by, the most telling first.
_NAMES = {
    "well": "well position|well|wells|well id|well name|position|pos|tube|孔位",
    "cycle": "cycle|cycles|cycle number|cycle no|cycle no.|cycle #|cyc|zyklus|循环|循环数",
    "reading": "rn|fluorescence|rfu|fluo|reading|signal|intensity|value|drn|delta rn|δrn|荧光值",
    "plate": "plate|plate id|plate name|run",
    "target": "target|target name|gene|gene name|detector|detector name|assay",
    "dye": "dye|fluor|reporter|fluorophore|channel",
    "sample": "sample|sample name|sample id",
    "role": "role|task|content",
    "type": "sample type|type",
    "replicate": "replicate|rep",
    "quantity": "quantity|starting quantity (sq)|starting quantity|sq|concentration|conc|copies",
    "omitted": "omit|omitted|exclude|excluded",
}
_EXPECTED = "|".join(_NAMES[kind] for kind in ("well", "cycle")).split("|")
_LABELS = "|".join(_NAMES[kind] for kind in ("well", "plate", "target", "sample")).split("|")
_NO_WELL = re.compile(
    r"(?i)(time|date|seconds?|minutes?|index|temp(erature)?|unnamed: \d+)( ?[(\[/].*)?$"
)
_POWER = r"(?i)^(?:([\d.]+) ?[x×*] ?)?10 ?\^ ?(-?\d+)$"


@dataclass(frozen=True)
class Sheet:
    """One table of a file, which may hold curves or describe wells."""

    name: str
    frame: pd.DataFrame

    @classmethod
    def of(cls, grid: CellGrid, header: bool | None, decimal: str | None) -> "Sheet":
        """Find the table among a file's cells. `header` says if a first row of numbers is names."""
        cells = grid.cells if grid.has_names else table_in(grid.cells, _EXPECTED, grid.widths)[0]
        nameless = all(name.startswith(UNNAMED) for name in cells.column_names)
        if nameless and len(cells) > 1 and not grid.has_names:
            first = [column[0].as_py() for column in cells.columns]
            if _are_tube_numbers(first, cells[1:]) if header is None else header:
                cells = cells[1:].rename_columns(distinct_names(first))
        return cls(grid.name, read_cells(cells, grid.delimiter, decimal, _LABELS))

    @cached_property
    def columns(self) -> dict[str, str]:
        """The column of each kind that the table has."""
        present = {name_key(str(name)): str(name) for name in self.frame}
        # A unit may follow a name: Quantity (copies).
        present = {re.sub(r" ?[(\[].*[)\]]$", "", key): n for key, n in present.items()} | present
        found: dict[str, str] = {}
        for kind, names in _NAMES.items():
            named = [present[name] for name in names.split("|") if name in present]
            found |= {kind: named[0]} if named else {}
        if "dye" in found and "reading" not in found and self._holds_readings(found["dye"]):
            found["reading"] = found.pop("dye")  # RDML's own word for a reading is fluor.
        if "well" in found and "reading" not in found and self._is_a_curve(found["well"]):
            del found["well"]  # A tube named POS.
        if "type" in found and all(map(names_a_role, as_text(self.frame[found["type"]]).dropna())):
            found.setdefault("role", found["type"])  # Otherwise it is a tissue, or the like.
        if "well" not in found and "sample" in found and "reading" in found:
            found["well"] = found["sample"]
        if "well" in present and found.get("well", present["well"]) != present["well"]:
            found["number"] = present["well"]
        return found

    def _holds_readings(self, name: str) -> bool:
        return as_numbers(self.frame[name]).nunique() >= FEWEST_READINGS

    def _is_a_curve(self, name: str) -> bool:
        numbers = as_numbers(self.frame[name])
        return bool((numbers % 1 > 0).any() or (numbers.count() and numbers.max() > _MOST_WELLS))

    @property
    def names_its_readings(self) -> bool:
        return "reading" in self.columns and "well" in self.columns

    def entries(self) -> list[WellFacts]:
        """What each row says about its well."""
        if "well" not in self.columns:
            return []
        return self._entries(self.frame[self.frame[self.columns["well"]].notna()])

    def _entries(self, rows: pd.DataFrame) -> list[WellFacts]:
        kinds = [kind for kind in ("well", "number", "plate", *FACTS) if kind in self.columns]
        read = {kind: _quantities if kind == "quantity" else as_text for kind in kinds}
        facts = pd.DataFrame({kind: read[kind](rows[self.columns[kind]]) for kind in kinds})
        return [
            {str(kind): fact for kind, fact in row.items() if pd.notna(fact)}
            for row in facts.to_dict("records")
        ]

    def curves(self) -> list[Curve]:
        """The table's curves, or none if it is another kind of table."""
        if any(name_key(str(name)) == "temperature" for name in self.frame) and (
            "cycle" not in self.columns
        ):
            return []  # A melt curve.
        if "well" not in self.columns:
            found = list(self._by_column())
        elif "cycle" in self.columns or "reading" in self.columns:
            found = list(self._long())
        else:
            found = list(self._by_row())
        longest = max((np.isfinite(curve.readings).sum() for curve in found), default=0)
        if longest < FEWEST_READINGS:
            return []
        for curve in found:
            require(
                len(np.unique(curve.cycles)) == len(curve.cycles),
                f"well {curve.about['well']} has a cycle twice; a column named plate or target"
                " would tell its curves apart",
            )
        return found

    def _cycles(self, rows: pd.DataFrame) -> Floats | None:
        if "cycle" not in self.columns:
            return None
        column = rows[self.columns["cycle"]]
        if column.dtype == "str":
            column = column.str.extract(r"(\d+(?:\.\d+)?)", expand=False)
        return as_numbers(column).to_numpy()

    def _by_column(self) -> Iterator[Curve]:
        frame, cycles = self.frame, self._cycles(self.frame)
        frame = frame.drop(columns=self.columns.get("cycle", []))
        # Whatever it is called, a first column that counts the rows is no well.
        if frame.shape[1] and (np.diff(as_numbers(frame.iloc[:, 0])) == 1).all() and len(frame):
            count, frame = as_numbers(frame.iloc[:, 0]).to_numpy(), frame.iloc[:, 1:]
            cycles = count + (count[0] == 0) if cycles is None else cycles
        cycles = np.arange(1.0, len(frame) + 1) if cycles is None else cycles
        known = np.isfinite(cycles)
        for name, column in frame.items():
            readings = as_numbers(column).to_numpy()
            is_text = column.count() and np.isnan(readings).all()
            if not is_text and not _NO_WELL.match(str(name)):
                # The reader numbers a repeated name, but Mouse #2 beside Mouse #1 is the user's.
                base = re.sub(r" #\d+$", "", str(name))
                well = base if base in self.frame else str(name)
                yield Curve({"well": well}, cycles[known], readings[known])

    def _by_row(self) -> Iterator[Curve]:
        pattern = r"(?i)(?:cycle|cyc|c|x)? ?(\d+)(?:\.0)?"
        numbered = {name: m[1] for name in self.frame if (m := re.fullmatch(pattern, str(name)))}
        rows = self.frame[self.frame[self.columns["well"]].notna()]
        if numbered:
            readings = np.column_stack([as_numbers(rows[name]) for name in numbered])
            for about, own in zip(self._entries(rows), readings, strict=True):
                yield Curve(about, np.array(list(numbered.values()), dtype=float), own)

    def _long(self) -> Iterator[Curve]:
        columns = self.columns
        rows, cycles = self.frame, self._cycles(self.frame)
        if cycles is not None:  # Merged cells name a well on its first row only.
            labels = [columns[kind] for kind in ("well", "plate", *FACTS) if kind in columns]
            is_bare = rows[columns["well"]].isna() & (np.diff(cycles, prepend=np.inf) > 0)
            named = rows.index.to_series().mask(is_bare).ffill().astype(int)
            rows = rows.assign(**{n: rows[n][named].set_axis(rows.index) for n in labels})
        rows = rows[rows[columns["well"]].notna()]
        channels = {columns["reading"]: {}} if "reading" in columns else self._channel_columns()
        keys = [
            columns[kind]
            for kind in ("plate", "well", "target", "dye", "replicate")
            if kind in columns
        ]
        folded = [label_keys(rows[key], match_case=False).fillna("") for key in keys]
        group = rows.groupby(folded, sort=False).ngroup().to_numpy()
        members = np.split(np.argsort(group, kind="stable"), np.bincount(group).cumsum()[:-1])
        cycles = self._cycles(rows)
        readings = {name: as_numbers(rows[name]).to_numpy() for name in channels}
        firsts = rows.iloc[[own[0] for own in members if len(own)]]
        for about, own in zip(self._entries(firsts), members, strict=False):
            own = own if cycles is None else own[np.isfinite(cycles[own])]
            x = np.arange(1.0, len(own) + 1) if cycles is None else cycles[own]
            for name, channel in channels.items():
                yield Curve(about | channel, x, readings[name][own])

    def _channel_columns(self) -> dict[str, WellFacts]:
        """Without a column that says it holds the readings, each varying one is a channel."""
        others = [str(name) for name in self.frame if name not in self.columns.values()]
        names = [n for n in others if self._holds_readings(n) and not _NO_WELL.match(n)]
        names = [name for name in names if not name.startswith(UNNAMED)]
        return {name: {"dye": name} if len(names) > 1 else {} for name in names}


def _quantities(column: pd.Series) -> pd.Series:
    if column.dtype != "str":
        return column
    factor, power = (as_numbers(part) for _, part in column.str.extract(_POWER).items())
    numbers = as_numbers(column).fillna(factor.fillna(1) * 10**power)
    for unread in column[numbers.isna() & column.str.contains(r"\d")][:1]:
        raise InputError(f"cannot read the quantity {unread!r}: give a number with no unit")
    return numbers


def _are_tube_numbers(first: list[str], below: pa.Table) -> bool:
    """Whether a first row of numbers holds names, and not readings."""
    if not all(re.fullmatch(r"[1-9]\d{0,3}", cell) for cell in first):
        return False
    numbers = np.array(first, dtype=int)
    cells = [cell for column in below[:5].columns for cell in column.to_pylist()]
    has_fractions = 2 * sum(bool(re.search(r"[.,]\d", cell)) for cell in cells) > len(cells)
    counts_up = len(first) > 2 and numbers[0] == 1 and set(np.diff(numbers)) <= {0, 1}
    return has_fractions or bool(counts_up)

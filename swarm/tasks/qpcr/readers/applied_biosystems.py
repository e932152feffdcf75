"""Exports of Applied Biosystems instruments: QuantStudio, ViiA 7, StepOne and 7500.

Each program (Design & Analysis, Diomni, and the older ones) writes the same tables under slightly
different names: as the sheets of a workbook, as [sections] of a text file, or as a file each. The
curves are in Amplification Data, which holds the cycling stage alone. The tables of raw signals
also hold melt, pre-read and post-read stages, and are never used.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pyarrow as pa

from swarm.data.cells import name_key
from swarm.data.files import CellGrid
from swarm.data.text import split_text
from swarm.tasks.qpcr.plate import UNKNOWN, Curve, WellFacts, names_a_role, position
from swarm.tasks.qpcr.readers.sheet import FileContents, Sheet, naming, preamble_of, title_of
from swarm.tasks.qpcr.readers.tables import curves_in
from swarm.tasks.qpcr.settings import PlateSettings

_SECTION = re.compile(rb'^"?\[([A-Za-z][^\]\r\n]*)\]"?[\t,; ]*$', re.MULTILINE)
_UNUSED_TABLE = re.compile(r"(?i)raw|multicomponent|melt|reagent")
_BLOCK = re.compile(r"(?im)^\W*block type(.*)")
_COLUMNS_OF_BLOCK = {"384": 24, "array card": 24, "96": 12, "48": 8}
# A control for one allele should not amplify in the other's channel.
_HOMOZYGOUS_CONTROL = re.compile(r"(pc|positive)\D*(1\D*1|2\D*2|1|2)$")


def sections_of(name: str, text: bytes) -> list[CellGrid]:
    """Split a text export into its preamble and a grid for each section. Other text gives none."""
    preamble, *parts = _SECTION.split(re.sub(rb"\r\n?", b"\n", text))
    titles = [title.decode() for title in parts[::2]]
    if not any(re.match(r"(?i)amplification data|results|sample setup", t) for t in titles):
        return []
    grids = [CellGrid(name, pa.table({"details": preamble.decode().splitlines()}), has_names=True)]
    for title, body in zip(titles, parts[1::2], strict=True):
        if body.strip() and not _UNUSED_TABLE.search(title):
            grids.append(CellGrid(f"{name} [{title}]", *split_text(body.strip(b"\n"))))
    return grids


def recognises(stem: str, grids: Sequence[CellGrid]) -> bool:
    """Whether these are the tables of such an export."""
    titled = (grid for grid in grids if name_key(title_of(grid)) == "amplification data")
    has_rn = any(re.search(r"Rn\b", preamble_of(grid)) for grid in titled)
    return has_rn or any(_BLOCK.search(preamble_of(grid)) for grid in grids[:1])


def read(stem: str, grids: Sequence[CellGrid], settings: PlateSettings) -> FileContents:
    """Read the curves of normalised fluorescence, and the setup and results of their wells."""
    curves: list[Curve] = []
    tables = []
    for grid in grids:
        if not _UNUSED_TABLE.search(title_of(grid)):
            sheet = Sheet.of(grid, settings)
            with naming(grid.name):
                if "cycle" in sheet.columns:
                    curves += _curves(sheet)
                elif "well" in sheet.columns and not sheet.named("temperature"):
                    tables.append(sheet)
    # Amp Status is the call of amplification. A table's Call may be a verdict on the sample.
    tables.sort(key=lambda sheet: not sheet.named("amp status"))
    descriptions = [sheet.entries() for sheet in tables]
    rows = [row for table in descriptions for row in table]
    _name_by_position([curve.about for curve in curves] + rows, preamble_of(grids[0]))
    for row in rows:
        role = row.get("role")
        if role and (_HOMOZYGOUS_CONTROL.match(name_key(role)) or not names_a_role(role)):
            row["role"] = UNKNOWN
    descriptions += _of_alleles(tables, curves)
    advice = "export the run with its Amplification Data. A melt or end-point run has none"
    return FileContents(curves, descriptions, advice)


def _curves(sheet: Sheet) -> list[Curve]:
    """Rn, or where it is empty ΔRn. A well that is not in use has rows with neither."""
    filled = [name for name in sheet.all_of("reading") if sheet.frame[name].count()]
    if not filled or sheet.named("temperature"):
        return []
    curves = curves_in(sheet, {filled[0]: {}})
    return [curve for curve in curves if "target" in curve.about] or curves


def _name_by_position(wells: Sequence[WellFacts], preamble: str) -> None:
    """Rename the wells that a table only numbers: as another table does, or by the block's size."""
    positions = {about["number"]: about["well"] for about in wells if "number" in about}
    block = "".join(_BLOCK.findall(preamble)).lower()
    columns = next((count for kind, count in _COLUMNS_OF_BLOCK.items() if kind in block), None)
    for about in wells:
        if (number := about["well"]).isdecimal():
            by_size = position(int(number), columns) if columns else number
            about.update(number=number, well=positions.get(number, by_size))


def _of_alleles(tables: Sequence[Sheet], curves: Sequence[Curve]) -> Iterator[list[WellFacts]]:
    """The older programs give a genotyping well one row, with columns for each of its curves."""
    targets = defaultdict(list)
    for about in (curve.about for curve in curves):
        targets[about.get("number", about["well"])].append(about.get("target", ""))
    for allele in "12":
        names: dict[str, str] = {}
        parts = [_columns_of_allele(sheet, allele).entries() for sheet in tables]
        rows = [row for part in parts for row in part if {"target", "cq", "call"} & row.keys()]
        described = []
        for row in sorted(rows, key=lambda row: "target" not in row):
            well = str(row.get("number", row["well"]))
            name = names.setdefault(well, row.get("target", f"Allele {allele}"))
            described += [row | {"target": t} for t in targets[well] if t.endswith(name)]
        yield described


def _columns_of_allele(sheet: Sheet, allele: str) -> Sheet:
    """The well and one allele's columns, under their usual names: Allele1 Ct becomes Ct."""
    pattern = re.compile(rf"(?i)allele ?{allele} (.*)")
    names = {name: found[1] for name in sheet.frame if (found := pattern.fullmatch(str(name)))}
    names = {name: "Target" if own.lower() == "name" else own for name, own in names.items()}
    return Sheet(sheet.frame[[*sheet.all_of("well"), *names]].rename(columns=names))

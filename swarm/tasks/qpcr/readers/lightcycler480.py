"""Text exports of the Roche LightCycler 480: raw data, a chart's curves, and the table of Cp."""

import re
from collections.abc import Sequence

import numpy as np

from swarm.data.cells import as_numbers, as_text, name_key
from swarm.data.files import CellGrid
from swarm.tasks.qpcr.plate import STANDARD, Curve, WellFacts
from swarm.tasks.qpcr.readers.sheet import FileContents, Sheet, naming, preamble_of
from swarm.tasks.qpcr.readers.tables import curves_in
from swarm.tasks.qpcr.settings import PlateSettings

_FILTERS = r"\d{3}-\d{3}"  # The wavelengths of excitation and emission, which name a channel.
_HEADER = re.compile(r"(?im)^\W*(samplepos .*prog#|include .*\bpos .*\bcp\b|x [a-p]\d+: )")


def recognises(stem: str, grids: Sequence[CellGrid]) -> bool:
    """Whether this is one of the three exports."""
    return len(grids) == 1 and bool(_HEADER.search(preamble_of(grids[0])))


def read(stem: str, grids: Sequence[CellGrid], settings: PlateSettings) -> FileContents:
    """Read the curves of the cycling program, one for each filter pair, or else the table of Cp."""
    sheet = Sheet.of(grids[0], settings)
    with naming(grids[0].name):
        if "cq" in sheet.columns:
            advice = "it is a table of Cp. Name the folder that also has the exported raw data"
            return FileContents([], [_results(sheet, preamble_of(grids[0]))], advice)
        if "well" not in sheet.columns:
            return FileContents(_of_chart(sheet))
        names = [str(name) for name in sheet.frame]
        channels = {name: {"dye": name} for name in names if re.search(_FILTERS, name)}
        return FileContents(curves_in(sheet, channels))


def _results(sheet: Sheet, preamble: str) -> list[WellFacts]:
    """Concentration is what the instrument estimated. The known quantity is under Standard."""
    frame = sheet.frame.rename(columns=name_key)
    names = {"pos": "well", "name": "sample", "cp": "cp", "standard": "quantity"}
    table = frame.filter(list(names)).rename(columns=names)
    table["omit"] = as_text(frame["include"]).str.lower().isin(["false", "0"]).astype("str")
    channel = re.search(rf"(?i)selected filter.*?({_FILTERS})", preamble)
    entries = Sheet(table).entries()
    for entry in entries:
        entry |= {"dye": channel[1]} if channel else {}
        if (quantity := entry.pop("quantity", 0)) > 0:
            entry |= {"quantity": quantity, "role": STANDARD}
    return entries


def _of_chart(sheet: Sheet) -> list[Curve]:
    """Each well's column, "A1: its sample", follows a column X of cycles, or in a melt degrees."""
    cycles = as_numbers(sheet.frame.iloc[:, 0])
    if not np.array_equal(cycles, np.arange(1, len(cycles) + 1)):
        return []
    curves = curves_in(Sheet(sheet.frame.filter(regex=r"^[A-P]\d+: ").assign(cycle=cycles)))
    for curve in curves:
        curve.about["well"], curve.about["sample"] = curve.about["well"].split(": ", 1)
    return curves

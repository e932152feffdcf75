"""Exports of Bio-Rad's CFX Manager and Maestro: a file for each table, named "run - table"."""

import re
from collections.abc import Sequence

from swarm.data.files import CellGrid
from swarm.tasks.qpcr.readers.sheet import FileContents, Sheet, naming, title_of
from swarm.tasks.qpcr.readers.tables import DYES, curves_in
from swarm.tasks.qpcr.settings import PlateSettings

_NAME = re.compile(
    r"(?i)(?P<run>.*) - +(?P<table>(quanti\w+|melt curve|end point|gene expression|standard curve"
    r"|allelic discrimination|anova) [a-z ]*(results|summary)[a-z -]*|run information)"
    r"(_(?P<channel>.+))?"
)
_ADVICE = "name the folder that also has the Quantification Amplification Results"


def recognises(stem: str, grids: Sequence[CellGrid]) -> bool:
    """Whether the file is named as one of these tables."""
    return bool(_NAME.fullmatch(stem))


def read(stem: str, grids: Sequence[CellGrid], settings: PlateSettings) -> FileContents:
    """Read the amplification results or the Cq results. The other tables add nothing.

    There is a file or a sheet of curves for each dye, or for each target.
    """
    named = _NAME.fullmatch(stem)
    assert named
    table, found = named["table"].lower(), FileContents(advice=_ADVICE)
    if not re.match(r"quanti\w+ (amplification|cq|ct|summary)", table):
        return found
    for grid in grids:
        sheet, channel = Sheet.of(grid, settings), title_of(grid) or named["channel"]
        with naming(grid.name):
            found.descriptions.append(sheet.entries())
            for curve in curves_in(sheet) if "cycle" in sheet.columns else ():
                kind = "dye" if re.fullmatch(DYES, channel or "", re.IGNORECASE) else "target"
                curve.about.update({"plate": named["run"]} | ({kind: channel} if channel else {}))
                found.curves.append(curve)
    return found

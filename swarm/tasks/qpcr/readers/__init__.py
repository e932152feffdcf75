"""From instruments' files to plates, with a module for each format.

A module for tables has `recognises` and `read`, which take a file's name without its suffix and
its grids of cells. A file that none recognises must be a plain table, or is refused.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from swarm.data import files
from swarm.data.files import CellGrid, SourceFile
from swarm.data.table import some
from swarm.data.text import as_utf8, split_text
from swarm.errors import InputError, require
from swarm.fingerprint import fingerprint
from swarm.tasks.qpcr.plate import FACTS, FEWEST_READINGS, Curve, Plates, WellFacts, well_key
from swarm.tasks.qpcr.readers import applied_biosystems, cfx, lightcycler480, rdml, tables
from swarm.tasks.qpcr.readers.annotation import annotate
from swarm.tasks.qpcr.readers.sheet import FileContents, Sheet, naming
from swarm.tasks.qpcr.settings import PlateSettings

_INSTRUMENTS = (cfx, applied_biosystems, lightcycler480)
_SUFFIXES = files.TABLES | set(rdml.SUFFIXES)
_SUFFIX = re.compile(rf"(?i)({'|'.join(map(re.escape, _SUFFIXES))})(\.\w{{2,3}})?$")
# The instruments' own project files, whose formats are not published.
_PROJECT_FILES = (".eds", ".edt", ".sds", ".pcrd", ".zpcr", ".ixo", ".rex", ".mxp")


def source_key(settings: PlateSettings) -> str:
    """A digest of every file that these settings name."""
    sheet = settings.samples if isinstance(settings.samples, str) else None
    paths = filter(None, [settings.path, *settings.channels.values(), sheet])
    return fingerprint([files.digest_of_files(Path(p).expanduser(), _SUFFIXES) for p in paths])


def read_plates(settings: PlateSettings) -> tuple[Plates, list[str]]:
    """Read the curves and sample sheets, and return them with notes on what was skipped.

    Raises:
        InputError: A file is unreadable or holds no curves, or the sample sheet fits no well.
    """
    reader = _PlateReader(settings)
    curves = reader.curves_at(settings.path) if settings.path else reader.paired_channels()
    if settings.samples:
        sheet = reader.sample_sheet(settings.samples)
        unmatched = annotate(curves, sheet, override=True)
        wells = some((curve.about["well"] for curve in curves), 3)
        require(
            len(unmatched) < len(sheet),
            f"the sample sheet names no well of the data: it has {some(unmatched, 3)}, and the data"
            f" has {wells} on {curves[0].about['plate']}",
        )
        if unmatched:
            reader.notes.append(f"No curve for these rows of the sample sheet: {some(unmatched)}.")
    return Plates.of(curves), reader.notes


@dataclass
class _PlateReader:
    settings: PlateSettings
    notes: list[str] = field(default_factory=list)

    def _grids(self, source: SourceFile) -> list[CellGrid]:
        if not files.is_text(source):
            return files.read_grids(source, self.settings.encoding)
        with files.content_of(source) as content:
            text = as_utf8(content, self.settings.encoding)
            sections = applied_biosystems.sections_of(source.name, text)
            return sections or [CellGrid(source.name, *split_text(text))]

    def _contents(self, source: SourceFile) -> FileContents:
        """A file's curves, completed by what its other tables say about them."""
        stem = _SUFFIX.sub("", source.name)
        require(
            not source.name.lower().endswith(_PROJECT_FILES),
            f"{source.name} is in the instrument's own format: export the run as a workbook, as"
            " text or as RDML",
        )
        if source.name.lower().endswith((*rdml.SUFFIXES, ".xml")):
            with files.content_of(source) as content:
                return rdml.read(stem, content)
        grids = self._grids(source)
        reader = next((one for one in _INSTRUMENTS if one.recognises(stem, grids)), tables)
        found: FileContents = reader.read(stem, grids, self.settings)
        for curve in found.curves:
            curve.about.setdefault("plate", stem)
        with naming(source.name):
            for rows in found.descriptions:
                annotate(found.curves, rows, override=False)
        return found

    def curves_at(self, path: str) -> list[Curve]:
        sources, others = files.find_sources(Path(path).expanduser(), _SUFFIXES)
        contents = {s.name: self._contents(s) for s in sources if s.name not in self.settings.skip}
        by_file = {name: found.curves for name, found in contents.items() if found.curves}
        if not by_file:
            advice = [found.advice for found in contents.values() if found.advice] or [
                "it is no export that is known, nor a table with a column for each well, or with"
                f" columns named well, cycle and fluorescence, of {FEWEST_READINGS} or more cycles"
            ]
            raise InputError(f"{path} holds no amplification curves: {advice[0]}")
        for name in (name for name in contents if name not in by_file):
            rows = [row for table in contents[name].descriptions for row in table]
            if any(fact in row for row in rows for fact in FACTS):
                self._describe(by_file, name, contents[name].descriptions)
            else:
                others.append(name)
        if others:
            self.notes.append(f"Neither curves nor a sample sheet: {some(others)}.")
        return [curve for curves in by_file.values() for curve in curves]

    def _describe(
        self, by_file: dict[str, list[Curve]], name: str, descriptions: list[list[WellFacts]]
    ) -> None:
        """A file with no curves describes the plates it names, or the files named most like it."""
        alike = {other: len(os.path.commonprefix([other, name])) for other in by_file}  # noqa: RUF071
        names_plates = any("plate" in row for rows in descriptions for row in rows)
        described = [n for n in by_file if names_plates or alike[n] == max(alike.values())]
        with naming(name):
            for rows in descriptions:
                annotate([c for n in described for c in by_file[n]], rows, override=False)
        self.notes.append(f"{name} describes the wells of {some(described)}.")

    def paired_channels(self) -> list[Curve]:
        """One plate from a file for each channel. Wells pair by name, or else by place."""
        channels = {dye: self.curves_at(path) for dye, path in self.settings.channels.items()}
        (first_dye, first), *_ = channels.items()
        names, plate = [curve.about["well"] for curve in first], first[0].about["plate"]
        for dye, curves in channels.items():
            if not {well_key(c.about["well"]) for c in curves} & set(map(well_key, names)):
                require(
                    len(curves) == len(names),
                    f"{dye} and {first_dye} share no well name and differ in their number of wells",
                )
                self.notes.append(f"The wells of {dye} are paired with {first_dye}'s by place.")
                for curve, name in zip(curves, names, strict=True):
                    curve.about["well"] = name
            for curve in curves:
                curve.about.update(plate=plate, dye=dye)
        return [curve for curves in channels.values() for curve in curves]

    def sample_sheet(self, given: str | list[dict[str, Any]]) -> list[WellFacts]:
        if isinstance(given, str):
            sources = files.find_sources(Path(given).expanduser())[0]
            entries = [entry for source in sources for entry in self._rows_of_sheet(source)]
        else:
            entries = self._entries(Sheet(pd.DataFrame(given, dtype=object).astype("str")))
        require(entries, "data.samples needs a column named well")
        return entries

    def _rows_of_sheet(self, source: SourceFile) -> list[WellFacts]:
        """The rows of the user's own table, or of an instrument's table of results."""
        stem, grids = _SUFFIX.sub("", source.name), self._grids(source)
        if any(one.recognises(stem, grids) for one in _INSTRUMENTS):
            return next(filter(None, self._contents(source).descriptions), [])
        return [entry for grid in grids for entry in self._entries(Sheet.of(grid, self.settings))]

    def _entries(self, sheet: Sheet) -> list[WellFacts]:
        entries = sheet.entries()
        unused = [name for name in sheet.frame if name not in sheet.columns.values()]
        if entries and unused:
            self.notes.append(f"Not used, of the sample sheet: {some(unused)}.")
        return entries

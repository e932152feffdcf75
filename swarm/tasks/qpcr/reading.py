"""From an instrument's files to plates: which tables hold curves, and which describe them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from swarm.data.files import TABLES, SourceFile, digest_of_files, find_sources, read_grids
from swarm.data.table import some
from swarm.errors import InputError, one_line, require
from swarm.fingerprint import fingerprint
from swarm.tasks.qpcr import rdml
from swarm.tasks.qpcr.plate import FACTS, Curve, Plates, WellFacts, annotate, well_key
from swarm.tasks.qpcr.settings import PlateSettings
from swarm.tasks.qpcr.tables import DYES, FEWEST_READINGS, Sheet

_RDML = (".rdml", ".rdm")
_SUFFIXES = TABLES | set(_RDML)


def source_key(settings: PlateSettings) -> str:
    """A digest of every file that these settings name."""
    sheet = settings.samples if isinstance(settings.samples, str) else None
    paths = filter(None, [settings.path, *settings.channels.values(), sheet])
    return fingerprint([digest_of_files(Path(path).expanduser(), _SUFFIXES) for path in paths])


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


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


@dataclass
class _PlateReader:
    settings: PlateSettings
    notes: list[str] = field(default_factory=list)

    def _sheets(self, source: SourceFile) -> list[Sheet]:
        sheets = []
        for grid in read_grids(source, self.settings.encoding):
            with _naming(grid.name):
                sheets.append(Sheet.of(grid, self.settings.header, self.settings.decimal))
        return sheets

    def curves_at(self, path: str) -> list[Curve]:
        sources, others = find_sources(Path(path).expanduser(), _SUFFIXES)
        by_file: dict[str, list[Curve]] = {}
        loose: list[Sheet] = []
        for source in (s for s in sources if s.name not in self.settings.skip):
            curves, rest = self._of_file(source)
            by_file |= {source.name: curves} if curves else {}
            loose += [] if curves else rest
        require(
            by_file,
            f"{path} holds no amplification curves: it needs a column for each well, or columns"
            f" named well, cycle and fluorescence, with {FEWEST_READINGS} or more readings a well",
        )
        for sheet in loose:
            entries = sheet.entries()
            if not any(fact in entry for entry in entries for fact in FACTS):
                others.append(sheet.name)
                continue
            # A sheet describes the files whose names begin most like its own.
            alike = {name: len(os.path.commonprefix([name, sheet.name])) for name in by_file}  # noqa: RUF071
            described = [n for n in by_file if alike[n] == max(alike.values())]
            described = list(by_file) if "plate" in sheet.columns else described
            with _naming(sheet.name):
                annotate([c for n in described for c in by_file[n]], entries, override=False)
            self.notes.append(f"{sheet.name} describes the wells of {some(described)}.")
        self.notes += [f"Neither curves nor a sample sheet: {some(others)}."] * bool(others)
        return [curve for curves in by_file.values() for curve in curves]

    def _of_file(self, source: SourceFile) -> tuple[list[Curve], list[Sheet]]:
        """A file's curves, with what its other sheets say about them; and those sheets."""
        stem = re.sub(
            rf"(?i)({'|'.join(map(re.escape, _SUFFIXES))})(\.\w{{2,3}})?$", "", source.name
        )
        if source.name.lower().endswith(_RDML):
            return _of_rdml(source, stem), []
        sheets = self._sheets(source)
        found = {}
        for sheet in sheets:
            with _naming(sheet.name):
                found[sheet.name] = sheet.curves()
        rest = [sheet for sheet in sheets if not found[sheet.name]]
        # Beside its normalised curves, a workbook may hold the raw signals that they come from.
        holders = [sheet for sheet in sheets if found[sheet.name]]
        holders = [sheet for sheet in holders if sheet.names_its_readings] or holders
        for sheet in holders:
            title = sheet.name.removeprefix(source.name).strip(" []")
            is_dye = re.fullmatch(DYES, title, re.IGNORECASE)
            place = _plate_and_dye(f"{stem} {title}" if is_dye or len(holders) > 1 else stem)
            for curve in found[sheet.name]:
                curve.about.update(place | curve.about)
        curves = [curve for sheet in holders for curve in found[sheet.name]]
        for sheet in rest if curves else ():
            with _naming(sheet.name):
                annotate(curves, sheet.entries(), override=False)
        return curves, rest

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
            sources = find_sources(Path(given).expanduser())[0]
            sheets = [sheet for source in sources for sheet in self._sheets(source)]
        else:
            sheets = [Sheet("", pd.DataFrame(given, dtype=object).astype("str"))]
        entries = [entry for sheet in sheets for entry in sheet.entries()]
        require(entries, "data.samples needs a column named well")
        for sheet in (sheet for sheet in sheets if sheet.entries()):
            unused = [name for name in sheet.frame if name not in sheet.columns.values()]
            self.notes += [f"Not used, of the sample sheet: {some(unused)}."] * bool(unused)
        return entries


def _of_rdml(source: SourceFile, stem: str) -> list[Curve]:
    try:
        curves = list(rdml.curves_in(source.file.read_bytes()))
    except Exception as error:  # Of the archive, the XML or a number in it.
        cause = str(error) if isinstance(error, InputError) else one_line(error)
        raise InputError(f"cannot read {source.name} as RDML: {cause}") from error
    several = len({curve.about["plate"] for curve in curves}) > 1
    for curve in curves:
        curve.about["plate"] = f"{stem} {curve.about['plate']}" if several else stem
    return curves


def _plate_and_dye(name: str) -> WellFacts:
    """Split a table's name. Instruments that write one a channel end it with the dye."""
    named = re.fullmatch(rf"(|.*[\W_])({DYES})", name, re.IGNORECASE)
    if not named:
        return {"plate": name}
    return {"plate": named[1].strip(" _-") or "plate", "dye": named[2]}

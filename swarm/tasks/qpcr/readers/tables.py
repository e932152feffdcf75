"""Curves in plain tables: a column or a row for each well, or a row for each reading."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.curves.problem import noise_level
from swarm.data.cells import as_numbers, label_keys
from swarm.data.files import CellGrid
from swarm.data.layout import UNNAMED
from swarm.errors import require
from swarm.tasks.qpcr.plate import FACTS, FEWEST_READINGS, Curve, WellFacts
from swarm.tasks.qpcr.readers.sheet import FileContents, Sheet, naming, title_of
from swarm.tasks.qpcr.settings import PlateSettings

DYES = (
    r"fam|hex|vic|joe|tet|ned|tamra|rox|aby|jun|sybr(?: ?green)?|evagreen|cy ?[35](?:[.-]5)?"
    r"|texas ?red|tex ?615|(?:quasar|atto|cal (?:fluor )?(?:gold|orange|red)) ?\d{3}"
)
_NO_WELL = re.compile(
    r"(?i)(time|date|seconds?|minutes?|index|temp(erature)?|unnamed: \d+)( ?[(\[/].*)?$"
)
_POSITION = re.compile(r"(?i)[a-p] ?\d{1,2}\b")
_LATEST_FIRST_CYCLE = 30  # A count that starts later is of something else, such as degrees.
_SMOOTH_RANGE_IN_NOISES = 12  # Unordered numbers span about five standard deviations.


def read(stem: str, grids: Sequence[CellGrid], settings: PlateSettings) -> FileContents:
    """Read a file of plain tables. Those that hold no curves may describe the wells."""
    holders, descriptions = [], []
    for grid in grids:
        sheet = Sheet.of(grid, settings)
        with naming(grid.name):
            if curves := curves_in(sheet):
                holders.append((title_of(grid), curves, "reading" in sheet.columns))
            else:
                descriptions.append(sheet.entries())
    # Beside its normalised curves, a workbook may hold the raw signals that they come from.
    holders = [holder for holder in holders if holder[2]] or holders
    for title, curves, _ in holders:
        is_dye = re.fullmatch(DYES, title, re.IGNORECASE)
        place = _plate_and_dye(f"{stem} {title}" if is_dye or len(holders) > 1 else stem)
        for curve in curves:
            curve.about.update(place | curve.about)
    return FileContents([curve for _, curves, _ in holders for curve in curves], descriptions)


def _plate_and_dye(name: str) -> WellFacts:
    """Split a table's name. Instruments that write one a channel end it with the dye."""
    named = re.fullmatch(rf"(|.*[\W_])({DYES})", name, re.IGNORECASE)
    if not named:
        return {"plate": name}
    return {"plate": named[1].strip(" _-") or "plate", "dye": named[2]}


def curves_in(sheet: Sheet, channels: Mapping[str, WellFacts] | None = None) -> list[Curve]:
    """A table's curves, or none if it is another kind of table.

    Args:
        sheet: The table.
        channels: Where a row is a reading, the columns of readings and what each stands for. By
            default their names tell.

    Raises:
        InputError: A curve has a cycle twice.
    """
    columns = sheet.columns
    if sheet.named("temperature|temp") and "cycle" not in columns and "well" in columns:
        return []  # A melt curve.
    if "well" not in columns:
        found = _by_column(sheet)
    elif "cycle" in columns or "reading" in columns:
        found = list(_by_reading(sheet, channels or _channels(sheet)))
    else:
        found = list(_by_row(sheet))
    longest = max((np.isfinite(curve.readings).sum() for curve in found), default=0)
    if longest < FEWEST_READINGS or min(c.cycles.min(initial=np.inf) for c in found) > (
        _LATEST_FIRST_CYCLE
    ):
        return []
    for curve in found:
        require(
            len(np.unique(curve.cycles)) == len(curve.cycles),
            f"well {curve.about['well']} has a cycle twice; a column named plate or target"
            " would tell its curves apart",
        )
    return found


def _cycles(sheet: Sheet, rows: pd.DataFrame) -> Floats | None:
    if "cycle" not in sheet.columns:
        return None
    column = rows[sheet.columns["cycle"]]
    if column.dtype == "str":
        column = column.str.extract(r"(\d+(?:\.\d+)?)", expand=False)
    return as_numbers(column).to_numpy()


def _by_column(sheet: Sheet) -> list[Curve]:
    cycles = _cycles(sheet, sheet.frame)
    frame = sheet.frame.drop(columns=sheet.columns.get("cycle", []))
    if frame.empty or (cycles is None and sheet.named("temperature")):
        return []  # A melt curve.
    # Whatever it is called, a first column that counts the rows is no well.
    if (np.diff(count := as_numbers(frame.iloc[:, 0]).to_numpy()) == 1).all():
        frame, cycles = frame.iloc[:, 1:], count + (count[0] == 0) if cycles is None else cycles
    cycles = np.arange(1.0, len(frame) + 1) if cycles is None else cycles
    known, curves = np.isfinite(cycles), []
    for name in (str(name) for name in frame if not _NO_WELL.match(str(name))):
        readings = as_numbers(frame[name]).to_numpy()
        words = frame[name][np.isnan(readings)].dropna()
        if "cycle" not in sheet.columns and 2 * len(words) > len(frame) and words.nunique() > 1:
            return []  # Its rows are records of different things, and not the cycles of a run.
        if words.empty or np.isfinite(readings).any():
            # The reader numbers a repeated name, but Mouse #2 beside Mouse #1 is the user's.
            base = re.sub(r" #\d+$", "", name)
            well = base if base in sheet.frame else name
            curves.append(Curve({"well": well}, cycles[known], readings[known]))
    return curves if "cycle" in sheet.columns or _look_like_wells(curves) else []


def _look_like_wells(curves: Sequence[Curve]) -> bool:
    """Whether columns with no cycle beside them are named as wells, or one is a smooth rise."""
    if all(_POSITION.match(curve.about["well"]) for curve in curves):
        return True
    readings = pd.DataFrame([curve.readings for curve in curves])
    gain = readings.ffill(axis=1).iloc[:, -1] - readings.min(axis=1)
    noise = noise_level(readings.to_numpy())
    return bool(((noise > 0) & (gain > _SMOOTH_RANGE_IN_NOISES * noise)).any())


def _by_row(sheet: Sheet) -> Iterator[Curve]:
    pattern = r"(?i)(?:cycle|cyc|c|x)? ?(\d+)(?:\.0)?"
    numbered = {name: m[1] for name in sheet.frame if (m := re.fullmatch(pattern, str(name)))}
    rows = sheet.frame[sheet.frame[sheet.columns["well"]].notna()]
    if numbered:
        readings = np.column_stack([as_numbers(rows[name]) for name in numbered])
        for about, own in zip(sheet.entries(rows), readings, strict=True):
            yield Curve(about, np.array(list(numbered.values()), dtype=float), own)


def _by_reading(sheet: Sheet, channels: Mapping[str, WellFacts]) -> Iterator[Curve]:
    columns, rows = sheet.columns, _cycling_stage(sheet)
    if (cycles := _cycles(sheet, rows)) is not None:  # Merged cells name a well only once.
        labels = [columns[kind] for kind in ("well", "plate", *FACTS) if kind in columns]
        is_bare = rows[columns["well"]].isna() & (np.diff(cycles, prepend=np.inf) > 0)
        named = rows.index.to_series().mask(is_bare).ffill().astype(int)
        rows = rows.assign(**{n: rows[n][named].set_axis(rows.index) for n in labels})
    rows = rows[rows[columns["well"]].notna()]
    kinds = [kind for kind in ("plate", "well", "target", "dye", "replicate") if kind in columns]
    keys = [label_keys(rows[columns[kind]], match_case=False).fillna("") for kind in kinds]
    group = rows.groupby(keys, sort=False).ngroup().to_numpy()
    members = np.split(np.argsort(group, kind="stable"), np.bincount(group).cumsum()[:-1])
    cycles = _cycles(sheet, rows)
    readings = {name: as_numbers(rows[name]).to_numpy() for name in channels}
    firsts = rows.iloc[[own[0] for own in members if len(own)]]
    for about, own in zip(sheet.entries(firsts), members, strict=False):
        own = own if cycles is None else own[np.isfinite(cycles[own])]
        x = np.arange(1.0, len(own) + 1) if cycles is None else cycles[own]
        for name, channel in channels.items():
            yield Curve(about | channel, x, readings[name][own])


def _cycling_stage(sheet: Sheet) -> pd.DataFrame:
    """The rows of the stage and step with the most cycles: not a melt, pre-read or post-read."""
    keys = [sheet.columns[kind] for kind in ("stage", "step") if kind in sheet.columns]
    if not keys or "cycle" not in sheet.columns:
        return sheet.frame
    stages = sheet.frame.groupby(keys, dropna=False)
    cycles = stages[sheet.columns["cycle"]].transform("nunique")
    # Of two steps that are read in each cycle, the later one follows the extension.
    stage = stages.ngroup()
    return sheet.frame[stage == stage[cycles == cycles.max()].max()]


def _channels(sheet: Sheet) -> dict[str, WellFacts]:
    """Without a column that says it holds the readings, each varying one is a channel."""
    if "reading" in sheet.columns:
        return {sheet.columns["reading"]: {}}
    others = [str(name) for name in sheet.frame if name not in sheet.columns.values()]
    names = [name for name in others if sheet.holds_readings(name) and not _NO_WELL.match(name)]
    names = [name for name in names if not name.startswith(UNNAMED)]
    return {name: {"dye": name} if len(names) > 1 else {} for name in names}

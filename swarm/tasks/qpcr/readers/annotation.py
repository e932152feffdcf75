"""Matching the rows of a sample sheet, or of an instrument's results, to the curves."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from swarm.data.cells import name_key
from swarm.errors import require
from swarm.tasks.qpcr.plate import FACTS, Curve, WellFacts, well_key

_WELL = r"([a-z]{0,2}) ?(\d+)"


def _wells_named(name: str, wells: Collection[str]) -> list[str]:
    """The keys that a cell means: a well, a wildcard, a range, or a list of those."""
    key = well_key(name)
    if key in wells:
        return [key]
    if len(parts := re.split("[,;、]", key)) > 1:
        return list(dict.fromkeys(well for part in parts for well in _wells_named(part, wells)))
    ends = re.fullmatch(rf"{_WELL} ?([-–—~:]|to) ?{_WELL}", key)
    if not ends:
        return fnmatch.filter(wells, key) if "*" in key else []
    # Rows go A to Z and then AA, so a longer name comes later.
    place = {w: (len(m[1]), m[1], int(m[2])) for w in wells if (m := re.fullmatch(_WELL, w))}
    first, last = sorted(
        (len(row), row, int(column))
        for row, column in [ends.group(1, 2), (ends[4] or ends[1], ends[5])]
    )
    left, right = sorted([first[2], last[2]])
    block = [
        w for w, at in place.items() if first[:2] <= at[:2] <= last[:2] and left <= at[2] <= right
    ]
    along_rows = [well for well, at in place.items() if first <= at <= last]
    require(
        ends[3] == ":" or left == right or block == along_rows,
        f"the wells {name} may be a block or run along the rows: write a block with a colon,"
        " as in A1:B3, or give a range for each row",
    )
    return block


def annotate(curves: Sequence[Curve], sheet: Iterable[WellFacts], *, override: bool) -> list[str]:
    """Add a sample sheet's facts to the curves, and return its wells that match no curve.

    With `override`, the sheet's facts replace those that the curves have.
    """
    by_well: dict[str, list[Curve]] = defaultdict(list)
    by_number: dict[str | None, list[Curve]] = defaultdict(list)
    for curve in curves:
        by_well[well_key(curve.about["well"])].append(curve)
        by_number[curve.about.get("number")].append(curve)
    rows_by_curve: dict[int, list[WellFacts]] = defaultdict(list)
    unmatched = []
    for entry in sheet:
        keys = _wells_named(entry["well"], by_well)
        keys = keys or [name for name in [entry.get("number")] if name in by_well]
        matches = []
        for of_well in [by_well[key] for key in keys] or [by_number[entry["well"]]]:
            own = [curve for curve in of_well if _is_on_plate(curve.about, entry)]
            # Where a well has one curve, the user's sheet may give its target another name.
            matches += [c for c in own if _agree(c.about, entry) or (override and len(own) == 1)]
        unmatched += (
            [] if matches else [" ".join(filter(None, [entry.get("plate"), entry["well"]]))]
        )
        for curve in matches:
            rows_by_curve[id(curve)].append(entry)
    for curve in curves:
        facts = _facts(curve.about, rows_by_curve[id(curve)], strict=override)
        if override and "quantity" in facts and "role" not in facts:
            curve.about.pop("role", None)
        curve.about.update(facts if override else facts | curve.about)
    return unmatched


def _facts(about: WellFacts, entries: Sequence[WellFacts], *, strict: bool) -> WellFacts:
    """Merge a curve's rows. One that names the well counts for more than one with a wildcard."""
    if len({(e.get("dye"), e.get("target")) for e in entries} - {(None, None)}) > 1:
        entries = [entry for entry in entries if _agree(about, entry)] or entries
    exact = [entry for entry in entries if "*" not in entry["well"]]
    for name in FACTS if strict else ("target", "dye"):
        given = {name_key(str(entry[name])) for entry in exact if name in entry}
        require(
            len(given) < 2,
            f"the sample sheet gives well {about['well']} several values of {name}. If they are for"
            " several curves, name each one's plate or dye, there and in the data",
        )
    return {name: e[name] for e in [*entries, *exact] for name in FACTS if name in e}


def _is_on_plate(about: WellFacts, entry: WellFacts) -> bool:
    """Whether a sheet's row is about this curve's plate. Plate 1 is the file plate1.csv."""
    experiments = {name_key(of["experiment"]) for of in (entry, about) if "experiment" in of}
    given = name_key(entry.get("plate", ""))
    pattern = rf"(.*/)?((plate|run)[ -]?0*)?{re.escape(given)}"
    names = (name_key(about.get(kind, "")) for kind in ("plate", "run"))
    return len(experiments) < 2 and (not given or any(re.fullmatch(pattern, n) for n in names))


def _agree(about: WellFacts, entry: WellFacts) -> bool:
    """Whether a sheet's row can be about this curve, as far as both name a channel."""

    def names(of: WellFacts, *fields: str) -> set[str]:
        return {name_key(of[field]) for field in fields if field in of}

    comparable = [field for field in ("dye", "target") if field in about and field in entry]
    is_named = bool(names(about, "dye", "target") & names(entry, "dye", "target"))
    return is_named or not comparable

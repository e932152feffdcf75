"""The curves of a study, and what is known about each well."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Floats
from swarm.data.cells import label_keys, name_key
from swarm.errors import InputError, require, unknown

MAX_CURVES = 20_000
MAX_CYCLES = 2_000
UNKNOWN, STANDARD, NEGATIVE, POSITIVE = "unknown", "standard", "negative", "positive"
_ROLES = {
    NEGATIVE: r"ntc|nac|nrt|ntp|nc$|neg|no[ -]?(template|rt)|blank|water",
    STANDARD: r"std|stand",
    POSITIVE: r"pos|ipc|ptc|pc$",
    UNKNOWN: r"unk|sample|test|endo|opt|calib",
}
_NEGATIVE_NAME = re.compile(
    r"(?i)(?<![a-z])(ntc|nrt|no[ -]?template|neg(ative)? c(on)?tro?l)(?![a-z])"
    r"|^(blank|water|h2o|neg|-rt)( ?\d+)?$"
)
_WELL = r"([a-z]{0,2}) ?(\d+)"
_YES, _NO = ("true", "yes", "y", "1", "x", "omit"), ("false", "no", "n", "0")
FACTS = ("target", "dye", "sample", "role", "quantity", "omitted")
# What a file says about a well: its `well` and `plate`, and any of the FACTS.
WellFacts = dict[str, Any]


@dataclass(frozen=True)
class Curve:
    """One well's readings of one target, and what is known `about` that well."""

    about: WellFacts
    cycles: Floats
    readings: Floats


@dataclass(frozen=True)
class Plates:
    """All curves of a study, on one axis of cycles.

    `layout` has a row for each well and target, in input order, and so has `readings`.
    """

    layout: pd.DataFrame
    cycles: Floats
    readings: Floats

    @classmethod
    def of(cls, curves: Sequence[Curve]) -> "Plates":
        """Gather curves, and complete their facts. Raises `InputError` past the limits on size."""
        cycles = np.unique(np.concatenate([curve.cycles for curve in curves]))
        require(len(curves) <= MAX_CURVES, f"{len(curves):,} curves; the limit is {MAX_CURVES:,}")
        require(len(cycles) <= MAX_CYCLES, f"{len(cycles):,} cycles; the limit is {MAX_CYCLES:,}")
        readings = np.full((len(curves), len(cycles)), np.nan)
        for row, curve in zip(readings, curves, strict=True):
            row[cycles.searchsorted(curve.cycles)] = curve.readings
        layout = pd.DataFrame(_completed(curve.about) for curve in curves)
        for name in "plate", "target", "sample":  # One spelling for each.
            keys = label_keys(layout[name], match_case=False)
            layout[name] = layout[name].groupby(keys).transform("first")
        return cls(layout, cycles, readings)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        readings = pd.DataFrame(self.readings, columns=list(map(repr, self.cycles.tolist())))
        return {"layout": self.layout, "readings": readings}

    @classmethod
    def from_tables(cls, tables: Mapping[str, pd.DataFrame]) -> "Plates":
        readings = tables["readings"]
        return cls(tables["layout"], readings.columns.to_numpy(float), readings.to_numpy(float))


def _completed(about: WellFacts) -> WellFacts:
    well, quantity = about["well"], about.get("quantity", np.nan)
    # Bio-Rad numbers the groups of replicates in the role: Unkn-03.
    group = about["role"] if re.search(r"-\d+$", about.get("role", "")) else well
    sample = str(about.get("sample", group))
    if "role" in about:
        role = _role(about["role"], well)
    elif quantity == 0 or _NEGATIVE_NAME.search(sample):
        role = NEGATIVE
    else:
        role = STANDARD if quantity > 0 else UNKNOWN
    require(not quantity < 0, f"well {well} has a negative quantity")
    omitted = name_key(about.get("omitted", "no"))
    require(omitted in _YES + _NO, f"well {well}: cannot tell whether {omitted!r} means omit")
    return {
        "well": well,
        "plate": about["plate"],
        "target": about.get("target") or about.get("dye") or "target",
        "dye": about.get("dye", ""),
        "sample": sample,
        "role": role,
        # An export also lists the quantities that the instrument estimated.
        "known_quantity": quantity if role == STANDARD and quantity > 0 else np.nan,
        "omitted": omitted in _YES,
    }


def names_a_role(written: str) -> bool:
    """Whether this text is a role, in our words or an instrument's."""
    return any(re.match(pattern, name_key(written)) for pattern in _ROLES.values())


def _role(written: str, well: str) -> str:
    for role, pattern in _ROLES.items():
        if re.match(pattern, name_key(written)):
            return role
    raise InputError(f"well {well}: {unknown('role', written, _ROLES)}")


def well_key(name: str) -> str:
    """A well's name in one spelling, in which A01 is A1."""
    return re.sub(r"^([a-z]{1,2}) ?0*(?=\d+$)", r"\1", name_key(name))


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
    for curve in curves:
        by_well[well_key(curve.about["well"])].append(curve)
    rows_by_curve: dict[int, list[WellFacts]] = defaultdict(list)
    unmatched = []
    for entry in sheet:
        keys = _wells_named(entry["well"], by_well)
        keys = keys or [name for name in [entry.get("number")] if name in by_well]
        matches = []
        for name in keys:
            own = [curve for curve in by_well[name] if _is_on_plate(curve.about, entry)]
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
    given, own = (name_key(of.get("plate", "")) for of in (entry, about))
    return not given or bool(re.fullmatch(rf"(.*/)?((plate|run)[ -]?0*)?{re.escape(given)}", own))


def _agree(about: WellFacts, entry: WellFacts) -> bool:
    """Whether a sheet's row can be about this curve, as far as both name a channel."""

    def names(of: WellFacts, *fields: str) -> set[str]:
        return {name_key(of[field]) for field in fields if field in of}

    comparable = [field for field in ("dye", "target") if field in about and field in entry]
    is_named = bool(names(about, "dye", "target") & names(entry, "dye", "target"))
    return is_named or not comparable

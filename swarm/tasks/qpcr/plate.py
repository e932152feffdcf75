"""The curves of a study, and what is known about each well."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Ints
from swarm.data.cells import label_keys, name_key
from swarm.errors import InputError, require, unknown

MAX_CURVES = 20_000
MAX_CYCLES = 2_000
FEWEST_READINGS = 10  # A shorter series is no amplification curve.
UNKNOWN, STANDARD, NEGATIVE, POSITIVE = "unknown", "standard", "negative", "positive"
AMPLIFIED, NOT_AMPLIFIED, INCONCLUSIVE = "amplified", "not amplified", "inconclusive"
# Where an instrument states no call, whether it gave a Cq stands for one.
HAS_CQ, NO_CQ = "Cq", "no Cq"
_ROLES = {
    NEGATIVE: r"ntc|nac|nrt|ntp|nc$|neg|no[ -]?(template|rt)|blank|water|blocked ?ipc",
    STANDARD: r"std|stand",
    POSITIVE: r"pos|ipc|ptc|pc$",
    UNKNOWN: r"unk|sample|test|endo|opt|calib",
}
_NEGATIVE_NAME = re.compile(
    r"(?i)(?<![a-z])(ntc|nrt|no[ -]?template|neg(ative)? c(on)?tro?l)(?![a-z])"
    r"|^(blank|water|h2o|neg|-rt)( ?\d+)?$"
)
_YES, _NO = ("true", "yes", "y", "1", "x", "omit"), ("false", "no", "n", "0")
FACTS = ("target", "dye", "sample", "role", "quantity", "omitted", "cq", "call")
# What a file says about a well: its `well` and `plate`, and any of the FACTS. `cq` and `call` are
# the instrument's own, and a `cq` of infinity is undetermined. A well may also go by a `number`,
# and a plate by its `experiment` and `run`.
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
        layout = pd.DataFrame(_completed(curve.about) | _instruments(curve) for curve in curves)
        for name in "plate", "target", "sample":  # One spelling for each.
            keys = label_keys(layout[name], match_case=False)
            layout[name] = layout[name].groupby(keys).transform("first")
        return cls(layout, cycles, readings)

    @property
    def missing(self) -> Ints:
        """How many of its plate's cycles each curve has no reading for."""
        known = np.isfinite(self.readings)
        read = pd.DataFrame(known).groupby(self.layout["plate"]).transform("any").to_numpy()
        return np.asarray((read & ~known).sum(axis=1))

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


def _instruments(curve: Curve) -> WellFacts:
    """The instrument's own result. For no Cq, some write zero, -1 or the last cycle."""
    cq = curve.about.get("cq", np.nan)
    has_cq = 0 < cq < curve.cycles.max(initial=0)
    implied = "" if np.isnan(cq) else HAS_CQ if has_cq else NO_CQ
    return {
        "instrument_call": curve.about.get("call", implied),
        "instrument_cq": cq if has_cq else np.nan,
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


def position(number: int, columns: int) -> str:
    """The name of a well that is numbered along the rows from 1: of 12 columns, 13 is B1."""
    row, column = divmod(number - 1, columns)
    letters = ["", *string.ascii_uppercase][row // 26] + string.ascii_uppercase[row % 26]
    return f"{letters}{column + 1}"

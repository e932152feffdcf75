"""From Cq values to results: controls, replicates and standard curves.

`wells` has a row for each well and target. Functions here add to its columns and its reasons.
"""

from typing import Any

import numpy as np
import pandas as pd

from swarm.data.cells import Names, name_key
from swarm.data.settings import listed
from swarm.errors import require
from swarm.tasks.qpcr.plate import NEGATIVE, POSITIVE, UNKNOWN, well_key
from swarm.tasks.qpcr.settings import QpcrSettings, by_target
from swarm.tasks.qpcr.standard_curve import FACTS, StandardCurve

_FAR_SHIFT = 5.0  # Cycles from the plate's median, beyond which an internal standard has failed.
_MANY_REPLICATES = 5  # From so many, their scatter can be told.
_OUTLIER_IN_SCATTERS = 5  # In median distances from the median: 3.4 standard deviations.
_GROUP = ["plate", "target", "sample"]


def flag(wells: pd.DataFrame, which: Any, reason: Any) -> None:
    """Append a reason to those of the chosen wells."""
    earlier = wells["reason"].where(wells["reason"] == "", wells["reason"] + "; ")
    wells["reason"] = wells["reason"].mask(which, earlier + reason)


def check_names(layout: pd.DataFrame, settings: QpcrSettings) -> None:
    """Raise an `InputError` if a setting names a target or sample that no well has."""
    targets = Names(layout["target"].unique())
    for name in listed(settings.references):
        targets.find(name, "target in task.references")
    by_target(settings.efficiency, layout["target"], "task.efficiency")
    if settings.calibrator:
        Names(layout["sample"].unique()).find(settings.calibrator, "sample in task.calibrator")
    if settings.internal_standard:
        is_standard = _is_channel(layout, settings.internal_standard)
        require(not is_standard.all(), "task.internal_standard needs a second channel")


def _is_channel(layout: pd.DataFrame, name: str) -> pd.Series:
    known = Names(set(layout["target"]) | set(layout["dye"]) - {""})
    key = name_key(name if known.get(name.upper()) else known.find(name, "internal standard"))
    return (layout["target"].map(name_key) == key) | (layout["dye"].map(name_key) == key)


def correct_by_internal_standard(wells: pd.DataFrame, name: str) -> None:
    """Shift each tube's Cq by how far its internal standard's lies from the plate's mean."""
    is_standard = _is_channel(wells, name)
    standard = wells["cq"].where(is_standard)
    # A standard far from the others has itself gone wrong, and must not move their mean.
    away = (standard - standard.groupby(wells["plate"]).transform("median")).abs()
    sound = standard.where(away <= _FAR_SHIFT).groupby(wells["plate"]).transform("mean")
    lag = standard - sound.fillna(standard.groupby(wells["plate"]).transform("mean"))
    keys = wells["well"].map(well_key)
    turn = wells.groupby([wells["plate"], keys, wells["target"]]).cumcount()  # Names may repeat.
    shift = lag.groupby([wells["plate"], keys, turn]).transform("mean").mask(is_standard, 0.0)
    flag(wells, shift.isna() & ~wells["omitted"], "the internal standard has no Cq")
    flag(wells, shift.abs() > _FAR_SHIFT, "the internal standard is far from the plate's")
    wells["cq_uncorrected"] = wells["cq"]
    for column in "cq", "cq_low", "cq_high":
        wells[column] -= shift


def flag_controls_and_outliers(wells: pd.DataFrame, settings: QpcrSettings) -> None:
    """Flag controls that misbehaved, and replicates that disagree."""
    counted = ~wells["omitted"]
    is_negative = (wells["role"] == NEGATIVE) & counted
    if settings.internal_standard:  # It should amplify in a control too.
        is_negative &= ~_is_channel(wells, settings.internal_standard)
    flag(wells, is_negative & wells["amplified"], "a negative control that amplified")
    failed = (wells["role"] == POSITIVE) & counted & ~wells["amplified"]
    flag(wells, failed, "a positive control that did not amplify")
    groups = _replicate_groups(wells)
    cq = wells["cq"].where(wells["role"] != NEGATIVE)
    count, gap = cq.groupby(groups).transform("count"), settings.replicate_gap
    distance = (cq - cq.groupby(groups).transform("median")).abs()
    # Among many replicates, an outlier must also stand out from their own scatter.
    scatter = distance.groupby(groups).transform("median").where(count >= _MANY_REPLICATES, 0)
    wells["outlier"] = (count > 2) & (distance > np.maximum(gap, _OUTLIER_IN_SCATTERS * scatter))
    flag(wells, wells["outlier"], "an outlier among its replicates")
    flag(wells, (count == 2) & (2 * distance > gap), "its two replicates disagree")


def _replicate_groups(wells: pd.DataFrame) -> pd.Series:
    """Number the groups of replicates. Standards may share one sample name."""
    return wells.groupby([*_GROUP, "role", "known_quantity"], sort=False, dropna=False).ngroup()


def _usable_cq(wells: pd.DataFrame, settings: QpcrSettings) -> pd.Series:
    return wells["cq"].mask(wells["outlier"] & settings.drop_outliers)


def quantify(wells: pd.DataFrame, settings: QpcrSettings) -> pd.DataFrame:
    """Add each well's quantity with its 95% interval, and give the standard curves."""
    curves, estimates = [], ["quantity", "quantity_low", "quantity_high"]
    wells[estimates] = np.nan
    is_standard = wells["known_quantity"].notna() & _usable_cq(wells, settings).notna()
    for (plate, target), own in wells.groupby(["plate", "target"], sort=False):
        of_target, here = is_standard & (wells["target"] == target), wells.index.isin(own.index)
        is_own = (of_target & here).any()
        # Another plate's standards serve only if its Cq means the same.
        alike = (wells["threshold"] == own["threshold"].iloc[0]) | (not settings.uses_threshold)
        standards = wells[of_target & (here if is_own else alike)]
        with_cq = here & wells["cq"].notna()
        if standards["known_quantity"].nunique() < 2:
            why = "one level of standard" if is_own else "standards at another threshold"
            flag(wells, with_cq & of_target.any(), f"no quantity: {why}")
            continue
        curve = StandardCurve.through(standards["known_quantity"], standards["cq"])
        if is_own:
            curves.append({"plate": plate, "target": target, **curve.facts})
        if not curve.falls:
            flag(wells, with_cq, "no quantity: the standards' Cq does not fall with it")
            continue
        wells.loc[here, estimates] = curve.quantities(own["cq"])
        inside = wells["quantity"].between(*standards["known_quantity"].agg(["min", "max"]))
        flag(wells, with_cq & ~inside & (wells["role"] == UNKNOWN), "outside the standards' range")
    return pd.DataFrame(curves, columns=["plate", "target", *FACTS])


def replicates(wells: pd.DataFrame, settings: QpcrSettings) -> pd.DataFrame:
    """A row for each group of replicates: its mean Cq and its geometric mean quantity."""
    cq = _usable_cq(wells, settings)
    kept = wells.assign(cq=cq, log=np.log(wells["quantity"].where(cq.notna())))[~wells["omitted"]]
    table = kept.groupby(_replicate_groups(kept), sort=False).agg(
        **{name: (name, "first") for name in [*_GROUP, "role", "known_quantity"]},
        wells=("well", "size"),
        with_cq=("cq", "count"),
        outliers=("outlier", "sum"),
        cq=("cq", "mean"),
        cq_deviation=("cq", "std"),
        quantity=("log", "mean"),
    )
    return table.assign(quantity=np.exp(table["quantity"])).reset_index(drop=True)

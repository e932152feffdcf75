"""The table of wells, and the results that follow from it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from swarm.curves.fitting import CurveFit
from swarm.tasks.qpcr import cq, quantities
from swarm.tasks.qpcr.expression import expression
from swarm.tasks.qpcr.fitting import PlateFitter
from swarm.tasks.qpcr.plate import STANDARD
from swarm.tasks.qpcr.quantities import flag

_POOR_FIT = 0.98
_FIRST = ["well", "plate", "target", "sample", "role", "amplified", "cq", "cq_low", "cq_high"]
_FIRST += ["quantity", "quantity_low", "quantity_high", "r2", "reason"]


def results(fitting: PlateFitter, fits: Sequence[CurveFit]) -> dict[str, pd.DataFrame]:
    settings = fitting.settings
    wells = _wells(fitting, fits)
    if settings.internal_standard:
        quantities.correct_by_internal_standard(wells, settings.internal_standard)
    quantities.flag_controls_and_outliers(wells, settings)
    tables = {"standard_curves": quantities.quantify(wells, settings)}
    tables["replicates"] = quantities.replicates(wells, settings)
    if settings.calibrator:
        tables["expression"] = expression(tables["replicates"], settings)
    return {"wells": wells[[*_FIRST, *wells.columns.drop(_FIRST)]], **tables}


def _wells(fitting: PlateFitter, fits: Sequence[CurveFit]) -> pd.DataFrame:
    plates, calls, method = fitting.plates, fitting.calls, fitting.settings.cq
    wells = plates.layout.join(calls[["amplified", "reason"]])
    wells["threshold"] = cq.thresholds(plates.layout, calls, fitting.settings)
    fitted, counted = calls.index[calls["fitted"]], wells["amplified"] & ~wells["omitted"]
    found = {}
    for row, fit in zip(fitted, fits, strict=True):
        if counted[row]:
            cycles = plates.cycles[np.isfinite(plates.readings[row])]
            level, baseline = wells["threshold"][row], calls.loc[row]
            found[row] = cq.cycles_of(fit, cycles[[0, -1]], level, baseline, len(cycles))
    names = [f"cq_{name}{end}" for name in cq.METHODS for end in ("", "_low", "_high")]
    cycles_found = pd.DataFrame.from_dict(found, "index", columns=[*names, "note"])
    wells = wells.join(cycles_found[names].astype(float))
    for end in "", "_low", "_high":
        wells[f"cq{end}"] = wells[f"cq_{method}{end}"]
    flag(wells, wells["omitted"], "omitted")
    flag(wells, counted & wells["cq"].isna(), f"undetermined: {cq.WHY_UNDETERMINED[method]}")
    notes = cycles_found["note"].reindex(wells.index, fill_value="").astype("str")
    flag(wells, notes != "", notes)
    gaps = (calls["missing"] > 0) & calls["fitted"]
    flag(wells, gaps, "missing readings: " + calls["missing"].astype("str"))
    flag(wells, wells["spikes"] > 0, "spikes left out: " + wells["spikes"].astype("str"))
    is_bare = (wells["role"] == STANDARD) & wells["known_quantity"].isna()
    flag(wells, is_bare, "a standard with no quantity")
    sse = np.array([fit.sse for fit in fits])
    params = pd.DataFrame([fit.params for fit in fits], fitted, list(fits[0].names))
    baselines = calls[["level", "slope", "centre"]].add_prefix("baseline_")
    quality = pd.DataFrame({"r2": fitting.r2(sse), "sse": sse}, fitted)
    wells = wells.join([quality, params.add_prefix("fit_"), baselines])
    flag(wells, counted & (wells["r2"] < _POOR_FIT), "a poor fit")
    return wells

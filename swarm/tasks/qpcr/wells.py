"""The table of wells, and the results that follow from it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from swarm.curves.result import CurveFit
from swarm.tasks.qpcr import agreement, baseline, cq, quantities
from swarm.tasks.qpcr.expression import expression
from swarm.tasks.qpcr.fitting import PlateFitter
from swarm.tasks.qpcr.plate import STANDARD
from swarm.tasks.qpcr.quantities import flag

_POOR_FIT = 0.98  # An amplified curve with a lower R² is flagged.
_LEADING_COLUMNS = (
    *("well", "plate", "target", "sample", "role", "amplified", "cq", "cq_low", "cq_high"),
    *("quantity", "quantity_low", "quantity_high", "r2", "reason", "call", "probability"),
    *agreement.COLUMNS,
)


def results(fitter: PlateFitter, fits: Sequence[CurveFit]) -> dict[str, pd.DataFrame]:
    """The tables of wells, standard curves, replicates and any expression, by name."""
    settings = fitter.settings
    wells = agreement.with_disagreements(_wells(fitter, fits))
    if settings.internal_standard:
        quantities.correct_by_internal_standard(wells, settings.internal_standard)
    quantities.flag_controls_and_outliers(wells, settings)
    tables = {"standard_curves": quantities.quantify(wells, settings)}
    tables["replicates"] = quantities.replicates(wells, settings)
    if settings.calibrator:
        tables["expression"] = expression(tables["replicates"], tables["standard_curves"], settings)
    leading = [name for name in _LEADING_COLUMNS if name in wells]
    return {"wells": wells[[*leading, *wells.columns.drop(leading)]], **tables}


def _wells(fitter: PlateFitter, fits: Sequence[CurveFit]) -> pd.DataFrame:
    plates, calls, method = fitter.plates, fitter.calls, fitter.settings.method
    wells = plates.layout.join(calls[["amplified", "call", "probability", "reason"]])
    wells["threshold"] = cq.thresholds(plates.layout, calls, fitter.settings)
    fitted, counted = calls.index[calls["fitted"]], wells["amplified"] & ~wells["omitted"]
    found = {}
    measured = calls[counted].assign(threshold=wells["threshold"]).to_dict("index")
    for row, fit in zip(fitted, fits, strict=True):
        if call := measured.get(row):
            cycles = plates.cycles[np.isfinite(plates.readings[row])]
            found[row] = cq.cycles_of(fit, cycles[[0, -1]], call["threshold"], call, len(cycles))
    names = [name for kind in cq.METHODS for name in cq.columns_of(kind)]
    cycles_found = pd.DataFrame.from_dict(found, "index", columns=[*names, "note"])
    wells = wells.join(cycles_found[names].astype(float))
    for _, own in cycles_found.groupby([wells["plate"], wells["target"]]):
        known = wells["known_quantity"][own.index]
        wells.loc[own.index, cq.columns_of("normalised")] = cq.normalised(own, known)
    wells[["cq", "cq_low", "cq_high"]] = wells[cq.columns_of(method)]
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
    baselines = calls[list(baseline.PARAMETERS)].add_prefix("baseline_")
    quality = pd.DataFrame({"r2": fitter.r2(sse), "sse": sse}, fitted)
    wells = wells.join([quality, params.add_prefix("fit_"), baselines])
    flag(wells, counted & (wells["r2"] < _POOR_FIT), "a poor fit")
    return wells

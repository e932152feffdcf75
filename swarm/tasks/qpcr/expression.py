"""Relative expression, from the means of replicates."""

import numpy as np
import pandas as pd

from swarm.data.cells import name_key
from swarm.data.settings import listed
from swarm.tasks.qpcr.plate import POSITIVE, UNKNOWN
from swarm.tasks.qpcr.settings import QpcrSettings


def expression(groups: pd.DataFrame, settings: QpcrSettings) -> pd.DataFrame:
    """Livak and Schmittgen's ΔΔCq, with the range of one standard error of the sample's ΔCq.

    Each Cq is first compared with the calibrator's on its own plate, so plates may differ.
    """
    assert settings.calibrator
    groups = groups[groups["role"].isin([UNKNOWN, POSITIVE])]
    is_calibrator = groups["sample"].map(name_key) == name_key(settings.calibrator)
    calibrator = groups["cq"].where(is_calibrator)
    on_plate = calibrator.groupby([groups["plate"], groups["target"]]).transform("mean")
    anywhere = calibrator.groupby(groups["target"]).transform("mean")
    comparable = settings.cq != "threshold" or settings.threshold is not None
    lags = groups.assign(
        lag=groups["cq"] - (on_plate.fillna(anywhere) if comparable else on_plate),
        variance=groups["cq_deviation"] ** 2 / groups["with_cq"],
    )
    table = lags.groupby(["sample", "target"], sort=False)[["cq", "lag", "variance"]].mean()
    wanted = {name_key(name) for name in listed(settings.references)}
    is_reference = table.index.get_level_values("target").map(name_key).isin(wanted)
    by_sample = table[is_reference].groupby("sample")
    reference = by_sample.mean().where(by_sample.count() == len(wanted))
    table = table[~is_reference]
    reference = reference.reindex(table.index.get_level_values("sample")).set_axis(table.index)
    change = table["lag"] - reference["lag"]
    error = np.sqrt(table["variance"] + reference["variance"] / len(wanted))
    causes = [table["cq"].isna(), reference["cq"].isna(), change.isna()]
    reasons = ["no Cq", "a reference has no Cq", "the calibrator has no Cq on this plate"]
    columns = {
        "delta_cq": table["cq"] - reference["cq"],
        "delta_delta_cq": change,
        "fold_change": 2**-change,
        "fold_low": 2 ** -(change + error),
        "fold_high": 2 ** -(change - error),
        "reason": np.select(causes, reasons, ""),
    }
    return pd.DataFrame(columns).reset_index()

"""Relative expression, corrected for each target's efficiency (Pfaffl 2001, Hellemans 2007)."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from swarm.data.cells import name_key
from swarm.data.settings import listed
from swarm.tasks.qpcr.plate import POSITIVE, UNKNOWN
from swarm.tasks.qpcr.settings import EFFICIENCY_RANGE, QpcrSettings, by_target

_FEWEST_LEVELS = 3  # Of a standard curve whose efficiency is believed.
_ERRORS = ["variance", "variance_error"]


def expression(
    groups: pd.DataFrame, standard_curves: pd.DataFrame, settings: QpcrSettings
) -> pd.DataFrame:
    """Each sample's and target's fold change from the calibrator, with its 95% interval.

    The interval carries the replicates' scatter in the sample and the calibrator, for the target
    and the references, and the error of each standard curve's slope.

    Args:
        groups: The table of replicates.
        standard_curves: Their table, which gives the efficiencies that are not set.
        settings: Those of the study, with its references and calibrator.
    """
    table = _lags(groups[groups["role"].isin([UNKNOWN, POSITIVE])], settings)
    targets = table.index.get_level_values("target")
    known = _efficiencies(pd.Index(groups["target"].unique()), standard_curves, settings)
    known = known.loc[targets].set_axis(table.index)
    # From here on, errors are in doublings of the quantity, and not in cycles.
    doublings = np.log2(1 + known["efficiency"])
    table["log_ratio"] = -table["lag"] * doublings
    table[_ERRORS] = _scaled(table, doublings) + _errors(
        (table["log_ratio"] * known["relative_error"]) ** 2, known["freedom"]
    )
    wanted = {name_key(name) for name in listed(settings.references)}
    is_reference = targets.map(name_key).isin(wanted)
    by_sample = table[is_reference].groupby("sample")
    reference = by_sample.sum().where(by_sample.count() == len(wanted))
    table, known = table[~is_reference], known[~is_reference]
    reference = reference.reindex(table.index.get_level_values("sample")).set_axis(table.index)
    variance, variance_error = (table[_ERRORS] + _scaled(reference, 1 / len(wanted))).T.to_numpy()
    reference /= len(wanted)
    change = table["log_ratio"] - reference["log_ratio"]
    freedom = variance**2 / np.where(variance_error > 0, variance_error, np.nan)
    reach = np.where(variance == 0, 0, stdtrit(freedom, 0.975) * np.sqrt(variance))
    causes = [table["cq"].isna(), reference["cq"].isna(), change.isna(), (change + reach).isna()]
    reasons = ["no Cq", "a reference has no Cq", "the calibrator has no Cq on this plate"]
    reasons.append("no interval without replicates")
    columns = {
        "delta_cq": table["cq"] - reference["cq"],
        "delta_delta_cq": table["lag"] - reference["lag"],
        "fold_change": 2**change,
        "fold_low": 2 ** (change - reach),
        "fold_high": 2 ** (change + reach),
        "efficiency": known["efficiency"],
        "efficiency_from": known["source"],
        "reason": np.select(causes, reasons, ""),
    }
    return pd.DataFrame(columns).reset_index()


def _errors(variance: pd.Series, freedom: pd.Series) -> pd.DataFrame:
    """A variance, and its term in Welch and Satterthwaite's degrees of freedom. Both add up."""
    return pd.DataFrame(dict(zip(_ERRORS, [variance, variance**2 / freedom], strict=True)))


def _scaled(errors: pd.DataFrame, factor: pd.Series | float) -> pd.DataFrame:
    """The errors of a quantity that is multiplied by `factor`."""
    scaled = errors["variance"] * factor**2, errors["variance_error"] * factor**4
    return pd.DataFrame(dict(zip(_ERRORS, scaled, strict=True)))


def _lags(groups: pd.DataFrame, settings: QpcrSettings) -> pd.DataFrame:
    """By sample and target: the Cq, its `lag` behind the calibrator's, and the errors of that.

    Each Cq is compared with the calibrator's on its own plate, so plates may differ.
    """
    assert settings.calibrator
    own = _errors(groups["cq_deviation"] ** 2 / groups["with_cq"], groups["with_cq"] - 1)
    is_calibrator = groups["sample"].map(name_key) == name_key(settings.calibrator)
    of_calibrator = own.assign(cq=groups["cq"]).where(is_calibrator, axis=0)
    calibrator = of_calibrator.groupby([groups["plate"], groups["target"]]).transform("mean")
    if not settings.uses_threshold or settings.threshold is not None:
        calibrator = calibrator.fillna(of_calibrator.groupby(groups["target"]).transform("mean"))
    lags = own + calibrator[_ERRORS].mask(is_calibrator, 0, axis=0)
    lags = lags.assign(cq=groups["cq"], lag=groups["cq"] - calibrator["cq"])
    by_sample = lags.groupby([groups["sample"], groups["target"]], sort=False)
    mean_errors = _scaled(by_sample[_ERRORS].sum(min_count=1), 1 / by_sample["variance"].count())
    return by_sample[["cq", "lag"]].mean().join(mean_errors)


def _efficiencies(targets: pd.Index, curves: pd.DataFrame, settings: QpcrSettings) -> pd.DataFrame:
    """By target: the efficiency and its source, and for a standard curve its slope's error."""
    table = pd.DataFrame(
        {"efficiency": 1.0, "source": "assumed", "relative_error": 0.0, "freedom": np.inf}, targets
    )
    given = by_target(settings.efficiency, pd.Series(targets, targets), "task.efficiency")
    sound = (curves["levels"] >= _FEWEST_LEVELS) & curves["efficiency"].between(*EFFICIENCY_RANGE)
    for target, own in curves[sound].groupby("target"):
        if target in targets and np.isnan(given[target]):
            error = np.linalg.norm(own["slope_error"] / own["slope"]) / len(own)
            freedom = (own["standards"] - 2).sum()
            table.loc[target] = [own["efficiency"].mean(), "standard curve", error, freedom]
    return table.assign(
        efficiency=given.fillna(table["efficiency"]),
        source=table["source"].mask(given.notna(), "task.efficiency"),
    )

"""Our calls and Cq values beside the instrument's own."""

import numpy as np
import pandas as pd

from swarm.tasks.qpcr.plate import AMPLIFIED, HAS_CQ, NO_CQ, NOT_AMPLIFIED

COLUMNS = ["instrument_call", "instrument_cq", "cq_difference", "disagreement"]
_FAR_CQ = 1.0  # Cycles, so about a factor of two in quantity.
_MEANINGS = {
    AMPLIFIED: AMPLIFIED,
    HAS_CQ: AMPLIFIED,
    NOT_AMPLIFIED: NOT_AMPLIFIED,
    NO_CQ: NOT_AMPLIFIED,
}


def definite_calls(wells: pd.DataFrame) -> pd.Series:
    """The instrument's calls in our words: missing where it has none, or is not sure."""
    return wells["instrument_call"].map(_MEANINGS).mask(wells["omitted"])


def counts(wells: pd.DataFrame) -> dict[str, int]:
    """How many definite calls the instrument made, and how many are ours too. Empty without any."""
    if "instrument_call" not in wells:
        return {}
    theirs = definite_calls(wells)
    same = theirs == wells["call"]
    return {"instrument_calls": int(theirs.count()), "same_calls": int(same.sum())}


def with_disagreements(wells: pd.DataFrame) -> pd.DataFrame:
    """Add the `COLUMNS` that compare, or drop them if no file had results of its own.

    Thresholds differ, so `cq_difference` is ours less the instrument's, less the median of that
    for the plate and target.
    """
    if (wells["instrument_call"] == "").all():
        return wells.drop(columns=COLUMNS, errors="ignore")
    difference = wells["cq"] - wells["instrument_cq"]
    difference -= difference.groupby([wells["plate"], wells["target"]]).transform("median")
    theirs = definite_calls(wells)
    causes = [theirs.notna() & (theirs != wells["call"]), difference.abs() > _FAR_CQ]
    return wells.assign(
        cq_difference=difference, disagreement=np.select(causes, ["call", "Cq"], "")
    )

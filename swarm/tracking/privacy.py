"""What a tracking server may hold of a search.

Everything here lists what is sent, so whatever is added to a search later stays at home.
"""

from dataclasses import replace
from typing import Any

import pandas as pd

from swarm.fingerprint import fingerprint
from swarm.search.summary import Summary

NOT_SENT = "a cause that was not sent to the tracking server"
_FIELDS = (
    *("name", "case", "case_key", "measure", "algorithm", "seed", "budget", "identity"),
    *("value_names", "stopped_by", "feasible", "best_value", "standard_error", "least_violation"),
)
_SETTINGS = (
    *("algorithm", "budget", "seed", "objectives", "penalty", "noisy", "curve", "race"),
    *("vectorized", "problems", "in_flight", "timeout", "direction"),
)
_COLUMNS = (
    *("search", "evaluation", "problem", "generation", "particle", "move", "candidate"),
    *("violation", "status", "reason", "seconds"),
)
# In a batch, each problem is one curve, well or interval, and its parameters describe its readings.
_FIELDS_WITH_PARAMETERS = ("space", "best_params", "closest_params", "front", "top", "top_values")


def shared_summary(summary: Summary) -> Summary:
    """Return a search's summary without notes, messages, or the parameters of a batch.

    A setting that may hold data, such as a start point or a function with its arguments, becomes
    a digest, which still tells searches apart.
    """
    is_batch = bool(summary.settings["problems"])
    names = _FIELDS if is_batch else _FIELDS + _FIELDS_WITH_PARAMETERS
    fields: dict[str, Any] = {"space": {}} | {name: getattr(summary, name) for name in names}
    # A batch's stopping rule is set from each problem's readings.
    readable = _SETTINGS if is_batch else (*_SETTINGS, "stop")
    settings = {
        name: value if name in readable or not value else fingerprint(value)
        for name, value in summary.settings.items()
    }
    shared = Summary(**fields, settings=settings)
    return shared if summary.feasible else replace(shared, outcome="no feasible point was found")


def shared_evaluations(summary: Summary, table: pd.DataFrame) -> pd.DataFrame:
    """Return the evaluations with only their bookkeeping, values and shared parameters.

    The objective's notes, its losses fold by fold and the text of its errors are left out.
    """
    parameters = [entry["column"] for entry in shared_summary(summary).space.values()]
    shared = table.loc[:, table.columns.isin([*_COLUMNS, *summary.value_names, *parameters])]
    return shared.assign(reason=table["status"].map({"failed": NOT_SENT}).fillna("").astype("str"))

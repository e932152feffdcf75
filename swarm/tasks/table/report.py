"""The table study's sections."""

import pandas as pd

from swarm.reporting.blocks import Blocks, Section, TableBlock, shown
from swarm.reporting.findings import StoredFindings
from swarm.tasks._supervised.findings import SupervisedResult
from swarm.tasks._supervised.report import shared_sections


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    result = findings.read(SupervisedResult)
    return [
        *shared_sections(findings, _opening(result)),
        Section("The blend", _members(result), place=20),
    ]


def _opening(result: SupervisedResult) -> Blocks:
    metrics, search = result.metrics, f"{result.final.method} (seed {result.final.seed})"
    count = len(metrics.members or ())
    yield (
        f"The final model is a blend of {count} candidate{'s' * (count > 1)} on {metrics.features}"
        " features. "
    ) + (
        f"They are all from the portfolio: the search by {search} showed no gain beyond chance."
        if metrics.is_start
        else f"They are chosen from the portfolio and from the search by {search}."
    )


def _members(result: SupervisedResult) -> Blocks:
    members = pd.DataFrame(result.metrics.members, columns=["family", "weight", "params"])
    members["settings"] = [
        ", ".join(f"{name}={shown(value)}" for name, value in params.items())
        for params in members.pop("params")
    ]
    yield TableBlock("members", "The members, with their shares of the prediction.", members)

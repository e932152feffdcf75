"""The table study's verdict and sections."""

import pandas as pd

from swarm.reporting.blocks import Blocks, Section, TableBlock, counted, shown
from swarm.reporting.comparison import StudySearches
from swarm.reporting.findings import StoredFindings
from swarm.reporting.verdict import Verdict
from swarm.tasks._supervised.findings import SupervisedResult
from swarm.tasks._supervised.report import final_gain, shared_sections, shared_verdict


def verdict(findings: StoredFindings, searches: StudySearches) -> Verdict:
    """Return what the study came to."""
    result = findings.read(SupervisedResult)
    metrics, members = result.metrics, result.metrics.members or []
    families = ", ".join(dict.fromkeys(member["family"] for member in members))
    origin = "all from the portfolio of fixed settings"
    if not metrics.is_start:
        origin = f"chosen from the portfolio and from the search by {result.final.method}"
    subject = (
        f"The final model is a blend of {counted(len(members), 'model')} ({families}) on"
        f" {counted(metrics.features, 'feature')}, {origin}."
    )
    return shared_verdict(result, subject, final_gain(result, searches, "the portfolio's blend"))


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    return shared_sections(findings, _members(findings.read(SupervisedResult)))


def _members(result: SupervisedResult) -> Blocks:
    members = pd.DataFrame(result.metrics.members, columns=["family", "weight", "params"])
    members["settings"] = members.pop("params").map(shown)
    yield TableBlock("members", "The blend's members, with their shares of a prediction.", members)

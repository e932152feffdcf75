"""The function study's verdict. Its result is what its searches found, so it has no sections."""

from swarm.reporting.comparison import StudySearches
from swarm.reporting.findings import StoredFindings
from swarm.reporting.search_verdict import search_verdict
from swarm.reporting.verdict import Verdict


def verdict(findings: StoredFindings, searches: StudySearches) -> Verdict:
    """Return what the study came to."""
    return search_verdict(searches)

"""The boosting study's verdict and sections."""

from dataclasses import replace

from swarm.models.learner import ROUNDS
from swarm.reporting.blocks import Blocks, Section, counted
from swarm.reporting.comparison import StudySearches
from swarm.reporting.findings import StoredFindings
from swarm.reporting.scores import final_settings
from swarm.reporting.verdict import Verdict
from swarm.tasks._supervised.findings import SupervisedResult
from swarm.tasks._supervised.report import final_case, final_gain, shared_sections, shared_verdict


def verdict(findings: StoredFindings, searches: StudySearches) -> Verdict:
    """Return what the study came to."""
    result = findings.read(SupervisedResult)
    metrics, final, case = result.metrics, result.final, final_case(result)
    gain = final_gain(result, searches, "its starting settings")
    settings = f"the best settings that {final.method} tried with seed {final.seed}"
    if metrics.is_start or (gain and gain.is_nil and "start point" in gain.start_name):
        settings = "settings that suit most tables, from which the search set out"
    subject = f"{result.library} on {counted(metrics.features, 'feature')}, with {settings}"
    shared = shared_verdict(result, f"The final model is {subject}.", gain)
    return replace(shared, settings={case: [metrics.best_params]})


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    return shared_sections(findings, _settings(findings.read(SupervisedResult)))


def _settings(result: SupervisedResult) -> Blocks:
    yield final_settings(result)
    fewest, most = result.trees or (0, 0)
    if fewest < most == result.metrics.best_params[ROUNDS]:
        yield f"It has the most trees allowed ({most}), and more might do better."

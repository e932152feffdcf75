"""The boosting study's sections."""

from swarm.models.learner import ROUNDS
from swarm.reporting.blocks import Blocks, Section
from swarm.reporting.findings import StoredFindings
from swarm.tasks._supervised.findings import SupervisedResult
from swarm.tasks._supervised.report import shared_sections


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    return shared_sections(findings, _opening(findings.read(SupervisedResult)))


def _opening(result: SupervisedResult) -> Blocks:
    metrics, search = result.metrics, f"{result.final.method} (seed {result.final.seed})"
    yield f"The final model is {result.library} on {metrics.features} features" + (
        f". It has the settings of a start point: the search by {search} showed no gain over them"
        " beyond chance."
        if metrics.is_start
        else f", tuned by {search}."
    )
    fewest, most = result.trees or (0, 0)
    if fewest < most == metrics.best_params[ROUNDS]:
        yield f"It has the most trees allowed ({most}), and more might do better."

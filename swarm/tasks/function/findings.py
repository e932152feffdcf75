"""What the function study's evaluation finds."""

from dataclasses import dataclass

from swarm.reporting.findings import Shared, StudyMetrics, StudyResult


@dataclass(frozen=True, kw_only=True)
class FunctionMetrics(StudyMetrics):
    """The best value; or a front's size and extremes; or how near the search came to feasible.

    `lowest` has each minimised objective's best on the front, and `highest` each maximised one's.
    """

    feasible: Shared[bool]
    best_value: Shared[float | None] = None
    standard_error: Shared[float | None] = None
    front_size: Shared[int | None] = None
    lowest: Shared[dict[str, float] | None] = None
    highest: Shared[dict[str, float] | None] = None
    least_violation: Shared[float | None] = None


@dataclass(frozen=True, kw_only=True)
class FunctionResult(StudyResult):
    """The study's metrics, and its outcome in a few words. The searches hold all the rest."""

    metrics: FunctionMetrics
    headline: Shared[str]

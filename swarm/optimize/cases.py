"""The problems that a task hands to the search stage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from swarm.optimize import execute
from swarm.search.callbacks import Callback
from swarm.search.chain import Chain, run_chain
from swarm.search.objectives import Objective
from swarm.search.plan import Plan
from swarm.search.summary import Run, summarise, table_of
from swarm.tracking import Tracking


@dataclass(frozen=True)
class Case:
    """One problem of a study, which every algorithm searches from every seed.

    Args:
        name: What reports call it.
        objective: As in `swarm.minimize`.
        plan: The space and the rest. The study fills in the algorithm, the budget and the seed.
        key: Changes whenever the objective's values could. Without one, the objective is known by
            its source text, and is checked before a search resumes.
        measure: What the values are, in words.
        variants: Further plans, by label, for the study's own algorithm to compete under.
        has_baselines: If false, the study's own algorithm is the only one to run.
        serves: One of the task's own baselines. The case then runs only if that is asked for.
        callbacks: Observers of each of its searches.
    """

    name: str
    objective: Any
    plan: Plan
    key: str | None = None
    measure: str = "value"
    variants: Mapping[str, Plan] = field(default_factory=dict)
    has_baselines: bool = True
    serves: str | None = None
    callbacks: Sequence[Callback] = ()

    def search(self, plan: Plan, tracking: Tracking, **options: Any) -> Run:
        """Carry out one plan. `options` are those of `swarm.execute`."""
        options |= {"tracking": tracking, "key": self.key, "callbacks": self.callbacks}
        results = execute(self.objective, plan, **options)
        summary = summarise(results, tracking.labels)
        return Run(summary, table_of(results, summary.name))

    def sample(self) -> tuple[Objective, int]:
        """An objective to try briefly, and how many searches like it one plan takes."""
        return self.objective, 1


@dataclass(frozen=True)
class ChainCase(Case):
    """A case that is many searches in sequence. They go to MLflow together, with the study."""

    objective: Chain

    def search(self, plan: Plan, tracking: Tracking, **options: Any) -> Run:
        return run_chain(self.objective, plan, tracking.labels, self.key or "", **options)

    def sample(self) -> tuple[Objective, int]:
        return self.objective.link(0)[0], len(self.objective)

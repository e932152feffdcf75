"""The settings of a search for a blend. conf/task/table.yaml explains each."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from swarm.data.dataset import Training
from swarm.errors import require, unknown
from swarm.models.families import LearnerFactory, learner_class
from swarm.models.metrics import METRICS, metric_for
from swarm.models.pool import GROWTH, PATIENCE, Family
from swarm.space import Space, free_entries

USUAL_FAMILIES = ("derived_lightgbm", "network", "kernel", "forest", "linear")


@dataclass(frozen=True, kw_only=True)
class BlendSettings:
    """Which families to blend, over which spaces, and within which limits."""

    metric: str = "auto"
    families: list[str] = field(default_factory=lambda: list(USUAL_FAMILIES))
    space: dict[str, dict[str, Any]] = field(default_factory=dict)
    fixed: dict[str, dict[str, Any]] = field(default_factory=dict)
    portfolio: int | None = None
    time_limit: float | None = None
    latency_ms: float | None = None
    calibrate: bool = True
    thresholds: bool = True
    recall: bool | None = None
    refit: bool = False
    threads: int = 1

    def __post_init__(self) -> None:
        if self.metric not in ("auto", *METRICS):
            raise unknown("metric", self.metric, METRICS)
        require(self.families, "task.families is empty")
        for name in sorted({*self.space, *self.fixed} - {*self.families}):
            raise unknown("family", name, self.families)
        for name in "portfolio", "time_limit", "latency_ms", "threads":
            value = getattr(self, name)
            require(value is None or value > 0, f"task.{name} must be above zero")
        for name, family in self.by_family.items():
            require(family.searched, f"the space of {name} needs a parameter to search")

    def check_against(self, training: Training) -> None:
        """Raise `InputError` if the metric or a family's settings do not suit these rows."""
        metric_for(self.metric, training.target)
        for family in self.by_family.values():
            family.factory.check(training, family.searched)

    @cached_property
    def by_family(self) -> dict[str, Family]:
        """Each family with its own space, as `space` and `fixed` change it."""
        families = {}
        for name in self.families:
            kind, fixed, given = learner_class(name), self.fixed.get(name, {}), self.space.get(name)
            entries = free_entries(given or {})
            changed = Space.from_settings(entries).parameters if entries else {}
            parameters = free_entries({**kind.space, **(given or {}), **changed}, fixed)
            factory = LearnerFactory(kind, fixed, self.threads)
            families[name] = Family(factory, parameters, PATIENCE, GROWTH)
        return families

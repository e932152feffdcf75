"""The settings of the feature study. conf/task/features.yaml explains each."""

import pkgutil
from dataclasses import dataclass, field
from typing import Any

from swarm.errors import InputError, one_line, require
from swarm.subsets.search import SubsetRules


@dataclass(frozen=True, kw_only=True)
class FeatureSettings(SubsetRules):
    """The rules of a subset, and how it is validated and compared."""

    estimator: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    inner_folds: int = 5
    rounds: int = 1
    compare_at: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.inner_folds >= 2, "task.inner_folds must be 2 or more")
        require(
            min([self.rounds, *self.compare_at]) >= 1, "task.rounds and task.compare_at start at 1"
        )

    @property
    def rules(self) -> SubsetRules:
        """The part that the search itself needs."""
        return SubsetRules(**{name: getattr(self, name) for name in vars(SubsetRules())})

    def built_estimator(self) -> Any:
        """Return a new, seeded `estimator`, or None for the ridge."""
        if not self.estimator:
            return None
        try:
            estimator = pkgutil.resolve_name(self.estimator)(**self.arguments)
            is_unseeded = estimator.get_params().get("random_state", 0) is None
        except Exception as error:
            raise InputError(f"cannot make task.estimator ({one_line(error)})") from error
        return estimator.set_params(random_state=0) if is_unseeded else estimator

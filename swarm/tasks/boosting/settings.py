"""The settings of the boosting study. conf/task/boosting.yaml explains each."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from swarm.data.dataset import Training
from swarm.errors import require, unknown
from swarm.models.booster import Booster
from swarm.models.cross_validation import RoundRange
from swarm.models.families import LearnerFactory, learner_class
from swarm.models.folds import LearnerValidation
from swarm.models.learner import DEFAULT_ROUNDS, ROUNDS, StagedLearner
from swarm.models.metrics import METRICS, metric_for
from swarm.parameters import Int, Parameter
from swarm.space import Space, free_entries


@dataclass(frozen=True, kw_only=True)
class BoostingSettings:
    """What to tune, over which space, and how a candidate is scored."""

    library: str = "xgboost"
    metric: str = "auto"
    space: dict[str, Any]
    fixed: dict[str, Any] = field(default_factory=dict)
    patience: int | None = 40
    race: bool | float = True
    good_starts: bool = True
    coarse_rows: int | None = 10_000
    bins: int = 256
    threads: int = 1

    def __post_init__(self) -> None:
        if self.metric not in ("auto", *METRICS):
            raise unknown("metric", self.metric, METRICS)
        require(self.patience is None or self.patience >= 1, "task.patience must be 1 or more")
        require(self.bins >= 2 and self.threads >= 1, "task.bins or task.threads is too low")
        require(self.searched, f"the search space needs a parameter besides {ROUNDS}")
        require(not self.rounds or self.rounds.fewest >= 1, f"{ROUNDS} must be 1 or more")

    @cached_property
    def factory(self) -> LearnerFactory:
        """Makes the learners."""
        return LearnerFactory(learner_class(self.library), self.fixed, self.threads, self.bins)

    @property
    def is_booster(self) -> bool:
        """Whether the learner is XGBoost or LightGBM, for which the config's space is written."""
        return issubclass(self.factory.kind, Booster)

    @cached_property
    def _parameters(self) -> dict[str, Parameter]:
        """Any other learner has its own space, with the changes that were made to the config's."""
        entries = free_entries(self.space, self.fixed)
        given = Space.from_settings(entries).parameters if entries else {}
        if self.is_booster:
            return given
        changed = {name: entry for name, entry in given.items() if entry != Booster.space.get(name)}
        removed = {*self.fixed, *(self.space.keys() - entries.keys())}
        return free_entries({**self.factory.kind.space, **changed}, removed)

    @property
    def searched(self) -> dict[str, Parameter]:
        """The space of the search, which lacks the number of rounds where that is read off."""
        return free_entries(self._parameters, [ROUNDS] if self.rounds else [])

    @property
    def rounds(self) -> RoundRange | None:
        """Where a staged learner's best number of rounds is looked for."""
        if not issubclass(self.factory.kind, StagedLearner):
            return None
        count = self.fixed.get(ROUNDS, DEFAULT_ROUNDS)
        entry = self._parameters.get(ROUNDS) or Int(count, count)
        require(isinstance(entry, Int), f"{ROUNDS} takes a range of type int")
        return RoundRange(int(entry.axis.low), int(entry.axis.high), self.patience)

    def objective(self, training: Training) -> LearnerValidation:
        """Return the cross-validation of the learner on these rows."""
        return LearnerValidation(
            training,
            self.factory,
            metric_for(self.metric, training.target),
            sample_rows=self.coarse_rows if self.race else None,
            rounds=self.rounds,
        )

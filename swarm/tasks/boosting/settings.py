"""The settings of the boosting study. conf/task/boosting.yaml explains each."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from swarm.data.dataset import Training
from swarm.errors import require, unknown
from swarm.models.booster import Booster
from swarm.models.families import LearnerFactory, learner_class
from swarm.models.folds import LearnerValidation
from swarm.models.learner import ROUNDS
from swarm.models.metrics import METRICS, metric_for
from swarm.models.pool import Family
from swarm.parameters import Parameter
from swarm.space import Space, free_entries
from swarm.tasks.boosting.stopping import smooth_loss_for


@dataclass(frozen=True, kw_only=True)
class BoostingSettings:
    """What to tune, over which space, and how a candidate is scored."""

    library: str = "xgboost"
    metric: str = "auto"
    space: dict[str, Any]
    fixed: dict[str, Any] = field(default_factory=dict)
    patience: int | None = 40
    stopping: Literal["smooth", "metric"] = "smooth"
    hand_over: Literal["sound", "best"] = "sound"
    calibrate: bool = False
    thresholds: bool = True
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
        require(self.family.searched, f"the search space needs a parameter besides {ROUNDS}")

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

    @cached_property
    def family(self) -> Family:
        """The one family that is searched."""
        return Family(self.factory, self._parameters, self.patience)

    def objective(self, training: Training, store_folder: Path | None = None) -> LearnerValidation:
        """Return the cross-validation of the learner on these rows."""
        metric = metric_for(self.metric, training.target)
        stopping = smooth_loss_for(metric) if self.stopping == "smooth" else metric
        return self.family.validation(
            training,
            metric,
            stopping=None if stopping == metric else stopping,
            sample_rows=self.coarse_rows if self.race else None,
            store_folder=store_folder,
        )

"""The settings under `hydra.sweeper`. `hydra_plugins` has their defaults."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from omegaconf import DictConfig, OmegaConf

from swarm.algorithms import Algorithm, algorithm_from
from swarm.data.settings import listed
from swarm.errors import require
from swarm.search.learning_curves import CountedEpoch
from swarm.search.pruning import EpochPruner
from swarm.validation import validated

from ..study import TrackingSettings

# Someone who names one of these means it. The others are what the swarm is there to replace.
_KEPT_SAMPLERS = ("random", "grid")
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class SweepSettings:
    """The settings of a sweep. docs/hydra.md explains each."""

    params: dict[str, Any] | None
    n_trials: int
    n_jobs: int
    direction: str | list[str]
    study_name: str | None
    storage: str | dict[str, Any] | None
    max_failure_rate: float | None
    custom_search_space: str | None
    search_space: dict[str, dict[str, Any]] | None
    sampler: dict[str, Any] | None = None
    algorithm: str | dict[str, Any] | None
    curve: CountedEpoch
    race: bool | EpochPruner
    resume: bool | str
    earlier: str | None
    journals: str | None
    max_initial_failures: int
    tracking: TrackingSettings | bool | None

    def __post_init__(self) -> None:
        for name in "n_trials", "n_jobs", "max_initial_failures":
            require(getattr(self, name) >= 1, f"hydra.sweeper.{name} must be 1 or more")
        require(
            0 <= (self.max_failure_rate or 0) <= 1,
            "hydra.sweeper.max_failure_rate must be from 0 to 1",
        )
        require(
            not (self.sampler or {}).get("constraints_func"),
            "hydra.sweeper.sampler.constraints_func is not supported;"
            " return swarm.Score(value, constraints=[...]) from the job",
        )

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "SweepSettings":
        """Check what Hydra passes to the sweeper. Raises `InputError` if it will not do."""
        plain = {
            name: OmegaConf.to_container(value, resolve=True)
            if OmegaConf.is_config(value)
            else value
            for name, value in given.items()
        }
        return validated(cls, plain, "hydra.sweeper")

    @property
    def directions(self) -> list[str]:
        """One for each number that a job returns."""
        return listed(self.direction)

    @property
    def seed(self) -> int:
        """Without one it is 0, so that the same command gives the same sweep."""
        return (self.sampler or {}).get("seed") or 0

    def chosen_algorithm(self, config: DictConfig) -> str | Algorithm:
        """The `algorithm`, or else what stands for the Optuna sampler that the config names."""
        if isinstance(self.algorithm, dict):
            return algorithm_from(self.algorithm, "hydra.sweeper.algorithm")
        if self.algorithm:
            return self.algorithm
        target = (self.sampler or {}).get("_target_", "").rpartition(".")[2]
        option = config.hydra.runtime.choices.get("hydra/sweeper/sampler") or "swarm"
        sampler = target.lower().removesuffix("sampler") or option
        if sampler in _KEPT_SAMPLERS:
            return sampler
        if sampler != "swarm":
            _log.info(
                "The swarm searches in place of the sampler %s, and takes only its seed;"
                " hydra.sweeper.algorithm chooses otherwise",
                target or option,
            )
        return "auto"

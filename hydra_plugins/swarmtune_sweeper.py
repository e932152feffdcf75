"""The Hydra sweeper `swarm`, as in `python train.py -m hydra/sweeper=swarm`.

Every Hydra application imports this when it starts, so the library loads only once a sweep runs.
"""

from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.object_type import ObjectType
from hydra.errors import CompactHydraException
from hydra.experimental.callback import Callback
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, read_write

_TARGET = f"{__name__}.SwarmSweeper"
# docs/hydra.md explains each. Those down to `search_space` are hydra-optuna-sweeper's.
_SETTINGS = {
    "params": None,
    "n_trials": 20,
    "n_jobs": 2,
    "direction": "minimize",
    "study_name": None,
    "storage": None,
    "max_failure_rate": None,
    "custom_search_space": None,
    "search_space": None,
    "algorithm": None,
    "curve": "last",
    "race": True,
    "resume": True,
    "earlier": None,
    "journals": None,
    "max_initial_failures": 10,
    "tracking": {"uri": None, "experiment": "swarm", "upload": "scores", "evaluation_runs": 250},
}
# hydra-optuna-sweeper's samplers, so that a config which names one composes without that package.
_SAMPLERS = ("tpe", "random", "grid", "cmaes", "nsgaii", "nsgaiii", "motpe", "gp", "qmc")
_SAMPLER_SETTINGS = dict.fromkeys(("seed", "n_startup_trials", "multivariate", "population_size"))


class SwarmSweeper(Sweeper):
    """Tunes a Hydra application with a swarm. It reads its settings from `hydra.sweeper`."""

    def __init__(self, **settings: Any) -> None:
        self._settings = settings

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self._application = config, hydra_context, task_function

    def sweep(self, arguments: list[str]) -> None:
        from swarm.errors import SwarmError
        from swarm.pipelines.sweeper.application import Application
        from swarm.pipelines.sweeper.definition import SweepDefinition
        from swarm.pipelines.sweeper.running import run_sweep

        try:
            run_sweep(SweepDefinition(Application(*self._application), self._settings, arguments))
        except SwarmError as error:  # Hydra prints this kind without a traceback.
            raise CompactHydraException(f"error: {error}") from error


class RetargetSweeper(Callback):
    """Lets `hydra/sweeper=swarm` win over a config that spells out Optuna's sweeper class."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        if config.hydra.sweeper._target_.endswith(".OptunaSweeper"):
            with read_write(config.hydra.sweeper) as sweeper:
                sweeper._target_ = _TARGET


def _store_configs(store: ConfigStore) -> None:
    defaults = ["_self_", {"sampler": "swarm"}, "/hydra/callbacks/swarm@_global_.hydra.callbacks"]
    # Without _recursive_, Hydra would build the Optuna sampler that a config names.
    sweeper = {"defaults": defaults, "_target_": _TARGET, "_recursive_": False, **_SETTINGS}
    callback = {"swarm": {"_target_": f"{__name__}.RetargetSweeper"}}
    store.store("swarm", sweeper, "hydra/sweeper", provider="swarmtune")
    store.store("swarm", callback, "hydra/callbacks", provider="swarmtune")
    for name in "swarm", *_SAMPLERS:
        if store.get_type(f"hydra/sweeper/sampler/{name}.yaml") is ObjectType.NOT_FOUND:
            store.store(name, _SAMPLER_SETTINGS, "hydra/sweeper/sampler", provider="swarmtune")


_store_configs(ConfigStore.instance())

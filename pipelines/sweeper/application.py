"""The Hydra application that is tuned: its config, its function and its folders."""

import copy
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, OmegaConf, open_dict

from swarm.errors import InputError
from swarm.fingerprint import fingerprint

_VARIABLE = re.compile(r"\$\{\s*oc\.env:\s*(\w+)")


@dataclass(frozen=True)
class Application:
    """What Hydra hands to a sweeper."""

    config: DictConfig
    context: HydraContext
    function: TaskFunction

    @property
    def name(self) -> str:
        """Hydra's name for its jobs, which by default is the script's."""
        return str(self.config.hydra.job.name)

    @property
    def sweep_folder(self) -> Path:
        """Where this run's jobs and results go."""
        return Path(self.config.hydra.sweep.dir).resolve()

    @property
    def lasting_folder(self) -> Path:
        """The part of the sweep's folder that is the same each time: `multirun`, by default."""
        folder, another_day = self.sweep_folder, copy.deepcopy(self.config)
        patterns = OmegaConf.get_cache(another_day)["now"]
        OmegaConf.clear_cache(another_day)
        OmegaConf.get_cache(another_day)["now"] = dict.fromkeys(patterns, "another day")
        return Path(os.path.commonpath([folder, Path(another_day.hydra.sweep.dir).resolve()]))

    def is_group(self, key: str) -> bool:
        """Whether an override's key names a config group, whose options are files."""
        return bool(self.context.config_loader.get_group_options(key.partition("@")[0]))

    def config_digests(self, jobs: Sequence[Sequence[str]]) -> dict[str, str]:
        """Digests of the configs that these overrides give, and of the variables that they read.

        Interpolations are left unresolved, since many lead to the time or to a job's folder.

        Raises:
            InputError: None of them composes. Otherwise it is left for their jobs to fail.
        """
        texts, errors = [], []
        for overrides in jobs:
            try:
                config = self.context.config_loader.load_sweep_config(self.config, list(overrides))
            except HydraException as error:
                errors.append(" ".join(str(error).partition("\n\n")[0].split()))
                continue
            with open_dict(config):
                variables = config.pop("hydra").job.env_set
            texts += [OmegaConf.to_yaml(config), OmegaConf.to_yaml(variables)]
        if not texts:
            raise InputError(errors[0])
        read = _VARIABLE.findall("".join(texts))
        return {"the config": fingerprint(texts)} | {
            f"${name}": fingerprint(os.environ.get(name)) for name in read
        }

    def launcher(self, function: TaskFunction) -> Launcher:
        """The launcher that the config names, set up to run `function` as each job."""
        return Plugins.instance().instantiate_launcher(self.context, function, self.config)

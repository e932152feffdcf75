"""`swarm run`: compose the settings with Hydra, and take a study through every stage."""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from .cli import CONF, one_line_errors
from .overrides import explained, for_hydra


def resolved(config: DictConfig) -> dict[str, Any]:
    container: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return dict(container)


def compose(name: str, overrides: Sequence[str] = ()) -> dict[str, Any]:
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return resolved(hydra.compose(name, list(overrides)))


@one_line_errors()  # Here, or Hydra would add a line of its own.
def _job(config: DictConfig) -> None:
    from . import stages
    from .folder import JOURNAL, claimed
    from .study import Study

    study = Study(resolved(config))
    with claimed(study, in_sweep=HydraConfig.get().mode == RunMode.MULTIRUN) as folders:
        stages.run(study, folders, stages.STAGES, folders.root / JOURNAL)
        from .publishing import publish  # MLflow loads slowly, so bad input is refused first.

        publish(study, folders)
    print(stages.closing_words(study, folders))


@one_line_errors()
def _trial(config: DictConfig) -> None:
    from .study import Study
    from .trial import trial

    print("\n".join(trial(Study(resolved(config)))))


def main(arguments: argparse.Namespace) -> None:
    overrides = for_hydra(arguments.overrides, multirun=arguments.multirun)
    job = _trial if arguments.command == "trial" else _job
    flags = ["--multirun"] * arguments.multirun
    flags += ["--config-dir", arguments.config_dir] if arguments.config_dir else []
    flags += ["--cfg", arguments.cfg] if arguments.cfg else []
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, and does not print them.
    with tempfile.TemporaryDirectory() as scratch:
        sys.argv = ["swarm run", *flags, *overrides, f"hydra.sweep.dir='{scratch}'"]
        try:
            hydra.main(str(CONF), "config", version_base="1.3")(job)()
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            groups = [
                o for o in overrides if (CONF / o.replace("=", "/")).with_suffix(".yaml").is_file()
            ]
            raise explained(error, compose("config", groups)) from error

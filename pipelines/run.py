"""`swarm run`: take a study, or each study of a sweep, through every stage."""

import argparse
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import hydra
from omegaconf import DictConfig

from swarm.errors import SearchError, require

from . import choices, sweep
from .cli import one_line_errors
from .composing import PROJECT, Request, as_config_text, resolved
from .overrides import escaped, quoted

_log = logging.getLogger(__name__)


def run_study(*settings: str) -> Path:
    """Run a study in this process, as `swarm run` does.

    Args:
        settings: The words of the command line, such as `"task=qpcr"` and `"budget=30"`.

    Returns:
        The run's folder.

    Raises:
        InputError: A setting or a file cannot be used.
        SearchError: No evaluation succeeded.
    """
    return _carry_out(Request.typed(settings).settings(), in_sweep=False)


def _carry_out(config: Mapping[str, Any], *, in_sweep: bool) -> Path:
    from . import stages
    from .folder import JOURNAL, claimed
    from .study import Study

    study = Study(config, sweep.tags() if in_sweep else None)
    with claimed(study, in_sweep=in_sweep) as folders:
        stages.run(study, folders, stages.STAGES, folders.root / JOURNAL)
    return folders.root


@one_line_errors()  # Here, or Hydra would add a line of its own.
def _single(config: DictConfig) -> None:
    _carry_out(resolved(config), in_sweep=False)


def _one_of_sweep(config: DictConfig) -> None:
    with sweep.job():
        _carry_out(resolved(config), in_sweep=True)


@one_line_errors()
def _trial(config: DictConfig) -> None:
    from .study import Study
    from .trial import trial

    print("\n".join(trial(Study(resolved(config)))))


@one_line_errors()
def _print_settings(config: DictConfig) -> None:
    print(as_config_text(resolved(config)), end="")


def main(arguments: argparse.Namespace) -> None:
    """Carry out `swarm run` or `swarm trial` as a Hydra application."""
    request = Request.typed(arguments.overrides, multirun=arguments.multirun)
    if arguments.help:
        chosen = request.groups_alone.choices()
        print(f"{arguments.usage()}\n{choices.settings_of(chosen['task'], chosen['algorithm'])}")
        return
    if request.primary.name == PROJECT.name:
        _log.info("Settings from %s", PROJECT)
    job: Callable[[DictConfig], None] = _trial if arguments.command == "trial" else _single
    words = list(request.overrides)
    if arguments.multirun:
        require(not arguments.cfg, "--cfg prints the settings of one run: leave -m out")
        job, words = _one_of_sweep, ["--multirun", *sweep.in_parallel(words)]
    flags = ["--config-dir", arguments.config_dir] if arguments.config_dir else []
    job = _print_settings if arguments.cfg else job
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, and does not print them.
    with tempfile.TemporaryDirectory() as scratch, request.explaining():
        sys.argv = ["swarm run", *flags, *words, f"hydra.sweep.dir={quoted(escaped(scratch))}"]
        try:
            hydra.main(str(request.primary.parent), request.primary.stem, version_base="1.3")(job)()
        except BrokenExecutor:
            raise SearchError(
                "a job's process was killed; if for memory, set hydra.launcher.n_jobs=1 to carry on"
            ) from None

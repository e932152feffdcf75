"""`swarm stage`: the commands in dvc.yaml. Studies take their settings from params.yaml."""

import argparse
import os
from pathlib import Path
from typing import Any

import yaml

from swarm.errors import require, unknown
from swarm.fingerprint import fingerprint
from swarm.formats import mark_as_output, write_whole
from swarm.tasks import Folders

from .study import Study

PARAMS = Path("params.yaml")
ROOT = Path("runs/dvc")
ONLY_STUDY = "study"


def _configs() -> dict[str, dict[str, Any]]:
    """A project's parameters are its one study. Otherwise each entry with a task is a study, and
    the other entries are what all studies start from."""
    require(PARAMS.exists(), "params.yaml is missing: run this through dvc repro")
    params = yaml.safe_load(PARAMS.read_text(encoding="utf-8"))
    if "task" in params:
        return {ONLY_STUDY: params}
    own = {name: e for name, e in params.items() if isinstance(e, dict) and "task" in e}
    shared = {name: entry for name, entry in params.items() if name not in own}
    return {name: shared | entry for name, entry in own.items()}


def write_params(params: dict[str, Any]) -> None:
    if not PARAMS.exists() or yaml.safe_load(PARAMS.read_text(encoding="utf-8")) != params:
        write_whole(PARAMS, yaml.safe_dump(params, sort_keys=False, allow_unicode=True))


def configure() -> None:
    """Bring params.yaml up to date with conf/, and note the state of each study's data and code."""
    from . import code
    from .choices import CONF
    from .composing import PROJECT, Request
    from .searching import checked_state

    # `dvc exp run` has composed params.yaml itself, overrides included. `dvc repro` never does.
    if "DVC_EXP_BASELINE_REV" not in os.environ:
        primary = PROJECT.resolve() if PROJECT.is_file() else CONF / "studies.yaml"
        write_params(Request(primary).settings())
    mark_as_output(ROOT)
    for name, config in _configs().items():
        study = Study(config)
        for part, digest in code.digests(study).items():
            write_whole(_stamp(name, part), digest)
        checked = checked_state(study, _journal(name, study))
        write_whole(_stamp(name, "data"), fingerprint([study.source_key, checked]))


def _stamp(study: str, part: str) -> Path:
    return ROOT / "stamps" / study / part


def _journal(name: str, study: Study) -> Path:
    """A stage's result must not depend on what ran before it, so each budget and each version of
    the task has a journal. It lies apart from the study's folder, which DVC deletes."""
    return ROOT / "journals" / f"{name}-{study.budget}-{_stamp(name, 'task').read_text()}.jsonl"


def publish() -> None:
    from . import stages

    for name, config in _configs().items():
        stages.run(Study(config), Folders(ROOT / name), ["publish"], ROOT / "unused")
    print("Next: dvc metrics show, swarm report, swarm ui")


def main(arguments: argparse.Namespace) -> None:
    name, stage = arguments.study, arguments.stage
    if of_all_studies := {"configure": configure, "publish": publish}.get(stage):
        return of_all_studies()
    from . import stages

    configs = _configs()
    if stage not in ("all", *stages.STAGES):
        raise unknown("stage", stage, ["configure", *stages.STAGES, "all"])
    if name not in configs:
        raise unknown("study", name, configs)
    study = Study(configs[name])
    names = {"all": list(stages.STAGES), "report": ["report", "publish"]}.get(stage, [stage])
    return stages.run(study, Folders(ROOT / name), names, _journal(name, study))

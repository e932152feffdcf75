"""`swarm stage`: the commands in dvc.yaml. Studies take their settings from params.yaml."""

import argparse
import os
from pathlib import Path
from typing import Any

import yaml

from swarm.errors import require, unknown
from swarm.formats import mark_as_output
from swarm.tasks import Folders

from .run import compose
from .study import Study

PARAMS = Path("params.yaml")
ROOT = Path("runs/dvc")


def studies() -> dict[str, Study]:
    """Each entry with a task is a study. The other entries are what all studies start from."""
    require(PARAMS.exists(), "params.yaml is missing: run this through dvc repro")
    params = yaml.safe_load(PARAMS.read_text(encoding="utf-8"))
    own = {name: e for name, e in params.items() if isinstance(e, dict) and "task" in e}
    shared = {name: entry for name, entry in params.items() if name not in own}
    return {name: Study(shared | entry) for name, entry in own.items()}


def configure() -> None:
    """Bring params.yaml up to date with conf/, and note the state of each study's data."""
    # `dvc exp run` has composed params.yaml itself, overrides included. `dvc repro` never does.
    if "DVC_EXP_BASELINE_REV" not in os.environ:
        params: dict[str, Any] = compose("studies")
        if not PARAMS.exists() or yaml.safe_load(PARAMS.read_text(encoding="utf-8")) != params:
            PARAMS.write_text(yaml.safe_dump(params, sort_keys=False), encoding="utf-8")
    mark_as_output(ROOT)
    (ROOT / "sources").mkdir(exist_ok=True)
    for name, study in studies().items():
        (ROOT / "sources" / name).write_text(study.source_key + "\n")


def publish() -> None:
    from . import publishing, stages

    for name, study in studies().items():
        publishing.publish(study, Folders(ROOT / name))
        print(stages.closing_words(study, Folders(ROOT / name)))
    print("Next: dvc metrics show, dvc plots show, swarm report, swarm ui")


def main(arguments: argparse.Namespace) -> None:
    for whole_pipeline_stage in configure, publish:
        if arguments.stage == whole_pipeline_stage.__name__:
            return whole_pipeline_stage()
    from . import stages

    known = studies()
    if arguments.stage not in ("all", *stages.STAGES):
        raise unknown("stage", arguments.stage, ["configure", *stages.STAGES, "all", "publish"])
    names = list(stages.STAGES) if arguments.stage == "all" else [arguments.stage]
    if arguments.study not in known:
        raise unknown("study", arguments.study, known)
    study, folders = known[arguments.study], Folders(ROOT / arguments.study)
    # A journal for each budget: a stage's result must not depend on what ran before it.
    # It lies apart from the study's folder, which DVC deletes before each run.
    journal = ROOT / "journals" / f"{arguments.study}-{study.budget}.jsonl"
    return stages.run(study, folders, names, journal)

"""`swarm stage`: the commands in dvc.yaml. Studies take their settings from params.yaml.

Under `runs/dvc`, a study's finished folder has its name. Stages that run one at a time work in
`stages/<name>`, and the last assembles that folder, since no two stages may own one in DVC.
"""

import argparse
import os
import shutil
from contextlib import chdir
from pathlib import Path
from typing import Any

import yaml

from swarm.errors import require, unknown
from swarm.fingerprint import fingerprint
from swarm.formats import mark_as_output, write_whole
from swarm.tasks import Folders
from swarm.tracking import Tracking

from . import searching, stages
from .paths import borrowing_from
from .study import Study

PARAMS = Path("params.yaml")
ROOT = Path("runs/dvc")
ONLY_STUDY = "study"
_EARLIER_OUTPUTS = ("data", "selection", "evaluations.parquet", "searches.json")
_EVALUATION = "evaluation"  # One output for all else that a task writes, which varies by task.


def main(arguments: argparse.Namespace) -> None:
    """Run one stage of one study, or `configure` or `publish` for all of them.

    Raises:
        InputError: There is no such stage or study, or the stage refuses its input.
    """
    name, stage = arguments.study, arguments.stage
    if of_all_studies := {"configure": configure, "publish": publish}.get(stage):
        return of_all_studies()
    configs = _configs()
    if stage not in ("all", *stages.STAGES):
        raise unknown("stage", stage, ["configure", *stages.STAGES, "all"])
    if name not in configs:
        raise unknown("study", name, configs)
    study, work, finished = _study(configs[name]), ROOT / "stages" / name, ROOT / name
    journal = _journal(name, study)
    if stage not in ("all", "report"):
        stages.run(study, Folders(work), [stage], journal)
        return _gather_evaluation(work) if stage == "evaluate" else None
    if stage == "report":
        _assemble(work, finished)
    names = list(stages.STAGES) if stage == "all" else ["report", "publish"]
    stages.run(study, Folders(finished), names, journal)
    from .dvc_outputs import write_for_dvc  # Matplotlib loads slowly.

    return write_for_dvc(stages.report_on(study, Folders(finished)), finished)


def configure() -> None:
    """Bring params.yaml up to date with conf/, and note the state of each study's data and code."""
    from . import code
    from .choices import CONF
    from .composing import PROJECT, Request

    # `dvc exp run` has composed params.yaml itself, overrides included. `dvc repro` never does.
    if "DVC_EXP_BASELINE_REV" not in os.environ:
        primary = PROJECT.resolve() if PROJECT.is_file() else CONF / "studies.yaml"
        write_params(Request(primary).settings())
    mark_as_output(ROOT)
    for name, config in _configs().items():
        study = _study(config)
        for part, digest in code.digests(study).items():
            write_whole(_stamp(name, part), digest)
        checked = searching.checked_state(study, _journal(name, study))
        task = config["task"] if study.task.prepare_uses_settings else study.task_name
        state = [study.source_key, checked, config.get("data"), task, *study.notes]
        write_whole(_stamp(name, "data"), fingerprint(state))


def publish() -> None:
    """Put into MLflow whatever it lacks of each study, and print their verdicts."""
    for name, config in _configs().items():
        stages.run(_study(config), Folders(ROOT / name), ["publish"], ROOT / "unused")
    print("Next: dvc metrics show, swarm report, swarm ui")


def write_params(params: dict[str, Any]) -> None:
    """Write params.yaml, unless it holds these already."""
    if not PARAMS.exists() or yaml.safe_load(PARAMS.read_text(encoding="utf-8")) != params:
        write_whole(PARAMS, yaml.safe_dump(params, sort_keys=False, allow_unicode=True))


def _configs() -> dict[str, dict[str, Any]]:
    """The settings of each study, by its name.

    A project's parameters are its one study. Otherwise each entry with a task is a study, and the
    other entries are what all studies start from.
    """
    require(PARAMS.exists(), "params.yaml is missing: run this through dvc repro")
    params = yaml.safe_load(PARAMS.read_text(encoding="utf-8"))
    if "task" in params:
        return {ONLY_STUDY: params}
    own = {name: e for name, e in params.items() if isinstance(e, dict) and "task" in e}
    shared = {name: entry for name, entry in params.items() if name not in own}
    return {name: shared | entry for name, entry in own.items()}


def _study(config: dict[str, Any]) -> Study:
    """`dvc exp run --temp` and `--queue` work in a copy, and `DVC_ROOT` is the project itself."""
    project = Path(os.environ.get("DVC_ROOT", "."))
    if "DVC_EXP_BASELINE_REV" not in os.environ or Path.cwd().samefile(project):
        return Study(config)
    with chdir(project):
        tracking = config["tracking"] | {"uri": Tracking(config["tracking"]["uri"]).address}
    return Study(borrowing_from(project, config) | {"tracking": tracking})


def _stamp(study: str, part: str) -> Path:
    return ROOT / "stamps" / study / part


def _journal(name: str, study: Study) -> Path:
    """The study's journal, which lies apart from the outputs that DVC deletes.

    A stage's result must not depend on what ran before it, so each budget and each version of the
    task has its own.
    """
    version = _stamp(name, "task").read_text(encoding="utf-8")
    return ROOT / "journals" / f"{name}-{study.budget}-{version}.jsonl"


def _gather_evaluation(work: Path) -> None:
    gathered = work / _EVALUATION
    shutil.rmtree(gathered, ignore_errors=True)
    paths = [path for path in work.iterdir() if path.name not in _EARLIER_OUTPUTS]
    gathered.mkdir()
    for path in paths:
        path.rename(gathered / path.name)


def _assemble(work: Path, finished: Path) -> None:
    """Copy the stages' outputs into a folder like that of `swarm run`."""
    shutil.rmtree(finished, ignore_errors=True)
    finished.mkdir()
    for path in [*(work / name for name in _EARLIER_OUTPUTS), *(work / _EVALUATION).iterdir()]:
        (shutil.copytree if path.is_dir() else shutil.copyfile)(path, finished / path.name)

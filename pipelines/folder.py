"""A run's `out` folder: choosing it, and never overwriting what is another's."""

import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

import swarm
from swarm.errors import InputError, require
from swarm.formats import OUTPUT_MARKER, mark_as_output, read_json, write_json
from swarm.tasks import Folders

from .study import INCIDENTAL, Study

JOURNAL = "journal.jsonl"
TRIALS = "trials"
_EARLIER = "earlier-"
_log = logging.getLogger(__name__)


def slug(text: str) -> str:
    return re.sub(r"\W+", "-", text).strip("-")[:60]


@contextmanager
def claimed(study: Study, *, in_sweep: bool) -> Iterator[Folders]:
    """Hold the study's folder. Unless `out` says otherwise its name follows from the settings, so
    the same command finds it again."""
    settings, key = study.settings, study.key("budget")
    name = slug(f"{study.task.subject} {settings.algorithm['name']} seed {settings.seed}")
    root = Path(settings.out or "runs").expanduser()
    if in_sweep or not settings.out:
        root = _numbered_by_budget(root / f"{name}-{key[:8]}", study, in_sweep)
    is_new = not root.exists()
    require(
        is_new or (root.is_dir() and _is_empty_or_a_run(root)),
        f"{root} holds files that are not a run's; choose another out",
    )
    mark_as_output(root)
    try:
        lock = FileLock(root / ".lock", timeout=0).acquire()
    except Timeout:
        raise InputError(f"another run is using {root}") from None
    with lock:
        if _is_outdated(root, study):
            _set_aside(root)
        if (root / "metrics.json").exists():
            require(
                _carries_on(root, study),
                f"{root} holds a finished run with other settings or data; choose another out",
            )
        write_json(
            root / "run.json",
            {"key": key, "budget": study.budget, "release": swarm.__version__},
            "run",
        )
        try:
            yield Folders(root)
        except InputError:
            if is_new and not (root / JOURNAL).exists():
                shutil.rmtree(root, ignore_errors=True)
            raise


def _is_empty_or_a_run(root: Path) -> bool:
    names = {path.name for path in root.iterdir()}
    return names >= {OUTPUT_MARKER, "run.json"} or names <= {
        OUTPUT_MARKER,
        ".lock",
        ".run.json.part",
    }


def _carries_on(root: Path, study: Study) -> bool:
    stored = read_json(root / "run.json", "run")
    return bool(stored["key"] == study.key("budget") and stored["budget"] <= study.budget)


def _is_outdated(root: Path, study: Study) -> bool:
    """Whether it holds this very study, of another release or of a function since edited."""
    if not (root / "config.yaml").exists():
        return False
    run = read_json(root / "run.json", "run")
    if run["key"] == study.key("budget"):
        return False
    then, now = yaml.safe_load((root / "config.yaml").read_bytes()), study.config
    if run.get("release") != swarm.__version__:  # Settings come and go, so only these can tell.
        named = ("task", "name"), ("data", "path"), ("data", "target")
        return all(then.get(a, {}).get(b) == now.get(a, {}).get(b) for a, b in named)
    deciding = now.keys() - {*INCIDENTAL, "budget"}
    return bool(study.task.cases_to_check()) and all(then.get(k) == now[k] for k in deciding)


def _set_aside(root: Path) -> None:
    """Move a run's results into a folder of their own. The journal stays, and serves both."""
    staying = (".", _EARLIER, JOURNAL, TRIALS, "run.json")
    results = [path for path in root.iterdir() if not path.name.startswith(staying)]
    aside = root / f"{_EARLIER}{len(list(root.glob(f'{_EARLIER}*'))) + 1}"
    mark_as_output(aside)
    for path in results:
        shutil.move(path, aside)
    _log.warning("The code has changed: starting afresh. The earlier results are in %s", aside)


def _numbered_by_budget(root: Path, study: Study, in_sweep: bool) -> Path:
    """A larger budget carries on in place. A smaller one, or one of a sweep, needs its own."""
    apart = in_sweep or ((root / "metrics.json").exists() and not _carries_on(root, study))
    return root.with_name(f"{root.name}-{study.budget}") if apart else root

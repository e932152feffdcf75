"""`swarm run -m`: jobs side by side, through Hydra's joblib launcher."""

import json
import math
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache

import psutil
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException

from swarm.errors import SearchError, SwarmError
from swarm.fingerprint import fingerprint
from swarm.tracking import SWEEP, without_password

from .cli import log_to_terminal

_MOST_JOBS = 8
_PARENT, _CORES = "SWARM_SWEEP_PARENT", "SWARM_SWEEP_CORES"
_TAGS = "SWARM_SWEEP_TAGS"


def in_parallel(overrides: Sequence[str]) -> list[str]:
    """Add the launcher and a job for each core, unless the overrides say otherwise."""
    from joblib import cpu_count

    os.environ |= {_PARENT: str(os.getpid()), _CORES: str(cpu_count())}
    swept = without_password(" ".join(str(sweep.input_line) for sweep in _sweeps(overrides)))
    launch = f"{datetime.now(UTC).isoformat()} {swept or 'one job'}"
    os.environ[_TAGS] = json.dumps({SWEEP + fingerprint(sorted(overrides)): launch})
    given = dict(override.partition("=")[::2] for override in overrides)
    usual = {"hydra/launcher": "joblib"}
    if (usual | given)["hydra/launcher"] == "joblib":
        usual["hydra.launcher.n_jobs"] = str(min(cpu_count(), _MOST_JOBS, _count_jobs(overrides)))
    return [*(f"{key}={value}" for key, value in usual.items() if key not in given), *overrides]


def tags() -> dict[str, str]:
    """Return the MLflow tags by which `swarm ui` finds the runs of this job's sweep."""
    return json.loads(os.environ[_TAGS])


def _sweeps(overrides: Sequence[str]) -> list[Override]:
    parsed = OverridesParser.create().parse_overrides(list(overrides))
    return [override for override in parsed if override.is_sweep_override()]


def _count_jobs(overrides: Sequence[str]) -> int:
    with suppress(HydraException):  # Only Hydra's launch can expand a glob.
        return math.prod(len(list(sweep.sweep_iterator())) for sweep in _sweeps(overrides))
    return _MOST_JOBS


@contextmanager
def job() -> Iterator[None]:
    """Set up one job of a sweep. If it fails it says why at once, and the others go on."""
    about = HydraConfig.get()
    log_to_terminal(prefix=f"[{about.job.num + 1}] ")
    if os.getppid() == int(os.environ.get(_PARENT, -1)):
        _join_launcher(about.launcher.get("n_jobs", 1))
    try:
        yield
    except (SwarmError, OSError) as error:
        print(f"[{about.job.num + 1}] error: {error}", file=sys.stderr)
        raise SearchError("a job of the sweep failed; its error is above") from None


@cache
def _join_launcher(jobs: int) -> None:
    """Take a share of the cores, and end with the launcher, even if it is killed."""
    # Both `workers=auto` and the networks' threads go by this count.
    share = int(os.environ[_CORES]) // jobs if jobs > 0 else 1
    os.environ["LOKY_MAX_CPU_COUNT"] = str(max(share, 1))
    launcher = int(os.environ[_PARENT])

    def watch() -> None:
        # On Windows, an orphan keeps the id of its dead parent.
        while os.getppid() == launcher and psutil.pid_exists(launcher):
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

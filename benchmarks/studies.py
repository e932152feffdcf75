"""The CPU time of every task and route, at its usual size and at ten times that.

`python -m benchmarks.studies [NAME ...]`, on Linux. Figures are kept in benchmarks/cache.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from . import studies_inputs as inputs
from .measure import cached

BARE = ["baselines=[]", "repeats=1", "workers=1"]
# For each row, the task and its input.
STUDIES = {
    "table": ("table", inputs.orders),
    "boosting": ("boosting", inputs.orders),
    "cnn": ("cnn", inputs.sensors),
    "features": ("features", inputs.genes),
    "rolling": ("rolling", inputs.series),
    "qpcr": ("qpcr", inputs.plates),
    "function": ("function", inputs.function),
    "command": ("function", inputs.command),
    "fcm": ("fcm", inputs.images),
    "unet": ("unet", inputs.images),
}
# These are a user's own script, which DVC would run as it stands.
SCRIPTS = {"sweeper": inputs.sweep, "sampler": inputs.optuna_study, "campaign": inputs.campaign}
NOT_TIMED = {("unet", 10)}
PYTHON = "import sys; from swarm.pipelines.run import run_study; run_study(*sys.argv[1:])"


def cost(command, *, after=None):
    """A command's CPU seconds, with its children's, and the peak gigabytes of the largest of them.

    It runs in a new folder, and so into a new MLflow store. `after` prepares that folder.
    """
    with tempfile.TemporaryDirectory() as folder:
        if after:
            subprocess.run(after, cwd=folder, capture_output=True, check=True)
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def measure(name, scale):
    """The input's size in words, and the cost through each interface that is timed."""
    with tempfile.TemporaryDirectory() as folder:
        rng = np.random.default_rng([4, scale])
        if name in SCRIPTS:
            size, arguments = SCRIPTS[name](Path(folder), scale, rng)
            return size, {"Python": cost([sys.executable, *arguments])}
        task, write = STUDIES[name]
        size, settings = write(Path(folder), scale, rng)
        settings = [f"task={task}", *settings, *BARE]
        costs = {"swarm run": cost(["swarm", "run", *settings])}
        if scale == 1:  # The interfaces differ by a fixed cost, so one large search is enough.
            costs["Python"] = cost([sys.executable, "-c", PYTHON, *settings])
            costs["dvc repro"] = cost(["dvc", "repro"], after=["swarm", "init", ".", *settings])
        return size, costs


def main(names):
    interfaces = ["Python", "swarm run", "dvc repro"]
    print(f"| Route | Input | {' | '.join(interfaces)} | Memory |\n" + "| --- " * 6 + "|")
    for name in names:
        for scale in (scale for scale in (1, 10) if (name, scale) not in NOT_TIMED):
            size, costs = cached(f"studies {name} {scale}", lambda n=name, s=scale: measure(n, s))
            times = [f"{costs[way][0]:.0f} s" if way in costs else "" for way in interfaces]
            peak = max(gigabytes for _, gigabytes in costs.values())
            print(f"| {' | '.join([name, size, *times])} | {peak:.1f} GB |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [*STUDIES, *SCRIPTS])

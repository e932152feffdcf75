"""The CPU time of every task and route, at its usual size and at ten times that.

`python -m benchmarks.studies [NAME ...]`, on Linux. Figures are kept in benchmarks/cache.
The first run of a task after installing also compiles its loops, so run each once beforehand.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import product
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
INTERFACES = ("Python", "swarm run", "dvc repro")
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


def measure(name, scale, interface):
    """The input's size in words, the CPU seconds and the peak gigabytes."""
    with tempfile.TemporaryDirectory() as folder:
        rng = np.random.default_rng([4, scale])
        if name in SCRIPTS:
            size, arguments = SCRIPTS[name](Path(folder), scale, rng)
            return size, *cost([sys.executable, *arguments])
        task, write = STUDIES[name]
        size, settings = write(Path(folder), scale, rng)
        settings = [f"task={task}", *settings, *BARE]
        if interface == "dvc repro":
            return size, *cost(["dvc", "repro"], after=["swarm", "init", ".", *settings])
        start = [sys.executable, "-c", PYTHON] if interface == "Python" else ["swarm", "run"]
        return size, *cost([*start, *settings])


def interfaces_of(name, scale):
    """The interfaces differ by a fixed cost, so a large input goes through only one."""
    if name in SCRIPTS:
        return ["Python"]
    return INTERFACES if scale == 1 else ["swarm run"]


def main(names):
    print(f"| Route | Input | {' | '.join(INTERFACES)} | Memory |\n" + "| --- " * 6 + "|")
    for name, scale in product(names, (1, 10)):
        if (name, scale) == ("unet", 10):  # Its training alone would take many minutes.
            continue
        runs = {
            way: cached(f"studies {name} {scale} {way}", partial(measure, name, scale, way))
            for way in interfaces_of(name, scale)
        }
        sizes, _, peaks = zip(*runs.values(), strict=True)
        times = [f"{runs[way][1]:.0f} s" if way in runs else "" for way in INTERFACES]
        print(f"| {' | '.join([name, sizes[0], *times])} | {max(peaks):.1f} GB |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [*STUDIES, *SCRIPTS])

"""Timing and printing that the benchmarks share."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

SEEDS = range(5)
CACHE = Path(__file__).parent / "cache"


def cached(name: str, compute: Callable[[], object]):
    """The result of `compute`, kept as JSON under this name."""
    path = CACHE / f"{name}.json"
    if not path.exists():
        result = compute()
        CACHE.mkdir(exist_ok=True)
        path.write_text(json.dumps(result))
    return json.loads(path.read_text())


def seconds(action: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - started


def median_seconds(action: Callable[[int], object]) -> float:
    """Over the seeds, after one call to warm up."""
    action(SEEDS[0])
    return statistics.median(seconds(action, seed) for seed in SEEDS)


def command_cost(command: Sequence[str], folder: str | None = None) -> tuple[float, float]:
    """Seconds, and the peak resident gigabytes of a command with all its processes."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(True)]))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, peak / 1e9


def show(what: str, value: float, unit: str = "", target: str = "") -> None:
    print(f"{what:<62}{value:>10.3g} {unit:<6}{f'target: {target}' if target else ''}", flush=True)

"""How long two small studies take, against importing the libraries that they need.

python -m benchmarks.startup            this environment's `swarm`
python -m benchmarks.startup PATH       the `swarm` command of another, such as an earlier release

A first run has every cache empty. Run `python -m compileall` on an editable
install beforehand, as pip does on any other. CPU time includes the worker processes.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

IMPORTS = "import mlflow, pandas, matplotlib.pyplot, hydra, numba"
CACHE_VARIABLES = ["NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME"]
BARE = ["baselines=[]", "repeats=1"]
SPACE = "{x:{type:float,low:-5,high:5},y:{type:float,low:-5,high:5}}"
STUDIES = {
    "20 trivial evaluations": [
        *("task=function", "task.objective=../bowl.py:loss", f"+task.space={SPACE}", "budget=20")
    ],
    "a plate of 90 curves": ["task=qpcr"],
}


def timed(command: list[str], folder: Path, caches: Path) -> tuple[float, float]:
    """Return the CPU time and the elapsed time of a command, in seconds."""
    folder.mkdir(exist_ok=True)
    environment = os.environ | dict.fromkeys(CACHE_VARIABLES, str(caches))
    before, started = os.times(), time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    after, elapsed = os.times(), time.perf_counter() - started
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system, elapsed


def measure(swarm: str, settings: list[str], root: Path) -> dict[str, tuple[float, float]]:
    """Time a study three times over, and then the imports."""
    (root / "bowl.py").write_text("def loss(p): return (p['x'] - 1) ** 2 + (p['y'] + 2) ** 2\n")
    study, caches = [swarm, "run", *settings, *BARE], root / "caches"
    return {
        "first run": timed(study, root / "first", caches),
        "new store": timed(study, root / "later", caches),
        "existing store": timed([*study, "seed=1"], root / "later", caches),
        "the imports": timed([sys.executable, "-c", IMPORTS], root / "later", caches),
    }


def main() -> None:
    swarm = shutil.which(sys.argv[1] if sys.argv[1:] else "swarm")
    for title, settings in STUDIES.items():
        with tempfile.TemporaryDirectory() as folder:
            times = measure(str(Path(swarm).absolute()), settings, Path(folder))
        imports_cpu, imports_elapsed = times["the imports"]
        for name, (cpu, elapsed) in times.items():
            print(
                f"{title + ', ' + name:<42}CPU {cpu:5.1f} s ({cpu / imports_cpu:.2f} x)"
                f"   elapsed {elapsed:5.1f} s ({elapsed / imports_elapsed:.2f} x)",
                flush=True,
            )


if __name__ == "__main__":
    main()

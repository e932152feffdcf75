"""Time to the same cross-validated score, on real tasks. Needs SWARM_DATA.

Each tool gets the time of 60 full evaluations of random settings. Runs are kept in
benchmarks/cache; delete a tool's files there to measure it again.
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from .measure import SEEDS
from .tuning_tasks import CACHE, TASKS, TuningTask
from .tuning_tools import distributions

PEERS = ["Optuna TPE", "Optuna TPE, halving pruner", "FLAML BlendSearch", "RandomizedSearchCV"]
OURS = ["SwarmSearchCV", "swarm run"]
EVALUATIONS = 60
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


def cached(name: str, compute):
    path = CACHE / f"{name}.json"
    if not path.exists():
        result = compute()
        CACHE.mkdir(exist_ok=True)
        path.write_text(json.dumps(result))
    return json.loads(path.read_text())


def time_limit(task: TuningTask) -> float:
    def measured() -> float:
        from sklearn.model_selection import ParameterSampler

        task.prepare()
        list(task.fold_losses({"n_estimators": 2}))
        started = time.thread_time()
        for params in ParameterSampler(distributions(), 12, random_state=0):
            list(task.fold_losses(params))
        return EVALUATIONS * (time.thread_time() - started) / 12

    return cached(f"limit {task.name}", measured)


def run(tool: str, task: TuningTask, seed: int, limit: float | None = None) -> dict:
    def measured() -> dict:
        command = [
            "-m",
            "benchmarks.tuning_tools",
            tool,
            task.name,
            seed,
            limit or time_limit(task),
        ]
        done = subprocess.run(
            [sys.executable, *map(str, command)], env=os.environ | ONE_THREAD, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    return cached(f"{tool} {task.name} {seed}", measured)


def curve(runs: list[dict], times: np.ndarray) -> np.ndarray:
    """The median over seeds of the best loss so far."""
    bests = []
    for one in runs:
        seconds, losses = np.array([(0, np.inf), *one["trace"]]).T
        bests.append(np.minimum.accumulate(losses)[seconds.searchsorted(times, "right") - 1])
    return np.median(bests, axis=0)


def compare(task: TuningTask, tools: list[str], seeds=SEEDS) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each tool, and their curves over the share of the time limit."""
    shares = np.linspace(0, 1, 201)
    runs = {tool: [run(tool, task, seed) for seed in seeds] for tool in tools}
    curves = pd.DataFrame({t: curve(runs[t], shares * time_limit(task)) for t in tools}, shares)
    goal = curves[PEERS].iloc[-1].min()

    def first_share_at(tool: str, loss: float) -> float:
        return min(shares[curves[tool] <= loss], default=np.inf)

    rows = [
        {
            "task": task.name,
            "held out": task.held_out,
            "limit, s": time_limit(task),
            "tool": tool,
            "final loss": curves[tool].iloc[-1],
            "reached its own best at": first_share_at(tool, curves[tool].iloc[-1]),
            "reached the best peer at": first_share_at(tool, goal),
            "test loss at half": np.median([one["test_at_half"] or np.inf for one in runs[tool]]),
            "test loss": np.median([one["test"] or np.inf for one in runs[tool]]),
        }
        for tool in tools
    ]
    return pd.DataFrame(rows), curves


def draw(curves: dict[str, pd.DataFrame], path: Path) -> None:
    from swarm.reporting import drawing

    with drawing.house_style():
        titles = [f"{n}, {TASKS[n].library}{', held out' * TASKS[n].held_out}" for n in curves]
        figure, grid = drawing.panels(titles, height=2.7)
        for axes, (name, table) in zip(grid, curves.items(), strict=True):
            for tool in table:
                width = 2 if tool in OURS else 1
                axes.step(
                    table.index * time_limit(TASKS[name]),
                    table[tool],
                    where="post",
                    label=tool,
                    lw=width,
                )
            low, high = table.iloc[-1].min(), table.iloc[-1].max()
            axes.set(
                xlabel="seconds",
                ylabel=TASKS[name].metric,
                ylim=(low - 0.2 * (high - low), high + 1.5 * (high - low)),
            )
        drawing.shared_legend(figure, grid)
        figure.savefig(path, dpi=110)


def main(folder: Path) -> None:
    for task in TASKS.values():
        time_limit(task)
    jobs = [
        (tool, task, seed) for tool in PEERS + OURS for task in TASKS.values() for seed in SEEDS
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda job: run(*job), jobs))
    results = {name: compare(task, OURS + PEERS) for name, task in TASKS.items()}
    table = pd.concat(rows for rows, _ in results.values())
    print(table.to_string(index=False, float_format="{:.4g}".format))
    print(table.groupby("tool")["reached the best peer at"].median())
    print(table[table["held out"]].groupby("tool")["reached the best peer at"].median())
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "tuning.csv", index=False, float_format="%.5g")
    draw({name: curves for name, (_, curves) in results.items()}, folder / "tuning.png")


if __name__ == "__main__":
    main(Path("reports/benchmarks"))

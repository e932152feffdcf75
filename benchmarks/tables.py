"""task=table against other tools, on the tables that no design choice has seen. Needs SWARM_DATA.

    python -m benchmarks.tables [PEERS_PYTHON]

Each tool runs in a process of its own, on one thread, and is timed from its start to its end. The
results are kept in reports/benchmarks/tables.csv; delete a tool's rows to measure it again. Peers
that are missing there need the Python of an environment with benchmarks/tables_requirements.txt.
Their time limits are by the wall clock, so leave the machine idle.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import swarm

from .tables_data import TARGET, BenchmarkTable, held_out_tables, large_tables
from .tables_peers import BOOSTERS, PEERS

RESULTS = Path("reports/benchmarks/tables.csv")
OURS = "task=table"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def timed(command: list[str], folder: str | None = None) -> tuple[str, float, float]:
    """A command's output, its seconds by the wall clock, and its CPU seconds."""
    started, before = time.perf_counter(), os.times()
    done = subprocess.run(
        command, cwd=folder, env=os.environ | ONE_THREAD, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    after = os.times()
    cpu = after.children_user + after.children_system
    cpu -= before.children_user + before.children_system
    return done.stdout, time.perf_counter() - started, cpu


def run_ours(table: BenchmarkTable, *overrides: str) -> tuple[float, float, float]:
    training, test = (path.resolve() for path in table.files())
    kind = "numbers" if table.kind == "regression" else "classes"
    data = [f"path={training}", f"test_path={test}", f"target={TARGET}", f"kind={kind}"]
    command = [str(Path(sys.executable).with_name("swarm")), "run", "task=table", "out=out"]
    command += ["baselines=[]", "repeats=1", "workers=1", *(f"data.{entry}" for entry in data)]
    with tempfile.TemporaryDirectory() as folder:
        _, seconds, cpu = timed([*command, *overrides], folder)
        predicted = swarm.load_model(Path(folder, "out")).predict(test)
    truth = table.frames()[1][TARGET]
    columns = "prediction" if kind == "numbers" else [f"probability_{c}" for c in np.unique(truth)]
    return table.loss(truth, predicted[columns].to_numpy()), seconds, cpu


def run_peer(python: str, tool: str, table: BenchmarkTable) -> tuple[float, float, float]:
    table.files()
    command = [python, "-m", "benchmarks.tables_peers", tool, table.name, table.kind, table.size]
    output, seconds, cpu = timed(command)
    return float(output.split()[-1]), seconds, cpu


def measure(peers_python: str | None) -> pd.DataFrame:
    results = pd.read_csv(RESULTS)
    for table in held_out_tables() + large_tables():
        done = results[(results["table"] == table.name) & (results["size"] == table.size)]
        for tool in sorted({OURS, *(PEERS if peers_python else ())} - {*done["tool"]}):
            row = run_ours(table) if tool == OURS else run_peer(peers_python, tool, table)
            results.loc[len(results)] = [tool, table.name, table.size, *row]
            results.to_csv(RESULTS, index=False, float_format="%.6g")
    return results


def summarise(results: pd.DataFrame) -> None:
    for size, rows in results.groupby("size"):
        losses = rows.pivot(index="table", columns="tool", values="loss")
        ratios = losses.div(losses["AutoGluon"], axis=0)
        summary = rows.groupby("tool")[["seconds", "cpu_seconds"]].median()
        summary.insert(0, "loss over AutoGluon's", np.exp(np.log(ratios).mean()))
        print(f"\nTables {size}", ratios.round(3), summary.round(3), sep="\n\n")
        to_untuned = losses[OURS] / losses.filter(BOOSTERS).min(axis=1)
        print(
            f"\n{OURS} beats the best untuned booster on {(to_untuned < 1).sum()} of"
            f" {len(losses)}, and is more than 5% worse on {(to_untuned > 1.05).sum()}."
        )


if __name__ == "__main__":
    summarise(measure(sys.argv[1] if sys.argv[1:] else None))

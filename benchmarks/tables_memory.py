"""The time and peak memory of task=table on a million rows by 50 columns.

Further words, such as `baselines=[]`, go to `swarm run`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from .measure import command_cost, show

ROWS, COLUMNS = 1_000_000, 50


def write_table(path: Path) -> None:
    x = np.random.default_rng(0).normal(size=(COLUMNS, ROWS)).round(4)
    noise = np.random.default_rng(1).logistic(size=ROWS)
    columns = {f"x{number}": values for number, values in enumerate(x)}
    is_positive = x[0] - x[1] * x[2] + np.sin(2 * x[3]) + x[4:10].sum(axis=0) / 3 + noise > 0
    csv.write_csv(pa.table(columns | {"y": is_positive.astype(int)}), path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, "million.csv"))
        command = [str(Path(sys.executable).with_name("swarm")), "run", "task=table", "out=out"]
        command += ["data.path=million.csv", "data.target=y"]
        seconds, gigabytes = command_cost([*command, *sys.argv[1:]], folder)
        print(Path(folder, "out/report/finalists.csv").read_text())
    show("a million rows by 50 columns", seconds, "s")
    show("its peak memory, in all processes", gigabytes, "GB", "4")

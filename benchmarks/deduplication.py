"""`swarm.deduplicate` against pandas' `duplicated`, on the frost study's 393,000 x 19."""

import statistics
from collections import deque

import numpy as np
import pandas as pd

import swarm
from swarm.data.frost import FULL_ROWS, STATES

from .measure import SEEDS, seconds, show


def logs(rows: int, seed: int) -> pd.DataFrame:
    table = pd.concat(swarm.simulate_frost(rows, seed).values(), ignore_index=True)
    return table.drop(columns=list(STATES))[:rows]


def plain_loop(frame: pd.DataFrame) -> list[int]:
    recent: deque[tuple[float, ...]] = deque(maxlen=100)
    kept = []
    for index, *row in frame.sort_values("level", kind="stable").itertuples():
        if tuple(row) not in recent:
            recent.append(tuple(row))
            kept.append(index)
    return sorted(kept)


def ours(frame: pd.DataFrame, tolerance: float = 0.0) -> pd.DataFrame:
    return swarm.deduplicate(frame, key="level", window=100, tolerance=tolerance)


def main() -> None:
    first = logs(FULL_ROWS, 0)
    show("first call in a process, with loading the compiled loop", seconds(ours, first), "s")
    print("the same rows as a plain loop:", list(ours(first).index) == plain_loop(first))
    measured: dict[str, list[float]] = {}
    for seed in SEEDS:
        frame, large = logs(FULL_ROWS, seed), logs(10 * FULL_ROWS, seed)
        distinct = frame.assign(line_voltage=np.arange(len(frame)))
        own, peer = seconds(ours, frame), seconds(frame.duplicated)
        for name, value in {
            "seconds": own,
            "over pandas (target: 2 at most)": own / peer,
            "with a tolerance, over pandas": seconds(ours, frame, 0.1) / peer,
            "with no duplicates, over pandas": seconds(ours, distinct)
            / seconds(distinct.duplicated),
            "ten times the rows, over one (target: 12 at most)": seconds(ours, large) / own,
        }.items():
            measured.setdefault(name, []).append(value)
    for name, values in measured.items():
        show(name, statistics.median(values))


if __name__ == "__main__":
    main()

"""Evaluations that the Hydra sweeper needs to reach what TPE has after 200, on 5-D BBOB.

Hydra takes a tenth of a second a job, so this drives the sweeper's campaign directly, in the same
batches. tests/sweeper/test_sweeps.py shows that the two propose the same points.
"""

import sys

import numpy as np

import swarm

from .evaluations import BUDGET, SUITES, first_at, goal_of, objective_and_space
from .measure import SEEDS, cached


def swept(case: tuple, seed: int, n_jobs: int, goal: float) -> list[float]:
    objective, space = objective_and_space(case, seed)
    campaign, values = swarm.Campaign(space, budget=BUDGET, seed=seed), []
    while min(values, default=np.inf) > goal and (trials := campaign.ask_many(n_jobs)):
        values += [campaign.tell(trial, objective(trial.params)).value for trial in trials]
    return values


def needed(case: tuple, n_jobs: int) -> float:
    goal = goal_of(case, SEEDS)
    runs = [
        cached(
            f"sweeper {n_jobs} {case[0]} {case[1]} {seed}",
            lambda seed=seed: swept(case, seed, n_jobs, goal),
        )
        for seed in SEEDS
    ]
    return float(np.median([first_at(values, goal) for values in runs]))


def main(sizes: list[int]) -> None:
    for n_jobs in sizes:
        counts = [needed(case, n_jobs) for case in SUITES["BBOB, 5 dimensions"]]
        reached = f"reached on {np.isfinite(counts).sum()} of {len(counts)}"
        print(f"n_jobs={n_jobs}: median {np.median(counts):g}, {reached}", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [2])

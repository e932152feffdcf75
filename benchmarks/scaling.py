"""How well evaluations spread over workers, locally and on Dask: `python -m benchmarks.scaling`."""

import logging
import statistics
import time

import numpy as np
from distributed import Client, LocalCluster

import swarm

from .measure import SEEDS, seconds, show

SPACE = {"x": swarm.Float(-5, 5, size=4)}
WORKERS, IN_FLIGHT, MEAN_SLEEP = 32, 128, 0.5
# Each has a mean of one.
SPREADS = {
    "uniform from 0.2 to 1.8": lambda rng: rng.uniform(0.2, 1.8),
    "log-normal, sigma 0.5": lambda rng: rng.lognormal(-0.125, 0.5),
    "exponential": lambda rng: rng.exponential(),
}


def bowl(params):
    return float(((params["x"] - 1.3) ** 2).sum())


def costly(params):
    sum(turn * turn for turn in range(8_000_000))
    return bowl(params)


def sleeper(spread):
    def objective(params):
        time.sleep(MEAN_SLEEP * spread(np.random.default_rng(params["x"].view(np.uint64))))
        return bowl(params)

    return objective


def on_dask(count):
    quiet = {"dashboard_address": None, "silence_logs": logging.ERROR}
    return Client(LocalCluster(n_workers=count, threads_per_worker=1, host="127.0.0.1", **quiet))


def speed_up(name, two):
    """With the workers' start, as a user waits for it."""
    ratios = [
        seconds(swarm.minimize, costly, SPACE, budget=40, seed=seed)
        / seconds(swarm.minimize, costly, SPACE, budget=40, seed=seed, workers=two)
        for seed in SEEDS
    ]
    show(f"two workers against one, {name}", statistics.median(ratios), "x", "1.8")


def busy_share(name, where):
    """With the workers already started: that takes a while when 32 share two cores."""
    search = {"algorithm": "pso", "budget": 10 * IN_FLIGHT, "in_flight": IN_FLIGHT}
    alone = swarm.minimize(bowl, SPACE, **search).history.drop(columns="seconds")
    with swarm.Workers(where) as workers:
        swarm.minimize(sleeper(lambda _: 4), SPACE, **search | {"budget": 128}, workers=workers)
        for label, spread in SPREADS.items():
            started = time.perf_counter()
            history = swarm.minimize(sleeper(spread), SPACE, **search, workers=workers).history
            share = history.pop("seconds").sum() / WORKERS / (time.perf_counter() - started)
            assert history["value"].equals(alone["value"])
            show(f"busy, {name}: {label}", 100 * share, "%", "75")


if __name__ == "__main__":
    swarm.minimize(bowl, SPACE, budget=40)
    speed_up("local", 2)
    with on_dask(2) as client, client.cluster:
        speed_up("Dask", client)
    busy_share("local", WORKERS)
    with on_dask(WORKERS) as client, client.cluster:
        busy_share("Dask", client)

"""Double-sigmoid fits of the convective PCR tubes, against SciPy: python -m benchmarks.curves"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution, least_squares

import swarm
from swarm.tasks.qpcr.simulation import simulate_plate

from .measure import SEEDS, command_cost, show

X = np.arange(1.0, 91)
LOW, HIGH = np.array([[-1, -0.02, 0, -1, 1, -1, 1], [1, 0.02, 3, 1.1, 90, 1.1, 90]])
RESTARTS = 40


def model(x, a, b, c, d, e, f, g):
    return a + b * x + c / ((1 + np.exp(-d * (x - e))) * (1 + np.exp(-f * (x - g))))


def amplifying_tubes(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """The 52 curves, each divided by its range, and the SSE that counts as a success."""
    best = pd.read_csv(data / "ccpcr_best_known.csv").query("file != 'compare_data.csv'")
    best = best[~(best["file"].str.match("cmv|Blue") & (best["column"] > 8))]
    tubes = zip(best["file"], best["column"], strict=True)
    curves = np.array([pd.read_csv(data / "ccpcr" / file).iloc[:, n - 1] for file, n in tubes])
    curves /= np.ptp(curves, axis=1)[:, None]
    return curves, 1.001 * (1 - best["r2"].to_numpy()) * curves.var(axis=1) * len(X)


def plate_of_384() -> None:
    """Through the command line, with a new MLflow store each time."""
    plates = simulate_plate(samples=121)
    genes = plates.layout["target"] == "gene"
    table = pd.DataFrame(plates.readings[genes].T, columns=plates.layout.loc[genes, "well"])
    seconds = []
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(Path(folder) / "plate.csv", index=False)
            command = ["swarm", "run", "task=qpcr", "data.path=plate.csv", f"seed={seed}"]
            seconds.append(command_cost(command, folder)[0])
    show(f"swarm run on {table.shape[1]} wells", np.median(seconds), "s", "15")


def main() -> None:
    plate_of_384()
    curves, enough = amplifying_tubes(Path(os.environ["SWARM_DATA"]))

    def measured(name, fit, seeds):
        """Milliseconds a curve, and whether each fit succeeded."""
        started = time.process_time()
        solved = np.array([fit(seed) for seed in range(seeds)]) <= enough
        each = 1e3 * (time.process_time() - started) / solved.size
        show(f"{name}: {solved.sum()} of {solved.size} solved", each, "ms")
        return each, solved

    def evolved(y, seed):
        bounds = list(zip(LOW, HIGH, strict=True))
        return differential_evolution(
            lambda p: ((model(X, *p) - y) ** 2).sum(), bounds, rng=seed
        ).fun

    def descended(y, start):
        return 2 * least_squares(lambda p: model(X, *p) - y, start, bounds=(LOW, HIGH)).cost

    def restarted(seed):
        starts = np.random.default_rng(seed).uniform(LOW, HIGH, (len(curves), len(LOW)))
        return list(map(descended, curves, starts))

    swarm.fit_curves(model, X, curves, (LOW, HIGH))
    ours = {
        "built-in model, 52 at once": lambda s: swarm.fit_curves(
            "double_sigmoid", X, curves, seed=s
        ),
        "built-in model, one by one": lambda s: (
            swarm.fit_curve("double_sigmoid", X, y, seed=s) for y in curves
        ),
        "own model, one by one": lambda s: (
            swarm.fit_curve(model, X, y, (LOW, HIGH), s) for y in curves
        ),
    }
    times = {
        name: measured(name, lambda seed, fits=fits: [fit.sse for fit in fits(seed)], 10)[0]
        for name, fits in ours.items()
    }
    evolution, _ = measured("differential evolution", lambda s: [evolved(y, s) for y in curves], 5)
    one_start, solved = measured("least_squares, one start", restarted, RESTARTS)
    # The fewest restarts with which ten seeds would more likely than not solve every tube.
    chances = [np.prod(1 - (1 - solved.mean(axis=0)) ** n) ** 10 for n in range(1, 1000)]
    restarts = 1 + int(np.argmax(np.array(chances) >= 0.5))
    show(f"least_squares, {restarts} starts: as reliable", restarts * one_start, "ms")
    for name, each in times.items():
        show(f"{name}, against differential evolution", evolution / each, "x", "20")
        show(f"{name}, against restarts", restarts * one_start / each, "x", "20")


if __name__ == "__main__":
    main()

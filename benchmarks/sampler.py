"""SwarmSampler against Optuna's TPE: trials to the same result, and its own time for each."""

import time

import numpy as np
import optuna

import swarm

from .evaluations import SUITES, needed
from .measure import SEEDS, show

SAMPLERS = {"TPE": optuna.samplers.TPESampler, "SwarmSampler": swarm.SwarmSampler}
SIZES = [(2, 200), (5, 200), (20, 200), (5, 1000)]


def milliseconds_a_trial(sampler: str, dimensions: int, trials: int) -> float:
    """CPU time, Optuna's own included, on an objective that costs next to nothing."""

    def ripples(trial: optuna.Trial) -> float:
        x = np.array([trial.suggest_float(f"x{axis}", -5, 5) - 1 for axis in range(dimensions)])
        return float(np.sum(x**2 + 3 * np.sin(3 * x)))

    study = optuna.create_study(sampler=SAMPLERS[sampler](seed=0))
    started = time.process_time()
    study.optimize(ripples, trials)
    return 1000 * (time.process_time() - started) / trials


def main() -> None:
    optuna.logging.set_verbosity("ERROR")
    counts = [needed("SwarmSampler", case, SEEDS) for case in SUITES["BBOB, 5 dimensions"]]
    show("trials to TPE's result at 200, on BBOB in 5 dimensions", np.median(counts), "", "80")
    show("functions of 24 on which it is reached", np.isfinite(counts).sum())
    for sampler in SAMPLERS:
        milliseconds_a_trial(sampler, 2, 20)  # Imports.
        for dimensions, trials in SIZES:
            what = f"{sampler}, {dimensions} parameters, {trials} trials"
            show(what, milliseconds_a_trial(sampler, dimensions, trials), "ms")


if __name__ == "__main__":
    main()

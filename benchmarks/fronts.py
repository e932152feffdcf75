"""Fronts at 100 and 1,000 evaluations, against Optuna's TPE and pymoo's NSGA-II.

The measure is the hypervolume up to 1.1 times the true front's worst values, as a share of that
front's own. ZDT's best points are moved off the bounds, where clipping would find them.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import swarm
from swarm.candidates.pareto import hypervolume

from .measure import cached

SEEDS = {100: range(3), 1000: range(1)}  # By budget. TPE takes half a minute for the larger.
VARIABLES = 6
NAMES = ("zdt1", "zdt2", "zdt3", "dtlz2", "dtlz7")


def problem_named(name: str):
    from pymoo.core.problem import Problem
    from pymoo.problems import get_problem

    inner = get_problem(name, n_var=VARIABLES)
    shifted = np.arange(VARIABLES) >= inner.n_obj - 1
    centre = np.where(shifted & (name != "dtlz2"), np.linspace(0.1, 0.8, VARIABLES), 0)

    class Shifted(Problem):
        def _evaluate(self, x, out, *args, **options):
            out["F"] = inner.evaluate(np.abs(x - centre))

    return Shifted(n_var=VARIABLES, n_obj=inner.n_obj, xl=0.0, xu=1.0)


def ours(algorithm):
    def solve(problem, budget: int, seed: int) -> np.ndarray:
        space = {"x": swarm.Float(0, 1, size=VARIABLES)}
        found = swarm.minimize(
            lambda p: problem.evaluate(p["x"]),
            space,
            algorithm,
            budget,
            seed,
            vectorized=True,
            objectives=problem.n_obj,
        )
        return found.front.filter(like="value_").to_numpy()

    return solve


def tpe(problem, budget: int, seed: int) -> np.ndarray:
    import optuna

    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity("ERROR")
    sampler = optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(directions=["minimize"] * problem.n_obj, sampler=sampler)

    def objective(trial) -> list[float]:
        x = [trial.suggest_float(f"x{axis}", 0, 1) for axis in range(VARIABLES)]
        return problem.evaluate(np.array(x)).tolist()

    study.optimize(objective, budget)
    return np.array([trial.values for trial in study.trials])


def nsga2(problem, budget: int, seed: int) -> np.ndarray:
    """Its default population of 100 would spend these budgets at once, so it has a smaller one."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize

    algorithm = NSGA2(pop_size=10 if budget <= 100 else 25)
    run = minimize(problem, algorithm, ("n_eval", budget), seed=seed, save_history=True)
    return np.vstack([generation.off.get("F") for generation in run.history])


OURS = {"auto": ours("auto"), "cascade": ours("cascade")}
PEERS = {"TPE": tpe, "NSGA-II": nsga2}


def true_front(name: str) -> np.ndarray:
    """From a grid over the variables that place a point along the front."""
    from pymoo.problems import get_problem

    inner = get_problem(name, n_var=VARIABLES)
    placing = inner.n_obj - 1
    grid = np.meshgrid(*[np.linspace(0, 1, 2000 if placing == 1 else 100)] * placing)
    x = np.full((grid[0].size, VARIABLES), 0.5 if name == "dtlz2" else 0.0)
    x[:, :placing] = np.column_stack([axis.ravel() for axis in grid])
    values = inner.evaluate(x)
    return values[swarm.candidates.pareto.non_dominated(values)]


def share(tool: str, name: str, budget: int, seeds=None) -> float:
    best, problem = true_front(name), problem_named(name)
    reference = best.max(axis=0) + 0.1 * np.ptp(best, axis=0)

    def volume(seed: int) -> float:
        if tool in OURS:
            return hypervolume(OURS[tool](problem, budget, seed), reference)
        key = f"fronts {tool} {name} {budget} {seed}"
        return cached(key, lambda: hypervolume(PEERS[tool](problem, budget, seed), reference))

    return float(np.mean([volume(seed) for seed in seeds or SEEDS[budget]])) / hypervolume(
        best, reference
    )


def main(tools: list[str]) -> None:
    for budget in SEEDS:
        table = pd.DataFrame({t: {name: share(t, name, budget) for name in NAMES} for t in tools})
        print(f"{budget} evaluations\n{table.round(3)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [*OURS, *PEERS])

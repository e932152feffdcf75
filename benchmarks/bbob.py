"""Our algorithms against their namesakes on the 24 BBOB functions: 10 dimensions, 10,000 calls.

Defaults were tuned on instances 11 to 15. This reports on instances 1 to 10.
"""

import contextlib
import tempfile
from collections.abc import Callable, Sequence

import ioh
import numpy as np
import pandas as pd

import swarm

DIMENSIONS, BUDGET, SOLVED = 10, 10_000, 1e-8
TEXTBOOK = swarm.PSO(
    particles=40,
    inertia=0.7298,
    cognitive=1.49618,
    social=1.49618,
    neighbourhood="global",
    aligned=0,
)
Solver = Callable[["Problem", int], object]


class Problem:
    """Keeps the error of each call, so that no solver is credited with calls past its budget."""

    def __init__(self, function: int, instance: int, dimensions: int = DIMENSIONS) -> None:
        self.function = ioh.get_problem(function, instance, dimensions)
        self.dimensions = dimensions
        self.errors: list[float] = []

    def __call__(self, x: np.ndarray) -> np.ndarray:
        values = np.array(self.function(x))
        self.errors += np.ravel(values - self.function.optimum.y).tolist()
        return values


def ours(algorithm: object, budget: int = BUDGET) -> Solver:
    def solve(problem: Problem, seed: int) -> None:
        space = {"x": swarm.Float(-5, 5, size=problem.dimensions)}
        swarm.minimize(lambda p: problem(p["x"]), space, algorithm, budget, seed, vectorized=True)

    return solve


def pyswarms(options: dict[str, float], particles: int) -> Solver:
    def solve(problem: Problem, seed: int) -> None:
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.chdir(folder),
        ):  # It logs to a file.
            from pyswarms.single import GlobalBestPSO

            np.random.seed(seed)  # noqa: NPY002
            bounds = (np.full(DIMENSIONS, -5.0), np.full(DIMENSIONS, 5.0))
            optimiser = GlobalBestPSO(particles, DIMENSIONS, options, bounds)
            optimiser.optimize(problem, BUDGET // particles, verbose=False)

    return solve


def niapy(name: str) -> Solver:
    def solve(problem: Problem, seed: int) -> None:
        from niapy import problems, task
        from niapy.algorithms import basic

        class Wrapped(problems.Problem):
            def _evaluate(self, x: np.ndarray) -> float:
                return float(problem(x))

        getattr(basic, name)(seed=seed).run(task.Task(Wrapped(DIMENSIONS, -5, 5), max_evals=BUDGET))

    return solve


def mealpy(family: str) -> Solver:
    def solve(problem: Problem, seed: int) -> None:
        import mealpy

        model = getattr(getattr(mealpy, family), f"Original{family}")(BUDGET // 50, pop_size=50)
        bounds = mealpy.FloatVar([-5] * DIMENSIONS, [5] * DIMENSIONS)
        described = {"obj_func": lambda x: float(problem(x)), "bounds": bounds, "log_to": None}
        model.solve(described, seed=seed, termination={"max_fe": BUDGET})

    return solve


RIVALS: dict[str, dict[str, Solver]] = {
    "pso": {
        "pyswarms, as in its docs": pyswarms({"c1": 0.5, "c2": 0.3, "w": 0.9}, 50),
        "pyswarms, textbook settings": pyswarms({"c1": 1.49618, "c2": 1.49618, "w": 0.7298}, 40),
        "NiaPy PSO": niapy("ParticleSwarmAlgorithm"),
        "mealpy PSO": mealpy("PSO"),
    },
    "cuckoo": {"NiaPy cuckoo": niapy("CuckooSearch"), "mealpy cuckoo": mealpy("CSA")},
    "cascade": {"our textbook PSO": ours(TEXTBOOK)},
}


def median_errors(solve: Solver, instances: Sequence[int]) -> pd.Series:
    def error(function: int, instance: int) -> float:
        problem = Problem(function, instance)
        solve(problem, instance)
        return max(min(problem.errors[:BUDGET]), SOLVED)

    return pd.Series({f: np.median([error(f, i) for i in instances]) for f in range(1, 25)})


def main() -> None:
    instances = range(1, 11)
    for name, rivals in RIVALS.items():
        solvers = {name: ours(name)} | rivals
        errors = pd.DataFrame({n: median_errors(solve, instances) for n, solve in solvers.items()})
        print(errors.to_string(float_format="{:.2g}".format))
        errors["the best of them on each function"] = errors[list(rivals)].min(axis=1)
        for rival in errors.columns[1:]:
            print(
                f"{name} matches or beats {rival} on {(errors[name] <= errors[rival]).sum()} of 24"
            )


if __name__ == "__main__":
    main()

"""Small smooth problems whose optimum lies on a boundary, at the default budget; and three
engineering designs, at 2,000 evaluations.

Each is solved with its constraints as a cheap function, and as part of a costly score. The optima
are from SciPy's SLSQP, started at many points.
"""

import sys

import numpy as np
from scipy.optimize import minimize

import swarm

from .engineering import DESIGNS

SEEDS, WITHIN = range(20), 0.01
DESIGN_SEEDS, DESIGN_BUDGET = range(30), 2000
# The dimensions, the objective, the inequalities and the equalities, in a box from -5 to 5.
PROBLEMS = {
    "x <= y": (2, lambda x: (x[0] - 3) ** 2 + (x[1] - 1) ** 2, lambda x: [x[0] - x[1]], None),
    "disc": (2, lambda x: 4 + x[0] + 2 * x[1], lambda x: [(x[0] - 1) ** 2 + x[1] ** 2 - 3], None),
    "hyperbola": (
        3,
        lambda x: np.sum([1, 2, 3] * (x - 0.3) ** 2),
        lambda x: [4 - x[0] * x[1], 1 - x[1] - 2 * x[2]],
        None,
    ),
    "wave": (
        3,
        lambda x: (x[0] - 2) ** 2 + 5 * (x[1] + 1) ** 2 + np.cosh(x[2] - x[0]),
        lambda x: [np.sin(x[0]) + np.exp(0.3 * x[2]) - x[1]],
        None,
    ),
    "Rosen-Suzuki": (
        4,
        lambda x: 50 + [1, 1, 2, 1] @ x**2 + np.dot([-5, -5, -21, 7], x),
        lambda x: [
            x @ x + np.dot([1, -1, 1, -1], x) - 8,
            [1, 2, 1, 2] @ x**2 - x[0] - x[3] - 10,
            [2, 1, 1, 0] @ x**2 + 2 * x[0] - x[1] - x[3] - 5,
        ],
        None,
    ),
    "two planes": (
        4,
        lambda x: np.sum((x - [3, -1, 2, 1]) ** 4) + x[0] * x[1] + 5,
        lambda x: [x.sum() - 1, x[2] - 0.5 * x[3] - 0.3 * x[0]],
        None,
    ),
    "sum is one": (4, lambda x: [1, 2, 3, 4] @ (x - 1) ** 2, lambda x: [], lambda x: x.sum() - 1),
    "on an oval": (
        3,
        lambda x: np.sum((x - [3, 2, -1]) ** 2),
        lambda x: [],
        lambda x: np.cosh(0.7 * x[0]) + x[1] ** 2 + 0.5 * x[2] ** 2 - 3,
    ),
}


def optimum(name: str) -> float:
    size, objective, below, equal = PROBLEMS[name]
    limits = [{"type": "ineq", "fun": lambda x: -np.array([*below(x), -1])}]
    limits += [{"type": "eq", "fun": equal}] if equal else []
    starts = np.random.default_rng(0).uniform(-5, 5, (20, size))
    runs = (minimize(objective, x, bounds=[(-5, 5)] * size, constraints=limits) for x in starts)
    return min(run.fun for run in runs if run.success)


def evaluations(name: str, cheap: bool, seed: int, algorithm: str, goal: float) -> float:
    """How many it takes to reach the goal; infinite if the default budget does not."""
    size, objective, below, equal = PROBLEMS[name]

    def limits(p: dict) -> list:
        return [*below(p["x"]), *([swarm.Equal(equal(p["x"]))] if equal else [])]

    def score(p: dict) -> swarm.Score:
        return swarm.Score(objective(p["x"]), constraints=() if cheap else limits(p))

    space = {"x": swarm.Float(-5, 5, size=size)}
    options = {"constraints": limits if cheap else None, "stop": swarm.Stop(target=goal)}
    result = swarm.minimize(score, space, algorithm, seed=seed, **options)
    return len(result.history) if result.stopped_by == "target" else np.inf


def main(algorithm: str = "auto") -> None:
    for name in PROBLEMS:
        goal = (1 + WITHIN) * optimum(name)
        for cheap in True, False:
            counts = [evaluations(name, cheap, seed, algorithm, goal) for seed in SEEDS]
            report(f"{name}, {'cheap' if cheap else 'costly'}", counts)
    for objective, space, least in DESIGNS:
        options = {"vectorized": True, "stop": swarm.Stop(target=(1 + WITHIN) * least)}
        with np.errstate(all="ignore"):
            runs = [
                swarm.minimize(objective, space, algorithm, DESIGN_BUDGET, s, **options)
                for s in DESIGN_SEEDS
            ]
        report(
            objective.__name__,
            [len(r.history) if r.stopped_by == "target" else np.inf for r in runs],
        )


def report(name: str, counts: list[float]) -> None:
    print(
        f"{name:<22}within 1% on {np.isfinite(counts).sum()} of {len(counts)} seeds,"
        f" after a median of {np.median(counts):.0f} evaluations and at most {max(counts):.0f}",
        flush=True,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

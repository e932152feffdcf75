"""Three constrained designs with known optima, and ZDT fronts against pymoo's NSGA-II."""

import sys
from math import pi, sqrt

import numpy as np

import swarm
from swarm.candidates.pareto import hypervolume

ALGORITHMS = sys.argv[1:] or ["pso", "cuckoo", "cascade"]
BUDGET = 10_000


def welded_beam(p):
    h, length, t, b = p.values()
    primary = 6000 / (sqrt(2) * h * length)
    radius = np.sqrt(length**2 / 4 + ((h + t) / 2) ** 2)
    inertia = 2 * sqrt(2) * h * length * (length**2 / 12 + ((h + t) / 2) ** 2)
    secondary = 6000 * (14 + length / 2) * radius / inertia
    shear = np.sqrt(primary**2 + primary * secondary * length / radius + secondary**2)
    buckling = 4.013 * 30e6 * t * b**3 / 6 / 14**2 * (1 - t / 28 * sqrt(30 / 48))
    limits = [
        shear - 13_600,
        6 * 6000 * 14 / (b * t**2) - 30_000,
        h - b,
        0.10471 * h**2 + 0.04811 * t * b * (14 + length) - 5,
        0.125 - h,
        4 * 6000 * 14**3 / (30e6 * t**3 * b) - 0.25,
        6000 - buckling,
    ]
    return swarm.Score(
        1.10471 * h**2 * length + 0.04811 * t * b * (14 + length), constraints=limits
    )


def pressure_vessel(p):
    shell, head, r, length = p["shell"] / 16, p["head"] / 16, p["radius"], p["length"]
    cost = 0.6224 * shell * r * length + 1.7781 * head * r**2
    cost += 3.1661 * shell**2 * length + 19.84 * shell**2 * r
    volume = pi * r**2 * length + 4 / 3 * pi * r**3
    return swarm.Score(
        cost, constraints=[0.0193 * r - shell, 0.00954 * r - head, 1_296_000 - volume]
    )


def spring(p):
    wire, coil, turns = p.values()
    limits = [
        1 - coil**3 * turns / (71_785 * wire**4),
        (4 * coil**2 - wire * coil) / (12_566 * (coil * wire**3 - wire**4))
        + 1 / (5108 * wire**2)
        - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]
    return swarm.Score((turns + 2) * coil * wire**2, constraints=limits)


F, SIXTEENTHS = swarm.Float, swarm.Int(1, 99)
DESIGNS = [
    (welded_beam, {"h": F(0.1, 2), "l": F(0.1, 10), "t": F(0.1, 10), "b": F(0.1, 2)}, 1.724852),
    (
        pressure_vessel,
        {"shell": SIXTEENTHS, "head": SIXTEENTHS, "radius": F(10, 200), "length": F(10, 200)},
        6059.714,
    ),
    (spring, {"wire": F(0.05, 2), "coil": F(0.25, 1.3), "turns": F(2, 15)}, 0.012665),
]


def designs(algorithm, seeds, budget=BUDGET) -> None:
    for objective, space, optimum in DESIGNS:
        results = (
            swarm.minimize(objective, space, algorithm, budget, s, vectorized=True) for s in seeds
        )
        with np.errstate(all="ignore"):
            gaps = np.array([result.best_value / optimum - 1 for result in results])
        print(
            f"{objective.__name__:<16}{algorithm!s:<9}within 1% on {np.sum(gaps <= 0.01)} of"
            f" {len(gaps)} seeds; worst {gaps.max():.3%}"
        )


def fronts(algorithms, seeds, budget=BUDGET) -> None:
    """In the shifted form, the best points are off the bounds, where clipping finds them."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    class Shifted(Problem):
        def __init__(self, inner):
            super().__init__(n_var=30, n_obj=2, xl=0.0, xu=1.0)
            self.inner, self.centre = inner, np.append(0, np.linspace(0.2, 0.8, 29))

        def _evaluate(self, x, out, *args, **options):
            out["F"] = self.inner.evaluate(np.abs(x - self.centre))

    reference, space = np.array([1.1, 1.1]), {"x": swarm.Float(0, 1, size=30)}

    def own(problem, algorithm, seed):
        def objective(p):
            return problem.evaluate(p["x"])

        found = swarm.minimize(
            objective, space, algorithm, budget, seed, vectorized=True, objectives=2
        )
        return found.front[["value_0", "value_1"]].to_numpy()

    for shifted in False, True:
        for name in "zdt1", "zdt2", "zdt3":
            problem = Shifted(get_problem(name)) if shifted else get_problem(name)
            found = {a: [own(problem, a, seed) for seed in seeds] for a in algorithms}
            found["NSGA-II"] = [
                minimize(problem, NSGA2(), ("n_eval", budget), seed=s).F for s in seeds
            ]
            volumes = {
                n: np.mean([hypervolume(f, reference) for f in fs]) for n, fs in found.items()
            }
            print(
                f"{'shifted ' * shifted}{name}:",
                ", ".join(f"{n} {v:.4f}" for n, v in volumes.items()),
            )


if __name__ == "__main__":
    for algorithm in ALGORITHMS:
        designs(algorithm, range(30))
    fronts(ALGORITHMS, range(5))

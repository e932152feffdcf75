"""The cost of the search itself: 50 particles, 30 dimensions, a cheap objective, no records."""

import contextlib
import sys
import tempfile

import numpy as np

import swarm

from .measure import command_cost, median_seconds, show

PARTICLES, DIMENSIONS, BUDGET = 50, 30, 50_000
SHIFT = np.linspace(-3, 3, DIMENSIONS)
ONE_ARRAY = {"x": swarm.Float(-5, 5, size=DIMENSIONS)}
THIRTY_NAMES = {f"x{index}": swarm.Float(-5, 5) for index in range(DIMENSIONS)}


def sphere(x):
    return ((x - SHIFT) ** 2).sum(axis=-1)


def ours(objective, space, *, vectorized, budget=BUDGET):
    algorithm = swarm.PSO(particles=PARTICLES)
    return lambda seed: swarm.minimize(
        objective, space, algorithm, budget, seed, vectorized=vectorized
    )


def pyswarms(seed):
    from pyswarms.single import GlobalBestPSO

    np.random.seed(seed)  # noqa: NPY002
    bounds = (np.full(DIMENSIONS, -5.0), np.full(DIMENSIONS, 5.0))
    optimiser = GlobalBestPSO(PARTICLES, DIMENSIONS, {"c1": 0.5, "c2": 0.3, "w": 0.9}, bounds)
    optimiser.optimize(sphere, BUDGET // PARTICLES, verbose=False)


def mealpy(seed):
    from mealpy import PSO, FloatVar

    bounds = FloatVar([-5] * DIMENSIONS, [5] * DIMENSIONS)
    model = PSO.OriginalPSO(BUDGET // PARTICLES - 1, PARTICLES)
    model.solve({"obj_func": sphere, "bounds": bounds, "log_to": None}, seed=seed)


def a_million():
    print(len(ours(lambda p: sphere(p["x"]), ONE_ARRAY, vectorized=True, budget=10**6)(0).history))


def main():
    def cost(search):
        return 1e6 * median_seconds(search) / BUDGET

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):  # pyswarms writes a log.
        peers = {True: ("pyswarms", cost(pyswarms), "0.5"), False: ("mealpy", cost(mealpy), "0.2")}
    for vectorized, (peer, theirs, target) in peers.items():
        show(f"{peer}, an evaluation", theirs, "µs")
        for label, objective, space in (
            ("one array parameter", lambda p: sphere(p["x"]), ONE_ARRAY),
            ("thirty named parameters", lambda p: sphere(np.array([*p.values()]).T), THIRTY_NAMES),
        ):
            own = cost(ours(objective, space, vectorized=vectorized))
            show(f"  ours with {label}", own, "µs")
            show(f"  over {peer}", own / theirs, target=f"{target} at most")
    code = "from benchmarks.overhead import a_million; a_million()"
    show(
        "a million evaluations and their history",
        command_cost([sys.executable, "-c", code])[1],
        "GB",
        "1",
    )


if __name__ == "__main__":
    main()

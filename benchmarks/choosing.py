"""What a small budget is: `guided` against `cascade`, by budget, dimension and kind of variable."""

import time

import numpy as np

import swarm

from .bbob import Problem
from .measure import SEEDS, show

FUNCTIONS = (1, 3, 8, 10, 13, 15, 17, 21)


def on_bbob(dimensions: int):
    for function in FUNCTIONS:
        problem = Problem(function, 11, dimensions)
        yield lambda p, problem=problem: problem(p["x"]), {"x": swarm.Float(-5, 5, size=dimensions)}


def on_bits(size: int):
    """Random quadratic forms, with a linear part."""
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        form = np.diag(rng.normal(size=size)) + rng.normal(size=(size, size)) / size**0.5
        yield lambda p, form=form: np.sum(p["x"] @ form * p["x"], axis=1), {"x": swarm.Bits(size)}


def guided_wins(problems, budget: int) -> str:
    wins = []
    for seed, (objective, space) in enumerate(problems):
        found = [
            swarm.minimize(objective, space, name, budget, seed, vectorized=True).best_value
            for name in ("guided", "cascade")
        ]
        wins.append(found[0] <= found[1])
    return f"{sum(wins)} of {len(wins)}"


def main() -> None:
    families = {f"BBOB in {d} dimensions": (on_bbob, d) for d in (2, 10, 40)}
    families |= {f"{size} bits": (on_bits, size) for size in (40, 300)}
    for title, (family, size) in families.items():
        wins = (f"{guided_wins(family(size), budget)} at {budget}" for budget in (100, 1000, 3000))
        print(f"{title}: guided is no worse on", ", ".join(wins), flush=True)
    for budget in 300, 3000:
        started = time.process_time()
        for objective, space in on_bbob(10):
            swarm.minimize(objective, space, "guided", budget, vectorized=True)
        cost = 1000 * (time.process_time() - started) / len(FUNCTIONS) / budget
        show(
            f"guided's own cost an evaluation, of {budget} in 10 dimensions", cost, "ms", "under 5"
        )


if __name__ == "__main__":
    main()

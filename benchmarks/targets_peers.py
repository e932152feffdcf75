"""The other optimisers, each set up as its own documentation advises for a box."""

import itertools
import warnings

import numpy as np

from .targets_problems import Finished, TargetProblem


def _cma_arguments(problem: TargetProblem, seed: int) -> dict:
    """COCO's usual set-up: start within the middle four fifths, with a step of a fifth."""
    rng, width = np.random.default_rng(seed), problem.high - problem.low
    options = {
        "bounds": [problem.low.tolist(), problem.high.tolist()],
        "CMA_stds": width / width.max(),
        "seed": seed,
        "verbose": -9,
        "verb_log": 0,
    }
    if problem.integers:
        options["integer_variables"] = list(range(problem.integers))
    return {
        "x0": lambda: problem.low + width * rng.uniform(0.1, 0.9, problem.dimensions),
        "sigma0": 0.2 * width.max(),
        "options": options,
        "restarts": 20,
    }


def ipop_cma(problem: TargetProblem, seed: int) -> None:
    import cma

    cma.fmin2(problem, **_cma_arguments(problem, seed))


def lq_cma(problem: TargetProblem, seed: int) -> None:
    import cma

    cma.fmin_lq_surr2(problem, **_cma_arguments(problem, seed))


def l_shade(problem: TargetProblem, seed: int) -> None:
    from minionpy import LSHADE

    def scores(points: list) -> list[float]:
        try:
            return [problem(x) for x in points]
        except Finished:  # It cannot pass through the library's C++.
            return [0.0] * len(points)

    bounds = list(zip(problem.low, problem.high, strict=True))
    LSHADE(scores, bounds, maxevals=problem.budget, seed=seed, options={"x_tol": 0.0}).optimize()


def scipy_de(problem: TargetProblem, seed: int) -> None:
    """Nine tenths of the budget evolve, and the default polish has the rest."""
    from scipy.optimize import differential_evolution

    bounds, rng = list(zip(problem.low, problem.high, strict=True)), np.random.default_rng(seed)
    generations = max(int(0.9 * problem.budget / (15 * problem.dimensions)) - 1, 1)
    whole = np.arange(problem.dimensions) < problem.integers
    for _ in itertools.count():
        differential_evolution(
            problem, bounds, maxiter=generations, tol=0, atol=1e-9, rng=rng, integrality=whole
        )


def ngopt(problem: TargetProblem, seed: int) -> None:
    import nevergrad as ng

    warnings.simplefilter("ignore")
    point = ng.p.Array(shape=(problem.dimensions,), lower=problem.low, upper=problem.high)
    point.random_state.seed(seed)
    optimiser = ng.optimizers.NGOpt(point, budget=problem.budget)
    for _ in range(problem.budget):
        candidate = optimiser.ask()
        optimiser.tell(candidate, problem(candidate.value))


PEERS = {
    "IPOP-CMA-ES": ipop_cma,
    "lq-CMA-ES": lq_cma,
    "L-SHADE": l_shade,
    "SciPy DE": scipy_de,
    "NGOpt": ngopt,
}
IGNORE_THE_BUDGET = {"IPOP-CMA-ES", "lq-CMA-ES"}  # One long run stands for all shorter ones.

"""NIST's 27 nonlinear regression problems, from wide bounds: python -m benchmarks.nist"""

import itertools
import os
import re
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy import arctan, cos, exp, pi, sin

import swarm


def _gauss(x, b1, b2, b3, b4, b5, b6, b7, b8):
    return b1 * exp(-b2 * x) + b3 * exp(-(((x - b4) / b5) ** 2)) + b6 * exp(-(((x - b7) / b8) ** 2))


def _cubics(x, b1, b2, b3, b4, b5, b6, b7):
    return (b1 + b2 * x + b3 * x**2 + b4 * x**3) / (1 + b5 * x + b6 * x**2 + b7 * x**3)


def _lanczos(x, b1, b2, b3, b4, b5, b6):
    return b1 * exp(-b2 * x) + b3 * exp(-b4 * x) + b5 * exp(-b6 * x)


def _enso(x, b1, b2, b3, b4, b5, b6, b7, b8, b9):
    waves = ((12, b2, b3), (b4, b5, b6), (b7, b8, b9))
    return b1 + sum(a * cos(2 * pi * x / t) + b * sin(2 * pi * x / t) for t, a, b in waves)


MODELS = {
    "Bennett5": lambda x, b1, b2, b3: b1 * (b2 + x) ** (-1 / b3),
    **dict.fromkeys(["BoxBOD", "Misra1a"], lambda x, b1, b2: b1 * (1 - exp(-b2 * x))),
    **dict.fromkeys(["Chwirut1", "Chwirut2"], lambda x, b1, b2, b3: exp(-b1 * x) / (b2 + b3 * x)),
    "DanWood": lambda x, b1, b2: b1 * x**b2,
    "ENSO": _enso,
    "Eckerle4": lambda x, b1, b2, b3: b1 / b2 * exp(-0.5 * ((x - b3) / b2) ** 2),
    **dict.fromkeys(["Gauss1", "Gauss2", "Gauss3"], _gauss),
    **dict.fromkeys(["Hahn1", "Thurber"], _cubics),
    "Kirby2": lambda x, b1, b2, b3, b4, b5: (b1 + b2 * x + b3 * x**2) / (1 + b4 * x + b5 * x**2),
    **dict.fromkeys(["Lanczos1", "Lanczos2", "Lanczos3"], _lanczos),
    "MGH09": lambda x, b1, b2, b3, b4: b1 * (x**2 + x * b2) / (x**2 + x * b3 + b4),
    "MGH10": lambda x, b1, b2, b3: b1 * exp(b2 / (x + b3)),
    "MGH17": lambda x, b1, b2, b3, b4, b5: b1 + b2 * exp(-x * b4) + b3 * exp(-x * b5),
    "Misra1b": lambda x, b1, b2: b1 * (1 - (1 + b2 * x / 2) ** -2),
    "Misra1c": lambda x, b1, b2: b1 * (1 - (1 + 2 * b2 * x) ** -0.5),
    "Misra1d": lambda x, b1, b2: b1 * b2 * x / (1 + b2 * x),
    "Nelson": lambda x, b1, b2, b3: b1 - b2 * x[0] * exp(-b3 * x[1]),
    "Rat42": lambda x, b1, b2, b3: b1 / (1 + exp(b2 - b3 * x)),
    "Rat43": lambda x, b1, b2, b3, b4: b1 / (1 + exp(b2 - b3 * x)) ** (1 / b4),
    "Roszman1": lambda x, b1, b2, b3, b4: b1 - b2 * x - arctan(b3 / (x - b4)) / pi,
}
# Terms that may swap places, and sets of parameters that may change sign together.
TERMS = {
    "ENSO": [(3, 4, 5), (6, 7, 8)],
    "Gauss": [(2, 3, 4), (5, 6, 7)],
    "Lanczos": [(0, 1), (2, 3), (4, 5)],
    "MGH17": [(1, 3), (2, 4)],
}
SIGNS = {"ENSO": [(3, 5), (6, 8)], "Gauss": [(4,), (7,)], "Eckerle4": [(0, 1)]}


class Problem(NamedTuple):
    name: str
    x: np.ndarray
    y: np.ndarray
    starts: np.ndarray
    certified: np.ndarray
    errors: np.ndarray


def load(folder: Path, name: str) -> Problem:
    lines = (folder / f"{name}.dat").read_text().splitlines()
    table = np.array([line.split()[2:] for line in lines if re.match(r" +b\d =", line)], float)
    y, *x = np.loadtxt(lines[60:]).T
    y = np.log(y) if name == "Nelson" else y
    return Problem(name, np.squeeze(x), y, table[:, :2], table[:, 2], table[:, 3])


def wide_bounds(starts: np.ndarray, factor: float = 10) -> tuple[np.ndarray, np.ndarray]:
    """Ten times the larger published start, on both sides of zero."""
    reach = factor * np.abs(starts).max(axis=1)
    return -reach, reach


def equivalent_forms(name: str, params: np.ndarray):
    terms = next((found for key, found in TERMS.items() if name.startswith(key)), [])
    signs = next((found for key, found in SIGNS.items() if name.startswith(key)), [])
    params = params.copy()
    if name == "ENSO":  # At whole x, a frequency cannot be told from one that is a whole more.
        params[[3, 6]] = 1 / ((1 / params[[3, 6]] + 0.5) % 1 - 0.5)
    for order in itertools.permutations(terms):
        for flips in itertools.product([1, -1], repeat=len(signs)):
            form = params.copy()
            form[list(itertools.chain(*terms))] = params[list(itertools.chain(*order))]
            for flip, together in zip(flips, signs, strict=True):
                form[list(together)] *= flip
            yield form


def digits(problem: Problem, params: np.ndarray) -> float:
    """The correct digits of the worst parameter."""
    forms = equivalent_forms(problem.name, params)
    return -np.log10(max(min(np.abs(f / problem.certified - 1).max() for f in forms), 1e-11))


def main() -> None:
    folder = Path(os.environ["SWARM_DATA"]) / "nist"
    print("problem,seeds with 6 digits of 10,fewest digits,seconds a fit")
    for name, model in sorted(MODELS.items()):
        problem, started = load(folder, name), time.process_time()
        bounds = wide_bounds(problem.starts)
        fits = [swarm.fit_curve(model, problem.x, problem.y, bounds, seed) for seed in range(10)]
        seconds = (time.process_time() - started) / len(fits)
        found = np.array([digits(problem, fit.params) for fit in fits])
        print(f"{name},{(found >= 6).sum()},{found.min():.1f},{seconds:.3f}", flush=True)


if __name__ == "__main__":
    main()

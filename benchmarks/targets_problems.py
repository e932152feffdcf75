"""Test problems with known optima, which note when each of 51 targets is first reached."""

import numpy as np

TARGETS = np.logspace(2, -8, 51)


class Finished(BaseException):
    """The budget is spent, or the last target reached. No optimiser catches it."""


class TargetProblem:
    """One function in a box. `hits` has the evaluation that first reached each target, or 0.

    Attributes:
        integers: How many of the first variables are whole numbers.
        noisy: The optimiser sees noisy values, while the targets are checked on true ones.
    """

    integers, noisy = 0, False

    def __init__(self, low: np.ndarray, high: np.ndarray, budget: int) -> None:
        self.low, self.high, self.budget, self.dimensions = low, high, budget, len(low)
        self.calls, self.hits = 0, []

    def error(self, x: np.ndarray) -> float:
        """The distance of the value from the optimum's."""
        raise NotImplementedError

    def observed(self, error: float) -> float:
        """What the optimiser is told. Its offset hides how near the optimum is."""
        return error + self.offset

    def __call__(self, x: np.ndarray) -> float:
        if self.calls == self.budget or len(self.hits) == len(TARGETS):
            raise Finished
        self.calls += 1
        error = self.error(np.asarray(x, dtype=float))
        while len(self.hits) < len(TARGETS) and error <= TARGETS[len(self.hits)]:
            self.hits.append(self.calls)
        return self.observed(error)


class BBOB(TargetProblem):
    functions = range(1, 25)

    def __init__(self, function: int, instance: int, dimensions: int, budget: int) -> None:
        import ioh

        super().__init__(np.full(dimensions, -5.0), np.full(dimensions, 5.0), budget)
        self.function = ioh.get_problem(function, instance, dimensions)
        self.offset = self.function.optimum.y

    def error(self, x: np.ndarray) -> float:
        return self.function(x.tolist()) - self.offset


class MixedBBOB(BBOB):
    """As COCO's bbob-mixint: four fifths of the variables have 2, 4, 8 or 16 levels.

    The levels are evenly spaced within -4 to 4, and shifted so that one is the optimum's.
    """

    def __init__(self, function: int, instance: int, dimensions: int, budget: int) -> None:
        super().__init__(function, instance, dimensions, budget)
        levels = np.repeat([2, 4, 8, 16], dimensions // 5)
        self.integers = len(levels)
        self.low[: self.integers], self.high[: self.integers] = 0, levels - 1
        self.spacing = 8 / (levels + 1)
        optimum = self.function.optimum.x[: self.integers]
        nearest = np.clip(np.round((optimum + 4) / self.spacing - 1), 0, levels - 1)
        self.first = optimum - nearest * self.spacing

    def error(self, x: np.ndarray) -> float:
        whole = self.first + np.round(x[: self.integers]) * self.spacing
        return super().error(np.append(whole, x[self.integers :]))


class NoisyBBOB(BBOB):
    """The functions of COCO's bbob-noisy under its Gaussian noise: the error times a log-normal.

    As there, the first two have moderate noise as well as severe.
    """

    noisy = True
    cases = ((1, 0.01), (8, 0.01), *((f, 1.0) for f in (1, 8, 7, 10, 14, 17, 19, 21)))
    functions = range(len(cases))

    def __init__(self, function: int, instance: int, dimensions: int, budget: int) -> None:
        number, self.deviation = self.cases[function]
        super().__init__(number, instance, dimensions, budget)
        self.rng = np.random.default_rng(instance)

    def observed(self, error: float) -> float:
        return super().observed(error * np.exp(self.deviation * self.rng.standard_normal()))


class CEC2022(TargetProblem):
    """It has one instance, so `instance` only seeds the optimiser."""

    functions = range(1, 13)

    def __init__(self, function: int, instance: int, dimensions: int, budget: int) -> None:
        from minionpy import CEC2022Functions

        super().__init__(np.full(dimensions, -100.0), np.full(dimensions, 100.0), budget)
        self.function = CEC2022Functions(function, dimensions)
        self.offset = self.function.f_opt

    def error(self, x: np.ndarray) -> float:
        return self.function([x.tolist()])[0] - self.offset


SUITES = {"bbob": BBOB, "cec2022": CEC2022, "mixed": MixedBBOB, "noisy": NoisyBBOB}

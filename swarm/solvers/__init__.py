"""Local solvers. Each improves many start points at once, within bounds."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Literal, NamedTuple

from swarm.arrays import Array, Floats, Ints

Solver = Literal["lm", "gauss_newton", "newton_cg", "powell"]


class NormalEquations(NamedTuple):
    """For each point: r'r, J'r and J'J, where r are the residuals and J is their Jacobian."""

    cost: Floats
    gradient: Floats
    curvature: Floats


class LeastSquares(ABC):
    """A vectorised objective that is a sum of squares, so that a solver can run inside one
    evaluation. `points` have a row each, with a column for each axis of the space."""

    @abstractmethod
    def __call__(self, params: Mapping[str, Array], problem: Ints) -> Floats: ...

    @abstractmethod
    def cost(self, points: Floats, problem: Ints) -> Floats: ...

    @abstractmethod
    def slopes(self, points: Floats, problem: Ints) -> NormalEquations: ...

    @abstractmethod
    def fitness(self, cost: Floats, problem: Ints) -> Floats:
        """The objective's value, which rises with the cost."""


class SolverOptions(NamedTuple):
    """Which local solver to run, and when it stops.

    It takes at most `steps`, until one promises under `tolerance` of the cost. `damping` is that
    of the first step: high far from an optimum, and low near one.
    """

    solver: Solver
    steps: int
    tolerance: float = 1e-5
    damping: float = 1.0


class SolverResult(NamedTuple):
    """Where each run ended, and how often it asked for the cost or the slopes."""

    points: Floats
    cost: Floats
    calls: Ints

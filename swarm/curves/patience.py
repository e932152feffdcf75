"""How long a curve's search waits for a gain."""

from dataclasses import dataclass, field

import numpy as np

from swarm.arrays import Flags, Floats
from swarm.candidates.archive import Archive

_GENERATIONS_AN_ITERATION = 2  # PSO+ makes a swarm move, and then runs its solver.
# The shares of variance that a close fit and a loose one leave unexplained.
_CLOSE = 5e-4
_LOOSE = 5e-3
# Doubt in the best fit fades as the evaluations that reach it go from the first to the second.
_CONFIRMATIONS = (3, 8)
_SAME_FIT = 1.001  # An evaluation reaches the best fit if it is within this factor.


@dataclass(frozen=True)
class AdaptivePatience:
    """For each curve, how many generations without a gain end its search.

    It waits longer where the best fit is loose, since noisy data has more false optima and a poor
    fit may be one, and where few runs of the solver have arrived at that fit.

    Attributes:
        iterations: The least and the most to wait.
        unfitted: The objective's value for a flat line.
        power: That to which a value is raised to be proportional to the cost.
        hurried: Flags the curves that always wait the least.
    """

    iterations: tuple[float, float]
    unfitted: Floats = field(repr=False)
    power: int = field(repr=False)
    hurried: Flags | bool = field(default=False, repr=False)

    def __call__(self, archive: Archive) -> Floats:
        owner, incumbents = archive.problem[: archive.count], archive.incumbents()
        with np.errstate(all="ignore"):
            shares = (archive.values[: archive.count, 0] / self.unfitted[owner]) ** self.power
            best = np.nan_to_num(shares[incumbents])
            alike = np.bincount(owner, shares <= _SAME_FIT * best[owner] + 1e-14, len(best))
            looseness = np.interp(np.log(best), np.log([_CLOSE, _LOOSE]), [0, 1])
        doubt = np.maximum(looseness, np.interp(alike, _CONFIRMATIONS, [1, 0]))
        doubt = np.where(self.hurried, 0, doubt)
        least, most = self.iterations
        return _GENERATIONS_AN_ITERATION * np.round(least * (most / least) ** doubt)

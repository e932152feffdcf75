"""How long a curve's search waits for a gain."""

from dataclasses import dataclass, field

import numpy as np

from swarm.arrays import Floats
from swarm.candidates.archive import Archive

_GENERATIONS_AN_ITERATION = 2
# The shares of variance that a close fit and a loose one leave unexplained.
_CLOSE, _LOOSE = 5e-4, 5e-3
_CONFIRMATIONS = (3, 8)


@dataclass(frozen=True)
class AdaptivePatience:
    """From the least `iterations` to the most, for each curve.

    It waits longer where the best fit is loose, since jittery data has more false optima and a
    poor fit may be one, and where few runs of the solver have arrived at that fit. `unfitted` is
    the value of a flat line, and values go as the cost to the inverse of `power`.
    """

    iterations: tuple[float, float]
    unfitted: Floats = field(repr=False)
    power: int = field(repr=False)

    def __call__(self, archive: Archive) -> Floats:
        owner, incumbents = archive.problem[: archive.count], archive.incumbents()
        with np.errstate(all="ignore"):
            shares = (archive.values[: archive.count, 0] / self.unfitted[owner]) ** self.power
            best = np.nan_to_num(shares[incumbents])
            alike = np.bincount(owner, shares <= 1.001 * best[owner] + 1e-14, len(best))
            looseness = np.interp(np.log(best), np.log([_CLOSE, _LOOSE]), [0, 1])
        doubt = np.maximum(looseness, np.interp(alike, _CONFIRMATIONS, [1, 0]))
        least, most = self.iterations
        return _GENERATIONS_AN_ITERATION * np.round(least * (most / least) ** doubt)

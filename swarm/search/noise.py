"""The end of a noisy search: choose among the finalists, then measure the winner afresh.

The best mean of a search is partly luck. Draws that played no part in choosing are not.
"""

import math
from collections.abc import Callable, Generator

import numpy as np

from swarm.arrays import Ints
from swarm.candidates.archive import Archive, Batch
from swarm.candidates.outcome import Outcomes
from swarm.candidates.ranking import Ranking
from swarm.search.plan import Noise

Exchange = Generator[Batch, Outcomes, None]
ESTIMATE = "estimate"
_FRONT_DRAWS = 3  # For each point of a front.
_MOST_HALVINGS = 6


def reserved(noise: Noise | None, budget: int) -> int:
    """How many evaluations are kept back for the end."""
    return min(math.ceil(noise.reserve * budget), budget - 1) if noise else 0


def repeats_at(noise: Noise, progress: float) -> int:
    """How many draws a candidate gets once this share of the budget is spent."""
    return noise.repeats[min(int(progress * len(noise.repeats)), len(noise.repeats) - 1)]


def confirm(
    ids: Ints, draws: int, ranking: Ranking, evaluate: Callable[[Ints, str], Exchange]
) -> Generator[Batch, Outcomes, Ints]:
    """Spend exactly `draws` evaluations on the best of `ids`, and return the ones to report."""
    archive: Archive = ranking.archive
    if archive.values.shape[1] > 1:
        finalists = ids[np.argsort(ranking.merit(ids), kind="stable")]
        finalists = finalists[: max(1, draws // _FRONT_DRAWS)]
    else:
        # Successive halving: every round shares the same number of draws among half as many.
        choosing = 2 * draws // 3
        rounds = max(r for r in range(_MOST_HALVINGS + 1) if r * 2**r <= choosing)
        finalists = archive.best_first(ids)[: 2**rounds]
        archive.restart_means(finalists)
        for _ in range(rounds):
            yield from evaluate(np.resize(finalists, choosing // rounds), "confirm")
            draws -= choosing // rounds
            finalists = archive.best_first(finalists)[: max(1, len(finalists) // 2)]
    if draws:
        archive.restart_means(finalists)
        yield from evaluate(np.resize(finalists, draws), ESTIMATE)
    return finalists

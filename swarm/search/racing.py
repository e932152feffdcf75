"""When to give a candidate up: once its estimate so far cannot plausibly end as the best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swarm.search.ledger import Ledger

_FEWEST_FINISHERS, _MOST_FINISHERS = 3, 6


class Hurdle(NamedTuple):
    """After one stage: the worst estimate that may go on, and its usual drift to the end."""

    limit: float
    drift: float


def hurdles(ledger: Ledger, problems: int, deviations: float) -> list[Sequence[Hurdle]]:
    """For each problem, a hurdle after each stage but the last.

    The best finishers show how far an early estimate lies from the final one, and how much that
    varies. So a hard first fold stops nobody, and an erratic one stops only the hopeless.
    """
    staged = np.array([id_ for id_, detail in ledger.details.items() if detail.parts], np.int64)
    finishers = ledger.best_first(ledger.complete(staged))
    finishers = finishers[ledger.violation[finishers] == 0]
    found: list[Sequence[Hurdle]] = []
    for problem in range(problems):
        own = finishers[ledger.problem[finishers] == problem].tolist()
        stages = [ledger.details[id_].parts for id_ in own]
        stages = [parts for parts in stages if len(parts) == len(stages[0])]
        count = min(max(len(stages) // 2, _FEWEST_FINISHERS), _MOST_FINISHERS)
        if len(stages) < count:
            found.append(())
            continue
        estimates = np.array(stages[:count])
        drifts = estimates[:, -1:] - estimates[:, :-1]
        usual = drifts.mean(axis=0)
        limits = estimates[0, -1] - usual + deviations * drifts.std(axis=0, ddof=1)
        found.append(list(map(Hurdle, limits.tolist(), usual.tolist())))
    return found

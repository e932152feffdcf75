"""Optuna's CMA-ES, as a baseline."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from swarm.algorithms._optuna import OptunaAlgorithm
from swarm.errors import require
from swarm.space import Space

if TYPE_CHECKING:
    import optuna

_MOST_NUMBERS = 1000  # Each generation decomposes a matrix of this size squared.


@dataclass(frozen=True, kw_only=True)
class CMAES(OptunaAlgorithm):
    """CMA-ES, through Optuna, which draws choices and bits at random.

    Args:
        batch: The population. By default, 4 + 3 ln(n) for n numbers.
    """

    takes_raw_values = False
    extras = ("optuna", "cmaes")
    most_subswarms = 1  # It learns from whole generations alone.

    def suited_to(self, space: Space, budget: int, objectives: int) -> "CMAES":
        numeric = int(np.sum(~space.unordered & (space.levels > 1)))
        self.check_size(space)
        require(
            numeric <= _MOST_NUMBERS,
            f"cmaes searches up to {_MOST_NUMBERS:,} numbers, not {numeric:,}; use cascade or pso",
        )
        require(self.batch != 1, "CMA-ES needs a batch of 2 or more")
        return replace(self, batch=self.batch or 4 + int(3 * math.log(max(numeric, 1))))

    def sampler(self, seed: int) -> "optuna.samplers.BaseSampler":
        from optuna.samplers import CmaEsSampler

        return CmaEsSampler(seed=seed, popsize=self.batch, warn_independent_sampling=False)

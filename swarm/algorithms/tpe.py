"""Optuna's tree-structured Parzen estimator, as a baseline."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from swarm.algorithms._optuna import OptunaAlgorithm
from swarm.space import Space

if TYPE_CHECKING:
    import optuna


@dataclass(frozen=True, kw_only=True)
class TPE(OptunaAlgorithm):
    """The tree-structured Parzen estimator, with Optuna's defaults.

    Args:
        batch: Candidates in flight. It is strongest with one, the default.
    """

    takes_raw_values = True

    def suited_to(self, space: Space, budget: int, objectives: int) -> "TPE":
        self.check_size(space)
        return replace(self, batch=self.batch or 1)

    def sampler(self, seed: int) -> "optuna.samplers.BaseSampler":
        from optuna.samplers import TPESampler

        return TPESampler(seed=seed)

"""Random search, the baseline that every other algorithm has to beat."""

from dataclasses import dataclass

from swarm.algorithms import Algorithm
from swarm.algorithms._context import Proposal, Proposals, SearchContext
from swarm.errors import require


@dataclass(frozen=True, kw_only=True)
class Random(Algorithm):
    """Random search: independent uniform draws.

    Args:
        batch: How many are drawn at a time.
    """

    batch: int = 16

    def __post_init__(self) -> None:
        require(self.batch >= 1, "batch must be 1 or more")

    def propose(self, context: SearchContext) -> Proposals:
        while True:
            yield Proposal(context.uniform(self.batch), "random")

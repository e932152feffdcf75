"""The optimisers. A module here that defines an `Algorithm` is available under its own name."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from swarm.plugins import plugin_named

if TYPE_CHECKING:
    from swarm.algorithms._arena import Arena, Proposals
    from swarm.space import Space


@dataclass(frozen=True, kw_only=True)
class Algorithm(ABC):
    """An optimiser's settings. Its state lives in the generator that `propose` returns."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def for_objective(self, *, least_squares: bool) -> "Algorithm":
        """Fill in the settings that depend on the kind of objective, or refuse it."""
        return self

    def suited_to(self, space: "Space", budget: int, objectives: int) -> "Algorithm":
        """Fill in the settings that depend on the problem, or refuse it with an `InputError`."""
        return self

    @abstractmethod
    def propose(self, arena: "Arena") -> "Proposals":
        """Ask and tell, without end: `scored = yield Proposal(points, move)`.

        Points have the shape (problems, candidates, dimensions) and lie in the unit cube. The
        search may move some before scoring them, so carry on from `scored.points`.
        """


def algorithm_named(name: str) -> type[Algorithm]:
    return plugin_named("algorithm", name, Algorithm)  # type: ignore[type-abstract]

"""The optimisers. A module here that defines an `Algorithm` is available under its own name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from swarm.errors import require
from swarm.plugins import load_plugin

if TYPE_CHECKING:
    from swarm.algorithms._context import Proposals, SearchContext
    from swarm.space import Space

_SMALLEST_SUBSWARM = 4


@dataclass(frozen=True, kw_only=True)
class Algorithm(ABC):
    """An optimiser. To write your own, give a subclass its settings as fields, and `propose`.

    The object holds only the settings. The state lives in the generator that `propose` returns.

    Attributes:
        size_setting: The field that holds the swarm's size, which `in_flight` sets.
        most_subswarms: Under `in_flight`, the search takes turns among up to this many generators,
            so that one slow evaluation holds up only its own.
    """

    size_setting: ClassVar[str] = "batch"
    most_subswarms: ClassVar[int] = 4

    @property
    def name(self) -> str:
        """What reports call it."""
        return type(self).__name__.lower()

    def suited_to(self, space: "Space", budget: int, objectives: int) -> "Algorithm":
        """Fill in the settings that depend on the problem, or refuse it with an `InputError`."""
        return self

    def subswarms(self, in_flight: int | None) -> int:
        """How many generators share the candidates that are in flight."""
        return min(max((in_flight or 0) // _SMALLEST_SUBSWARM, 1), self.most_subswarms)

    def with_in_flight(self, count: int) -> "Algorithm":
        """The same algorithm, at the size that keeps `count` candidates under evaluation."""
        require(hasattr(self, self.size_setting), f"{self.name} has no size for in_flight to set")
        size: dict[str, Any] = {self.size_setting: count // self.subswarms(count)}
        return replace(self, **size)

    def one_at_a_time(self, batch: int) -> "Algorithm":
        """The form that suits trials asked for singly. A model proposes `batch` at each fit."""
        return self

    @abstractmethod
    def propose(self, context: "SearchContext") -> "Proposals":
        """Ask and tell, without end: `scored = yield Proposal(points, move)`.

        Points have the shape (problems, candidates, dimensions) and lie in the unit cube. The
        search may move some before scoring them, so carry on from `scored.points`.
        """


def algorithm_named(name: str) -> type[Algorithm]:
    return load_plugin("algorithm", name, Algorithm)  # type: ignore[type-abstract]


def algorithm_from(settings: Mapping[str, Any], prefix: str = "algorithm") -> Algorithm:
    """From a `name` and plain values. Messages call the settings by `prefix`."""
    from swarm.validation import validated

    options = dict(settings)
    return validated(algorithm_named(options.pop("name", None)), options, prefix)

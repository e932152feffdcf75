"""The one interface through which the journal, tracking, progress and users watch a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from swarm.arrays import Params
from swarm.candidates.archive import Batch
from swarm.candidates.outcome import Outcome
from swarm.space import Space

if TYPE_CHECKING:
    from swarm.search.base import BaseSearch


@dataclass(slots=True)
class Evaluations:
    """Evaluations that have just ended: some `rows` of a `batch`.

    Attributes:
        first: The number, within the search, of the batch's first evaluation.
        outcomes: A function that returns each row's outcome. It is lazy, so counting rows is cheap.
        replayed: Whether they came from the journal, without a call of the objective.
    """

    space: Space
    batch: Batch
    first: int
    rows: Sequence[int]
    outcomes: Callable[[], Sequence[Outcome]]
    replayed: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def params(self) -> list[Params]:
        """The parameter values of each evaluation."""
        return self.space.rows(self.batch.codes[list(self.rows)])

    @property
    def values(self) -> list[Sequence[float]]:
        """Each evaluation's objective values: infinite if it failed, and estimated if pruned."""
        return [outcome.values for outcome in self.outcomes()]


class Callback:
    """An observer of a search. Override the methods that you need.

    They are called in the main process. An exception from one ends the search, with every
    finished evaluation in the journal.

    >>> import swarm
    >>> class Count(swarm.Callback):
    ...     def on_end(self, search, error):
    ...         print(len(search.result().history), "evaluations")
    >>> space = {"x": swarm.Float(0, 1)}
    >>> _ = swarm.minimize(lambda p: p["x"], space, budget=9, callbacks=[Count()])
    9 evaluations
    """

    def on_start(self, search: "BaseSearch") -> None:
        """Called before the first evaluation."""

    def on_evaluations(self, search: "BaseSearch", evaluations: Evaluations) -> None:
        """Called as evaluations end, which on several workers is in no fixed order."""

    def on_generation(self, search: "BaseSearch") -> None:
        """Called once a generation has been told to the algorithm, and is in `search.result()`."""

    def on_end(self, search: "BaseSearch", error: BaseException | None) -> None:
        """Called however the search ends, with the exception that ended it, if any."""

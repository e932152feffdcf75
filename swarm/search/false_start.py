"""Ending a search at once if its objective cannot work, before it spends the whole budget."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from swarm.candidates.outcome import Outcome
from swarm.errors import InputError, SearchError
from swarm.search.callbacks import Callback, Evaluations

if TYPE_CHECKING:
    from swarm.search.base import BaseSearch

# If half of the space fails, so many points in a row do so in one search of a thousand.
MAX_INITIAL_FAILURES = 10


class SetupError(InputError):
    """Raised by an objective that looks wrongly set up, such as a script that gives no number."""


class FalseStartGuard(Callback):
    """Ends a search in which nothing has succeeded, at a `SetupError` or after many failures.

    Once an evaluation has succeeded the objective is known to work, and any failure is survived.

    Args:
        limit: How many evaluations may fail before the first succeeds.
        setting: What the user calls that limit.
    """

    def __init__(self, limit: int, setting: str) -> None:
        self._limit, self._setting = limit, setting
        self._reasons: list[str] = []
        self.has_success = False

    def on_evaluations(self, search: "BaseSearch", evaluations: Evaluations) -> None:
        self.check(evaluations.outcomes(), replayed=evaluations.replayed)

    def check(self, outcomes: Sequence[Outcome], *, replayed: bool = False) -> None:
        """Take note of these outcomes. Raises `SearchError` if the search should end."""
        reasons = [o.detail.reason for o in outcomes if o.detail and o.detail.status == "failed"]
        self.has_success |= len(reasons) < len(outcomes)
        if self.has_success or replayed:
            return
        for reason in reasons:
            kind, _, cause = reason.partition(": ")
            if kind == SetupError.__name__:
                raise SearchError(cause)
        self._reasons += reasons
        if len(self._reasons) >= self._limit:
            raise SearchError(
                f"the first {len(self._reasons)} evaluations failed, the most that {self._setting}"
                f" allows; the first cause: {self._reasons[0]}"
            )

"""What a search shows on the console: a progress bar, and how much of it was replayed."""

import logging
import sys
from typing import Any

from swarm.search.base import BaseSearch
from swarm.search.callbacks import Callback, Evaluations

_log = logging.getLogger(__name__)


def progress_bar(name: str, total: int, shown: bool | None) -> Any:
    """A tqdm bar. Unless `shown` says otherwise, it appears on a terminal, after a second."""
    from tqdm import tqdm

    hidden, delay = (None, 1) if shown is None else (not shown, 0)
    return tqdm(desc=name, total=total, unit="eval", leave=False, disable=hidden, delay=delay)


def announce_replay(name: str, count: int) -> None:
    """Say how many evaluations the journal has answered for."""
    # A warning, since Python shows nothing less unless logging has been set up.
    _log.warning("%s: %d evaluations replayed from the journal", name, count)


class ProgressBar(Callback):
    """Counts evaluations on a bar."""

    def __init__(self, shown: bool | None) -> None:
        self._shown = shown

    @classmethod
    def if_visible(cls, shown: bool | None) -> list[Callback]:
        """A bar in a list, or an empty list where nobody would see it."""
        is_visible = sys.stderr and sys.stderr.isatty() if shown is None else shown
        return [cls(shown)] if is_visible else []

    def on_start(self, search: BaseSearch) -> None:
        total = search.plan.budget * (search.plan.problems or 1)
        self._bar = progress_bar(search.origin.name, total, self._shown)

    def on_evaluations(self, search: BaseSearch, evaluations: Evaluations) -> None:
        self._bar.update(len(evaluations))

    def on_end(self, search: BaseSearch, error: BaseException | None) -> None:
        self._bar.close()


class ReplayNotice(Callback):
    """Says how many evaluations were replayed: once new ones begin, and again if more were."""

    def __init__(self) -> None:
        self._replayed = self._announced = 0

    def on_evaluations(self, search: BaseSearch, evaluations: Evaluations) -> None:
        if evaluations.replayed:
            self._replayed += len(evaluations)
        elif self._replayed and not self._announced:
            self.on_end(search, None)

    def on_end(self, search: BaseSearch, error: BaseException | None) -> None:
        if self._replayed > self._announced:
            announce_replay(search.origin.name, self._replayed)
            self._announced = self._replayed

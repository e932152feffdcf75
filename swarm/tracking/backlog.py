"""Writes to a tracking server that go on in the background, the most urgent first."""

import itertools
import logging
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from queue import PriorityQueue

_THREADS = 2  # More would queue ahead of the search's own requests at a small server.
_LEAST_WAIT_SECONDS = 15  # Some 500 runs, so that a small study has all of its own.
_log = logging.getLogger(__name__)


class Backlog:
    """Writes that are still to be made. Each must handle its own errors."""

    def __init__(self) -> None:
        self._pool = futures.ThreadPoolExecutor(_THREADS, "swarm-tracking")
        self._writes: PriorityQueue[tuple[float, int, Callable[[], None]]] = PriorityQueue()
        self._arrivals = itertools.count()
        self._turns: list[futures.Future[None]] = []

    def add(self, order: float, write: Callable[[], None]) -> None:
        """Queue a write. The one with the lowest `order` goes next."""
        writes = self._writes
        writes.put((order, next(self._arrivals), write))
        self._turns.append(self._pool.submit(lambda: writes.get()[-1]()))

    def finish(self, seconds: float | None) -> None:
        """Wait up to `seconds` for the writes, or without limit, and drop those not begun."""
        turns, self._turns, self._writes = self._turns, [], PriorityQueue()
        try:
            futures.wait(turns, seconds)
        finally:  # Also after Ctrl-C, since Python would otherwise make them all before it exits.
            begun = [turn for turn in turns if not turn.cancel()]
        for turn in begun:
            turn.result()
        if dropped := len(turns) - len(begun):
            _log.info("%d evaluations have no run of their own yet; swarm ui sends them", dropped)


# One for the process, so that a search's writes go on during the next search.
BACKLOG = Backlog()


@contextmanager
def awaiting_backlog(share: float | None = None) -> Iterator[None]:
    """Wait for the backlog after the block: for this `share` of the block's time, or for all of it.

    After an error there is no wait.
    """
    started = time.monotonic()
    seconds: float | None = 0
    try:
        yield
        seconds = share and max(share * (time.monotonic() - started), _LEAST_WAIT_SECONDS)
    finally:
        BACKLOG.finish(seconds)

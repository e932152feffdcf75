"""Keeping a campaign's callbacks and its MLflow run informed."""

from collections.abc import Sequence

from swarm.errors import require
from swarm.optimize import Location
from swarm.search.base import BaseSearch
from swarm.search.callbacks import Callback, Evaluations
from swarm.tracking import Tracking


class Observers:
    """Callbacks that follow a campaign, whose search may end, go on or be set up anew."""

    def __init__(
        self, tracking: Location | bool | Tracking | None, callbacks: Sequence[Callback]
    ) -> None:
        for callback in callbacks:
            require(isinstance(callback, Callback), f"{callback!r} is not a swarm.Callback")
        self._tracking, self._callbacks = tracking, callbacks
        self._search: BaseSearch | None = None
        self._started: list[Callback] = []

    def update(self, search: BaseSearch, news: Sequence[Evaluations], *, is_done: bool) -> None:
        """Pass on the evaluations that have come in, starting and ending callbacks as needed."""
        if search is not self._search or (news and not self._started):
            self.end()
            self._start(search)
        for callback in self._started if news else ():
            for evaluations in news:
                callback.on_evaluations(search, evaluations)
            callback.on_generation(search)
        if is_done:
            self.end()

    def _start(self, search: BaseSearch) -> None:
        self._search, callbacks = search, list(self._callbacks)
        if self._tracking:
            from swarm.tracking.searches import Recorder

            callbacks.insert(0, Recorder(Tracking.of(self._tracking)))
        for callback in callbacks:
            callback.on_start(search)
            self._started.append(callback)

    def end(self, error: BaseException | None = None) -> None:
        """End the callbacks that have been started."""
        while self._search and self._started:
            self._started.pop(0).on_end(self._search, error)

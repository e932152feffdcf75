"""Sending a function's calls to other processes, and the pool of those on this machine."""

import pickle
import sys
import uuid
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Protocol

import cloudpickle

from swarm.errors import InputError, one_line
from swarm.workers import Call, LostCall
from swarm.workers.process import BUNDLE_SECONDS, PickledFunction, ProcessGroup

_CALLS_TO_PROVE = 100  # How many calls are timed before any are bundled.


class Pool(Protocol):
    """Other processes that take pickled calls, and give their replies as they end."""

    def submit(
        self, tag: Any, pickled: PickledFunction, arguments: bytes, timeout: float | None
    ) -> None: ...

    def take(self) -> tuple[Any, bytes | LostCall]: ...

    def close(self) -> None: ...


class PoolStream:
    """A `Stream` whose calls go to a pool. Calls that have proved very quick go in bundles, since
    a message costs more than they do."""

    def __init__(self, pool: Pool, function: Callable[..., Any], timeout: float | None) -> None:
        self._pool, self._function, self._timeout = pool, function, timeout
        self._ended: deque[tuple[Any, Any]] = deque()
        self._calls, self._seconds = 0, 0.0

    @cached_property
    def _pickled(self) -> PickledFunction:
        try:
            function = cloudpickle.dumps(self._function)
        except Exception as error:
            raise InputError(f"the objective cannot go to a worker ({one_line(error)})") from error
        own = [path for path in sys.path if not path.startswith((sys.prefix, sys.base_prefix))]
        return PickledFunction(uuid.uuid4().hex, function, str(Path.cwd()), own)

    def put(self, calls: Iterable[Call]) -> None:
        has_proved = self._calls >= _CALLS_TO_PROVE and not self._timeout
        size = BUNDLE_SECONDS / 10 * self._calls / (self._seconds + 1e-9) if has_proved else 1
        self._submit(list(calls), max(int(size), 1))

    def isolate_next_call(self) -> None:
        """Every call is."""

    def _submit(self, calls: list[Call], size: int) -> None:
        for start in range(0, len(calls), size):
            bundle = calls[start : start + size]
            arguments = cloudpickle.dumps([own for _, own in bundle])
            self._pool.submit(bundle, self._pickled, arguments, self._timeout)

    def take(self) -> tuple[Any, Any]:
        while not self._ended:
            bundle, reply = self._pool.take()
            if isinstance(reply, LostCall):  # Each call of a bundle is then tried alone.
                results = [reply] if len(bundle) == 1 else []
            elif isinstance(answer := pickle.loads(reply), BaseException):
                raise answer
            else:
                results, seconds = answer
                self._calls, self._seconds = self._calls + len(results), self._seconds + seconds
            self._ended += zip((tag for tag, _ in bundle), results, strict=False)
            self._submit(bundle[len(results) :], 1)
        return self._ended.popleft()


class LocalPool:
    """A pool of processes on this machine. A thread waits on each."""

    def __init__(self, count: int) -> None:
        self._processes, self._threads = ProcessGroup(), ThreadPoolExecutor(count)
        self._ended: SimpleQueue[tuple[Any, Future[bytes | LostCall]]] = SimpleQueue()

    def submit(
        self, tag: Any, pickled: PickledFunction, arguments: bytes, timeout: float | None
    ) -> None:
        future = self._threads.submit(self._processes.call, pickled, arguments, timeout)
        future.add_done_callback(lambda ended: self._ended.put((tag, ended)))

    def take(self) -> tuple[Any, bytes | LostCall]:
        tag, future = self._ended.get()
        return tag, future.result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._processes.close()
        self._threads.shutdown()

"""Sending a function's calls to other processes, and the pool of those on this machine."""

import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from queue import SimpleQueue
from typing import Any, Protocol

import cloudpickle

from swarm.errors import InputError, one_line
from swarm.workers import Call, Lost
from swarm.workers.process import Crew, Parcel


class Pool(Protocol):
    def submit(self, tag: Any, parcel: Parcel, arguments: bytes, timeout: float | None) -> None: ...

    def take(self) -> tuple[Any, bytes | Lost]: ...

    def close(self) -> None: ...


class Shipped:
    """A `Stream` whose calls go to a pool."""

    def __init__(self, pool: Pool, function: Callable[..., Any], timeout: float | None) -> None:
        self._pool, self._function, self._timeout = pool, function, timeout

    @cached_property
    def _parcel(self) -> Parcel:
        try:
            function = cloudpickle.dumps(self._function)
        except Exception as error:
            raise InputError(f"the objective cannot go to a worker ({one_line(error)})") from error
        return Parcel(uuid.uuid4().hex, function, os.getcwd(), sys.path[0])  # noqa: PTH109

    def put(self, calls: Iterable[Call]) -> None:
        for tag, arguments in calls:
            self._pool.submit(tag, self._parcel, cloudpickle.dumps(arguments), self._timeout)

    def take(self) -> tuple[Any, Any]:
        tag, reply = self._pool.take()
        if isinstance(reply, Lost):
            return tag, reply
        result, error = pickle.loads(reply)
        if error:
            raise error
        return tag, result


class LocalPool:
    """A thread waits on each process."""

    def __init__(self, count: int) -> None:
        self._crew, self._threads = Crew(), ThreadPoolExecutor(count)
        self._ended: SimpleQueue[tuple[Any, Future[bytes | Lost]]] = SimpleQueue()

    def submit(self, tag: Any, parcel: Parcel, arguments: bytes, timeout: float | None) -> None:
        future = self._threads.submit(self._crew.call, parcel, arguments, timeout)
        future.add_done_callback(lambda ended: self._ended.put((tag, ended)))

    def take(self) -> tuple[Any, bytes | Lost]:
        tag, future = self._ended.get()
        return tag, future.result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._crew.dismiss()
        self._threads.shutdown()

"""A pool on Dask distributed.

Each Dask worker makes its calls in processes of its own, so an objective that crashes or hangs
never costs the cluster a worker.
"""

import logging
import threading
import time
import uuid
from collections import deque
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from swarm.errors import InputError, SearchError, one_line
from swarm.extras import require_extra
from swarm.workers import LostCall
from swarm.workers.process import PickledFunction, ProcessGroup

require_extra("dask", needed_by="a cluster")

import distributed  # noqa: E402

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_CHECKS = 5  # By a worker, of whether its client is still there.
_SECONDS_BETWEEN_COUNTS = 1  # By the client, of the cluster's threads.
_log = logging.getLogger(__name__)


class _Call(NamedTuple):
    tag: Any
    pickled: PickledFunction
    arguments: bytes
    timeout: float | None


class Cluster:
    """A pool on Dask. A client that is given stays open, and one made here is closed."""

    def __init__(self, where: "str | distributed.Client") -> None:
        self._owns_client = isinstance(where, str)
        self._client: Any = _connected(where) if isinstance(where, str) else where
        self._name, self._delivered = uuid.uuid4().hex, ""
        self._waiting: deque[_Call] = deque()
        self._running: dict[Any, _Call] = {}
        self._ended: SimpleQueue[Any] = SimpleQueue()
        self._count_threads()
        if not self._threads:
            _log.warning("The Dask cluster has no worker yet; waiting for one.")

    def _count_threads(self) -> None:
        self._threads, self._counted_at = sum(self._client.nthreads().values()), time.monotonic()

    def submit(
        self, tag: Any, pickled: PickledFunction, arguments: bytes, timeout: float | None
    ) -> None:
        self._waiting.append(_Call(tag, pickled, arguments, timeout))

    def take(self) -> tuple[Any, bytes | LostCall]:
        try:
            while True:
                self._fill()
                with suppress(Empty):
                    future = self._ended.get(timeout=_SECONDS_BETWEEN_COUNTS)
                    call = self._running.pop(future)
                    if (reply := _reply_of(future)) is not None:
                        return call.tag, reply
                    self._delivered = ""  # That worker has joined since.
                    self._waiting.appendleft(call)
        except (CancelledError, OSError, distributed.client.ClosedClientError) as error:
            raise SearchError(f"the Dask cluster is gone ({one_line(error)[:120]})") from error

    def _fill(self) -> None:
        """One task a thread. Dask would queue further ones behind a call that may be long."""
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._count_threads()
        while self._waiting and len(self._running) < max(self._threads, 1):
            _, pickled, arguments, timeout = call = self._waiting.popleft()
            if pickled.key != self._delivered:
                self._deliver(pickled)
            task = (evaluate, self._name, pickled.key, arguments, timeout)
            future = self._client.submit(*task, pure=False)
            self._running[future] = call
            future.add_done_callback(self._ended.put)

    def _deliver(self, pickled: PickledFunction) -> None:
        """Dask's own scattering would not do: it drops replicas between batches and sends them
        again, and loses the data with the workers that hold it."""
        self._delivered = pickled.key
        holding = self._on_workers(_holds, self._name, pickled.key)
        if lacking := [address for address, holds in holding.items() if holds is False]:
            self._on_workers(_receive, self._name, self._client.id, pickled, workers=lacking)

    def _on_workers(self, *call: Any, **options: Any) -> dict[str, Any]:
        replies = self._client.run(*call, on_error="return", **options)
        for address, reply in replies.items():
            if isinstance(reply, Exception) and not isinstance(reply, OSError):  # Not just gone.
                raise SearchError(f"the Dask worker {address} is not usable ({one_line(reply)})")
        return dict(replies)

    def close(self) -> None:
        with suppress(OSError, CancelledError, SearchError):
            if self._client.status == "running":
                self._client.cancel(list(self._running))
                self._on_workers(_disconnect, self._name)
        if self._owns_client:
            self._client.close()


def _reply_of(future: Any) -> bytes | LostCall | None:
    try:
        return future.result()
    except distributed.KilledWorker:
        return LostCall("every Dask worker that it ran on died", transient=True)


def _connected(scheduler: str) -> "distributed.Client":
    is_file = scheduler.endswith(".json")
    where = {"scheduler_file" if is_file else "address": scheduler}
    try:
        if is_file:
            Path(scheduler).stat()  # Dask would wait for the file without end.
        return distributed.Client(**where, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        cause = one_line(error)[:120]
        raise InputError(f"cannot reach a Dask scheduler at {scheduler} ({cause})") from error


@dataclass
class _ClientState:
    """What a Dask worker keeps for one `Cluster`."""

    pickled: PickledFunction
    processes: ProcessGroup = field(default_factory=ProcessGroup)
    has_left: threading.Event = field(default_factory=threading.Event)


_CLIENTS: dict[str, _ClientState] = {}


def _holds(name: str, key: str) -> bool:
    return name in _CLIENTS and _CLIENTS[name].pickled.key == key


def _receive(name: str, client_id: str, pickled: PickledFunction, dask_worker: Any) -> None:
    if name not in _CLIENTS:
        _CLIENTS[name] = _ClientState(pickled)
        watch = (_CLIENTS[name], name, client_id, dask_worker)
        threading.Thread(target=_stay_with_client, args=watch, daemon=True).start()
    _CLIENTS[name].pickled = pickled


def _stay_with_client(state: _ClientState, name: str, client_id: str, worker: Any) -> None:
    """A client that is killed says no goodbye, so the scheduler is asked."""
    try:
        while not state.has_left.wait(_SECONDS_BETWEEN_CHECKS):
            if not worker.client.run_on_scheduler(_is_connected, client_id):
                break
    finally:
        del _CLIENTS[name]
        state.processes.close()


def _is_connected(client_id: str, dask_scheduler: Any) -> bool:
    return client_id in dask_scheduler.clients


def _disconnect(name: str) -> None:
    if name in _CLIENTS:
        _CLIENTS[name].has_left.set()


def evaluate(
    name: str, key: str, arguments: bytes, timeout: float | None
) -> bytes | LostCall | None:
    """The task that Dask's dashboard shows. None means that this worker lacks the function."""
    state = _CLIENTS.get(name)
    if not state or state.pickled.key != key:
        return None
    return state.processes.call(state.pickled, arguments, timeout)

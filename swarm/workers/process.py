"""Processes that make one call at a time, so that a crash or a hang has one culprit."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import cloudpickle

from swarm.errors import SearchError, one_line
from swarm.workers import LostCall

_MOST_CRASHES = 3  # A crash may be chance, so the call is made again.
_MOST_KILLS = 10  # A call that is killed every time has probably run out of memory.
_KILLS = {-1, -2, -9, -15}  # Exit codes after SIGHUP, SIGINT, SIGKILL and SIGTERM.
BUNDLE_SECONDS = 0.05  # After this, a worker hands the rest of a bundle of calls back.
_SECONDS_TO_EXIT = 5
_LOADED = b"loaded"
_STARTING = threading.Lock()


class PickledFunction(NamedTuple):
    """A pickled function, with the folders that its sender works in and imports from."""

    key: str
    function: bytes
    folder: str
    imports: list[str]


class ProcessGroup:
    """Worker processes: as many as there are calls at once. Any thread may call."""

    def __init__(self) -> None:
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._lock, self._closed = threading.Lock(), False

    def call(
        self, pickled: PickledFunction, arguments: bytes, timeout: float | None
    ) -> bytes | LostCall:
        """`arguments` are a pickled list, an entry a call. The reply is a pickled exception, or
        the results of the first of those calls and their seconds."""
        crashes = kills = 0
        while crashes < _MOST_CRASHES and kills < _MOST_KILLS:
            process, started = self._acquire(), time.perf_counter()
            try:
                return process.call(pickled, arguments, timeout)
            except TimeoutError:
                process.kill()
                return LostCall(f"timed out after {timeout:g} s", timeout or 0)
            except (EOFError, OSError):
                code = process.kill()
                kills, crashes = kills + (code in _KILLS), crashes + (code not in _KILLS)
            finally:
                self._release(process)
        cause = f"exit code {code}" if code >= 0 else str(signal.strsignal(-code)).lower()
        if process.holds != pickled.key:
            raise SearchError(f"worker processes die before they can start work ({cause})")
        reason = f"its process died {max(crashes, kills)} times ({cause})"
        return LostCall(reason, time.perf_counter() - started, transient=code in _KILLS)

    def _acquire(self) -> "_Process":
        with self._lock:
            if self._closed:
                raise SearchError("the workers were stopped")
            process = self._idle.pop() if self._idle else _Process()
            self._busy.add(process)
            return process

    def _release(self, process: "_Process") -> None:
        with self._lock:
            self._busy.remove(process)
            self._idle += [process] * process.is_usable

    def close(self) -> None:
        """Idle processes get to close their files. Busy ones are killed."""
        with self._lock:
            self._closed, idle, busy = True, list(self._idle), list(self._busy)
        for process in idle:
            process.connection.close()
        for process in busy:
            process.kill()
        for process in idle:
            process.kill(_SECONDS_TO_EXIT)


class _Process:
    def __init__(self) -> None:
        # loky starts fresh interpreters and needs no guard around the user's script. A fork would
        # hang XGBoost, LightGBM and torch.
        from loky.backend.context import LokyContext

        context = LokyContext()
        self.connection, theirs = context.Pipe()
        their_lifeline, self._lifeline = context.Pipe(duplex=False)
        self._child = context.Process(target=_serve, args=(theirs, their_lifeline), daemon=True)
        with _STARTING, theirs, their_lifeline:
            # A daemon, which a Dask worker is, may not have children unless it says otherwise.
            multiprocessing.current_process().daemon = False
            self._child.start()
        self.holds, self.is_usable, self._killing = "", True, threading.Lock()

    def call(self, pickled: PickledFunction, arguments: bytes, timeout: float | None) -> bytes:
        if self.holds != pickled.key:
            reply = self._exchange(pickled, None)
            if reply != _LOADED:
                return reply
            self.holds = pickled.key
        return self._exchange(arguments, timeout)

    def _exchange(self, request: PickledFunction | bytes, timeout: float | None) -> bytes:
        self.connection.send(request)
        if timeout and not self.connection.poll(timeout):
            raise TimeoutError
        return self.connection.recv_bytes()

    def kill(self, grace: float = 0.1) -> int:
        """End the process, and give its exit code."""
        with self._killing:
            self.is_usable = False
            self._child.join(grace)
            self._lifeline.close()
            self._child.terminate()
            self._child.join()
        return self._child.exitcode or 0


def _serve(connection: Connection, lifeline: Connection) -> None:
    _end_with(lifeline)
    multiprocessing.current_process().daemon = False
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on.
    function: Any = None
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            request = connection.recv()
            try:
                if isinstance(request, PickledFunction):
                    function = None  # Its data makes room for the next one's.
                    function, reply = _unpacked(request), _LOADED
                else:
                    reply = cloudpickle.dumps(_called(function, pickle.loads(request)))
            except SystemExit:
                raise
            except BaseException as error:
                reply = _pickled_error(error)
            del request
            connection.send_bytes(reply)


def _called(function: Any, bundle: list[Any]) -> tuple[list[Any], float]:
    """A bundle that turns out slow is cut short, and the rest is shared out again."""
    results, started = [], time.perf_counter()
    for arguments in bundle:
        results.append(function(*arguments))
        if (seconds := time.perf_counter() - started) > BUNDLE_SECONDS:
            break
    return results, seconds


def _unpacked(pickled: PickledFunction) -> Any:
    with contextlib.suppress(OSError):  # Another machine may not have the folder.
        os.chdir(pickled.folder)
    sys.path += [path for path in pickled.imports if path not in sys.path]
    try:
        return pickle.loads(pickled.function)
    except Exception as error:
        raise SearchError(f"a worker cannot load the objective ({one_line(error)})") from error


def _pickled_error(error: BaseException) -> bytes:
    error.add_note(f"In the worker:\n{traceback.format_exc()}")
    try:
        pickle.loads(reply := cloudpickle.dumps(error))
    except Exception:
        reply = cloudpickle.dumps(SearchError(one_line(error)))
    return reply


def _end_with(lifeline: Connection) -> None:
    """End this process when the other end closes, as it does when the parent dies in any way."""
    if sys.platform == "linux":
        import fcntl

        # The kernel does the killing, so it reaches C code that never returns to Python, and any
        # program that the objective has started.
        os.setpgid(0, 0)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        with contextlib.suppress(OSError):
            lifeline.poll(None)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

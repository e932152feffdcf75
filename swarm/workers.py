"""Running calls in this process or on local worker processes."""

import os
import pickle
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any, Self, TypeVar

from swarm.errors import InputError, SearchError, one_line, require

Returned = TypeVar("Returned")


class Workers:
    """A pool that several searches can share. With a count of one, calls run in this process.

    A function goes to each worker once, with whatever data it holds, however often it is called.
    """

    def __init__(self, count: int = 1) -> None:
        require(
            isinstance(count, Integral) and count >= 1,
            f"workers must be a whole number from 1 up, not {count!r}",
        )
        self.count = count
        self._pool: Any = None
        self._folder = Path()
        self._shipped: object = None
        self._shipments = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=error_type is not None)
            shutil.rmtree(self._folder, ignore_errors=True)
            self._pool = self._shipped = None

    def completed(
        self, function: Callable[..., Returned], calls: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Returned]]:
        """Yield each call's index and result as it finishes."""
        if self.count == 1 or not calls:
            for index, arguments in enumerate(calls):
                yield index, function(*arguments)
            return
        import cloudpickle

        pool, path = self._started(), self._ship(function)
        try:
            futures = {
                pool.submit(_call, path, cloudpickle.dumps(arguments)): index
                for index, arguments in enumerate(calls)
            }
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BrokenExecutor as error:
            raise SearchError("a worker process died: it crashed or ran out of memory") from error

    def map(
        self, function: Callable[..., Returned], calls: Sequence[tuple[Any, ...]]
    ) -> list[Returned]:
        results = dict(self.completed(function, calls))
        return [results[index] for index in range(len(calls))]

    def _started(self) -> Executor:
        if not self._pool:
            # loky starts fresh interpreters: a fork would hang XGBoost, LightGBM and torch.
            from loky import ProcessPoolExecutor

            self._folder = Path(tempfile.mkdtemp(prefix="swarm-workers-"))
            self._pool = ProcessPoolExecutor(
                self.count, initializer=_follow_parent, initargs=(os.getpid(), self._folder)
            )
        pool: Executor = self._pool
        return pool

    def _ship(self, function: object) -> Path:
        import cloudpickle

        if function is not self._shipped:
            try:
                payload = cloudpickle.dumps(function)
            except Exception as error:
                cause = one_line(error)
                raise InputError(f"the objective cannot go to a worker ({cause})") from error
            self._shipments += 1
            self._shipped = function
            (self._folder / str(self._shipments)).write_bytes(payload)
        return self._folder / str(self._shipments)


@lru_cache(maxsize=1)
def _received(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def _call(path: Path, arguments: bytes) -> Any:
    return _received(path)(*pickle.loads(arguments))


def _follow_parent(parent: int, folder: Path) -> None:
    """End this worker when its parent is gone, even by SIGKILL."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    if os.name == "posix":  # Elsewhere an orphan keeps its parent's id.
        threading.Thread(target=watch, daemon=True).start()

"""Where calls run: in this process, on local processes, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar

from swarm.errors import SearchError, SwarmError, require

if TYPE_CHECKING:
    from distributed import Client

    from swarm.workers.pool import Pool

Returned = TypeVar("Returned")
Call = tuple[Any, tuple[Any, ...]]


class LostCall(NamedTuple):
    """In place of the result of a call that crashed its process, or overran its time."""

    reason: str
    seconds: float = 0.0
    transient: bool = False


class Stream(Protocol):
    """Calls of one function. Each is a tag and its arguments, and they start in order."""

    def put(self, calls: Iterable[Call]) -> None: ...

    def take(self) -> tuple[Any, Any]:
        """Wait for any call to end, and give its tag and its result or `LostCall`."""

    def isolate_next_call(self) -> None:
        """Make the next call in another process, and all later ones too if it crashes that."""


class InProcess:
    """A `Stream` whose calls are made here, as their results are taken."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._waiting: deque[Call] = deque()
        self._isolated: Stream | None = None
        self._has_crashed, self._resources = False, ExitStack()

    def put(self, calls: Iterable[Call]) -> None:
        self._waiting += calls

    def take(self) -> tuple[Any, Any]:
        tag, arguments = self._waiting.popleft()
        if self._isolated:
            try:
                self._isolated.put([(tag, arguments)])
                _, result = self._isolated.take()
                self._has_crashed |= isinstance(result, LostCall)
                return tag, result
            except SwarmError:  # The function cannot go to another process.
                self._has_crashed = False
            finally:
                if not self._has_crashed:
                    self.close()
        return tag, self._function(*arguments)

    def isolate_next_call(self) -> None:
        workers = self._resources.enter_context(Workers(1, isolated=True))
        self._isolated = self._resources.enter_context(workers.stream(self._function))

    def close(self) -> None:
        self._isolated = None
        self._resources.close()


class Workers:
    """Processes that several searches can share, one after another.

    Use it in a `with`. A function goes to each worker once, with whatever data it holds.

    Args:
        where: A count of local processes, a Dask client, or a Dask scheduler's address or file.
        isolated: No call is made in this process, so that none can crash it.

    Raises:
        InputError: `where` is none of these, or the scheduler cannot be reached.
    """

    def __init__(self, where: "int | str | Client" = 1, *, isolated: bool = False) -> None:
        self._isolated = isolated
        self.is_cluster = isinstance(where, str) or hasattr(where, "scheduler_info")
        require(
            self.is_cluster or (isinstance(where, Integral) and int(where) >= 1),
            f"workers must be a whole number from 1 up or a Dask client, not {where!r}",
        )
        self._where: Any = where
        self._pool: Pool | None = None

    def __enter__(self) -> Self:
        if self.is_cluster:
            self._started()  # A wrong address is refused before any work.
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            pool, self._pool = self._pool, None
            pool.close()

    @contextmanager
    def stream(
        self, function: Callable[..., Any], timeout: float | None = None, *, whole: bool = False
    ) -> Iterator[Stream]:
        """Calls stay in this process where another would gain nothing: with one worker, or when
        they come one `whole` generation at a time. Only another process can be timed out."""
        if not (timeout or self.is_cluster or self._isolated) and (whole or self._where == 1):
            with closing(InProcess(function)) as stream:
                yield stream
            return
        from swarm.workers.pool import PoolStream

        try:
            yield PoolStream(self._started(), function, timeout)
        except BaseException:
            self.__exit__()
            raise

    def map(
        self, function: Callable[..., Returned], calls: Sequence[tuple[Any, ...]]
    ) -> list[Returned]:
        results = {}
        with self.stream(function) as stream:
            stream.put(enumerate(calls))
            for _ in calls:
                index, results[index] = stream.take()
                if isinstance(lost := results[index], LostCall):
                    raise SearchError(lost.reason)
        return [results[index] for index in range(len(calls))]

    def _started(self) -> "Pool":
        if not self._pool and self.is_cluster:
            from swarm.workers.cluster import Cluster

            self._pool = Cluster(self._where)
        elif not self._pool:
            from swarm.workers.pool import LocalPool

            self._pool = LocalPool(self._where)
        return self._pool

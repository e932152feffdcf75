"""What the tasks that use PyTorch share: its device and its threads."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

from swarm.errors import require

if TYPE_CHECKING:
    import torch

Device = Literal["auto", "cpu", "cuda"]
ThreadMap = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


def device_for(name: Device) -> "torch.device":
    """The device that `task.device` means. Raises `InputError` if CUDA is named but absent."""
    import torch

    has_cuda = name != "cpu" and torch.cuda.is_available()
    require(has_cuda or name != "cuda", "task.device=cuda, but PyTorch finds no CUDA device")
    return torch.device("cuda" if has_cuda else "cpu")


def cores() -> int:
    """How many cores this process may use, within any container's limit."""
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def thread_map(device: "torch.device", spare: int = 0) -> Iterator[ThreadMap]:
    """Give a parallel `map`. Each call keeps to one thread, so the cores change no result.

    `spare` further calls run at once, which lets a few long ones end together.
    """
    import torch

    def confined(work: Callable[[Any], Any], item: Any) -> Any:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # A dead unit's moments would decay into slow numbers.
        return work(item)

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(cores() + spare if device.type == "cpu" else 1) as pool:
            yield lambda work, items: list(pool.map(confined, itertools.repeat(work), items))
    finally:
        torch.set_num_threads(before)

"""PyTorch is an extra: whether it is there, and where it should run."""

import importlib.util
from typing import TYPE_CHECKING, Literal

from swarm.errors import require

if TYPE_CHECKING:
    import torch

Device = Literal["auto", "cpu", "cuda"]


def require_torch(task: str) -> None:
    require(
        importlib.util.find_spec("torch"),
        f'task={task} needs PyTorch: run pip install torch, or pip install ".[torch]" in the clone',
    )


def device_for(name: Device) -> "torch.device":
    import torch

    has_cuda = name != "cpu" and torch.cuda.is_available()
    require(has_cuda or name != "cuda", "task.device=cuda, but PyTorch finds no CUDA device")
    return torch.device("cuda" if has_cuda else "cpu")


def cores() -> int:
    """Those that this process may use, within any container's limit."""
    from joblib import cpu_count

    return int(cpu_count())

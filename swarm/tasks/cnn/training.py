"""Training several networks side by side, on the same batches in the same order."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from swarm.arrays import Array, Floats
from swarm.tasks._torch import ThreadMap
from swarm.tasks.cnn.network import Architecture, NetworkSettings, Weights, initial_weights
from swarm.tasks.cnn.stack import BETAS, EPSILON, NetworkStack, laid_out

_BLOCK = 16  # Steps in a CUDA graph, and between two updates of the average.
_AVERAGING = 8  # Higher forgets sooner: this averages over the last tenth of the training.
_CELLS_AT_ONCE = 2**20  # Bounds the temporary tensors on a CPU.
_CPU_STACK = 200_000  # Weights in one stack, which then about fills a core's cache.
_CPU_STACK_MEMBERS = 8  # Networks in one stack, so that there are stacks for several cores.
_CPU_WEIGHTS = 2**24  # Weights in training at once, which take under 500 MB.
_CUDA_WEIGHTS = 2**27  # The same on a GPU.


class TensorRows(NamedTuple):
    """Features and targets as float32 tensors on one device."""

    x: Tensor
    y: Tensor

    @classmethod
    def on(cls, device: torch.device, x: Array, y: Array) -> "TensorRows":
        return cls(
            *(torch.tensor(np.asarray(a), dtype=torch.float32, device=device) for a in (x, y))
        )


@dataclass(frozen=True)
class TrainingOptions:
    """The training settings that all networks share.

    Attributes:
        batch: Rows in a step.
        average: Score and keep a running mean of the recent weights.
        warm_up: Steps over which the learning rate rises, so that a high one kills no units.
        seed: Of the batches' order and of dropout.
    """

    batch: int
    average: bool
    warm_up: int = 0
    seed: int = 0


def memory_batches(
    architecture: Architecture, members: Sequence[NetworkSettings], device: torch.device
) -> list[slice]:
    """Cut the networks into slices that each fit in memory."""
    most = _CUDA_WEIGHTS if device.type == "cuda" else _CPU_WEIGHTS
    size = max(most // architecture.size(max(member.hidden for member in members)), 1)
    return [slice(start, start + size) for start in range(0, len(members), size)]


def predictions(stack: NetworkStack, x: Tensor) -> Tensor:
    """Predict any number of rows in bounded memory, with a row for each network."""
    cells = len(stack.widths) * max(stack.architecture.channels * x.shape[1], *stack.widths)
    rows = 1 + _CELLS_AT_ONCE * (64 if x.is_cuda else 1) // cells
    return torch.cat(
        [stack.predict(laid_out(stack.architecture, part)) for part in x.split(rows)], 1
    )


class _StackGroup:
    """The networks that train as one stack. `places` index them in the trainer's list."""

    def __init__(self, trainer: "ParallelTrainer", places: list[int]) -> None:
        members, device = [trainer.members[place] for place in places], trainer.device
        self.places, self._options = places, trainer.options
        self.stack = NetworkStack(
            trainer.architecture, [member.hidden for member in members], device
        )
        self.scored = self.stack
        if trainer.options.average:
            self.scored = NetworkStack(
                trainer.architecture, self.stack.widths, device, trainable=False
            )
        rates, _, dropouts, decays = np.array([member[:4] for member in members]).T[:, :, None]
        self._rates = rates
        self._decay = self._tensor(1 - rates * decays) if decays.any() else None
        self._dropout = self._tensor(dropouts[:, None]) if dropouts.any() else None
        self._graph: torch.cuda.CUDAGraph | None = None
        self._inputs: list[Tensor] = []

    def _tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.stack.params.device)

    @torch.inference_mode()
    def train(self, x: Tensor, y: Tensor, done: int) -> None:
        """Take a step for each batch, after `done` earlier ones."""
        steps = np.arange(done + 1, done + len(x) + 1)[:, None, None]
        pace = self._rates * np.minimum(steps / max(self._options.warm_up, 1), 1)
        # Adam's bias corrections and the rate fold into two numbers a step.
        pace /= 1 - BETAS[0] ** steps
        scale, offset = 1 / (pace * np.sqrt(1 - BETAS[1] ** steps)), EPSILON / pace
        inputs = [x, y, self._tensor(scale), self._tensor(offset)]
        noise = torch.Generator(x.device).manual_seed(self._options.seed + done)
        for start in range(0, len(x), _BLOCK):
            block = [part[start : start + _BLOCK] for part in inputs]
            count = len(block[0])
            if self._dropout is not None:
                shape = (count, 1, max(self.stack.widths), y.shape[1])
                draws = torch.rand(shape, generator=noise, device=x.device)
                block.append((draws >= self._dropout) / (1 - self._dropout))
            (self._replay if x.is_cuda and count == _BLOCK else self._steps)(*block)
            if self._options.average:
                share = min(_AVERAGING * count / (done + start + count), 1.0)
                self.scored.params.lerp_(self.stack.params, share)

    def _steps(self, x: Tensor, y: Tensor, scale: Tensor, offset: Tensor, *kept: Tensor) -> None:
        masks = kept[0].unbind() if kept else [None] * len(x)
        for batch in zip(
            x.unbind(), y.unbind(), masks, scale.unbind(), offset.unbind(), strict=True
        ):
            self.stack.backward(*batch[:3])
            self.stack.update(*batch[3:], self._decay)

    def _replay(self, *block: Tensor) -> None:
        """Take steps as a CUDA graph, since launching kernels costs more than running."""
        if self._graph is None:
            self._steps(*block)  # This also sets up what a capture may not.
            self._inputs, self._graph = [part.clone() for part in block], torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._steps(*self._inputs)
            return
        for fixed, part in zip(self._inputs, block, strict=True):
            fixed.copy_(part)
        self._graph.replay()


class ParallelTrainer:
    """Trains many networks at once, an epoch at a time, and can drop any between.

    `parallel_map` comes from `thread_map`. Results have an entry for every network.
    """

    def __init__(
        self,
        architecture: Architecture,
        members: Sequence[NetworkSettings],
        rows: TensorRows,
        options: TrainingOptions,
        parallel_map: ThreadMap,
    ) -> None:
        self.architecture, self.members, self.options = architecture, members, options
        self.device, self._rows, self._parallel_map = rows.x.device, rows, parallel_map
        self._order, self._steps = np.random.default_rng(options.seed), 0
        self._groups = self._grouped(range(len(members)))
        for group in self._groups:
            for row, place in enumerate(group.places):
                group.stack.load(row, initial_weights(architecture, members[place]))

    @property
    def running(self) -> list[int]:
        """The places of the networks that are still in training."""
        return sorted(place for group in self._groups for place in group.places)

    def _grouped(self, places: Iterable[int]) -> list[_StackGroup]:
        """Group like widths, so that little is padding. A GPU takes all at once."""
        waiting = sorted(places, key=lambda place: -self.members[place].hidden)
        most, groups = min(math.ceil(len(waiting) / 2), _CPU_STACK_MEMBERS), []
        while waiting:
            size = self.architecture.size(self.members[waiting[0]].hidden)
            count = min(max(_CPU_STACK // size, 1), most) if self.device.type == "cpu" else None
            groups.append(_StackGroup(self, waiting[:count]))
            del waiting[:count]
        return groups

    def keep(self, places: Sequence[int]) -> None:
        """Stop training all networks but these."""
        if len(places) == len(self.running):
            return
        former_rows = {
            place: (group, row) for group in self._groups for row, place in enumerate(group.places)
        }
        self._groups = self._grouped(places)
        for group in self._groups:
            for row, place in enumerate(group.places):
                former, former_row = former_rows[place]
                group.stack.copy_from(row, former.stack, former_row)
                group.scored.copy_from(row, former.scored, former_row)

    def train_epoch(self) -> None:
        """Take each running network once through the rows, in a new order."""
        (x, y), batch = self._rows, self.options.batch
        order = torch.from_numpy(self._order.permutation(len(y))).to(self.device)
        whole = len(y) // batch * batch
        cells = _CELLS_AT_ONCE * (16 if x.is_cuda else 1)
        span = _BLOCK * (1 + cells // (_BLOCK * batch * x.shape[1]))
        for rows in [*order[:whole].view(-1, batch).split(span), order[None, whole:]]:
            if rows.numel():
                batches = laid_out(self.architecture, x[rows]), y[rows]
                self._parallel_map(methodcaller("train", *batches, self._steps), self._groups)
                self._steps += len(rows)

    def errors(self, rows: TensorRows, power: int = 2) -> Floats:
        """Each network's mean of |error| to this power, or NaN if it was stopped."""

        def of(group: _StackGroup) -> Array:
            return (
                (predictions(group.scored, rows.x) - rows.y).abs().pow(power).mean(1).cpu().numpy()
            )

        errors = np.full(len(self.members), np.nan)
        for group, own in zip(self._groups, self._parallel_map(of, self._groups), strict=True):
            errors[group.places] = np.where(np.isnan(own), np.inf, own)
        return errors

    def weights(self, place: int) -> Weights:
        """The weights by which a running network is scored."""
        group = next(group for group in self._groups if place in group.places)
        return group.scored.weights(group.places.index(place))

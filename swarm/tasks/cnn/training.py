"""Training a cohort of networks side by side, on the same batches in the same order."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from swarm.arrays import Array, Floats
from swarm.tasks.cnn.network import Design, Member, Weights, first_weights
from swarm.tasks.cnn.stack import BETAS, EPSILON, Stack, laid_out
from swarm.torch_devices import Spread

_BLOCK = 16  # Steps in a CUDA graph, and between two updates of the average.
_AVERAGING = 8  # Higher forgets sooner: this averages over the last tenth of the training.
_CELLS_AT_ONCE = 2**20
# A stack is about the size of a core's cache, and a cohort takes under 500 MB.
_CPU_STACK, _CPU_STACK_MEMBERS, _CPU_COHORT, _CUDA_COHORT = 200_000, 8, 2**24, 2**27


class Samples(NamedTuple):
    x: Tensor
    y: Tensor

    @classmethod
    def on(cls, device: torch.device, x: Array, y: Array) -> "Samples":
        return cls(
            *(torch.tensor(np.asarray(a), dtype=torch.float32, device=device) for a in (x, y))
        )


@dataclass(frozen=True)
class Course:
    """With `average`, what is scored and kept is a running mean of the recent weights.

    The learning rate rises to its value over `warm_up` steps, so that a high one kills no units.
    """

    batch: int
    average: bool
    warm_up: int = 0
    seed: int = 0


def cohorts(design: Design, members: Sequence[Member], device: torch.device) -> list[slice]:
    """Runs of members that fit in memory together."""
    most = _CUDA_COHORT if device.type == "cuda" else _CPU_COHORT
    size = max(most // design.size(max(member.hidden for member in members)), 1)
    return [slice(start, start + size) for start in range(0, len(members), size)]


def predictions(stack: Stack, x: Tensor) -> Tensor:
    """A row for each network."""
    cells = len(stack.widths) * max(stack.design.channels * x.shape[1], *stack.widths)
    rows = 1 + _CELLS_AT_ONCE * (64 if x.is_cuda else 1) // cells
    return torch.cat([stack.predict(laid_out(stack.design, part)) for part in x.split(rows)], 1)


class _Team:
    """One stack in training. `places` are its members' among the cohort's."""

    def __init__(self, cohort: "Cohort", places: list[int]) -> None:
        members, device = [cohort.members[place] for place in places], cohort.device
        self.places, self._course = places, cohort.course
        self.stack = Stack(cohort.design, [member.hidden for member in members], device)
        self.scored = self.stack
        if cohort.course.average:
            self.scored = Stack(cohort.design, self.stack.widths, device, trainable=False)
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
        """A step for each batch, after `done` earlier ones."""
        steps = np.arange(done + 1, done + len(x) + 1)[:, None, None]
        pace = self._rates * np.minimum(steps / max(self._course.warm_up, 1), 1)
        pace /= 1 - BETAS[0] ** steps
        scale, offset = 1 / (pace * np.sqrt(1 - BETAS[1] ** steps)), EPSILON / pace
        inputs = [x, y, self._tensor(scale), self._tensor(offset)]
        noise = torch.Generator(x.device).manual_seed(self._course.seed + done)
        for start in range(0, len(x), _BLOCK):
            block = [part[start : start + _BLOCK] for part in inputs]
            count = len(block[0])
            if self._dropout is not None:
                shape = (count, 1, max(self.stack.widths), y.shape[1])
                draws = torch.rand(shape, generator=noise, device=x.device)
                block.append((draws >= self._dropout) / (1 - self._dropout))
            (self._replay if x.is_cuda and count == _BLOCK else self._steps)(*block)
            if self._course.average:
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
        """On CUDA a step's kernels take less time than launching them, so a graph does that."""
        if self._graph is None:
            self._steps(*block)  # This also sets up what a capture may not.
            self._inputs, self._graph = [part.clone() for part in block], torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._steps(*self._inputs)
            return
        for fixed, part in zip(self._inputs, block, strict=True):
            fixed.copy_(part)
        self._graph.replay()


class Cohort:
    """`spread` comes from `threads`. Arrays have an entry for every member, stopped or not."""

    def __init__(
        self,
        design: Design,
        members: Sequence[Member],
        rows: Samples,
        course: Course,
        spread: Spread,
    ) -> None:
        self.design, self.members, self.course = design, members, course
        self.device, self._rows, self._spread = rows.x.device, rows, spread
        self._order, self._steps = np.random.default_rng(course.seed), 0
        self._teams = self._teamed(range(len(members)))
        for team in self._teams:
            for row, place in enumerate(team.places):
                team.stack.load(row, first_weights(design, members[place]))

    @property
    def running(self) -> list[int]:
        return sorted(place for team in self._teams for place in team.places)

    def _teamed(self, places: Iterable[int]) -> list[_Team]:
        """Like widths go together, so that little is padding. A GPU takes all at once."""
        waiting = sorted(places, key=lambda place: -self.members[place].hidden)
        most, teams = min(math.ceil(len(waiting) / 2), _CPU_STACK_MEMBERS), []
        while waiting:
            size = self.design.size(self.members[waiting[0]].hidden)
            count = min(max(_CPU_STACK // size, 1), most) if self.device.type == "cpu" else None
            teams.append(_Team(self, waiting[:count]))
            del waiting[:count]
        return teams

    def keep(self, places: Sequence[int]) -> None:
        """Stop training the others."""
        if len(places) == len(self.running):
            return
        homes = {
            place: (team, row) for team in self._teams for row, place in enumerate(team.places)
        }
        self._teams = self._teamed(places)
        for team in self._teams:
            for row, place in enumerate(team.places):
                former, former_row = homes[place]
                team.stack.adopt(row, former.stack, former_row)
                team.scored.adopt(row, former.scored, former_row)

    def train_epoch(self) -> None:
        (x, y), batch = self._rows, self.course.batch
        order = torch.from_numpy(self._order.permutation(len(y))).to(self.device)
        whole = len(y) // batch * batch
        cells = _CELLS_AT_ONCE * (16 if x.is_cuda else 1)
        span = _BLOCK * (1 + cells // (_BLOCK * batch * x.shape[1]))
        for rows in [*order[:whole].view(-1, batch).split(span), order[None, whole:]]:
            if rows.numel():
                batches = laid_out(self.design, x[rows]), y[rows]
                self._spread(methodcaller("train", *batches, self._steps), self._teams)
                self._steps += len(rows)

    def errors(self, rows: Samples, power: int = 2) -> Floats:
        """The mean of |error| to this power; NaN for a member that has stopped."""

        def of(team: _Team) -> Array:
            return (
                (predictions(team.scored, rows.x) - rows.y).abs().pow(power).mean(1).cpu().numpy()
            )

        errors = np.full(len(self.members), np.nan)
        for team, own in zip(self._teams, self._spread(of, self._teams), strict=True):
            errors[team.places] = np.where(np.isnan(own), np.inf, own)
        return errors

    def weights(self, place: int) -> Weights:
        team = next(team for team in self._teams if place in team.places)
        return team.scored.weights(team.places.index(place))

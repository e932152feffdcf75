"""The search's objective: a short training, which near neighbours share and poor ones cut short."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from swarm.arrays import Array, Floats, Params, rows_of
from swarm.candidates.outcome import Score
from swarm.models.store import ModelStore
from swarm.search.objectives import GenerationObjective, SearchSoFar
from swarm.space import Space
from swarm.tasks._torch import thread_map
from swarm.tasks.unet.network import UNet, Weights, weights_of
from swarm.tasks.unet.settings import Hyperparameters
from swarm.tasks.unet.training import UNetTrainer

_SEED = 0  # Every candidate sees the same batches, so that only their settings differ.


class ShortTrainingResult(NamedTuple):
    """A candidate's loss or, if it was pruned, its forecast; its curve; and its last epoch."""

    value: float
    losses: Floats
    epoch: int


@dataclass(frozen=True)
class ShortTraining(GenerationObjective):
    """One minus the validation Dice after a short training.

    A candidate within `radius` of an earlier one takes that one's weights as they were after
    `shared` epochs. It trains only the rest, so that every candidate has had the same in all.
    If the search prunes, each epoch from then on is scored.
    """

    trainer: UNetTrainer
    store: ModelStore
    space: Space
    radius: float
    shared: int

    @property
    def swarm_key(self) -> list[Any]:
        return [self.store.key, self.trainer, self.radius, self.shared]

    def __call__(self, params: Mapping[str, Array], so_far: SearchSoFar) -> Score:
        candidates = rows_of(params)
        founders = [
            own
            for own, notes in zip(so_far.params, so_far.notes, strict=True)
            if not notes["inherited"]
        ]
        parents = [self._parent(candidate, founders) for candidate in candidates]
        with thread_map(self.trainer.device) as parallel_map:
            results = parallel_map(
                lambda pair: self._trained(so_far, *pair), zip(candidates, parents, strict=True)
            )
        values, curves, last_epochs = map(np.array, zip(*results, strict=True))
        inherited = np.array([parent is not None for parent in parents])
        notes = {"inherited": inherited, "epochs": last_epochs - self.shared * inherited}
        return Score(values, parts=dict(enumerate(curves.T)) if so_far.pruner else {}, notes=notes)

    def _parent(self, candidate: Params, founders: list[Params]) -> Params | None:
        if not (founders and self.shared):
            return None
        here, *points = self.space.locate(
            np.array([*map(self.space.encode, [candidate, *founders])])
        )
        distances = np.sqrt(np.mean((np.array(points) - here) ** 2, axis=1))
        return founders[distances.argmin()] if distances.min() <= self.radius else None

    def _trained(
        self, so_far: SearchSoFar, candidate: Params, parent: Params | None
    ) -> ShortTrainingResult:
        pruner, rivals, last = so_far.pruner, so_far.rivals, self.trainer.epochs
        first_scored = max(self.shared, 1) if pruner else last
        losses = np.full(last - first_scored + 1, np.nan)
        for epoch, network in self._epochs(candidate, parent):
            if epoch < first_scored:
                continue
            losses[epoch - first_scored] = loss = 1 - self.trainer.dice(network)
            if math.isnan(loss) or epoch == last:
                break
            if pruner and len(rivals.values) and pruner.prune(losses, rivals):
                return ShortTrainingResult(pruner.estimate(losses, rivals), losses, epoch)
        return ShortTrainingResult(loss, losses, epoch)

    def _epochs(self, candidate: Params, parent: Params | None) -> Iterator[tuple[int, UNet]]:
        """Yield the network after each epoch. An heir begins with the last that it inherits."""
        hyperparameters, done = Hyperparameters(**candidate), self.shared if parent else 0
        network = self.trainer.network(self._inherited_weights(parent) if parent else _SEED)
        if parent:
            yield done, network
        for epoch in self.trainer.train(network, hyperparameters, _SEED, done):
            if epoch == self.shared:
                self.store.put([self.trainer, hyperparameters, epoch], weights_of(network))
            yield epoch, network

    def _inherited_weights(self, parent: Params) -> Weights:
        """A journal may outlive the store. Training again gives the same weights."""
        if stored := self.store.get([self.trainer, Hyperparameters(**parent), self.shared]):
            return stored
        _, network = next(itertools.islice(self._epochs(parent, None), self.shared - 1, None))
        return weights_of(network)

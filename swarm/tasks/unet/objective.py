"""The search's objective: a short training on small images, which near neighbours share."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm.arrays import Array, Params, rows_of
from swarm.candidates.outcome import Score
from swarm.models.store import ModelStore
from swarm.search.objectives import GenerationObjective, SearchSoFar
from swarm.space import Space
from swarm.tasks._torch import thread_map
from swarm.tasks.unet.network import Weights, weights_of
from swarm.tasks.unet.training import Hyperparameters, UNetTrainer


@dataclass(frozen=True)
class ShortTraining(GenerationObjective):
    """A candidate within `radius` of an earlier one takes that one's weights as they were after
    `shared` epochs. It trains only the rest, so that every candidate has had the same in all."""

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
            p
            for p, notes in zip(so_far.params, so_far.notes, strict=True)
            if not notes["inherited"]
        ]
        parents = [self._parent(candidate, founders) for candidate in candidates]
        with thread_map(self.trainer.device) as parallel_map:
            dice = parallel_map(
                lambda pair: self._trained(*pair), zip(candidates, parents, strict=True)
            )
        inherited = np.array([parent is not None for parent in parents])
        notes = {"inherited": inherited, "epochs": self.trainer.epochs - self.shared * inherited}
        return Score(1 - np.array(dice), notes=notes)

    def _parent(self, candidate: Params, founders: list[Params]) -> Params | None:
        if not (founders and self.shared):
            return None
        here, *points = self.space.locate(
            np.array([*map(self.space.encode, [candidate, *founders])])
        )
        distances = np.sqrt(np.mean((np.array(points) - here) ** 2, axis=1))
        return founders[distances.argmin()] if distances.min() <= self.radius else None

    def _trained(self, candidate: Params, parent: Params | None) -> float:
        hyperparameters, done = Hyperparameters(**candidate), self.shared if parent else 0
        start = self._inherited_weights(Hyperparameters(**parent)) if parent else None
        for epoch, network in enumerate(self.trainer.train(hyperparameters, start, done), done + 1):
            if epoch == self.shared:
                self.store.put([self.trainer, hyperparameters, epoch], weights_of(network))
        return self.trainer.dice(network)

    def _inherited_weights(self, hyperparameters: Hyperparameters) -> Weights:
        """A journal may outlive the store. Training again gives the same weights."""
        label = [self.trainer, hyperparameters, self.shared]
        train = itertools.islice(self.trainer.train(hyperparameters), self.shared - 1, None)
        return self.store.get(label) or weights_of(next(train))

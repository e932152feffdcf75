"""The search's objective: a generation of networks, trained together and pruned."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from swarm.arrays import Array, Floats, rows_of
from swarm.candidates.outcome import Score
from swarm.search.objectives import GenerationObjective, SearchSoFar
from swarm.search.pruning import CurvePruner
from swarm.tasks._torch import device_for, thread_map
from swarm.tasks.cnn.inputs import NetworkInputs
from swarm.tasks.cnn.network import Architecture, NetworkSettings
from swarm.tasks.cnn.settings import CnnSettings
from swarm.tasks.cnn.training import ParallelTrainer, TensorRows, TrainingOptions, memory_batches

_FEWEST_COARSE_ROWS = 4000


def rungs(epochs: int) -> list[int]:
    """The epochs after which members are compared: 1, 2, 4 and so on, and the last."""
    return [*(2**power for power in range((epochs - 1).bit_length())), epochs]


@dataclass(frozen=True)
class CnnObjective(GenerationObjective):
    """The validation loss of each network of a generation, trained side by side."""

    inputs: NetworkInputs
    settings: CnnSettings

    @property
    def swarm_key(self) -> list[Any]:
        """Without the device, so that a search can move between machines."""
        own = ["front", "channels", "metric", "fixed", "batch", "average", "warm_up", "best_epoch"]
        own += ["epochs"]
        return [self.inputs, self.rows, *(getattr(self.settings, name) for name in own)]

    @property
    def pruner(self) -> CurvePruner | bool:
        return self.settings.race and CurvePruner(rungs(self.settings.epochs))

    @property
    def architecture(self) -> Architecture:
        return Architecture(
            self.inputs.fitted.x.shape[1], self.settings.front, self.settings.channels
        )

    @property
    def rows(self) -> int:
        """How many the coarse search trains on."""
        count = len(self.inputs.fitted.y)
        return min(max(round(self.settings.share * count), _FEWEST_COARSE_ROWS), count)

    @cached_property
    def _samples(self) -> tuple[TensorRows, TensorRows]:
        rng, device = np.random.default_rng(0), device_for(self.settings.device)
        parts = []
        for x, y in self.inputs.fitted, self.inputs.validation:
            rows = np.sort(rng.permutation(len(y))[: self.rows])
            parts.append(TensorRows.on(device, x[rows], y[rows]))
        return parts[0], parts[1]

    def __call__(self, params: Mapping[str, Array], so_far: SearchSoFar) -> Score:
        members = list(map(self.settings.member, rows_of(params)))
        parts = memory_batches(self.architecture, members, self._samples[0].x.device)
        trained = zip(*(self._trained(members[part], so_far) for part in parts), strict=True)
        values, curves, epochs = map(np.concatenate, trained)
        return Score(values, parts=dict(enumerate(curves.T)), notes={"epochs": epochs})

    def _trained(
        self, members: list[NetworkSettings], so_far: SearchSoFar
    ) -> tuple[Floats, Floats, Array]:
        """Each member's loss or forecast, its loss at each rung, and the epochs that it had."""
        settings, (fitted, validation) = self.settings, self._samples
        steps, variance = rungs(settings.epochs), float(validation.y.var(correction=0))
        values, epochs = np.full(len(members), np.inf), np.zeros(len(members), np.int64)
        curves = np.full((len(members), len(steps)), np.nan)
        with thread_map(fitted.x.device) as parallel_map:
            options = TrainingOptions(
                settings.batch_for(self.rows), settings.average, settings.warm_up
            )
            trainer = ParallelTrainer(self.architecture, members, fitted, options, parallel_map)
            for epoch in range(1, settings.epochs + 1):
                going = np.array(trainer.running)
                trainer.train_epoch()
                epochs[going] = epoch
                if epoch not in steps:
                    continue
                errors, rung = trainer.errors(validation, settings.power)[going], steps.index(epoch)
                now = settings.loss(errors, self.inputs.spread, variance)
                values[going] = np.minimum(values[going], now) if settings.best_epoch else now
                curves[going, rung] = values[going]
                stopping = ~np.isfinite(now)
                values[going[stopping]] = np.inf
                if (pruner := so_far.pruner) and epoch < settings.epochs:
                    rivals = so_far.rivals._replace(best_running=values.min())
                    for place, curve in enumerate(curves[going]):
                        if not stopping[place] and pruner.prune(curve, rivals):
                            values[going[place]] = pruner.estimate(curve, rivals)
                            stopping[place] = True
                if stopping.all():
                    break
                trainer.keep(going[~stopping].tolist())
        return values, curves, epochs

"""The search's objective: a generation of networks, trained together and raced."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from swarm.arrays import Array, Floats, rows_of
from swarm.candidates.outcome import Score
from swarm.search.racing import Heat, Past
from swarm.tasks._torch import device_for, thread_map
from swarm.tasks.cnn.inputs import NetworkInputs
from swarm.tasks.cnn.network import Architecture, NetworkSettings
from swarm.tasks.cnn.settings import CnnSettings
from swarm.tasks.cnn.training import ParallelTrainer, TensorRows, TrainingOptions, memory_batches

_FEWEST_COARSE_ROWS = 4000


def rungs(epochs: int) -> list[int]:
    """The epochs after which members are compared: 1, 2, 4 and so on, and the last."""
    return [*(2**power for power in range((epochs - 1).bit_length())), epochs]


def forecast(curves: Floats, epochs: list[int], last: int) -> Floats:
    """The loss at the last epoch, if every doubling gains as much again as the latest did.

    Real curves flatten, so this flatters most those that still fall fast: the low learning rates.
    """
    pace = curves[:, -1] / curves[:, -2]
    return curves[:, -1] * pace ** (np.log(last / epochs[-1]) / np.log(epochs[-1] / epochs[-2]))


@dataclass(frozen=True)
class Generation(Heat):
    inputs: NetworkInputs
    settings: CnnSettings

    @property
    def swarm_key(self) -> list[Any]:
        """Without the device, so that a search can move between machines."""
        own = ["front", "channels", "metric", "fixed", "batch", "average", "warm_up", "best_epoch"]
        own += ["epochs"]
        return [self.inputs, self.rows, *(getattr(self.settings, name) for name in own)]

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

    def __call__(self, params: Mapping[str, Array], past: Past) -> Score:
        members = list(map(self.settings.member, rows_of(params)))
        best = past.field.parts[0] if past.field else None
        parts = memory_batches(self.architecture, members, self._samples[0].x.device)
        raced = zip(*(self._raced(members[part], best) for part in parts), strict=True)
        values, curves, epochs = map(np.concatenate, raced)
        return Score(values, parts=dict(enumerate(curves.T)), notes={"epochs": epochs})

    def _raced(
        self, members: list[NetworkSettings], best: Floats | None
    ) -> tuple[Floats, Floats, Array]:
        """Each member's loss or forecast, its loss at each rung, and the epochs that it had.

        `best` has the losses of the best earlier finisher, by rung.
        """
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
                if settings.race and 0 < rung < len(steps) - 1:
                    hopes = forecast(curves[going, : rung + 1], steps[: rung + 1], settings.epochs)
                    bar = min(values.min(), np.inf if best is None else best[-1])
                    # A curve may stall before it falls, so keeping pace with the best is enough.
                    pace = bar if best is None else max(bar, best[rung])
                    behind = ~stopping & (hopes > bar) & (values[going] > pace)
                    values[going[behind]] = np.minimum(hopes, values[going])[behind]
                    stopping |= behind
                if stopping.all():
                    break
                trainer.keep(going[~stopping].tolist())
        return values, curves, epochs

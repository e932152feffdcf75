"""The final training: on all the fitted rows, for longer, and from several seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from swarm.arrays import Params
from swarm.data.dataset import Training
from swarm.errors import SearchError
from swarm.tasks._torch import device_for, thread_map
from swarm.tasks.cnn.inputs import NetworkInputs
from swarm.tasks.cnn.model import NetworkModel
from swarm.tasks.cnn.network import Architecture, NetworkSettings, Weights
from swarm.tasks.cnn.settings import CnnSettings
from swarm.tasks.cnn.training import ParallelTrainer, TensorRows, TrainingOptions, memory_batches

_TRAINING_LOSS_ROWS = 2000  # The sample on which the learning curves' training loss is measured.
# A gain must be this share of the loss to keep a training going.
_LEAST_GAIN = 1e-3
# A seed that validates this many times worse than the best is left out of the mean.
_MAX_LOSS_RATIO = 1.5


class TrainedModel(NamedTuple):
    """A final model, and its networks' training and validation losses by epoch."""

    model: NetworkModel
    curves: pd.DataFrame


@dataclass
class _Checkpoint:
    """A network's kept weights, and its losses on the training and validation rows by epoch."""

    weights: Weights | None = None
    loss: float = np.inf
    losses: list[tuple[float, float]] = field(default_factory=list)


def train_finals(
    training: Training,
    inputs: NetworkInputs,
    architecture: Architecture,
    choices: Sequence[Params],
    settings: CnnSettings,
) -> list[TrainedModel | None]:
    """Train a model for each choice of parameters. One is None if every seed diverged."""
    seeds, device = settings.final.seeds, device_for(settings.device)
    members = [settings.member(params, seed) for params in choices for seed in range(seeds)]
    samples = TensorRows.on(device, *inputs.fitted), TensorRows.on(device, *inputs.validation)
    checkpoints = [
        checkpoint
        for part in memory_batches(architecture, members, device)
        for checkpoint in _train_with_early_stopping(
            architecture, members[part], *samples, settings
        )
    ]
    finals: list[TrainedModel | None] = []
    for start in range(0, len(checkpoints), seeds):
        own = checkpoints[start : start + seeds]
        threshold = _MAX_LOSS_RATIO * min(checkpoint.loss for checkpoint in own)
        networks = [
            checkpoint.weights
            for checkpoint in own
            if checkpoint.weights and checkpoint.loss <= threshold
        ]
        scaling = (inputs.scaler, training.target, inputs.centre, inputs.spread)
        curves = pd.concat(
            settings.loss(
                pd.DataFrame(checkpoint.losses, columns=["training", "validation"]),
                inputs.spread,
                inputs.validation.y.var(),
            ).assign(epoch=range(1, len(checkpoint.losses) + 1), network=seed)
            for seed, checkpoint in enumerate(own)
        )
        model = NetworkModel(architecture, networks, training.encoder, *scaling)
        finals.append(TrainedModel(model, curves.reset_index(drop=True)) if networks else None)
    return finals


def require_trained(final: TrainedModel | None) -> TrainedModel:
    """Return the model, or raise a `SearchError` if its training diverged."""
    if final is None:
        raise SearchError("the final training diverged; lower the learning rate's range")
    return final


def _train_with_early_stopping(
    architecture: Architecture,
    members: Sequence[NetworkSettings],
    fitted: TensorRows,
    validation: TensorRows,
    settings: CnnSettings,
) -> list[_Checkpoint]:
    checkpoints, final = [_Checkpoint() for _ in members], settings.final
    sample = TensorRows(*(part[:: 1 + len(part) // _TRAINING_LOSS_ROWS] for part in fitted))
    patience = final.patience or np.inf
    options = TrainingOptions(settings.batch_for(len(fitted.y)), settings.average, settings.warm_up)
    threshold = np.full(len(members), np.inf)
    last_gain = np.zeros(len(members))
    with thread_map(fitted.x.device) as parallel_map:
        trainer = ParallelTrainer(architecture, members, fitted, options, parallel_map)
        for epoch in range(1, final.epochs + 1):
            trainer.train_epoch()
            own, held_out = (trainer.errors(rows, settings.power) for rows in (sample, validation))
            running = [place for place in trainer.running if np.isfinite(held_out[place])]
            for place in running:
                checkpoint = checkpoints[place]
                checkpoint.losses.append((own[place], held_out[place]))
                if held_out[place] < checkpoint.loss or not settings.best_epoch:
                    checkpoint.loss, checkpoint.weights = held_out[place], trainer.weights(place)
                if held_out[place] < threshold[place]:
                    threshold[place], last_gain[place] = (1 - _LEAST_GAIN) * held_out[place], epoch
            running = [place for place in running if epoch - last_gain[place] < patience]
            if not running:
                break
            trainer.keep(running)
    return checkpoints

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

_WATCHED_ROWS = 2000
# A gain must be this share of the loss to keep a training going.
_LEAST_GAIN = 1e-3
# A seed that validates this many times worse than the best is left out of the mean.
_DUD = 1.5


class TrainedModel(NamedTuple):
    model: NetworkModel
    curves: pd.DataFrame


@dataclass
class _Record:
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
    """For each choice, the model and its learning curves; None if every seed diverged."""
    seeds, device = settings.final.seeds, device_for(settings.device)
    members = [settings.member(params, seed) for params in choices for seed in range(seeds)]
    samples = TensorRows.on(device, *inputs.fitted), TensorRows.on(device, *inputs.validation)
    records = [
        record
        for part in memory_batches(architecture, members, device)
        for record in _trained(architecture, members[part], *samples, settings)
    ]
    finals: list[TrainedModel | None] = []
    for start in range(0, len(records), seeds):
        own = records[start : start + seeds]
        bar = _DUD * min(record.loss for record in own)
        networks = [record.weights for record in own if record.weights and record.loss <= bar]
        scaling = (inputs.scaler, training.target, inputs.centre, inputs.spread)
        curves = pd.concat(
            settings.loss(
                pd.DataFrame(record.losses, columns=["training", "validation"]),
                inputs.spread,
                inputs.validation.y.var(),
            ).assign(epoch=range(1, len(record.losses) + 1), network=seed)
            for seed, record in enumerate(own)
        )
        model = NetworkModel(architecture, networks, training.encoder, *scaling)
        finals.append(TrainedModel(model, curves.reset_index(drop=True)) if networks else None)
    return finals


def require_trained(final: TrainedModel | None) -> TrainedModel:
    if final is None:
        raise SearchError("the final training diverged; lower the learning rate's range")
    return final


def _trained(
    architecture: Architecture,
    members: Sequence[NetworkSettings],
    fitted: TensorRows,
    validation: TensorRows,
    settings: CnnSettings,
) -> list[_Record]:
    records, final = [_Record() for _ in members], settings.final
    watched = TensorRows(*(part[:: 1 + len(part) // _WATCHED_ROWS] for part in fitted))
    patience = final.patience or np.inf
    options = TrainingOptions(settings.batch_for(len(fitted.y)), settings.average, settings.warm_up)
    bar = np.full(len(members), np.inf)
    last_gain = np.zeros(len(members))
    with thread_map(fitted.x.device) as parallel_map:
        trainer = ParallelTrainer(architecture, members, fitted, options, parallel_map)
        for epoch in range(1, final.epochs + 1):
            trainer.train_epoch()
            own, unseen = (trainer.errors(rows, settings.power) for rows in (watched, validation))
            going = [place for place in trainer.running if np.isfinite(unseen[place])]
            for place in going:
                record = records[place]
                record.losses.append((own[place], unseen[place]))
                if unseen[place] < record.loss or not settings.best_epoch:
                    record.loss, record.weights = unseen[place], trainer.weights(place)
                if unseen[place] < bar[place]:
                    bar[place], last_gain[place] = (1 - _LEAST_GAIN) * unseen[place], epoch
            going = [place for place in going if epoch - last_gain[place] < patience]
            if not going:
                break
            trainer.keep(going)
    return records

"""Training jobs for the pruning benchmark: small networks on public tables, an epoch at a time.

The trainer is compiled, so that an epoch takes under a millisecond and every search of the
benchmark can train its networks for real.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import pandas as pd

TRAINING_ROWS = 800
VALIDATION_ROWS = 600
MOST_TEST_ROWS = 3000
MOST_COLUMNS = 48


class Rows(NamedTuple):
    """Scaled inputs, and targets: a column for each class, or one scaled number."""

    inputs: np.ndarray
    targets: np.ndarray


@cache
def load(table: str) -> tuple[Rows, Rows, Rows]:
    """The training, validation and test rows of a table in `$SWARM_DATA/tables`."""
    folder = Path(os.environ["SWARM_DATA"]) / "tables"
    ends = np.cumsum([TRAINING_ROWS, VALIDATION_ROWS, MOST_TEST_ROWS])
    frame = pd.read_csv(folder / f"{table}.csv.gz", nrows=ends[-1])
    target = frame.pop("target")
    inputs = pd.get_dummies(frame, dtype=float)
    inputs = inputs.loc[:, inputs[:TRAINING_ROWS].std() > 0].iloc[:, :MOST_COLUMNS]
    is_regression = pd.read_csv(folder / "index.csv", index_col=0).kind[table] == "regression"
    targets = _scaled(target.to_frame()) if is_regression else pd.get_dummies(target)
    arrays = [np.ascontiguousarray(part, np.float32) for part in (_scaled(inputs), targets)]
    train, validation, test = map(Rows, *(np.split(array, ends[:2]) for array in arrays))
    return train, validation, test


def _scaled(frame: pd.DataFrame) -> pd.DataFrame:
    train = frame[:TRAINING_ROWS]
    return ((frame - train.mean()) / train.std()).fillna(0).clip(-6, 6)


@dataclass(frozen=True)
class Job:
    """A network to tune on a table. The loss is cross-entropy, or half the squared error.

    Attributes:
        table: Its name in the folder of tables.
        optimizer: `adamw`, or `sgd` with momentum.
        counts: Whether the `last` epoch is the result, or the `best`.
        epochs: How long a full training is.
        is_regularised: The space has dropout, weight decay and a falling rate. Without them the
            networks that learn fastest overfit, and slow starters win.
    """

    table: str
    optimizer: str
    counts: str
    epochs: int = 30
    is_regularised: bool = True

    @property
    def ranges(self) -> dict[str, Any]:
        """For each setting its choices, or its bounds and whether its scale is logarithmic."""
        is_adam = self.optimizer == "adamw"
        ranges = {
            "rate": (1e-4, 1e-1, True) if is_adam else (1e-3, 1.0, True),
            "weight_decay": (1e-4, 1.0, True) if is_adam else (1e-6, 1e-1, True),
            "width": (8, 64, True),
            "depth": (1, 3, False),
            "dropout": (0.0, 0.5, False),
            "batch_size": (16, 256, True),
            "warmup": (0.0, 0.2, False),
            "schedule": ["constant", "cosine"],
        }
        bare = {"weight_decay": [0.0], "dropout": [0.0], "schedule": ["constant"]}
        return ranges if self.is_regularised else ranges | bare | {"warmup": (0.0, 0.5, False)}

    def losses(
        self, params: Mapping[str, Any], seed: int, on_test: bool = False
    ) -> Iterator[float]:
        """Train a network, and yield its loss on the validation or test rows after each epoch."""
        train, validation, test = load(self.table)
        random = np.random.default_rng(seed)
        hidden = [params["width"]] * params["depth"]
        sizes = np.array([train.inputs.shape[1], *hidden, train.targets.shape[1]])
        weights = np.concatenate(
            [
                random.uniform(-1, 1, (inputs + 1) * outputs) / np.sqrt(inputs)
                for inputs, outputs in pairwise(sizes)
            ],
            dtype=np.float32,
        )
        moments = np.zeros((2, len(weights)), np.float32)
        steps = TRAINING_ROWS // params["batch_size"]
        rates = _rates(params, steps * self.epochs).reshape(self.epochs, steps)
        # Each step takes its dropout mask from a random place in this one, which is far cheaper.
        kept = random.random(2 * params["batch_size"] * params["width"]) >= params["dropout"]
        mask = (kept / (1 - params["dropout"])).astype(np.float32)
        for epoch in range(self.epochs):
            order = random.permutation(TRAINING_ROWS)[: steps * params["batch_size"]]
            _train_epoch(
                weights,
                moments,
                sizes,
                train.inputs[order].reshape(steps, params["batch_size"], -1),
                train.targets[order].reshape(steps, params["batch_size"], -1),
                mask,
                random.integers(len(mask) // 2, size=(steps, params["depth"])),
                rates[epoch],
                np.float32(params["weight_decay"]),
                epoch * steps if self.optimizer == "adamw" else -1,
            )
            yield _loss(weights, sizes, *(test if on_test else validation))


def _rates(params: Mapping[str, Any], steps: int) -> np.ndarray:
    done = (np.arange(steps) + 0.5) / steps
    ramp = np.minimum(done / max(params["warmup"], 1e-9), 1)
    decay = (1 + np.cos(np.pi * done)) / 2 if params["schedule"] == "cosine" else 1.0
    return (params["rate"] * ramp * decay).astype(np.float32)


_compiled = numba.njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})


@_compiled
def _layers(flat, sizes):
    """Views of each layer's matrix, whose last row is the bias."""
    layers, start = [], 0
    for layer in range(len(sizes) - 1):
        end = start + (sizes[layer] + 1) * sizes[layer + 1]
        layers.append(flat[start:end].reshape(sizes[layer] + 1, sizes[layer + 1]))
        start = end
    return layers


@_compiled
def _forward(layers, inputs, mask, offsets):
    """The inputs and what each layer makes of them. Without offsets there is no dropout."""
    signals = [inputs]
    for number, layer in enumerate(layers):
        out, bias = signals[-1] @ layer[:-1], layer[-1]
        for row in range(len(out)):
            for unit in range(len(bias)):
                out[row, unit] += bias[unit]
        flat = out.ravel()
        if number < len(layers) - 1:
            for i in range(len(flat)):
                flat[i] = np.float32(0) if flat[i] < 0 else flat[i]
        if number < len(offsets):
            own = mask[offsets[number] :]
            for i in range(len(flat)):
                flat[i] *= own[i]
        signals.append(out)
    return signals


@_compiled
def _predict_in_place(outputs):
    """Turn the scores of classes into probabilities. A single column is a number, and stays."""
    if outputs.shape[1] > 1:
        for row in range(len(outputs)):
            top, total = outputs[row, 0], np.float32(0)
            for column in range(outputs.shape[1]):
                top = max(top, outputs[row, column])
            for column in range(outputs.shape[1]):
                outputs[row, column] = np.exp(max(outputs[row, column] - top, np.float32(-30)))
                total += outputs[row, column]
            for column in range(outputs.shape[1]):
                outputs[row, column] /= total
    return outputs


@_compiled
def _loss(weights, sizes, inputs, targets):
    predicted = _predict_in_place(_forward(_layers(weights, sizes), inputs, weights, sizes[:0])[-1])
    if targets.shape[1] == 1:
        return np.mean((predicted - targets).astype(np.float64) ** 2) / 2
    return -np.mean(np.log((predicted * targets).sum(axis=1)).astype(np.float64))


@_compiled
def _train_epoch(weights, moments, sizes, inputs, targets, mask, offsets, rates, decay, adam_steps):
    """A step for each batch: by AdamW after `adam_steps` earlier ones, or by SGD if that is -1."""
    gradient = np.empty_like(weights)
    layers, gradients = _layers(weights, sizes), _layers(gradient, sizes)
    for step, rate in enumerate(rates):
        signals = _forward(layers, inputs[step], mask, offsets[step])
        error = (_predict_in_place(signals[-1]) - targets[step]) / np.float32(inputs.shape[1])
        for number in range(len(layers) - 1, -1, -1):
            np.dot(signals[number].T, error, gradients[number][:-1])
            bias = gradients[number][-1]
            bias[:] = 0
            for row in range(len(error)):
                for unit in range(len(bias)):
                    bias[unit] += error[row, unit]
            if number:
                error = error @ layers[number][:-1].T
                flat, active, scale = (
                    error.ravel(),
                    signals[number].ravel(),
                    mask[offsets[step, number - 1] :],
                )
                for i in range(len(flat)):
                    flat[i] *= scale[i] * np.float32(active[i] > 0)
        if adam_steps < 0:
            _sgd(weights, gradient, moments[0], rate, decay)
        else:
            _adamw(weights, gradient, moments[0], moments[1], rate, decay, adam_steps + step + 1)


# Added to each gradient, since numbers that decay to almost nothing are very slow to multiply.
_TINY = np.float32(1e-12)


@_compiled
def _sgd(weights, gradient, velocity, rate, decay):
    for i in range(len(weights)):
        velocity[i] = np.float32(0.9) * velocity[i] + gradient[i] + decay * weights[i] + _TINY
        weights[i] -= rate * velocity[i]


@_compiled
def _adamw(weights, gradient, mean, square, rate, decay, step):
    size = np.float32(rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step))
    for i in range(len(weights)):
        slope = gradient[i] + _TINY
        mean[i] += np.float32(0.1) * (slope - mean[i])
        square[i] += np.float32(0.001) * (slope * slope - square[i])
        move = size * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
        weights[i] -= move + rate * decay * weights[i]


# The pruner was designed on the first five jobs alone.
DESIGN_JOBS = (
    Job("magic", "adamw", "last"),
    Job("california_housing", "sgd", "last"),
    Job("students_dropout", "adamw", "best"),
    Job("cpu_act", "adamw", "best"),
    Job("dry_bean", "sgd", "best"),
)
HELD_OUT_JOBS = (
    Job("spambase", "adamw", "last"),
    Job("bike_sharing", "adamw", "last"),
    Job("adult", "sgd", "last"),
    Job("king_county", "sgd", "best"),
    Job("space_ga", "adamw", "best"),
)
SLOW_STARTER_JOBS = tuple(
    Job(table, "adamw", "last", is_regularised=False)
    for table in ("heloc", "coupon", "health_insurance_hours", "wine_quality")
)

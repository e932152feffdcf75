"""What a network is: its layers, its settings and its first weights.

    pooled   Conv1d(1, channels, 3, padding=1), ReLU, mean over the features   (the source's)
    flat     the same, flattened, which keeps track of which feature is which
    plain    no convolution: a multilayer perceptron

Each goes on with Linear(., hidden), ReLU, Dropout and Linear(hidden, 1).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from swarm.arrays import Array

TAPS = 3  # The width of the convolution's kernel.
Weights = dict[str, Array]


@dataclass(frozen=True)
class Architecture:
    """The layers that all networks of a study share. Only the hidden width differs."""

    features: int
    front: Literal["flat", "pooled", "plain"] = "flat"
    channels: int = 8

    @property
    def inputs(self) -> int:
        """How many inputs the hidden layer has."""
        flat = self.channels * self.features
        return {"flat": flat, "pooled": self.channels, "plain": self.features}[self.front]

    def shapes(self, hidden: int) -> dict[str, tuple[int, int]]:
        """Each layer's shape. A kernel's row is a channel's taps and then its bias."""
        return {
            "kernel": (0 if self.front == "plain" else self.channels, TAPS + 1),
            "hidden": (hidden, self.inputs),
            "hidden_bias": (hidden, 1),
            "output": (1, hidden),
            "output_bias": (1, 1),
        }

    def size(self, hidden: int) -> int:
        """How many weights a network of this width has."""
        return sum(rows * columns for rows, columns in self.shapes(hidden).values())


class NetworkSettings(NamedTuple):
    """One network's hyperparameters. `kernel` replaces the taps that `seed` draws."""

    learning_rate: float = 1e-3
    hidden: int = 64
    dropout: float = 0.0
    weight_decay: float = 0.0
    seed: int = 0
    kernel: Sequence[float] | None = None


def initial_weights(architecture: Architecture, member: NetworkSettings) -> Weights:
    """Draw weights as PyTorch does. With one seed, a wider network extends a narrower."""
    fans = [TAPS, architecture.inputs, architecture.inputs, member.hidden, member.hidden]
    shapes = architecture.shapes(member.hidden)
    streams = np.random.default_rng(member.seed).spawn(len(shapes))
    weights = {
        name: (rng.uniform(-1, 1, shape) / fan**0.5).astype(np.float32)
        for (name, shape), fan, rng in zip(shapes.items(), fans, streams, strict=True)
    }
    if member.kernel is not None:
        weights["kernel"][:, :TAPS] = np.reshape(member.kernel, (-1, TAPS))
    return weights

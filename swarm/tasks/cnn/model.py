"""A mean of trained networks, with the preprocessing that goes with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from swarm.arrays import Floats
from swarm.data.features import Encoder
from swarm.data.prediction import TablePredictor
from swarm.data.scaling import Scaler
from swarm.data.target import Target
from swarm.formats import read_arrays, write_json
from swarm.tasks.cnn.network import Architecture, Weights
from swarm.tasks.cnn.stack import NetworkStack
from swarm.tasks.cnn.training import predictions

_WEIGHTS = "weights.npz"


@dataclass(frozen=True)
class NetworkModel(TablePredictor):
    """The model of `task=cnn`: the mean of its networks, in the target's own unit."""

    architecture: Architecture
    networks: Sequence[Weights]
    encoder: Encoder
    scaler: Scaler
    target: Target
    centre: float
    spread: float
    decimal: str | None = None

    def predict_encoded(self, features: Floats) -> Floats:
        widths = [len(weights["hidden"]) for weights in self.networks]
        stack = NetworkStack(self.architecture, widths, torch.device("cpu"), trainable=False)
        for place, weights in enumerate(self.networks):
            stack.load(place, weights)
        each = predictions(stack, torch.tensor(self.scaler(features), dtype=torch.float32))
        return self.centre + self.spread * each.numpy().mean(axis=0, dtype=float)

    def save(self, folder: Path) -> None:
        """Write model.json, and the networks' weights as arrays."""
        about = {name: part for name, part in vars(self).items() if name != "networks"}
        about |= {name: vars(about[name]) for name in ("target", "scaler")}
        about |= {"design": vars(about.pop("architecture")), "task": "cnn"}
        write_json(folder / "model.json", about, "model")
        layers: Any = {n: np.stack([own[n] for own in self.networks]) for n in self.networks[0]}
        np.savez(folder / _WEIGHTS, **layers)

    @classmethod
    def load(cls, folder: Path, stored: Mapping[str, Any]) -> "NetworkModel":
        """Rebuild a model from its folder and the content of its model.json."""
        layers = read_arrays(folder / _WEIGHTS)
        return cls(
            Architecture(**stored["design"]),
            [dict(zip(layers, own, strict=True)) for own in zip(*layers.values(), strict=True)],
            Encoder.from_json(stored["encoder"]),
            Scaler.from_json(stored["scaler"]),
            Target(**stored["target"]),
            *(stored[name] for name in ("centre", "spread", "decimal")),
        )

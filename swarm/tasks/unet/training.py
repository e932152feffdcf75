"""Training one U-Net."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from swarm.images.collection import ImageSubset
from swarm.images.pixels import Size
from swarm.tasks.unet.network import DilatedUNet, Weights, as_tensor, build_network, weights_of

_WARM_UP = 0.05  # The share of a training over which the learning rate rises.
_COOL_DOWN = 0.4  # The share at its end over which the rate falls to zero.
_BATCHES_A_READ = 16  # Bounds the images in memory.


class Hyperparameters(NamedTuple):
    """What may differ between two trainings: Adam's settings and the seed."""

    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    seed: int = 0


@dataclass(frozen=True)
class UNetTrainer:
    """Trains U-Nets of one width on given images, for a given number of epochs."""

    training: ImageSubset
    validation: ImageSubset
    size: Size
    channels: int
    batch: int
    epochs: int
    device: torch.device

    @property
    def swarm_key(self) -> list[object]:
        """What decides the weights, less the device and folder, so a run can move."""
        counts = [len(self.training), len(self.validation)]
        return [*counts, self.size, self.channels, self.batch, self.epochs]

    def train(
        self, hyperparameters: Hyperparameters, start: Weights | None = None, done: int = 0
    ) -> Iterator[DilatedUNet]:
        """Yield the network after each epoch. `start` has had `done` epochs already.

        The learning rate follows a trapezoid: a linear warm-up, a plateau and a linear decay.
        """
        network = build_network(self.channels, self.device, start or hyperparameters.seed)
        rate, decay = hyperparameters.learning_rate, hyperparameters.weight_decay
        optimiser = torch.optim.Adam(network.parameters(), rate, weight_decay=decay, fused=True)
        steps = math.ceil(len(self.training) / self.batch)
        for epoch in range(done, self.epochs):
            rng = np.random.default_rng([hyperparameters.seed, epoch])
            network.train()
            for step, (images, masks) in enumerate(self._batches(self.training, rng), 1):
                progress = (epoch + (step - 0.5) / steps) / self.epochs
                rate_factor = min(progress / _WARM_UP, 1, (1 - progress) / _COOL_DOWN)
                optimiser.param_groups[0]["lr"] = rate * rate_factor
                images, masks = _augmented(images, masks, self.size, rng)
                with _halved_precision(self.device):
                    logits = network(images)
                optimiser.zero_grad()
                _loss(logits, masks).backward()
                optimiser.step()
            yield network.eval()

    @torch.inference_mode()
    def dice(self, network: DilatedUNet) -> float:
        """The mean Dice over the validation images, or NaN if the network has diverged."""
        total = 0.0
        for images, masks in self._batches(self.validation, None):
            shape = (self.size.height, self.size.width)
            with _halved_precision(self.device):
                logits = network(functional.interpolate(images, shape, mode="area"))
            found = functional.interpolate(logits, masks.shape[2:], mode="bilinear") > 0
            truth = masks > 0.5
            both = (found & truth).sum((1, 2, 3))
            sizes = found.sum((1, 2, 3)) + truth.sum((1, 2, 3))
            nan_if_diverged = 0 * logits.sum()
            total += float(torch.where(sizes > 0, 2 * both / sizes, 1).sum() + nan_if_diverged)
        return total / len(self.validation)

    def best(
        self, hyperparameters: Hyperparameters, patience: int | None
    ) -> tuple[Weights | None, list[float]]:
        """Train with early stopping. Return the best weights, and each epoch's Dice."""
        best, curve = None, []
        for network in self.train(hyperparameters):
            curve.append(self.dice(network))
            if math.isnan(curve[-1]):
                break
            if curve[-1] == max(curve):
                best = weights_of(network)
            if patience and len(curve) - 1 - int(np.argmax(curve)) >= patience:
                break
        return best, curve

    def _batches(
        self, subset: ImageSubset, rng: np.random.Generator | None
    ) -> Iterator[tuple[Tensor, Tensor]]:
        order = rng.permutation(len(subset)) if rng else np.arange(len(subset))
        for start in range(0, len(order), self.batch * _BATCHES_A_READ):
            rows = order[start : start + self.batch * _BATCHES_A_READ]
            images, masks = subset.images(rows), subset.masks(rows)
            for first in range(0, len(rows), self.batch):
                own = slice(first, first + self.batch)
                halved = masks[own, None, ::2, ::2].view(np.uint8) + masks[own, None, 1::2, 1::2]
                yield as_tensor(images[own], self.device), torch.tensor(halved).to(self.device) / 2


def _halved_precision(device: torch.device) -> torch.autocast:
    """Autocast to bfloat16 where it is native. Elsewhere it would be slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def _augmented(
    images: Tensor, masks: Tensor, size: Size, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Turn, flip, zoom, shift and recolour a batch. Masks come back at the logits' size."""
    count = len(images)
    angle, flip = rng.uniform(0, 2 * np.pi, count), rng.choice([-1, 1], count)
    zoom = np.exp(rng.uniform(-0.55, 0.3, count))
    cos, sin, aspect = zoom * np.cos(angle), zoom * np.sin(angle), size.height / size.width
    shifts = rng.uniform(-0.12, 0.12, (2, count))
    moves = [[flip * cos, -sin * aspect, shifts[0]], [flip * sin / aspect, cos, shifts[1]]]
    colours = np.exp(rng.normal(0, 0.1, (count, 1)) + rng.normal(0, 0.04, (count, 3)))
    contrast = np.exp(rng.normal(0, 0.15, (count, 1)))
    theta, gain, stretch = (
        torch.tensor(values, dtype=torch.float32, device=images.device)
        for values in (
            np.transpose(moves, (2, 0, 1)),
            colours[..., None, None],
            contrast[..., None, None],
        )
    )

    def moved(pixels: Tensor, height: int, width: int) -> Tensor:
        grid = functional.affine_grid(theta, [count, 1, height, width], align_corners=False)
        return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)

    images = moved(images, size.height, size.width)
    mean = images.mean((2, 3), keepdim=True)
    halves = (-(-side // 2) for side in (size.height, size.width))
    return (gain * torch.lerp(mean, images, stretch)).clamp_(0, 1), moved(masks, *halves)


def _loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy, and each image's soft Jaccard, under which a small lesion counts in full."""
    found = logits.sigmoid()
    both = (found * masks).sum((1, 2, 3))
    jaccard = (both + 1) / ((found + masks).sum((1, 2, 3)) - both + 1)
    return functional.binary_cross_entropy_with_logits(logits, masks) + 1 - jaccard.mean()

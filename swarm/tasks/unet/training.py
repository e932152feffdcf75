"""Training one U-Net."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from swarm.fingerprint import fingerprint
from swarm.formats import read_arrays
from swarm.images.collection import ImageSubset
from swarm.images.pixels import Size
from swarm.tasks.unet.augmentation import augmented
from swarm.tasks.unet.network import (
    UNet,
    UNetArchitecture,
    Weights,
    as_tensor,
    on_device,
    weights_of,
)
from swarm.tasks.unet.resnet import ResNetUNet
from swarm.tasks.unet.settings import Augmentation, Hyperparameters

_WARM_UP = 0.05  # The share of a training over which the learning rate rises.
_BATCHES_A_READ = 16  # Bounds the images in memory.
_ADAMW_DECAY = 0.05  # The usual figure for fine-tuning.
_ADAMW_BETAS = (0.9, 0.99)  # A training of a thousand steps needs a shorter memory than 0.999.


class FittedNetwork(NamedTuple):
    """A trained network's weights, their validation Dice, and the epoch that they are from."""

    weights: Weights
    dice: float
    epoch: int


@dataclass(frozen=True)
class UNetTrainer:
    """Trains U-Nets of one architecture on given images, for a given number of epochs.

    Attributes:
        encoder_file: Holds the encoder's pretrained weights, if there is an encoder.
        cool_down: The share at the end of a training over which the rate falls to zero.
    """

    training: ImageSubset
    validation: ImageSubset
    size: Size
    architecture: UNetArchitecture
    encoder_file: Path | None
    batch: int
    epochs: int
    cool_down: float
    device: torch.device
    augmentation: Augmentation

    @cached_property
    def swarm_key(self) -> list[object]:
        """What decides the weights, less the device and folder, so a run can move."""
        data = [len(self.training), len(self.validation), self.size]
        network = [self.architecture, fingerprint(self._encoder_weights())]
        return [*data, *network, self.batch, self.epochs, self.cool_down, self.augmentation]

    def _encoder_weights(self) -> Weights | None:
        return read_arrays(self.encoder_file) if self.encoder_file else None

    def network(self, start: Weights | int) -> UNet:
        """A network on the device: one with these weights, or an untrained one from this seed."""
        if isinstance(start, int):
            network = self.architecture.untrained(start, self._encoder_weights())
        else:
            network = self.architecture.trained(start)
        return on_device(network, self.device).eval()

    def train(
        self, network: UNet, hyperparameters: Hyperparameters, seed: int, done: int = 0
    ) -> Iterator[int]:
        """Train a network that has had `done` epochs, and yield each epoch's number as it ends.

        The learning rate follows a trapezoid: a linear warm-up, a plateau and a linear decay.
        """
        optimiser = _optimiser(network, hyperparameters)
        peaks = [group["lr"] for group in optimiser.param_groups]
        steps = math.ceil(len(self.training) / self.batch)
        amount = self.augmentation.scaled(hyperparameters.augmentation)
        for epoch in range(done, self.epochs):
            rng = np.random.default_rng([seed, epoch])
            network.train()
            for step, batch in enumerate(self._batches(self.training, rng), 1):
                progress = (epoch + (step - 0.5) / steps) / self.epochs
                rate_factor = min(progress / _WARM_UP, 1, (1 - progress) / self.cool_down)
                for group, peak in zip(optimiser.param_groups, peaks, strict=True):
                    group["lr"] = peak * rate_factor
                images, masks = augmented(*batch, self.size, amount, rng)
                with _halved_precision(self.device):
                    logits = network(images)
                optimiser.zero_grad()
                _loss(logits, masks, hyperparameters.jaccard_weight).backward()
                optimiser.step()
            network.eval()
            yield epoch + 1

    @torch.inference_mode()
    def dice(self, network: UNet) -> float:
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

    def fit(
        self, hyperparameters: Hyperparameters, seed: int, keep_best: bool, patience: int | None
    ) -> FittedNetwork | None:
        """Train a network in full, and return None if it diverges before it is first scored.

        With `keep_best`, it is scored after every epoch, and stops after `patience` without a gain.
        """
        network, best = self.network(seed), None
        for epoch in self.train(network, hyperparameters, seed):
            if not keep_best and epoch < self.epochs:
                continue
            if math.isnan(dice := self.dice(network)):
                break
            if not best or dice > best.dice:
                best = FittedNetwork(weights_of(network), dice, epoch)
            if patience and epoch - best.epoch >= patience:
                break
        return best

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


def _optimiser(network: UNet, hyperparameters: Hyperparameters) -> torch.optim.Optimizer:
    if not isinstance(network, ResNetUNet):
        rate, decay = hyperparameters.learning_rate, hyperparameters.weight_decay
        return torch.optim.Adam(network.parameters(), rate, weight_decay=decay, fused=True)
    decoder = [*network.decoder.parameters(), *network.head.parameters()]
    groups = [
        {"params": network.encoder.parameters(), "lr": hyperparameters.encoder_rate},
        {"params": decoder, "lr": hyperparameters.decoder_rate},
    ]
    return torch.optim.AdamW(groups, betas=_ADAMW_BETAS, weight_decay=_ADAMW_DECAY, fused=True)


def _halved_precision(device: torch.device) -> torch.autocast:
    """Autocast to bfloat16 where it is native. Elsewhere it would be slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def _loss(logits: Tensor, masks: Tensor, jaccard_weight: float) -> Tensor:
    """Cross-entropy, and each image's soft Jaccard, under which a small lesion counts in full."""
    found = logits.sigmoid()
    both = (found * masks).sum((1, 2, 3))
    jaccard = (both + 1) / ((found + masks).sum((1, 2, 3)) - both + 1)
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, masks)
    return cross_entropy + jaccard_weight * (1 - jaccard.mean())

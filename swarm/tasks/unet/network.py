"""A small U-Net with dilated convolutions, and a trained one as a member of an ensemble."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from swarm.arrays import Array

Weights = Mapping[str, Array]
_FLIPS = ((), (2,), (3,), (2, 3))
_AT_ONCE = 8  # Images in one forward pass, each in its four flips.


def _layer(
    inputs: int, outputs: int, stride: int = 1, dilation: int = 1, side: int = 3
) -> nn.Sequential:
    padding = dilation * (side // 2)
    convolution = nn.Conv2d(inputs, outputs, side, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class DilatedUNet(nn.Module):
    """A U-Net of three halvings, with a dilated middle that sees the whole image."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        one, two, four = channels, 2 * channels, 4 * channels
        self.down = nn.ModuleList(
            [
                _layer(8, one, stride=2),
                nn.Sequential(_layer(one, two, stride=2), _layer(two, two)),
                nn.Sequential(_layer(two, four, stride=2), _layer(four, four)),
            ]
        )
        self.middle = nn.ModuleList(_layer(four, four, dilation=gap) for gap in (2, 4, 2))
        self.narrow = nn.ModuleList([_layer(four, two, side=1), _layer(two, one, side=1)])
        self.up = nn.ModuleList([_layer(two, two), _layer(one, one)])
        self.head = nn.Conv2d(one, 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        """Logits at half the size, for RGB from 0 to 1."""
        x, skips = _with_context(images), []
        for stage in self.down:
            skips.append(x := stage(x))
        for layer in self.middle:
            x = x + layer(x)
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            x = up(functional.interpolate(narrow(x), skip.shape[2:]) + skip)
        return self.head(x).float()


def _with_context(images: Tensor) -> Tensor:
    """Stack the colours, the same standardised by image, and each pixel's position."""
    count, _, height, width = images.shape
    sample = images[:, :, ::4, ::4]
    mean, spread = sample.mean((2, 3), keepdim=True), sample.std((2, 3), keepdim=True)
    y, x = (torch.linspace(-1, 1, side, device=images.device) ** 2 for side in (height, width))
    places = torch.stack(torch.broadcast_tensors(x[None], y[:, None])).expand(count, -1, -1, -1)
    layers = [4 * (images - 0.6), (images - mean) / (spread + 0.02), places]
    return torch.cat(layers, 1).contiguous(memory_format=torch.channels_last)


def build_network(channels: int, device: torch.device, start: Weights | int) -> DilatedUNet:
    """Build a network from weights, or by He initialisation from a seed.

    PyTorch's global generator is left untouched.
    """
    with torch.device("meta"):
        network = DilatedUNet(channels)
    network.to_empty(device="cpu")
    if isinstance(start, int):
        generator = torch.Generator().manual_seed(start)
        for module in network.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, generator=generator)
            elif isinstance(module, nn.BatchNorm2d):
                module.reset_parameters()
        network.head.weight.data *= 0.1
        nn.init.constant_(network.head.bias, -1.0)  # type: ignore[arg-type]
    else:
        network.load_state_dict({name: torch.tensor(array) for name, array in start.items()})
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def weights_of(network: DilatedUNet) -> Weights:
    """Copy a network's state into NumPy arrays."""
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def as_tensor(images: Array, device: torch.device) -> Tensor:
    """Convert 8-bit RGB images to PyTorch's layout, with values from 0 to 1."""
    return torch.from_numpy(images).to(device).permute(0, 3, 1, 2) / 255


@dataclass(frozen=True)
class NetworkMember:
    """A trained U-Net as a segmenter, which averages over the four flips of an image."""

    channels: int
    weights: Weights
    device: torch.device

    @cached_property
    def _network(self) -> DilatedUNet:
        return build_network(self.channels, self.device, self.weights).eval()

    @torch.inference_mode()
    def __call__(self, images: Array) -> Array:
        parts = []
        for start in range(0, len(images), _AT_ONCE):
            x = as_tensor(images[start : start + _AT_ONCE], self.device)
            each = self._network(torch.cat([x.flip(axes) for axes in _FLIPS])).chunk(len(_FLIPS))
            logits = torch.cat([own.flip(axes) for own, axes in zip(each, _FLIPS, strict=True)], 1)
            parts.append(
                functional.interpolate(logits, x.shape[2:], mode="bilinear").sigmoid().mean(1)
            )
        return torch.cat(parts).cpu().numpy()

    def save(self, folder: Path, name: str) -> dict[str, Any]:
        np.savez(folder / f"{name}.npz", **self.weights)  # type: ignore[arg-type]
        return {"channels": self.channels, "file": f"{name}.npz"}

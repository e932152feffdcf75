"""Building either U-Net, and a trained one as a member of an ensemble."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from swarm.arrays import Array
from swarm.errors import InputError, one_line, require
from swarm.tasks.unet.dilated import DilatedUNet
from swarm.tasks.unet.encoders import ENCODERS
from swarm.tasks.unet.resnet import ResNetEncoder, ResNetUNet

UNet = DilatedUNet | ResNetUNet
Weights = Mapping[str, Array]
_FLIPS = ((), (2,), (3,), (2, 3))
_AT_ONCE = 8  # Images in one forward pass, each in its four flips.


class UNetArchitecture(NamedTuple):
    """Which U-Net to build. PyTorch's global generator is left untouched.

    Attributes:
        channels: Those of the small U-Net's first layer, or of the decoder on an encoder.
        encoder: A key of `ENCODERS`, or None for the small U-Net.
    """

    channels: int
    encoder: str | None = None

    def untrained(self, seed: int, encoder_weights: Weights | None = None) -> UNet:
        """A network by He initialisation, whose encoder then takes its pretrained weights."""
        network, generator = self._empty(), torch.Generator().manual_seed(seed)
        for module in network.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, generator=generator)
            elif isinstance(module, nn.BatchNorm2d):
                module.reset_parameters()
        network.head.weight.data *= 0.1
        nn.init.constant_(network.head.bias, -1.0)  # type: ignore[arg-type]
        if encoder_weights:
            _load(network.get_submodule("encoder"), encoder_weights)
        return network

    def trained(self, weights: Weights) -> UNet:
        """A network with these weights."""
        _load(network := self._empty(), weights)
        return network

    def _empty(self) -> UNet:
        with torch.device("meta"):
            network = (
                ResNetUNet(ENCODERS[self.encoder].blocks, self.channels)
                if self.encoder
                else DilatedUNet(self.channels)
            )
        return network.to_empty(device="cpu")


def _load(module: nn.Module, weights: Weights) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def on_device(network: UNet, device: torch.device) -> UNet:
    """Move a network to a device, in the memory layout in which convolutions are quickest."""
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def weights_of(network: UNet) -> Weights:
    """Copy a network's state into NumPy arrays."""
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def as_tensor(images: Array, device: torch.device) -> Tensor:
    """Convert 8-bit RGB images to PyTorch's layout, with values from 0 to 1."""
    return torch.from_numpy(images).to(device).permute(0, 3, 1, 2) / 255


@dataclass(frozen=True)
class NetworkMember:
    """A trained U-Net as a segmenter, which averages over the four flips of an image."""

    architecture: UNetArchitecture
    weights: Weights
    device: torch.device

    @cached_property
    def _network(self) -> UNet:
        return on_device(self.architecture.trained(self.weights), self.device).eval()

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
        return {**self.architecture._asdict(), "file": f"{name}.npz"}


def read_encoder(file: Path, encoder: str) -> Weights:
    """Read an encoder's weights from a safetensors file with timm's or torchvision's names.

    Raises:
        InputError: The file is damaged, or holds another network.
    """
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        tensors = load_file(file)
    except SafetensorError as error:
        raise InputError(f"cannot read {file} as safetensors ({one_line(error)})") from error
    with torch.device("meta"):
        wanted = ResNetEncoder(ENCODERS[encoder].blocks).state_dict()
    weights = {}
    for name, empty in wanted.items():
        # Batch normalisation's count of batches is unused, and some files leave it out.
        tensor = torch.tensor(0) if name.endswith("num_batches_tracked") else tensors.get(name)
        if tensor is None or tensor.shape != empty.shape:
            raise InputError(f"{file} holds no {encoder}: {name} is missing or of another shape")
        weights[name] = tensor.to(empty.dtype).numpy()
    # A deeper ResNet has every one of these names too.
    stages = {name.partition(".")[0] for name in wanted}
    further = [name for name in tensors if name.partition(".")[0] in stages and name not in wanted]
    require(not further, f"{file} holds no {encoder}: it also has {min(further, default='')}")
    return weights

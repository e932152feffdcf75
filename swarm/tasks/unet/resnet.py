"""A U-Net whose encoder is a ResNet (He et al. 2016), so that it can start from ImageNet."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from swarm.tasks.unet.layers import conv_layer

_WIDTHS = (64, 128, 256, 512)  # The channels of a ResNet's four stages.
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


class ResidualBlock(nn.Module):
    """Two convolutions and a shortcut. Its parts have timm's and torchvision's names."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs  # A block that doubles the channels halves the image.
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return residual.add_(self.downsample(x)).relu_()


class ResNetEncoder(nn.Module):
    """A ResNet without its classifier, with `blocks` in each stage.

    The stem and the first stage find edges and textures, which suit any image. They are not
    trained, which saves a quarter of a step's time.
    """

    def __init__(self, blocks: Sequence[int]) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, inputs := _WIDTHS[0], 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(inputs)
        self.stages = []
        for number, (count, width) in enumerate(zip(blocks, _WIDTHS, strict=False), 1):
            rest = (ResidualBlock(width, width) for _ in range(count - 1))
            self.stages.append(nn.Sequential(ResidualBlock(inputs, width), *rest))
            self.add_module(f"layer{number}", self.stages[-1])
            inputs = width
        for frozen in self.conv1, self.bn1, self.stages[0]:
            frozen.requires_grad_(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        """The stem's features, at half the size, and each stage's, for RGB from 0 to 1."""
        mean, deviation = images.new_tensor([_IMAGENET_MEAN, _IMAGENET_DEVIATION])[..., None, None]
        x = ((images - mean) / deviation).contiguous(memory_format=torch.channels_last)
        features = [self.bn1(self.conv1(x)).relu_()]
        x = functional.max_pool2d(features[0], 3, 2, 1)
        return features + [x := stage(x) for stage in self.stages]


class TopDownDecoder(nn.Module):
    """Adds each stage's features to those of the coarser ones, from the whole image's mean down."""

    def __init__(self, widths: Sequence[int], channels: int) -> None:
        super().__init__()
        # The two finest levels have the most pixels to pay for, and so the fewest channels.
        levels = [math.ceil(channels / 6), math.ceil(channels / 2), *[channels] * (len(widths) - 2)]
        self.outputs = levels[0]
        self.whole = nn.Conv2d(widths[-1], channels, 1, bias=False)
        self.narrow = nn.ModuleList(
            conv_layer(width, level, side=1) for width, level in zip(widths, levels, strict=True)
        )
        self.merge = nn.ModuleList(map(conv_layer, levels, [self.outputs, *levels]))

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        x = self.whole(features[-1].mean((2, 3), keepdim=True))
        for own, narrow, merge in [*zip(features, self.narrow, self.merge, strict=True)][::-1]:
            x = merge(narrow(own) + functional.interpolate(x, own.shape[2:], mode="bilinear"))
        return x


class ResNetUNet(nn.Module):
    """A ResNet with `blocks` in each stage, under a light decoder of `channels`."""

    def __init__(self, blocks: Sequence[int], channels: int) -> None:
        super().__init__()
        self.encoder = ResNetEncoder(blocks)
        self.decoder = TopDownDecoder([_WIDTHS[0], *_WIDTHS[: len(blocks)]], channels)
        self.head = nn.Conv2d(self.decoder.outputs, 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        """Logits at half the size, for RGB from 0 to 1."""
        return self.head(self.decoder(self.encoder(images))).float()

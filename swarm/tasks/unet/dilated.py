"""A small U-Net with dilated convolutions, to be trained from scratch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from swarm.tasks.unet.layers import conv_layer


class DilatedUNet(nn.Module):
    """A U-Net of three halvings, with a dilated middle that sees the whole image."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        one, two, four = channels, 2 * channels, 4 * channels
        self.down = nn.ModuleList(
            [
                conv_layer(8, one, stride=2),
                nn.Sequential(conv_layer(one, two, stride=2), conv_layer(two, two)),
                nn.Sequential(conv_layer(two, four, stride=2), conv_layer(four, four)),
            ]
        )
        self.middle = nn.ModuleList(conv_layer(four, four, dilation=gap) for gap in (2, 4, 2))
        self.narrow = nn.ModuleList([conv_layer(four, two, side=1), conv_layer(two, one, side=1)])
        self.up = nn.ModuleList([conv_layer(two, two), conv_layer(one, one)])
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

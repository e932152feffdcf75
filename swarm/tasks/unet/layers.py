"""The building block that both U-Nets share."""

from torch import nn


def conv_layer(
    inputs: int, outputs: int, stride: int = 1, dilation: int = 1, side: int = 3
) -> nn.Sequential:
    """A convolution of `side` by `side` pixels, with batch normalisation and a ReLU."""
    padding = dilation * (side // 2)
    convolution = nn.Conv2d(inputs, outputs, side, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

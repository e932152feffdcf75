"""Random changes to training images, under which a lesion is still the same lesion."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from swarm.images.pixels import Size
from swarm.tasks.unet.settings import Augmentation


def augmented(
    images: Tensor, masks: Tensor, size: Size, amount: Augmentation, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Turn, flip, zoom, shift and recolour a batch. Masks come back at the logits' size."""
    count = len(images)
    angle, flip = rng.uniform(0, 2 * np.pi, count), rng.choice([-1, 1], count)
    # A batch is in random order, so its last images serve as a random share.
    level = slice(round(amount.turned * count), None)
    angle[level] = np.pi * (angle[level] > np.pi)
    zoom = np.exp(amount.geometry * rng.uniform(-0.55, 0.3, count))
    cos, sin, aspect = zoom * np.cos(angle), zoom * np.sin(angle), size.height / size.width
    shifts = amount.geometry * rng.uniform(-0.12, 0.12, (2, count))
    moves = [[flip * cos, -sin * aspect, shifts[0]], [flip * sin / aspect, cos, shifts[1]]]
    brightness, tint = rng.normal(0, 0.1, (count, 1)), rng.normal(0, 0.04, (count, 3))
    colours = np.exp(amount.colour * (brightness + tint))
    contrast = np.exp(amount.colour * rng.normal(0, 0.15, (count, 1)))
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

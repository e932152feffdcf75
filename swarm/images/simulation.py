"""Simulated dermoscopy: a ragged lesion on skin, with uneven light, hairs and dark corners."""

from pathlib import Path

import numpy as np

from swarm.arrays import Array, Flags
from swarm.images.opencv import cv2
from swarm.images.pixels import CANVAS, Size, as_png


def simulate_lesion(rng: np.random.Generator, size: Size = CANVAS) -> tuple[Array, Flags]:
    """Draw an RGB image of a lesion, and its true mask."""
    y, x = np.mgrid[: size.height, : size.width].astype(np.float32)
    x, y = (2 * x - size.width) / size.width, (2 * y - size.height) / size.width

    def mottle(cells: int) -> Array:
        coarse = rng.standard_normal((cells * 3 // 4, cells), dtype=np.float32)
        return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)

    across, down = x - rng.normal(0, 0.1), (y - rng.normal(0, 0.07)) * rng.uniform(0.9, 1.4)
    depth = 1 - np.hypot(across, down) / rng.uniform(0.15, 0.55) + 0.1 * mottle(8)
    pigment = (0.6 + 0.4 * np.clip(2 * depth, 0, 1)) / (1 + np.exp(np.minimum(-25 * depth, 50)))
    pigment *= rng.uniform(0.25, 0.9) * (1 + 0.15 * mottle(32))
    skin = np.array([225, 180, 165]) * rng.uniform(0.75, 1.08) + rng.normal(0, 6, 3)
    light = (
        1
        + rng.normal(0, 0.08) * x
        + rng.normal(0, 0.08) * y
        - rng.uniform(0, 0.2) * (x * x + y * y)
    )
    image = skin * np.exp(-pigment[..., None] * [0.6, 0.9, 1.1])
    image *= (light + 0.012 * mottle(48))[..., None]
    for _ in range(rng.poisson(8) * (rng.random() < 0.5)):
        start, end, bend = rng.random((3, 2)) * size
        along = np.linspace(0, 1, 20)[:, None]
        hair = start * (1 - along) ** 2 + 2 * bend * along * (1 - along) + end * along**2
        cv2.polylines(image, [hair.astype(np.int32)], False, (50, 35, 30), 1 + size.width // 400)
    if rng.random() < 0.3:
        image *= np.clip(20 * (rng.uniform(0.95, 1.15) - np.hypot(x, y)), 0.03, 1)[..., None]
    return np.clip(image + rng.normal(0, 2, image.shape), 0, 255).astype(np.uint8), depth > 0


def write_simulated(folder: Path, count: int, seed: int) -> None:
    """Write `count` simulated lesions into the folder's images/ and masks/."""
    for kind in "images", "masks":
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for number, rng in enumerate(np.random.default_rng(seed).spawn(count), 1):
        image, mask = simulate_lesion(rng)
        (folder / f"images/lesion{number}.jpg").write_bytes(
            cv2.imencode(".jpg", image[..., ::-1])[1].tobytes()
        )
        (folder / f"masks/lesion{number}.png").write_bytes(as_png(mask))

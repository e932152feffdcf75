"""A file of random weights with the names and shapes of timm's ResNets."""

import numpy as np
from safetensors.numpy import save_file


def encoder_weights(blocks=(2, 2, 2, 2)):
    rng, weights, inputs = np.random.default_rng(0), {}, 64

    def add(convolution, normalisation, outputs, inputs, side):
        spread = np.sqrt(2 / (inputs * side**2))
        weights[f"{convolution}.weight"] = rng.normal(0, spread, (outputs, inputs, side, side))
        for name in "weight", "running_var":
            weights[f"{normalisation}.{name}"] = rng.uniform(0.5, 1.5, outputs)
        for name in "bias", "running_mean":
            weights[f"{normalisation}.{name}"] = rng.normal(0, 0.1, outputs)

    add("conv1", "bn1", 64, 3, 7)
    for stage, (count, width) in enumerate(zip(blocks, (64, 128, 256, 512), strict=False), 1):
        for block in (f"layer{stage}.{number}" for number in range(count)):
            add(f"{block}.conv1", f"{block}.bn1", width, inputs, 3)
            add(f"{block}.conv2", f"{block}.bn2", width, width, 3)
            if inputs != width:
                add(f"{block}.downsample.0", f"{block}.downsample.1", width, inputs, 1)
            inputs = width
    return {name: array.astype(np.float32) for name, array in weights.items()}


def write_encoder(folder, weights=None):
    folder.mkdir(exist_ok=True)
    save_file(weights or encoder_weights(), folder / "model.safetensors")
    return folder / "model.safetensors"

"""Simulated plates, whose quantities, Cq values and calls are known."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from swarm.arrays import Flags, Floats
from swarm.tasks.qpcr.plate import Curve, Plates, position

EFFICIENCY = 0.95
_CAPACITY = 3e11  # The copies at which the signal is half its height.
_NOISE = 0.004  # The standard deviation of a reading, against a height of about 2.
_PIPETTING = 0.04  # The relative standard deviation of a well's volume.
_REPLICATES = 3

Drift = Literal["straight", "curved", "settling"]
Noise = Literal["white", "autoregressive", "smoothed"]
# Neighbouring readings are correlated by 0, 0.5 and 0.67.
_NOISE_FILTERS: dict[str, Floats] = {
    "white": np.ones(1),
    "autoregressive": 0.5 ** np.arange(12.0),
    "smoothed": np.ones(3),
}


def simulate_plate(samples: int = 8, seed: int = 0) -> Plates:
    """Six ten-fold standards, a negative control and unknowns, in triplicate. Each well holds a
    gene of interest and a reference gene. `layout` has the true quantities.

    A well's signal is height * (2 / pi) * arctan(copies * (1 + efficiency)**cycle / capacity),
    which is none of the models that are fitted to it.
    """
    rng, cycles = np.random.default_rng(seed), np.arange(1.0, 41)
    contents = [(f"standard {n}", "standard", 10.0 ** (9 - n), 1e6) for n in range(1, 7)]
    contents.append(("no template", "negative", 0.0, 0.0))
    for number in range(samples):
        loaded, name = rng.lognormal(0, 0.4), f"sample {number}" if number else "control"
        contents.append((name, "unknown", loaded * 10 ** rng.uniform(3.5, 7), loaded * 1e6))
    across = 12 if _REPLICATES * len(contents) <= 96 else 24
    curves, truth = [], []
    for place in range(_REPLICATES * len(contents)):
        sample, role, *amounts = contents[place // _REPLICATES]
        well = {"well": position(place % 384 + 1, across), "sample": sample}
        well["plate"] = f"plate {place // 384 + 1}"
        pipetted = rng.lognormal(0, _PIPETTING)
        for target, dye, amount in zip(("gene", "reference"), ("FAM", "HEX"), amounts, strict=True):
            height, copies = rng.normal(2.0, 0.08), pipetted * amount
            signal = height * 2 / np.pi * np.arctan(copies * (1 + EFFICIENCY) ** cycles / _CAPACITY)
            drift = rng.normal(0.5, 0.05) + rng.normal(3e-4, 3e-4) * cycles
            about = {**well, "target": target, "dye": dye, "role": role, "quantity": amount}
            about |= {"role": "positive"} if (role, target) == ("standard", "reference") else {}
            curves.append(Curve(about, cycles, signal + drift + rng.normal(0, _NOISE, len(cycles))))
            truth.append({"true_quantity": copies, "true_height": height})
    plates = Plates.of(curves)
    return Plates(plates.layout.join(pd.DataFrame(truth)), plates.cycles, plates.readings)


def drifting_curves(
    count: int, drift: Drift, noise: Noise, seed: int = 0, height: float = 10.0
) -> tuple[Plates, Flags]:
    """Curves whose calls are hard, and which of them rise: every second one.

    Args:
        count: The number of curves, of 40 cycles each.
        drift: Its form. Each curve has its own size and sign, up to about 90 times the noise.
        noise: Its correlation. Its standard deviation is 1.
        seed: The source of all randomness.
        height: That of the logistic rises, whose middles lie from cycle 14 to 34.
    """
    rng, cycles = np.random.default_rng(seed), np.arange(1.0, 41)

    def drawn(low: float, high: float) -> Floats:
        return rng.uniform(low, high, (count, 1))

    bends = {
        "straight": 0,
        "curved": drawn(-30, 30) * (cycles / 40) ** 2,
        "settling": drawn(-60, 60) * np.exp(-cycles / drawn(2, 15)),
    }
    weights = _NOISE_FILTERS[noise] / np.linalg.norm(_NOISE_FILTERS[noise])
    white = rng.normal(size=(count, len(cycles) + len(weights) - 1))
    scatter = np.lib.stride_tricks.sliding_window_view(white, len(weights), axis=1) @ weights
    rises = np.arange(count) % 2 == 0
    signal = height * expit(drawn(0.45, 0.9) * (cycles - drawn(14, 34))) * rises[:, None]
    readings = 500 + drawn(-30, 60) * cycles / 40 + bends[drift] + signal + scatter
    wells = ({"well": position(number + 1, 24), "plate": "plate"} for number in range(count))
    curves = [Curve(about, cycles, y) for about, y in zip(wells, readings, strict=True)]
    return Plates.of(curves), rises


def true_cq(layout: pd.DataFrame, threshold: pd.Series) -> Floats:
    """Where each noise-free curve crosses the threshold."""
    needed = _CAPACITY * np.tan(np.pi / 2 * threshold / layout["true_height"])
    copies = layout["true_quantity"].where(layout["true_quantity"] > 0)
    return np.asarray(np.log(needed / copies) / np.log(1 + EFFICIENCY))

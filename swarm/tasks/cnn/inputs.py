"""A table's rows as a network takes them."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swarm.arrays import Floats
from swarm.data.dataset import Training
from swarm.data.scaling import Scaler


class ScaledRows(NamedTuple):
    """Standardised features and targets."""

    x: Floats
    y: Floats


@dataclass(frozen=True)
class NetworkInputs:
    """The rows to fit and to validate on, standardised by the former.

    `centre` and `spread` are the target's mean and standard deviation.
    """

    scaler: Scaler
    centre: float
    spread: float
    fitted: ScaledRows
    validation: ScaledRows

    @classmethod
    def of(cls, training: Training) -> "NetworkInputs":
        """Split and scale training rows. The last fold validates: by time, the latest."""
        ((fitted, validation),) = deque(training.folds(), maxlen=1)
        # A row that stands for its copies is repeated, since a batch has no weights.
        fitted = fitted[np.repeat(np.arange(len(fitted)), np.ceil(fitted.weight).astype(int))]
        scaler = Scaler.learn(fitted.features, training.encoder)
        centre, spread = float(fitted.labels.mean()), float(fitted.labels.std()) or 1.0
        parts = (
            ScaledRows(scaler(rows.features).astype(np.float32), (rows.labels - centre) / spread)
            for rows in (fitted, validation)
        )
        return cls(scaler, centre, spread, *parts)

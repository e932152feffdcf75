"""The time that a model takes to predict one row."""

import time

import numpy as np

from swarm.arrays import Floats
from swarm.data.dataset import Predictor

_CALLS = 21


def latency_ms(predict: Predictor, features: Floats) -> float:
    """Return the median milliseconds of a call, over the first rows of encoded `features`."""
    seconds = []
    for row in np.resize(np.arange(len(features)), _CALLS):
        sample = np.ascontiguousarray(features[row : row + 1])
        started = time.perf_counter()
        predict(sample)
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.median(seconds))

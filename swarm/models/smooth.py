"""What the linear, kernel and network learners share: scaled inputs, and a state of arrays."""

from abc import abstractmethod
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  It has its own BLAS, which the controller must find.
from threadpoolctl import ThreadpoolController

from swarm.arrays import Array, Floats
from swarm.formats import read_arrays
from swarm.models.built_in import BuiltInLearner
from swarm.models.inputs import NumericInputs

_ROWS_AT_ONCE = 8192  # Bounds the memory of a prediction.


class SmoothLearner(BuiltInLearner):
    """A learner that works on `NumericInputs`, and whose fitted state is a dict of arrays.

    Attributes:
        inputs: The scaling of the features, once there is a fit.
        state: What else was learnt.
    """

    inputs: NumericInputs
    state: dict[str, Array]

    def _prepared(self, features: Floats, labels: Floats, weights: Floats) -> tuple[Floats, ...]:
        """Begin a fit. Return the inputs, the targets, and weights whose mean is one.

        The targets have a column of flags for each class, or one of standardised numbers.
        """
        if self.classes:
            targets, self.state = labels[:, None] == np.arange(self.classes), {}
        else:
            centre, spread = labels.mean(), labels.std() or 1.0
            targets = (labels[:, None] - centre) / spread
            self.state = {"target_scale": np.array([centre, spread])}
        settings = self.full_params()
        self.inputs = NumericInputs.learn(
            self, features, targets, settings["scaling"], settings.get("bins", 0)
        )
        weights = (weights / weights.mean()).astype(np.float32)
        return self.inputs(features), targets.astype(np.float32), weights

    @abstractmethod
    def _outputs(self, inputs: Floats) -> Floats:
        """Return the predicted targets: probabilities, or a column of standardised numbers."""

    def _as_prediction(self, outputs: Floats) -> Floats:
        outputs = outputs.astype(float)
        if self.classes:
            return outputs / outputs.sum(axis=1, keepdims=True)
        centre, spread = self.state["target_scale"]
        return centre + spread * outputs[:, 0]

    def predict(self, features: Floats) -> Floats:
        parts = np.array_split(features, 1 + len(features) // _ROWS_AT_ONCE)
        with self._own_threads():
            outputs = np.vstack([self._outputs(self.inputs(part)) for part in parts])
        return self._as_prediction(outputs)

    def _own_threads(self) -> AbstractContextManager[Any]:
        """The number of threads can change a sum's last bits, so the machine must not pick it."""
        return _thread_pools().limit(limits=self.threads)

    def save(self, folder: Path) -> None:
        np.savez(folder / "inputs.npz", allow_pickle=False, **self.inputs.arrays())
        np.savez(folder / "state.npz", allow_pickle=False, **self.state)

    def load(self, folder: Path) -> None:
        self.inputs = NumericInputs.from_arrays(read_arrays(folder / "inputs.npz"))
        self.state = read_arrays(folder / "state.npz")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()

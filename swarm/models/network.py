"""A small neural network as a learner. At this size NumPy needs no help from torch."""

import itertools
import weakref
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from swarm.arrays import Array, Floats, Ints
from swarm.models.built_in import sample_of, seed_for, suits_log_link
from swarm.models.learner import DEFAULT_ROUNDS, ROUNDS, StagedLearner
from swarm.models.smooth import SmoothLearner
from swarm.parameters import Choice, Float, Int

_MOST_ROWS = 300_000  # With the most columns, their inputs take 480 MB.
_ROUNDS_AN_EPOCH = 5
_MOST_STEPS_A_ROUND = 40
_BATCHES_AN_EPOCH = 24  # As far as a batch then stays between the next two sizes.
_SMALLEST_BATCH = 32
_LARGEST_BATCH = 256
_MOMENTUM = 0.9
_SQUARES_MOMENTUM = 0.98
_AVERAGING = 0.02  # The share of the latest step in the weights that predict.
_GATE_RATE = 6.0  # How much faster the inputs' gates learn than the weights.
_DROPOUT_MASKS = 4096  # Rows of masks that are drawn once, since drawing costs more than a layer.
_LARGEST_LOG = 8.0  # Under the log link, no output exceeds 3,000 times the mean.


class Network(SmoothLearner, StagedLearner):
    """A multilayer perceptron, trained by AdamW, that predicts with a running mean of its weights.

    Each input has a gate, a factor that learns quickly and so silences useless columns. A round is
    a fifth of an epoch. With `link="log"`, a skewed, positive target is modelled on a log
    scale, under a Tweedie loss.
    """

    defaults: ClassVar = {
        ROUNDS: DEFAULT_ROUNDS,
        "layers": 2,
        "width": 128,
        "activation": "relu",
        "learning_rate": 0.004,
        "weight_decay": 0.02,
        "dropout": 0.1,
        "scaling": "robust",
        "bins": 0,
        "link": "identity",
    }
    space: ClassVar = {
        ROUNDS: Int(10, 500),
        "layers": Int(1, 3),
        "width": Choice([64, 96, 128]),
        "activation": Choice(["relu", "silu"]),
        "learning_rate": Float(0.002, 0.02, log=True),
        "weight_decay": Float(0.005, 0.5, log=True),
        "dropout": Float(0.0, 0.4),
        "scaling": Choice(["robust", "rank"]),
        "bins": Choice([0, 4, 8, 16]),
        "link": Choice(["identity", "log"]),
    }

    def start(
        self,
        features: Floats,
        labels: Floats,
        weights: Floats,
        held: Floats | None,
        cache: dict[Any, Any],
    ) -> None:
        used, settings = sample_of(len(labels), _MOST_ROWS), self.full_params()
        inputs, targets, weights = self._prepared(features[used], labels[used], weights[used])
        is_log = settings["link"] == "log" and not self.classes and suits_log_link(labels)
        self.state["is_log"] = np.array(is_log)
        if is_log:
            self.state["target_scale"] = np.array([0, labels.mean()])
            targets = (labels[used, None] / labels.mean()).astype(np.float32)
        self._rng = np.random.default_rng(seed_for(settings, labels))
        self._held = None if held is None else self.inputs(held)
        # Without a cycle through the generator, the inputs are freed as soon as the learner is.
        self._steps = Network._training(weakref.proxy(self), inputs, targets, weights)
        self._weights_after = {0: next(self._steps).copy()}

    def grow(self, rounds: int) -> None:
        with self._own_threads():
            for _ in range(max(self._weights_after), rounds):
                self.state["weights"] = next(self._steps)
        self._weights_after[rounds] = self.state["weights"].copy()

    def truncate(self, rounds: int) -> bool:
        self.state["weights"] = self._weights_after[rounds]
        return True

    def predict_held(self) -> Floats:
        assert self._held is not None
        with self._own_threads():
            return self._as_prediction(self._outputs(self._held))

    def _outputs(self, inputs: Floats) -> Floats:
        return self._forward(inputs, self._split(self.state["weights"]))[0]

    def _shapes(self) -> list[tuple[int, ...]]:
        """Of the gates, and then of each layer's matrix and bias."""
        settings = self.full_params()
        sizes = [len(self.inputs.means), *[settings["width"]] * settings["layers"]]
        layers = itertools.pairwise([*sizes, self.classes or 1])
        return [(sizes[0],), *(shape for a, b in layers for shape in ((a, b), (b,)))]

    def _split(self, flat: Array) -> list[Array]:
        """Views of one vector, so that the optimiser updates all the weights in one operation."""
        shapes = self._shapes()
        parts = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def _forward(
        self, inputs: Floats, weights: list[Floats], masks: Floats | None = None
    ) -> tuple[Floats, list[Floats], list[Floats]]:
        """Return the outputs, each layer's input and, given dropout `masks`, each unit's slope."""
        is_silu = self.full_params()["activation"] == "silu"
        layer_inputs, slopes = [inputs * weights[0]], []
        for matrix, bias in zip(weights[1:-2:2], weights[2:-2:2], strict=True):
            sums = layer_inputs[-1] @ matrix + bias
            share = 0.5 + 0.5 * np.tanh(0.5 * sums) if is_silu else sums > 0
            passed = share
            if masks is not None:
                passed = share * masks[self._rng.integers(_DROPOUT_MASKS) :][: len(inputs)]
                slopes.append(passed * (1 + sums * (1 - share)) if is_silu else passed)
            layer_inputs.append(sums * passed)
        outputs = layer_inputs[-1] @ weights[-2] + weights[-1]
        if self.classes:
            outputs = np.exp(np.maximum(outputs - outputs.max(axis=1, keepdims=True), -30))
            outputs /= outputs.sum(axis=1, keepdims=True)
        elif self.state["is_log"]:
            outputs = np.exp(np.clip(outputs, -_LARGEST_LOG, _LARGEST_LOG))
        return outputs, layer_inputs, slopes

    def _backward(
        self,
        batch: tuple[Floats, Floats, Floats],
        weights: list[Floats],
        masks: Floats,
        gradients: list[Floats],
    ) -> None:
        """Fill `gradients` with those of the mean loss of a batch's inputs, targets and weights."""
        inputs, targets, row_weights = batch
        outputs, layer_inputs, slopes = self._forward(inputs, weights, masks)
        error = (outputs - targets) * (row_weights[:, None] / len(inputs))
        if self.state["is_log"]:
            error /= np.sqrt(outputs)
        for layer in reversed(range(len(layer_inputs))):
            np.matmul(layer_inputs[layer].T, error, out=gradients[2 * layer + 1])
            error.sum(axis=0, out=gradients[2 * layer + 2])
            error = error @ weights[2 * layer + 1].T * (slopes[layer - 1] if layer else inputs)
        error.sum(axis=0, out=gradients[0])

    def _training(self, inputs: Floats, targets: Floats, row_weights: Floats) -> Iterator[Array]:
        """Yield the running mean of the weights: at the start, and after each round."""
        settings, rng = self.full_params(), self._rng
        size = sum(int(np.prod(shape)) for shape in self._shapes())
        flat, gradient, momentum, squares = np.zeros((4, size), dtype=np.float32)
        weights, gradients = self._split(flat), self._split(gradient)
        weights[0][:] = 1
        for matrix in weights[1:-2:2]:
            matrix[:] = rng.standard_normal(matrix.shape) / np.sqrt(len(matrix))
        if self.classes:
            weights[-1][:] = np.log(np.average(targets, axis=0, weights=row_weights) + 1e-4)
        rates = np.full_like(flat, settings["learning_rate"])
        self._split(rates)[0][:] *= _GATE_RATE
        kept = 1 - rates * settings["weight_decay"]
        self._split(kept)[-1][:] = 1
        draws = rng.random((_DROPOUT_MASKS + _LARGEST_BATCH, settings["width"]), np.float32)
        masks = (draws >= settings["dropout"]) / np.float32(1 - settings["dropout"])
        batch_size = np.clip(len(inputs) // _BATCHES_AN_EPOCH, _SMALLEST_BATCH, _LARGEST_BATCH)
        batches = -(-len(inputs) // batch_size)
        steps_a_round = min(-(-batches // _ROUNDS_AN_EPOCH), _MOST_STEPS_A_ROUND)
        mean = flat.copy()
        for step, rows in enumerate(_shuffled(rng, len(inputs), batches)):
            if step % steps_a_round == 0:
                # A dead unit's momentum would decay into subnormal numbers, which are slow.
                momentum[np.abs(momentum) < 1e-20] = 0
                yield mean
            batch = inputs[rows], targets[rows], row_weights[rows]
            self._backward(batch, weights, masks, gradients)
            momentum += (1 - _MOMENTUM) * (gradient - momentum)
            squares += (1 - _SQUARES_MOMENTUM) * (gradient**2 + 1e-16 - squares)
            unbiased = (1 - _SQUARES_MOMENTUM ** (step + 1)) ** 0.5 / (1 - _MOMENTUM ** (step + 1))
            flat *= kept
            flat -= unbiased * rates * momentum / np.sqrt(squares)
            mean += max(_AVERAGING, 4 / (step + 5)) * (flat - mean)


def _shuffled(rng: np.random.Generator, rows: int, batches: int) -> Iterator[Ints]:
    while True:
        yield from np.array_split(rng.permutation(rows), batches)

"""Kernel ridge regression on cluster centres, which learns how much each input matters."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.special import log_softmax

from swarm.arrays import Floats, Ints
from swarm.models.built_in import sample_of
from swarm.models.smooth import SmoothLearner
from swarm.parameters import Choice, Float, Int

_MOST_ROWS = 30_000  # With the most centres, the kernel matrix then takes 240 MB.
_ROWS_A_CENTRE = 3
_PROBE_ROWS = 2000  # Of the small fits that weigh the inputs.
_PROBE_CENTRES = 300
_PROBE_PENALTY = 0.1
_JUDGING_ROWS = 1200  # Their leave-one-out errors choose the penalty.
_PENALTIES = (0.003, 0.05, 0.8)
_SQUARED_DISTANCE_FLOOR = 1e-5  # Above the rounding error of a single-precision product.


class Kernel(SmoothLearner):
    """Nyström kernel ridge regression, with a Laplace or a smoother Matérn 3/2 kernel.

    The kernels sit on k-means centres of two rows or more, so a saved model holds no training
    row. Each of the `reweightings` stretches the inputs by the mean slope of a small fit along
    them. Leave-one-out predictions choose the penalty, and turn class scores into probabilities.
    """

    defaults: ClassVar = {
        "kernel": "laplace",
        "width": 2.0,
        "centres": 800,
        "reweightings": 2,
        "scaling": "robust",
    }
    space: ClassVar = {
        "kernel": Choice(["laplace", "matern"]),
        "width": Float(0.2, 5.0, log=True),
        "reweightings": Int(0, 3),
        "scaling": Choice(["robust", "rank"]),
    }

    def fit(self, features: Floats, labels: Floats, weights: Floats) -> None:
        used, settings = sample_of(len(labels), _MOST_ROWS), self.full_params()
        with self._own_threads():
            inputs, targets, weights = self._prepared(features[used], labels[used], weights[used])
            stretch = self._at_width(inputs, np.ones(inputs.shape[1]))
            probe = sample_of(len(inputs), _PROBE_ROWS)
            for _ in range(settings["reweightings"]):
                slopes = self._slopes(inputs[probe] * stretch, targets[probe], weights[probe])
                stretch = self._at_width(inputs, stretch * slopes)
            points = inputs * stretch
            centres = _cluster_centres(points, settings["centres"])
            ridge = self._ridge(_distances(points, centres), centres, targets, weights)
            judged = sample_of(len(points), _JUDGING_ROWS)
            fits = [ridge.solve(penalty, judged) for penalty in _PENALTIES]
        truth, weights = targets[judged], weights[judged]
        coefficients, left_out = min(fits, key=lambda fit: np.sum(weights @ (fit[1] - truth) ** 2))
        self.state |= {"stretch": stretch, "centres": centres, "coefficients": coefficients}
        if self.classes:
            self.state["link"] = _fitted_link(left_out, truth, weights)

    def _at_width(self, inputs: Floats, stretch: Floats) -> Floats:
        """Rescale, so that two rows are typically `1 / width` apart."""
        typical = np.sqrt(2 * inputs.var(axis=0) @ stretch**2) or 1.0
        return (stretch / typical / self.full_params()["width"]).astype(np.float32)

    def _similarity(self, distances: Floats) -> Floats:
        decay = np.exp(-distances)
        return decay if self.full_params()["kernel"] == "laplace" else decay * (1 + distances)

    def _ridge(
        self, distances: Floats, centres: Floats, targets: Floats, weights: Floats
    ) -> "_KernelRidge":
        exact = centres.astype(float)
        between = self._similarity(_distances(exact, exact))
        return _KernelRidge.of(self._similarity(distances), between, targets, weights)

    def _slopes(self, points: Floats, targets: Floats, weights: Floats) -> Floats:
        """The root mean square slope of a small fit along each input."""
        centres = points[sample_of(len(points), _PROBE_CENTRES)]
        distances = _distances(points, centres)
        ridge = self._ridge(distances, centres, targets, weights)
        coefficients = ridge.solve(_PROBE_PENALTY, slice(1))[0][:-1].astype(np.float32)
        pull = np.exp(-distances)  # Minus the kernel's derivative, over the distance.
        if self.full_params()["kernel"] == "laplace":  # It has no slope at its own centre.
            pull *= (distances**2 > 2 * _SQUARED_DISTANCE_FLOOR) / distances
        squares = sum(
            np.mean((pull @ (own[:, None] * centres) - (pull @ own)[:, None] * points) ** 2, axis=0)
            for own in coefficients.T
        )
        return np.sqrt(squares)

    def _outputs(self, inputs: Floats) -> Floats:
        state = self.state
        similarity = self._similarity(_distances(inputs * state["stretch"], state["centres"]))
        scores = similarity @ state["coefficients"][:-1] + state["coefficients"][-1]
        return np.exp(_log_probabilities(scores, state["link"])) if self.classes else scores


@dataclass(frozen=True)
class _KernelRidge:
    """Weighted least squares on the similarities to the centres, ready for any penalty."""

    similarity: Floats
    targets: Floats
    weights: Floats
    gram: Floats
    moments: Floats
    roughness: Floats

    @classmethod
    def of(
        cls, similarity: Floats, between: Floats, targets: Floats, weights: Floats
    ) -> "_KernelRidge":
        similarity = np.column_stack([similarity, np.ones(len(targets))])  # The intercept.
        weighted = similarity * np.sqrt(weights)[:, None]
        gram = weighted.T @ weighted
        gram.flat[:: len(gram) + 1] += 1e-12 * np.trace(gram)
        roughness = linalg.block_diag(between + 1e-4 * np.eye(len(between)), 0)
        moments = similarity.T @ (weights[:, None] * targets)
        return cls(similarity, targets, weights, gram, moments, roughness)

    def solve(self, penalty: float, judged: Ints | slice) -> tuple[Floats, Floats]:
        """Return the coefficients, and the leave-one-out predictions of the `judged` rows."""
        lower = linalg.cholesky(self.gram + penalty * self.roughness, lower=True)
        coefficients = linalg.cho_solve((lower, True), self.moments)
        rows, truth = self.similarity[judged], self.targets[judged]
        whitened = linalg.solve_triangular(lower, rows.T, lower=True, check_finite=False)
        leverage = np.minimum(self.weights[judged] * (whitened**2).sum(axis=0), 0.999)
        return coefficients, truth - (truth - rows @ coefficients) / (1 - leverage[:, None])


def _distances(points: Floats, centres: Floats) -> Floats:
    squares = points @ (-2 * centres.T)
    squares += (points**2).sum(axis=1, keepdims=True)
    squares += (centres**2).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0) + _SQUARED_DISTANCE_FLOOR)


def _cluster_centres(points: Floats, most: int) -> Floats:
    """Two steps of k-means, each of which drops the clusters of a single row."""
    count = max(min(most, len(points) // _ROWS_A_CENTRE), 1)
    centres, rows = points[sample_of(len(points), count)], np.arange(len(points))
    for _ in range(2):
        nearest = _distances(points, centres).argmin(axis=1)
        members = sparse.csr_array((np.ones(len(rows)), (nearest, rows)))
        sizes = members.sum(axis=1)
        shared = sizes >= min(2, sizes.max())
        centres = ((members @ points)[shared] / sizes[shared, None]).astype(np.float32)
    return centres


def _log_probabilities(scores: Floats, link: Floats) -> Floats:
    """A least-squares score is nearly a probability, so its logarithm is nearly a logit."""
    return log_softmax(link[0] * scores + link[1] * np.log(np.clip(scores, 0, 1) + 0.02), axis=1)


def _fitted_link(scores: Floats, flags: Floats, weights: Floats) -> Floats:
    def loss(link: Floats) -> float:
        likelihoods = (flags * _log_probabilities(scores, link)).sum(axis=1)
        return 1e-4 * link @ link - np.average(likelihoods, weights=weights)

    return optimize.minimize(loss, [1.0, 1.0], method="L-BFGS-B").x

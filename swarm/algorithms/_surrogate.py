"""A small Gaussian process that guesses which proposals are worth an evaluation."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr

from swarm.arrays import Flags, Floats, Ints

_STEPS_A_FIT = 5
_NOTABLE_LEAD = 0.1  # In standard deviations of the process.
_ROUGHNESS = 0.1  # As a share of its variance.
_ROOT_5 = 5**0.5
_LENGTHS, _NOISES = np.log([0.02, 30.0]), np.log([1e-7, 1.0])
# A warp is log(value - best + shift); these are the shifts, in median gaps to the best.
_SHIFTS = np.array([0.03, 0.1, 0.3, 1.0, 3.0, 30.0])


def _matern(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The Matérn 5/2 kernel, and minus twice its slope against the squared distance."""
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    r = _ROOT_5 * np.sqrt(np.maximum(squares, 0))
    decay = np.exp(-r)
    slope = (1 + r) * decay
    return slope + r * r / 3 * decay, 5 / 3 * slope


class Surrogate:
    """It learns a length for each axis, the noise, and how hard to warp the values.

    Each fit takes a few steps on from the last, so its cost stays small and even.
    `axis_of` maps features to axes, since a choice has a feature for each option.
    """

    def __init__(self, axis_of: Ints) -> None:
        self._axis_of = axis_of
        axes = axis_of.max() + 1
        self._theta = np.append(np.full(axes, np.log(0.3 * axes**0.5)), np.log(1e-3))
        self._rates, self._last_gradient = np.full(axes + 1, 0.15), np.zeros(axes + 1)

    @property
    def lengths(self) -> Floats:
        return np.exp(self._theta[:-1])

    def fit(self, features: Floats, values: Floats, rough: Flags) -> None:
        """`rough` flags the values that are only estimates, which it then follows less closely."""
        self._roughness = _ROUGHNESS * rough
        self._centre, self._spread = (
            features.mean(axis=0),
            max(features.std(axis=0).mean() / 0.29, 1e-9),
        )
        centred = (features - self._centre) / self._spread
        gaps = values - values.min()
        scale = np.median(gaps) or gaps.max() or 1.0
        shifted = gaps[:, None] / scale + _SHIFTS
        warped, stretch = np.log(shifted), -np.log(shifted).sum(axis=0)
        for _ in range(_STEPS_A_FIT):
            slope = self._condition(centred, warped, stretch)
            self._climb(slope)
        self._condition(centred, warped, stretch)

    def _condition(self, centred: Floats, warped: Floats, stretch: Floats) -> Floats:
        """Solve for the present lengths and noise, with the likeliest warp, level and scale."""
        count = len(centred)
        self._scaled = centred / self.lengths[self._axis_of]
        kernel, slope = _matern(self._scaled, self._scaled)
        self._noise = np.exp(self._theta[-1])
        kernel.flat[:: count + 1] += self._noise + self._roughness
        self._whiten = lapack.dtrtri(lapack.dpotrf(kernel, lower=1)[0], lower=1)[0]
        self._inverse = self._whiten.T @ self._whiten
        ones = self._inverse.sum(axis=0)
        levels = ones @ warped / ones.sum()
        weights = self._inverse @ (warped - levels)
        variances = np.maximum(((warped - levels) * weights).sum(axis=0) / count, 1e-24)
        warp = np.argmax(stretch - count / 2 * np.log(variances))
        self._weights = weights[:, warp] / np.sqrt(variances[warp])
        self._targets = (warped[:, warp] - levels[warp]) / np.sqrt(variances[warp])
        return slope

    def _climb(self, slope: Floats) -> None:
        """One sign-based step up the log posterior (Rprop), which needs no line search."""
        misfit = np.outer(self._weights, self._weights) - self._inverse
        pull, x = misfit * slope, self._scaled
        by_feature = pull.sum(axis=0) @ (x * x) - (x * (pull @ x)).sum(axis=0)
        logs = self._theta[:-1]
        # The priors hold the lengths near each other, and the noise near a thousandth.
        prior = (logs.mean() - logs) / 0.8**2 + (
            np.log(0.4 * len(logs) ** 0.5) - logs.mean()
        ) / len(logs)
        for_noise = 0.5 * self._noise * np.trace(misfit) + (np.log(1e-3) - self._theta[-1]) / 16
        gradient = np.append(np.bincount(self._axis_of, by_feature) + prior, for_noise)
        self._rates *= np.where(gradient * self._last_gradient < 0, 0.5, 1.3)
        self._rates = np.clip(self._rates, 0.03, 0.5)
        self._last_gradient = gradient
        theta = self._theta + self._rates * np.sign(gradient)
        self._theta = np.append(np.clip(theta[:-1], *_LENGTHS), np.clip(theta[-1], *_NOISES))

    @property
    def smoothed(self) -> Floats:
        """The fitted points' values with the noise taken out: a lucky draw is discounted."""
        return self._targets - (self._noise + self._roughness) * self._weights

    @property
    def skill(self) -> float:
        """The rank correlation of each value with what the others predict for it."""
        left_out = self._targets - self._weights / np.diag(self._inverse)
        ranks = np.argsort(np.argsort([left_out, self._targets]))
        return float(np.asarray(np.corrcoef(ranks))[0, 1]) if self._targets.any() else 0.0

    def _placed(self, features: Floats) -> Floats:
        return (features - self._centre) / self._spread / self.lengths[self._axis_of]

    def _posterior(self, placed: Floats) -> tuple[Floats, Floats]:
        cross = _matern(placed, self._scaled)[0]
        return cross @ self._weights, cross @ self._whiten.T

    def _gain(self, mean: Floats, variance: Floats) -> Floats:
        """The expected improvement, less what a repeat of a noisy point would only seem to give."""
        spread = np.sqrt(np.maximum(variance, 1e-18))
        z = np.maximum((self.smoothed.min() - mean) / spread, -30)
        gain = spread * (z * ndtr(z) + np.exp(-z * z / 2) / (2 * np.pi) ** 0.5)
        return gain * (1 - np.sqrt(self._noise / (self._noise + np.maximum(variance, 1e-18))))

    def worth(self, features: Floats) -> Floats:
        """Two rows: each point's expected gain, and a measure of its predicted value alone."""
        mean, explained = self._posterior(self._placed(features))
        return self._worth(mean, 1 - (explained * explained).sum(axis=1))

    def _worth(self, mean: Floats, variance: Floats) -> Floats:
        lead = (self.smoothed.min() - mean) / _NOTABLE_LEAD
        return np.array([self._gain(mean, variance), np.exp(np.clip(lead, -500, 500))])

    def choose(self, features: Floats, weights: Floats, greedy: Sequence[bool]) -> list[int]:
        """A pick for each flag, by weighted worth. Each leaves less to learn near it."""
        placed = self._placed(features)
        mean, explained = self._posterior(placed)
        variance = 1 - (explained * explained).sum(axis=1)
        chosen: list[int] = []
        for by_value in greedy:
            worth = self._worth(mean, variance)[int(by_value)] * weights
            worth[chosen] = -1
            chosen.append(pick := int(worth.argmax()))
            shared = _matern(placed, placed[pick : pick + 1])[0][:, 0] - explained @ explained[pick]
            shared /= np.sqrt(max(variance[pick], 0) + self._noise)
            explained, variance = np.column_stack([explained, shared]), variance - shared**2
        return chosen

"""A small Gaussian process that guesses which proposals are worth an evaluation.

The methods are those of Rasmussen and Williams, Gaussian Processes for Machine Learning (GPML).
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr

from swarm.arrays import Flags, Floats, Ints

# Points are scaled to the spread of a unit cube, and values to a variance of one. So these are
# free of any problem's units. They were chosen on the tuning and BBOB benchmarks.
_UNIFORM_DEVIATION = 0.29  # That of a uniform draw from 0 to 1.
_FIRST_LENGTH = 0.3  # Times the root of the number of axes, as distances grow.
_USUAL_LENGTH = 0.4  # The centre of the prior, in the same unit.
_LENGTH_DEVIATION = 0.8  # The prior's, of each log length about their mean.
_LOG_LENGTH_RANGE = np.log([0.02, 30.0])
_USUAL_NOISE = 1e-3
_LOG_NOISE_VARIANCE = 16  # The prior's.
_LOG_NOISE_RANGE = np.log([1e-7, 1.0])
_NOISE_OF_ESTIMATES = 0.1  # Added for a pruned candidate, whose value is a guess.
# A warp is log(value - best + shift); these are the shifts, in median gaps to the best.
_SHIFTS = np.array([0.03, 0.1, 0.3, 1.0, 3.0, 30.0])
_NOTABLE_LEAD = 0.1  # A predicted lead of this much is worth e times as much as none.
# Rprop: a step grows while its gradient keeps its sign, and shrinks when that flips.
_STEPS_A_FIT = 5
_FIRST_STEP = 0.15
_STEP_GROWTH = 1.3
_STEP_SHRINKAGE = 0.5
_STEP_RANGE = (0.03, 0.5)
_LEAST_VARIANCE = 1e-18  # It keeps roots and ratios finite.
_ROOT_5 = 5**0.5


def _matern(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The Matérn 5/2 kernel, and minus twice its slope against the squared distance."""
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    r = _ROOT_5 * np.sqrt(np.maximum(squares, 0))
    decay = np.exp(-r)
    slope = (1 + r) * decay
    return slope + r * r / 3 * decay, 5 / 3 * slope


class Surrogate:
    """A Gaussian process that learns a length for each axis, the noise, and a warp of the values.

    Each fit takes a few steps on from the last, so its cost stays small and even.
    `axis_of` maps features to axes, since a choice has a feature for each option.
    """

    def __init__(self, axis_of: Ints) -> None:
        self._axis_of = axis_of
        axes = axis_of.max() + 1
        log_lengths = np.full(axes, np.log(_FIRST_LENGTH * axes**0.5))
        self._hyperparameters = np.append(log_lengths, np.log(_USUAL_NOISE))
        self._steps, self._last_gradient = np.full(axes + 1, _FIRST_STEP), np.zeros(axes + 1)

    @property
    def lengths(self) -> Floats:
        """The length scale of each axis: long where the axis matters little."""
        return np.exp(self._hyperparameters[:-1])

    def fit(self, features: Floats, values: Floats, is_estimate: Flags, may_win: Flags) -> None:
        """Fit to these points.

        Values that are only estimates are followed less closely. Gains are measured from the
        best point that `may_win`, or else from the worst of all.
        """
        self._values, self._extra_noise = values, _NOISE_OF_ESTIMATES * is_estimate
        self._centre = features.mean(axis=0)
        self._spread = max(features.std(axis=0).mean() / _UNIFORM_DEVIATION, 1e-9)
        centred = (features - self._centre) / self._spread
        gaps = values - values.min()
        scale = np.median(gaps) or gaps.max() or 1.0
        # A column for each warp. Its Jacobian makes their likelihoods comparable (a warped GP).
        warped = np.log(gaps[:, None] / scale + _SHIFTS)
        log_jacobians = -warped.sum(axis=0)
        for _ in range(_STEPS_A_FIT):
            self._climb(self._condition(centred, warped, log_jacobians))
        self._condition(centred, warped, log_jacobians)
        self._to_beat = self.smoothed.min(where=may_win, initial=self.smoothed.max())

    def _condition(self, centred: Floats, warped: Floats, log_jacobians: Floats) -> Floats:
        """Condition on the points by Cholesky (GPML, algorithm 2.1). Gives the kernel's slope."""
        count = len(centred)
        self._scaled = centred / self.lengths[self._axis_of]
        kernel, slope = _matern(self._scaled, self._scaled)
        self._noise = np.exp(self._hyperparameters[-1])
        kernel.flat[:: count + 1] += self._noise + self._extra_noise
        self._whiten = lapack.dtrtri(lapack.dpotrf(kernel, lower=1)[0], lower=1)[0]
        self._inverse = self._whiten.T @ self._whiten
        # Each warp's likeliest mean and variance have a closed form: generalised least squares.
        ones = self._inverse.sum(axis=0)
        means = ones @ warped / ones.sum()
        weights = self._inverse @ (warped - means)
        variances = np.maximum(((warped - means) * weights).sum(axis=0) / count, 1e-24)
        warp = np.argmax(log_jacobians - count / 2 * np.log(variances))
        self._weights = weights[:, warp] / np.sqrt(variances[warp])
        self._targets = (warped[:, warp] - means[warp]) / np.sqrt(variances[warp])
        return slope

    def _climb(self, slope: Floats) -> None:
        """One Rprop step up the log posterior of the lengths and noise. It needs no line search."""
        # The gradient of the marginal likelihood (GPML, equation 5.9).
        misfit = np.outer(self._weights, self._weights) - self._inverse
        pull, x = misfit * slope, self._scaled
        by_feature = pull.sum(axis=0) @ (x * x) - (x * (pull @ x)).sum(axis=0)
        # Normal priors hold the log lengths near each other, and their mean and the noise in place.
        logs, log_noise = self._hyperparameters[:-1], self._hyperparameters[-1]
        usual = np.log(_USUAL_LENGTH * len(logs) ** 0.5)
        prior = (logs.mean() - logs) / _LENGTH_DEVIATION**2 + (usual - logs.mean()) / len(logs)
        noise_prior = (np.log(_USUAL_NOISE) - log_noise) / _LOG_NOISE_VARIANCE
        for_noise = 0.5 * self._noise * np.trace(misfit) + noise_prior
        gradient = np.append(np.bincount(self._axis_of, by_feature) + prior, for_noise)
        self._steps *= np.where(gradient * self._last_gradient < 0, _STEP_SHRINKAGE, _STEP_GROWTH)
        self._steps, self._last_gradient = np.clip(self._steps, *_STEP_RANGE), gradient
        moved = self._hyperparameters + self._steps * np.sign(gradient)
        self._hyperparameters = np.append(
            np.clip(moved[:-1], *_LOG_LENGTH_RANGE), np.clip(moved[-1], *_LOG_NOISE_RANGE)
        )

    @property
    def smoothed(self) -> Floats:
        """The posterior mean at the fitted points, in which a lucky draw is discounted."""
        return self._targets - (self._noise + self._extra_noise) * self._weights

    @property
    def skill(self) -> float:
        """Spearman's correlation of the values with leave-one-out predictions (GPML, 5.12)."""
        left_out = self._targets - self._weights / np.diag(self._inverse)
        ranks = np.argsort(np.argsort([left_out, self._targets]))
        return float(np.asarray(np.corrcoef(ranks))[0, 1]) if self._targets.any() else 0.0

    def predict(self, features: Floats) -> Floats:
        """The median of the posterior at each point, within the range of the fitted values."""
        order = np.argsort(self._targets)
        warped = _matern(self._scale(features), self._scaled)[0] @ self._weights
        return np.asarray(np.interp(warped, self._targets[order], self._values[order]))

    def _scale(self, features: Floats) -> Floats:
        return (features - self._centre) / self._spread / self.lengths[self._axis_of]

    def _posterior(self, scaled: Floats) -> tuple[Floats, Floats]:
        """The mean at each point, and a row whose squares sum to the variance that is explained."""
        cross = _matern(scaled, self._scaled)[0]
        return cross @ self._weights, cross @ self._whiten.T

    def _expected_improvement(self, mean: Floats, variance: Floats) -> Floats:
        """The augmented form, which discounts a repeat of a noisy point."""
        variance = np.maximum(variance, _LEAST_VARIANCE)
        deviation = np.sqrt(variance)
        z = np.maximum((self._to_beat - mean) / deviation, -30)
        improvement = deviation * (z * ndtr(z) + np.exp(-z * z / 2) / (2 * np.pi) ** 0.5)
        return improvement * (1 - np.sqrt(self._noise / (self._noise + variance)))

    def acquisition(self, features: Floats) -> Floats:
        """Two rows: each point's expected improvement, and a greedy score of its mean alone."""
        mean, explained = self._posterior(self._scale(features))
        return self._acquisition(mean, 1 - (explained * explained).sum(axis=1))

    def _acquisition(self, mean: Floats, variance: Floats) -> Floats:
        lead = (self._to_beat - mean) / _NOTABLE_LEAD
        greedy = np.exp(np.clip(lead, -500, 500))
        return np.array([self._expected_improvement(mean, variance), greedy])

    def choose(
        self, features: Floats, weights: Floats, greedy: Sequence[bool], pending: Floats
    ) -> list[int]:
        """Pick a point for each flag, by weighted acquisition.

        Each pick is taken to score as predicted (the kriging believer), which lowers the variance
        near it, and so spreads the batch out. So are the `pending` points, which await results.
        """
        scaled = self._scale(np.vstack([features, pending]))
        mean, explained = self._posterior(scaled)
        variance = 1 - (explained * explained).sum(axis=1)
        chosen: list[int] = []
        believed = list(range(len(features), len(scaled)))
        for is_greedy in greedy:
            for at in believed:
                shared = _matern(scaled, scaled[at : at + 1])[0][:, 0] - explained @ explained[at]
                shared /= np.sqrt(max(variance[at], 0) + self._noise)
                explained, variance = np.column_stack([explained, shared]), variance - shared**2
            scores = self._acquisition(mean, variance)[int(is_greedy), : len(features)] * weights
            scores[chosen] = -1
            believed = [int(scores.argmax())]
            chosen += believed
        return chosen

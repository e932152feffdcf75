"""The search distribution of CMA-ES, with the symbols of Hansen's tutorial (arXiv:1604.00772).

pycma and cmaes draw and update one point at a time, at several times the cost of this.
"""

import math

import numpy as np
from scipy.linalg import lapack

from swarm.arrays import Floats

_MOST_CONDITION = 1e14


class SearchDistribution:
    """A normal distribution that learns from ranked samples where to go, how far, and its shape.

    Args:
        mean: Its centre at first.
        sigma: Its step size at first.
        covariance: Its shape at first.
        size: The samples in a generation, lambda.
    """

    def __init__(self, mean: Floats, sigma: float, covariance: Floats, size: int) -> None:
        n = len(mean)
        self.mean, self.sigma, self.size, self.generation = mean, sigma, size, 0
        self._covariance, self._p_sigma, self._p_c = covariance, np.zeros(n), np.zeros(n)
        raw = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
        self._mu = size // 2
        good, bad = raw[: self._mu], raw[self._mu :]
        mu_eff = self.mu_eff = good.sum() ** 2 / (good**2).sum()
        self._c_sigma = (mu_eff + 2) / (n + mu_eff + 3)
        self._d_sigma = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + self._c_sigma
        self._c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
        self._c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
        c_mu = 2 * (0.25 + mu_eff - 2 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff)
        self._c_mu = min(1 - self._c_1, c_mu)
        # The worse half has negative weights, and shrinks the distribution in its directions.
        negative_sum = min(
            1 + self._c_1 / self._c_mu,
            1 + 2 * bad.sum() ** 2 / (bad**2).sum() / (mu_eff + 2),
            (1 - self._c_1 - self._c_mu) / (n * self._c_mu),
        )
        self._weights = np.append(good / good.sum(), -negative_sum * bad / bad.sum())
        self._kept = 1 - self._c_1 - self._c_mu * self._weights.sum()
        self._chi = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))
        self.longest_step = math.sqrt(n) + 2 * n / (n + 2)
        self._stretch = np.ones(n)
        self._decomposed_every = max(1, int(1 / (self._c_1 + self._c_mu) / n / 10))
        self._decompose()

    def _decompose(self) -> None:
        variances, self._axes, _ = lapack.dsyevd(self._covariance)
        self._lengths = np.sqrt(np.maximum(variances, variances[-1] / _MOST_CONDITION))

    @property
    def colouring(self) -> Floats:
        """Takes standard normal rows to offsets from the mean."""
        return (self._axes * (self.sigma * self._lengths)).T * self._stretch

    @property
    def whitening(self) -> Floats:
        """The inverse of `colouring`."""
        return self._axes / (self.sigma * self._lengths) / self._stretch[:, None]

    @property
    def covariance(self) -> Floats:
        """The shape, without the step size."""
        return self._covariance * self._stretch * self._stretch[:, None]

    @property
    def deviations(self) -> Floats:
        """The standard deviation along each axis."""
        return self.sigma * self._stretch * np.sqrt(np.abs(self._covariance.diagonal()))

    @property
    def is_degenerate(self) -> bool:
        return not (self._lengths[-1] / self._lengths[0]) ** 2 < 0.99 * _MOST_CONDITION

    def sample(self, rng: np.random.Generator) -> Floats:
        """A generation, with a row for each point."""
        return self.mean + rng.standard_normal((self.size, len(self.mean))) @ self.colouring

    def widen_to(self, deviations: Floats) -> None:
        """Stretch each axis that has a smaller deviation than this."""
        self._stretch *= np.maximum(1, deviations / (self.deviations + 1e-300))

    def update(self, ranked: Floats) -> None:
        """Learn from a generation, best first. Its points need not be the distribution's own."""
        n, mu, c_sigma, c_c = len(self.mean), self._mu, self._c_sigma, self._c_c
        self.generation += 1
        y = (ranked - self.mean) / (self.sigma * self._stretch)
        z = y @ (self._axes / self._lengths)
        norms = np.sqrt((z * z).sum(axis=1)) + 1e-300
        # A foreign point counts for no more than a long step of our own (arXiv:1110.4181).
        shortening = np.minimum(1, self.longest_step / norms)
        pull = self._weights[:mu] * shortening[:mu]
        step = pull @ y[:mu]
        self.mean = self.mean + self.sigma * self._stretch * step
        self._p_sigma *= 1 - c_sigma
        self._p_sigma += math.sqrt(c_sigma * (2 - c_sigma) * self.mu_eff) * (
            self._axes @ (pull @ z[:mu])
        )
        path = math.sqrt(self._p_sigma @ self._p_sigma) / self._chi
        h_sigma = path / math.sqrt(1 - (1 - c_sigma) ** (2 * self.generation)) < 1.4 + 2 / (n + 1)
        self._p_c = (1 - c_c) * self._p_c + h_sigma * math.sqrt(
            c_c * (2 - c_c) * self.mu_eff
        ) * step
        weights = self._weights * shortening**2
        weights[mu:] = self._weights[mu:] * n / np.maximum(norms[mu:], 1e-8) ** 2
        self._covariance = (
            (self._kept + (not h_sigma) * self._c_1 * c_c * (2 - c_c)) * self._covariance
            + self._c_1 * self._p_c[:, None] * self._p_c
            + (y.T * (self._c_mu * weights)) @ y
        )
        self.sigma *= math.exp(min(c_sigma / self._d_sigma * (path - 1), 1))
        if self.generation % self._decomposed_every == 0:
            self._decompose()

"""The posterior probability of each explanation of a curve.

Given an explanation, a curve is a linear model with Gaussian errors of known correlation. The line,
the drift's size and the noise's variance are integrated out, and an event is taken at its best time
and height, for a fixed penalty. So all curves and explanations are a few products of matrices.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import expit

from swarm.arrays import Floats, Ints
from swarm.tasks.qpcr import explanations
from swarm.tasks.qpcr.explanations import Event

_EVENT_PENALTY = 4.0  # In log likelihood: the chance of a given time and height is about 1 in 50.
_LEAST_HEIGHT_IN_NOISES = 7  # The prior of an event's height is halved here, and soon vanishes.
_LEAST_HEIGHT_WIDTH = 0.5  # The scale of that logistic fall, in the same unit.
_FINEST_RESOLUTION = 1e-3  # Of a curve's range. No shape on the grid fits more closely.
_PRIOR_CURVES = 8  # In learning a plate's priors, the general ones count as this many curves.
_LEARNING_ROUNDS = 8  # Thirty changed hardly a call on simulated plates.
_RISE_ODDS = (0.1, 1.0)  # However few or many of a plate's curves rise, the prior stays in these.


@dataclass(frozen=True)
class Posterior:
    """What some curves show. Arrays have a row for each curve and a column for each form of event.

    Attributes:
        events: The event of each column.
        probability: That of the event, under any noise and drift.
        height: The event's most likely height, in the readings' unit.
        shapes: The most likely rise of each curve, of unit height, whether it is probable or not.
    """

    events: Ints
    probability: Floats
    height: Floats
    shapes: Floats


class ModelComparison:
    """Compares the explanations of curves that were read at the same times."""

    def __init__(self, time: Floats) -> None:
        noises = explanations.noise_correlations(time)
        drifts, self._drift_prior = explanations.drift_covariances(time)
        self._noise_prior = np.full(len(noises), 1 / len(noises))
        self._forms = explanations.events(time)
        self._events = np.array([*(form.event for form in self._forms), Event.NONE])
        event_prior = np.array([*(form.prior for form in self._forms), 1])
        self._event_prior = event_prior / event_prior.sum()
        # In these contrasts of the readings, every straight line is zero.
        contrasts = np.linalg.qr(np.vander(time, 2), "complete")[0][:, 2:]
        covariances = (noises[:, None] + drifts).reshape(-1, len(time), len(time))
        roots = np.linalg.cholesky(contrasts.T @ covariances @ contrasts)
        self._log_volume = np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
        # A matrix for each noise and drift, which turns them into white noise.
        self._whiten = np.linalg.solve(roots, contrasts.T).astype(np.float32)
        self._whitened = [self._whiten @ form.shapes.T.astype(np.float32) for form in self._forms]

    @staticmethod
    @lru_cache(maxsize=2)
    def at(time: tuple[float, ...]) -> "ModelComparison":
        """The comparison for these times, which the plates of a study mostly share."""
        return ModelComparison(np.array(time))

    def posterior(self, readings: Floats) -> Posterior:
        """Compare the explanations of curves of one plate, which have a row each and no gaps."""
        unit = np.ptp(readings, axis=1, keepdims=True)
        likelihood, heights, times = self._fits((readings - readings[:, :1]) / unit)
        joint = likelihood * self._learnt_prior(likelihood)[:, :, None]
        background = joint.argmax(axis=1)[:, None]
        height, time = (np.take_along_axis(a, background, 1)[:, 0].T for a in (heights, times))
        probability = (joint.sum(axis=1) / joint.sum(axis=(0, 1))).T
        best = np.where(self._events >= Event.RISE, probability, -1).argmax(axis=1)
        shapes = [self._forms[form].shapes[own[form]] for form, own in zip(best, time, strict=True)]
        return Posterior(self._events, probability, height * unit, np.array(shapes))

    def _fits(self, readings: Floats) -> tuple[Floats, Floats, Ints]:
        """The likelihood, and the event's height and time, by event, background and curve."""
        white = readings.astype(np.float32) @ self._whiten.mT
        # Rounding is noise too, even where it leaves a curve perfectly level.
        rounding = _resolution(readings) ** 2 / 12 * (self._whiten**2).sum(axis=(1, 2))[:, None]
        total = (white**2).sum(axis=2)
        shape = len(self._events), *total.shape
        explained, heights = np.zeros((2, *shape), np.float32)
        times = np.zeros(shape, np.int16)
        for form, shapes in enumerate(self._whitened):
            lengths = np.linalg.norm(shapes, axis=1)
            scores = white @ (shapes / lengths[:, None])
            times[form] = best = scores.argmax(axis=2)
            score = np.take_along_axis(scores, best[:, :, None], 2)[:, :, 0].clip(0)
            explained[form], heights[form] = score**2, score / np.take_along_axis(lengths, best, 1)
        freedom = white.shape[2]
        variance = ((total - explained).clip(0) + rounding.astype(np.float32)) / freedom
        log = -freedom / 2 * np.log(variance) - self._log_volume[:, None].astype(np.float32)
        log[:-1] -= _EVENT_PENALTY
        margin = (heights / np.sqrt(variance) - _LEAST_HEIGHT_IN_NOISES) / _LEAST_HEIGHT_WIDTH
        log[:-1] += np.log(expit(margin[:-1]))
        return np.exp(log - log.max(axis=(0, 1))), heights, times

    def _learnt_prior(self, likelihood: Floats) -> Floats:
        """The prior by event and background, given that a plate's curves tend to be alike.

        How common each event, noise and drift is there is found by expectation-maximisation.
        """
        general = self._event_prior, self._noise_prior, self._drift_prior
        event, noise, drift = general
        by_curve = likelihood.reshape(-1, likelihood.shape[2])
        for _ in range(_LEARNING_ROUNDS):
            prior = np.einsum("e,n,d->end", event, noise, drift).astype(np.float32)
            counts = prior * (by_curve @ (1 / (prior.ravel() @ by_curve))).reshape(prior.shape)
            margins = counts.sum(axis=(1, 2)), counts.sum(axis=(0, 2)), counts.sum(axis=(0, 1))
            event, noise, drift = (
                (margin + _PRIOR_CURVES * known) / (counts.sum() + _PRIOR_CURVES)
                for margin, known in zip(margins, general, strict=True)
            )
        rises = self._events >= Event.RISE
        odds = event[rises].sum() / event[~rises].sum()
        event[rises] *= np.clip(odds, *_RISE_ODDS) / odds
        return np.outer(event, np.outer(noise, drift)).astype(np.float32)


def _resolution(readings: Floats) -> Floats:
    """The smallest difference among each curve's readings, which span 1."""
    gaps = np.diff(np.sort(readings, axis=1), axis=1)
    return np.asarray(np.where(gaps > 1e-9, gaps, 1).min(axis=1).clip(_FINEST_RESOLUTION))

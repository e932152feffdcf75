"""The explanations of a curve that are compared, each with its prior probability.

An explanation is a straight line, plus one kind of noise, one kind of drift and at most one event.
Time is counted in readings from zero, and sizes in standard deviations of the noise.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from swarm.arrays import Floats


class Event(IntEnum):
    """What happens in a curve besides drift and noise. Only the last two can be amplification."""

    NONE = 0
    LAG = 1  # The drift sets in only after the first few readings.
    STEP = 2  # Within a reading or two, as when a bubble bursts.
    FALL = 3
    EARLY_RISE = 4  # With no baseline before it, so that it cannot be told from settling.
    RISE = 5
    LATE_RISE = 6  # Half of what is seen of it comes in the last eighth of the run.


class EventShapes(NamedTuple):
    """One form of an event: a row of `shapes` for each time it may happen, of unit height."""

    event: Event
    prior: float
    shapes: Floats


_AUTOCORRELATIONS = (0, 0.3, 0.5, 0.7, 0.85)  # Between neighbours, in autoregressive noise.
_SMOOTHING_WIDTHS = (1.2, 1.8, 2.6)  # Of Gaussian correlation: instruments smooth their exports.
_UNSMOOTHED_SHARE = 0.02  # Of smoothed noise's variance, which rounding leaves white.
_SETTLING_TIMES = 7  # Time constants, from one reading to more than the run: that is a parabola.
_SETTLING_SIZES = (4, 40, 400)  # Standard deviations of a drift about its own straight line.
_STRAIGHT_PRIOR = 0.3  # That a drift is a straight line.

_FASTEST_RATE = 1.1  # Of a logistic rise. A doubling in each cycle is 0.69.
_USUAL_RATE = 0.55  # The middle of the rates fitted to real runs.
_SLOWEST_RATE_TIMES_RUN = 6  # A slower rise would take up the whole run, like a drift.
_RATE_RATIO = 1.5  # Between neighbours on the grid of rates.
_STEP_RATE = 2.5  # A step, once an instrument has smoothed it over three readings.
# A plateau may be level, climb on or sink, by this share of the height in each reading.
_PRIOR_BY_PLATEAU_SLOPE = {0.0: 1.0, 0.05: 0.15, -0.03: 0.05}
_LAGS = np.arange(1.5, 5, 0.5)  # The readings for which a drift may be held back.
_UNUSUAL = 0.15  # The prior of a lag; and of a rise near an end of the run, against another.
_RARE = 0.01  # The prior of each artefact, and of a rise that is a straight ramp.
_MOST_TIMES = 48  # At which an event is tried.


def noise_correlations(time: Floats) -> Floats:
    """A matrix of the readings' correlations for each kind of noise."""
    lag = np.abs(time - time[:, None])
    smoothed = [np.exp(-((lag / width) ** 2) / 2) for width in _SMOOTHING_WIDTHS]
    smoothed.append(np.clip(1 - lag / 3, 0, 1))  # A moving average of three.
    kinds = [(1 - _UNSMOOTHED_SHARE) * kind + _UNSMOOTHED_SHARE * (lag == 0) for kind in smoothed]
    return np.array([*(rho**lag for rho in _AUTOCORRELATIONS), *kinds])


def settling_times(run: float) -> Floats:
    """The time constants with which a baseline may settle, in a run of this length."""
    return np.geomspace(1, 1.25 * run, _SETTLING_TIMES)


def drift_covariances(time: Floats) -> tuple[Floats, Floats]:
    """The covariance that each kind of drift adds to the readings, and its prior."""
    times = settling_times(time[-1])
    # A large drift shows its time constant more exactly than the grid, so each stands for a range.
    around = (times[1] / times[0]) ** np.linspace(-1 / 3, 1 / 3, 3)
    curves = np.exp(-time[:, None] / np.outer(times, around)[:, None])
    line = np.vander(time, 2)
    curves -= line @ np.linalg.pinv(line) @ curves
    curves /= curves.std(axis=1, keepdims=True)
    curved = [size**2 * own @ own.T / len(around) for own in curves for size in _SETTLING_SIZES]
    priors = [_STRAIGHT_PRIOR, *[(1 - _STRAIGHT_PRIOR) / len(curved)] * len(curved)]
    return np.array([np.zeros_like(curved[0]), *curved]), np.array(priors)


def events(time: Floats) -> list[EventShapes]:
    """Every form of event. The priors of the rises add up to 1, as does that of no event."""
    rises = [form for form in _rises(time) if len(form.shapes)]
    total = sum(form.prior for form in rises)
    anytime = np.linspace(1.5, time[-1] - 0.5, min(len(time) - 2, 2 * _MOST_TIMES))
    artefacts: list[tuple[Event, Floats]] = [
        (Event.STEP, _logistic(time, anytime, _STEP_RATE)),
        (Event.STEP, (time > anytime[:, None]).astype(np.float64)),
        (Event.FALL, -_logistic(time, anytime, _STEP_RATE)),
        (Event.FALL, -_logistic(time, anytime, _USUAL_RATE)),
        (Event.EARLY_RISE, _logistic(time, np.arange(_earliest_middle(_USUAL_RATE)), _USUAL_RATE)),
    ]
    return [
        *(form._replace(prior=form.prior / total) for form in rises),
        EventShapes(Event.LAG, _UNUSUAL, np.maximum(1 - time / _LAGS[:, None], 0)),
        *(EventShapes(event, _RARE, shapes) for event, shapes in artefacts),
    ]


def _rises(time: Floats) -> Iterator[EventShapes]:
    run = time[-1]
    middles = np.arange(0, 1.1 * run, max(run / _MOST_TIMES, 1))
    count = 1 + round(np.log(_FASTEST_RATE * run / _SLOWEST_RATE_TIMES_RUN) / np.log(_RATE_RATIO))
    for rate in _FASTEST_RATE / _RATE_RATIO ** np.arange(max(count, 3)):
        prior = max(np.exp(-2 * np.log(rate / _USUAL_RATE) ** 2), 5 * _RARE)
        own = middles[middles >= _earliest_middle(rate)]
        for slope, slope_prior in _PRIOR_BY_PLATEAU_SLOPE.items():
            shapes = _logistic(time, own, rate, slope)
            late = _is_late(time, shapes)
            soon = own < _earliest_middle(rate) + run / 8
            yield EventShapes(Event.RISE, prior * slope_prior, shapes[~late & ~soon])
            yield EventShapes(Event.RISE, prior * slope_prior * _UNUSUAL, shapes[~late & soon])
            if not slope:
                yield EventShapes(Event.LATE_RISE, prior * _UNUSUAL, shapes[late])
    starts = middles[(run / 5 < middles) & (middles < 3 * run / 4), None]
    ramps = np.asarray(np.maximum(time - starts, 0) / (run - starts), dtype=float)
    yield EventShapes(Event.RISE, _RARE, ramps)


def _earliest_middle(rate: float) -> float:
    """The middle of a rise that is still under a tenth of its height at the third reading."""
    return 2 + float(np.log(9)) / rate


def _logistic(time: Floats, middles: Floats, rate: float, plateau_slope: float = 0) -> Floats:
    exponent = rate * (time - middles[:, None])
    shapes = expit(exponent) + plateau_slope * np.logaddexp(0, exponent) / rate
    return np.asarray(shapes / shapes.max(axis=1, keepdims=True))


def _is_late(time: Floats, shapes: Floats) -> np.ndarray:
    return np.asarray(time[(shapes >= 0.5).argmax(axis=1)] > 7 / 8 * time[-1])

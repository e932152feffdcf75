import numpy as np
import pytest
from scipy import stats

import swarm

X, NEW_X = np.linspace(0.5, 20, 30), np.array([0.0, 3, 10, 25])
TRUTH, BOUNDS = [40, 0.2, -3], ([0, 0.05, -99], [999, 1, 99])
CORRELATED = 0.7 ** np.abs(X[:, None] - X)
QUICK = {"algorithm": "random", "budget": 4}  # One optimum, which the final polish reaches.
CURVES = 600
COVERS = pytest.approx(0.95, abs=0.027)  # Three standard errors of a share of that many.


def decay(x, size, rate, floor):
    return size * np.exp(-rate * x) + floor


def share_within(bands, values):
    low, high = np.moveaxis(bands, 1, 0)
    return ((low < values) & (values < high)).mean(axis=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("covariance", "options"),
    [
        (np.eye(len(X)), {}),
        (np.diag(X), {"sigma": X**0.5, "absolute_sigma": True}),
        (CORRELATED, {"sigma": 9 * CORRELATED}),
    ],
)
def test_bands_cover_the_true_curve_and_new_readings(covariance, options):
    rng = np.random.default_rng(0)
    y = rng.multivariate_normal(decay(X, *TRUTH), covariance, CURVES, method="cholesky")
    fits, truth = swarm.fit_curves(decay, X, y, BOUNDS, **options, **QUICK), decay(NEW_X, *TRUTH)
    assert share_within([fit.confidence_band(NEW_X) for fit in fits], truth) == COVERS
    sigma = 1 if options.get("absolute_sigma") else None
    bands = [fit.prediction_band(NEW_X, sigma=sigma) for fit in fits]
    assert share_within(bands, rng.normal(truth, 1, (CURVES, len(truth)))) == COVERS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loss", "outliers"), [("soft_l1", 0), ("huber", 0.1), ("cauchy", 0), ("cauchy", 0.1)]
)
def test_robust_intervals_cover(loss, outliers):
    rng, shape = np.random.default_rng(1), (CURVES, len(X))
    y = decay(X, *TRUTH) + rng.normal(size=shape) * np.where(rng.random(shape) < outliers, 3, 0.3)
    fits = swarm.fit_curves(decay, X, y, BOUNDS, loss=loss, **QUICK)
    errors = np.array([(fit.params - TRUTH) / fit.standard_errors for fit in fits])
    assert (np.abs(errors) < stats.t.ppf(0.975, len(X) - 3)).mean(axis=0) == COVERS


def test_a_lines_bands_are_the_textbooks():
    y = 1e3 * np.random.default_rng(0).normal(X)
    fit, line = swarm.fit_curve(lambda x, a, b: a + b * x, X, y), stats.linregress(X, y)
    middle, n = line.intercept + line.slope * NEW_X, len(X)
    leverage = 1 / n + (NEW_X - X.mean()) ** 2 / (n * X.var())
    reach = stats.t.ppf(0.95, n - 2) * np.sqrt(fit.sse / (n - 2))
    assert fit.confidence_band(NEW_X, 0.9).high == pytest.approx(middle + reach * leverage**0.5)
    assert fit.prediction_band(NEW_X, 0.9).low == pytest.approx(
        middle - reach * (1 + leverage) ** 0.5
    )


@pytest.mark.parametrize("options", [{}, {"absolute_sigma": True, "loss": "huber", "scale": 2}])
def test_a_built_in_model_has_the_bands_of_the_same_function(options):
    y = 900 + 500 / (1 + np.exp(9 - X)) + np.random.default_rng(0).normal(0, 5, len(X))
    ours = swarm.fit_curve("logistic4", X, y, sigma=5, **options)
    theirs = swarm.fit_curve(ours.model, X, y, p0=ours.params, sigma=5, **options, **QUICK)
    for band in "confidence_band", "prediction_band":
        widths = [np.ptp(getattr(fit, band)(NEW_X), axis=0) for fit in (ours, theirs)]
        assert widths[0] == pytest.approx(widths[1], rel=1e-4)


def test_a_band_is_unbounded_only_where_the_data_says_nothing():
    y = np.random.default_rng(0).normal(2 * X)
    with pytest.warns(UserWarning, match="does not determine a, b"):
        fit = swarm.fit_curve(lambda x, a, b: a * x + b * np.abs(x), X, y, (-9, 9), weights=X)
    assert np.isfinite(fit.confidence_band([5, -5]).high).tolist() == [True, False]
    with pytest.raises(swarm.InputError, match="unequal errors"):
        fit.prediction_band(X)
    with pytest.raises(swarm.InputError, match="between 0 and 1"):
        fit.confidence_band(X, 95)


def test_a_fit_that_is_no_better_than_a_constant_says_so():
    noise = np.random.default_rng(0).normal(size=len(X))
    spiked = decay(X, *TRUTH) + noise + 1e3 * (X[7] == X)
    with pytest.warns(UserWarning, match="2 of 3 fits are doubtful, first curve 2: .* a constant"):
        fits = swarm.fit_curves(
            decay, X, [spiked, noise, -decay(X, *TRUTH)], BOUNDS, loss="huber", scale=1, **QUICK
        )
    assert fits[0].r2 < 0.1 and not fits[0].warnings

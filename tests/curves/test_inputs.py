"""Whatever SciPy's `curve_fit` takes, and dates, complex readings and `x` far from zero."""

import datetime

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, curve_fit

import swarm

X = np.linspace(0.5, 30, 40)
NOISE = np.random.default_rng(0).normal(size=(2, len(X)))
TRUTH, BOUNDS = [40, 0.2, -3], ([0, 1e-3, -1e4], [1e6, 10, 1e4])
CORRELATED = 0.1 * 0.7 ** np.abs(X[:, None] - X)
TIGHT = {"xtol": 1e-14, "ftol": 1e-14}


def decay(x, size, rate, floor):
    return size * np.exp(-rate * x) + floor


Y = decay(X, *TRUTH) + 0.3 * NOISE[0]


@pytest.mark.parametrize("absolute_sigma", [False, True])
@pytest.mark.parametrize("sigma", [None, 0.5, 0.2 + X / 10, CORRELATED])
def test_sigma_and_gaps_are_as_in_scipy(sigma, absolute_sigma):
    x, y = np.where(X[3] == X, np.nan, X), np.where(X[9] == X, np.nan, Y)
    options = {"p0": TRUTH, "sigma": sigma, "absolute_sigma": absolute_sigma, "nan_policy": "omit"}
    params, covariance = curve_fit(decay, x, y, **options, **TIGHT)
    found, found_covariance = swarm.fit_curve(decay, x, y, **options, **TIGHT, patience=1)
    assert found == pytest.approx(params, rel=1e-6)
    assert found_covariance == pytest.approx(covariance, rel=1e-4)


def test_under_correlated_errors_r2_is_measured_from_the_best_constant():
    fit = swarm.fit_curve("logistic4", X, Y, sigma=CORRELATED)
    inverse, errors = np.linalg.inv(CORRELATED), fit.predict(X) - Y
    spread = Y - (inverse @ Y).sum() / inverse.sum()
    assert fit.r2 == pytest.approx(1 - errors @ inverse @ errors / (spread @ inverse @ spread))


@pytest.mark.parametrize(
    ("size", "options"),
    [(1, {}), (1e9, {"p0": [1, 1, 1]}), (1, {"p0": [1, 1e-5, 0]}), (1, {"bounds": Bounds(0)})],
)
def test_bounds_may_be_open(size, options):
    fit = swarm.fit_curve(decay, X, size * (Y + 5), **options)
    expected = curve_fit(decay, X, Y + 5, TRUTH, **TIGHT)[0] * [size, 1, size]
    assert fit.params == pytest.approx(expected, rel=1e-6) and not fit.at_bound.any()
    assert not fit.warnings


def test_p0_chooses_among_equal_fits_but_not_a_worse_one():
    def wave(x, size, rate):
        return size * np.sin(rate * x)

    y = wave(X, 2, 0.8) + 0.1 * NOISE[0]
    for sign in 1, -1:
        fit = swarm.fit_curve(wave, X, y, p0=[sign, sign * 0.78], patience=2)
        assert fit.params == pytest.approx([2 * sign, 0.8 * sign], rel=0.03)
    fit = swarm.fit_curve(wave, X, y, (0, 3), p0=[1, 2.5], patience=5)
    assert fit.params == pytest.approx([2, 0.8], rel=0.03)


@pytest.mark.parametrize(
    "model",
    [
        lambda x, a, k: a * x["u"] + np.exp(k * x["v"]),
        lambda x, a, k: a * x.u + np.exp(k * x.v),
        lambda x, a, k: a * x[:, 0] + np.exp(k * x[:, 1]),
    ],
)
def test_a_dataframe_is_read_as_the_model_expects(model):
    frame = pd.DataFrame({"u": X, "v": NOISE[1], "unread": np.nan}, index=np.arange(len(X))[::-1])
    y = 2 * frame["u"] + np.exp(0.7 * frame["v"])
    fit = swarm.fit_curve(model, frame, y, (0, 5), patience=1)
    assert fit.params == pytest.approx([2, 0.7])
    assert fit.predict(frame.iloc[:5, ::-1]) == pytest.approx(y.iloc[:5].to_numpy())


def test_a_series_keeps_its_own_methods_and_a_grid_its_shape():
    fit = swarm.fit_curve(lambda x, a: a * x / x.std(), pd.Series(X), X, (0, 99), patience=1)
    assert fit.params == pytest.approx([X.std(ddof=1)])
    grid = np.meshgrid(X[:5], X[:7])
    fit = swarm.fit_curve(lambda x, k: (x[0] ** k + x[1]).ravel(), grid, np.ravel(sum(grid)))
    assert fit.params == pytest.approx([1])


DAYS = pd.date_range("2024-03-01", periods=60)
RISE = 2 + 5 / (1 + np.exp(-0.2 * (np.arange(60) - 40)))


@pytest.mark.parametrize(
    "dates", [pd.Series(DAYS), DAYS.date.tolist(), DAYS.to_period("D"), DAYS.strftime("%F")]
)
def test_dates_are_days_since_the_first_in_any_type_or_unit(dates):
    fit = swarm.fit_curve("logistic4", dates, RISE)
    assert fit.params == pytest.approx([2, 5, 0.2, 40]) and fit.time_origin == DAYS[0]
    for unit in "ns", "s", "D":
        assert fit.predict(DAYS.to_numpy(f"datetime64[{unit}]")[5:]) == pytest.approx(RISE[5:])
    assert (
        fit.predict("2024-04-10") == fit.predict(datetime.date(2024, 4, 10)) == pytest.approx(4.5)
    )
    with pytest.raises(swarm.InputError, match="has a time zone"):
        fit.predict(DAYS.tz_localize("UTC"))


def test_time_zones_and_the_change_of_clocks():
    instants = DAYS.tz_localize("UTC")
    local = instants.tz_convert("Europe/Paris")
    fit = swarm.fit_curve("logistic4", pd.Series(local), RISE)
    assert fit.params == pytest.approx([2, 5, 0.2, 40])
    for same in instants, [*instants[:30], *local[30:]], local.tz_localize(None):
        assert fit.predict(same) == pytest.approx(RISE)


def test_durations_count_in_the_time_unit_and_a_model_may_do_its_own_counting():
    elapsed = pd.to_timedelta(X, "min")
    fit = swarm.fit_curve(decay, pd.Series(elapsed), decay(X, *TRUTH), BOUNDS, time_unit="min")
    assert fit.params == pytest.approx(TRUTH)
    assert fit.predict(np.timedelta64(120, "s")) == pytest.approx(decay(2, *TRUTH))
    monthly = swarm.fit_curve(lambda t, a: a * t.dt.day, pd.Series(DAYS), 3 * DAYS.day)
    assert monthly.params == pytest.approx([3]) and monthly.time_origin is None
    both = swarm.fit_curve(lambda x, a, b: a * x[0] + b * x[1], (DAYS, RISE), np.arange(60) - RISE)
    assert both.params == pytest.approx([1, -1])


@pytest.mark.parametrize("sigma", [None, 0.2 + X / 10])
def test_complex_readings_are_fitted_in_both_parts(sigma):
    def impedance(s, series, parallel, time):
        return series + parallel / (1 + s * time)

    def parts(values):
        return np.append(values.real, values.imag)

    s, truth = 1j * X, [3, 50, 0.2]
    y = impedance(s, *truth) + 0.3 * (NOISE[0] + 1j * NOISE[1])
    fit = swarm.fit_curve(impedance, s, y, (0, 100), sigma=sigma)
    both = None if sigma is None else np.tile(sigma, 2)
    expected = curve_fit(lambda _, *p: parts(impedance(s, *p)), X, parts(y), truth, both, **TIGHT)
    assert fit.params == pytest.approx(expected[0], rel=1e-6)
    assert fit.covariance == pytest.approx(expected[1], rel=1e-4)
    weights = np.ones(len(X)) if sigma is None else sigma**-2
    errors, spread = fit.predict(s) - y, y - np.average(y, weights=weights)
    assert fit.r2 == pytest.approx(1 - weights @ abs(errors) ** 2 / (weights @ abs(spread) ** 2))
    low, high = fit.confidence_band(s, 0.9999)
    assert (parts(low) < parts(impedance(s, *truth))).all() and (parts(high - low) > 0).all()


@pytest.mark.parametrize(
    ("first", "step", "degree"),
    [(1.66e9, 3600, 2), (1.66e9, 600, 2), (2000, 0.5, 3), (1.7e12, 1, 1)],
)
def test_a_polynomial_far_from_zero_is_as_good_as_one_about_zero(first, step, degree):
    t = np.arange(len(X)) - 20.0
    x, y = first + step * t, np.polyval([1e-3, 0.02, 0.1, 2][-degree - 1 :], t) + 0.3 * NOISE[0]

    def polynomial(x, *coefficients):
        return sum(c * x**power for power, c in enumerate(coefficients))

    with pytest.warns(UserWarning, match="condition number"):
        far = swarm.fit_curve(polynomial, x, y, p0=np.ones(degree + 1), patience=2)
    near = swarm.fit_curve(polynomial, t, y, p0=np.ones(degree + 1), patience=2)
    assert far.r2 == pytest.approx(
        np.corrcoef(np.polyval(np.polyfit(t, y, degree), t), y)[0, 1] ** 2, abs=1e-5
    )
    assert far.standard_errors[-1] * step**degree == pytest.approx(near.standard_errors[-1], 1e-2)
    assert np.ptp(far.confidence_band(x), 0) == pytest.approx(
        np.ptp(near.confidence_band(t), 0), 1e-2
    )


@pytest.mark.filterwarnings("ignore:the fit is ill-conditioned")
@pytest.mark.parametrize("far_off", [False, True])
def test_a_peak_on_a_slope_far_from_zero(far_off):
    def peak(x, level, slope, height, centre, width):
        return level + slope * x + height * np.exp(-(((x - centre) / width) ** 2))

    truth, first = [1, 0.1, 5, 12, 3], 1.66e9
    y = peak(X, *truth) + 0.1 * NOISE[0]
    params, covariance = curve_fit(peak, X, y, truth)
    bounds = [-1e12, -9, 0, first, 0.1], [1e12, 9, 99, first + 30, 30]
    options = {"p0": [0, 0, 4, first + 11, 2]} if far_off else {"bounds": bounds}
    fit = swarm.fit_curve(peak, first + X, y, **options, patience=3)
    assert fit.predict(first + X) == pytest.approx(peak(X, *params), abs=1e-3)
    assert fit.standard_errors[1:] == pytest.approx(np.sqrt(np.diag(covariance))[1:], rel=1e-2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sigma": X[:5]}, r"sigma has shape \(5,\), for 40"),
        ({"sigma": 0}, "sigma must be above zero"),
        ({"sigma": 1, "weights": 1}, "not both"),
        ({"sigma": np.ones((40, 40))}, "positive definite"),
        ({"sigma": np.tril(CORRELATED)}, "symmetric"),
        ({"p0": [1, 1]}, "p0 has 2 values"),
        ({"p0": [1, 11, 1]}, "p0 puts rate outside"),
        ({"bounds": [1, 1, 1]}, "a start is given as p0="),
        ({"x": np.where(X[3] == X, np.nan, X)}, "x is missing at point 4"),
        ({"y": np.where(X[3] == X, np.nan, Y), "nan_policy": "raise"}, "y holds NaN"),
        ({"y": DAYS[:40]}, "y must be an array of numbers"),
        ({"model": lambda x, a, b, c: a * np.exp(1j * b * x)}, "complex values, but y is real"),
        ({"model": lambda x, a, b, c: x["w"], "x": pd.DataFrame({"u": X})}, "KeyError: 'w'"),
        ({"x": (X, 1.0)}, "x must be an array of numbers"),
        ({"sigmas": 1}, "did you mean 'sigma'"),
        ({"time_unit": "moons"}, "time_unit is one such as"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(swarm.InputError, match=cause):
        swarm.fit_curve(**{"model": decay, "x": X, "y": Y, "bounds": BOUNDS} | change)


def test_a_start_in_the_place_of_the_bounds_is_pointed_out():
    x = np.linspace(0, 10, 20)
    with pytest.warns(UserWarning, match="a start is given as p0="):
        swarm.fit_curve(lambda x, a, k: a * np.exp(-k * x), x, 3 * np.exp(-0.9 * x), [1, 2])

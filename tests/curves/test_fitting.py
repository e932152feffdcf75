import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit, least_squares

import swarm
from swarm.curves.models import MODELS
from swarm.curves.probing import probe
from swarm.plugins import plugin_names

X = np.linspace(0.5, 30, 60)
NOISE = np.random.default_rng(0).normal(size=len(X))
TRUTH, BOUNDS = [40, 0.2, -3], ([0, 1e-6, -1e4], [1e6, 1e3, 1e4])


def decay(x, size, rate, floor):
    return size * np.exp(-rate * x) + floor


Y = decay(X, *TRUTH) + 0.3 * NOISE


@pytest.mark.parametrize("sigma", [np.ones(len(X)), 0.2 + X / 10])
def test_parameters_and_errors_are_those_of_scipy_started_at_the_truth(sigma):
    fit = swarm.fit_curve(decay, X, Y, BOUNDS, weights=sigma**-2)
    params, covariance = curve_fit(decay, X, Y, TRUTH, sigma, xtol=1e-14, ftol=1e-14)
    assert fit.names == ["size", "rate", "floor"]
    assert fit.params == pytest.approx(params, rel=1e-6)
    assert fit.covariance == pytest.approx(covariance, rel=1e-4)
    assert fit.sse == pytest.approx((((fit.predict(X) - Y) / sigma) ** 2).sum())
    mean = np.average(Y, weights=sigma**-2)
    assert fit.r2 == pytest.approx(1 - fit.sse / (((Y - mean) / sigma) ** 2).sum())
    assert fit.adjusted_r2 == pytest.approx(1 - (1 - fit.r2) * 59 / 57)


@pytest.mark.parametrize("loss", ["soft_l1", "huber", "cauchy"])
def test_a_robust_loss_is_scipys_and_shrugs_off_outliers(loss):
    y = Y + 30 * (np.arange(len(X)) % 10 == 4)
    options = {"loss": loss, "f_scale": 0.5, "xtol": 1e-14, "ftol": 1e-14}
    reference = least_squares(lambda p: decay(X, *p) - y, TRUTH, **options).x
    assert swarm.fit_curve(decay, X, y, BOUNDS, loss=loss, scale=0.5).params == pytest.approx(
        reference, rel=1e-5
    )
    assert swarm.fit_curve(decay, X, y, BOUNDS, loss=loss).params == pytest.approx(TRUTH, rel=0.1)
    assert swarm.fit_curve(decay, X, y, BOUNDS).params != pytest.approx(TRUTH, rel=0.3)


@settings(max_examples=15)
@given(st.floats(-4, 4), st.floats(-5, 3), st.sampled_from([(1e-9, 1e7), (0, 1e5), (-1e5, 1e5)]))
def test_the_truth_is_found_at_any_magnitude(size, rate, rates):
    x, truth = X / 10**rate / 10, [10**size, 10**rate, 10**size]
    fit = swarm.fit_curve(decay, x, decay(x, *truth), ([-1e6, rates[0], 0], [1e6, rates[1], 1e6]))
    assert fit.params == pytest.approx(truth, rel=1e-6)


def test_a_negative_range_of_many_magnitudes():
    fit = swarm.fit_curve(lambda x, a, k: a * np.exp(k * x), X, Y + 3, ([1, -1e4], [1e5, -1e-8]))
    params, covariance = curve_fit(lambda x, a, k: a * np.exp(k * x), X, Y + 3, [40, -0.2])
    assert fit.params == pytest.approx(params, rel=1e-5)
    assert fit.covariance == pytest.approx(covariance, rel=1e-3)


@pytest.mark.parametrize(
    "model",
    [
        lambda x, a, k, c: np.array([a * math.exp(-k * t) + c for t in x]),
        lambda x, a, k, c: decay(x, a, k, c) if k > 0 else x * np.nan,
        lambda x, *p: np.sum([p[0] * np.exp(-p[1] * x), np.full(len(x), p[2])], axis=0),
        lambda x, a, k, c: decay(x, np.max(a), k, c),  # It broadcasts, but wrongly.
    ],
)
def test_a_model_need_not_take_arrays_of_parameters(model):
    fit = swarm.fit_curve(model, X, Y, BOUNDS, patience=2)
    assert fit.params == pytest.approx(swarm.fit_curve(decay, X, Y, BOUNDS).params, rel=1e-7)


@pytest.mark.parametrize(
    ("model", "linear"),
    [
        (decay, [True, False, True]),
        (lambda x, a, b, c: a + 1e9 * b * x + 1e18 * c * x**2, [True] * 3),
        (lambda x, a, b, c: 1e18 * a + b * np.sin(c * x), [True, True, False]),
        (lambda x, a, b, c: a * b * x + c, [True, False, True]),
        (lambda x, a, b, c: np.abs(a) * x + np.maximum(x - b, 0) + 0 * c, [False] * 3),
    ],
)
def test_linear_parameters_are_recognised(model, linear):
    assert probe(model, X, len(X), np.full(3, -20.0), np.full(3, 20.0))[1].tolist() == linear


def test_a_masked_reading_is_missing():
    y = np.ma.masked_greater(np.where(X[7] == X, 1e4, Y), 1e3)
    assert swarm.fit_curve(decay, X, y, BOUNDS).params == pytest.approx(TRUTH, rel=0.05)


def test_bounds_hold_and_are_reported():
    fit = swarm.fit_curve(decay, X, Y, ([0, 0.3, -1], [100, 5, -1]))
    size = np.linalg.lstsq(np.exp(-0.3 * X)[:, None], Y + 1)[0][0]
    assert fit.params == pytest.approx([size, 0.3, -1])
    assert fit.at_bound.tolist() == [False, True, False] and fit.standard_errors[2] == 0


def test_a_parameter_that_the_data_cannot_settle_has_no_finite_error():
    with pytest.warns(UserWarning, match="does not determine a, b"):
        fit = swarm.fit_curve(lambda x, a, b, c: (a + b) * x + c, X, 2 * X + NOISE, (-10, 10))
    assert np.isinf(fit.standard_errors).tolist() == [True, True, False]


@pytest.mark.filterwarnings("ignore:the fit is no better")
def test_several_predictors_and_a_model_that_is_linear_throughout():
    x = np.array([X, NOISE])
    fit = swarm.fit_curve(lambda x, a, b: a * x[0] + b * x[1], x, Y, (-100, 100))
    assert fit.params == pytest.approx(np.linalg.lstsq(x.T, Y)[0])


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("double_sigmoid", [900, 3, 5000, 1.2, 12, 0.3, 15]),
        ("logistic4", [-0.002, -0.01, 0.4, 20]),
        ("logistic5", [1e6, 3e7, 0.8, 14, 0.4]),
    ],
)
def test_built_in_models_take_their_bounds_from_the_data(name, truth):
    y = MODELS[name].function(X, *truth)
    y[[3, 40]] = np.nan
    fits = swarm.fit_curves(name, X, [y, y + 1e-3 * truth[1] * NOISE])
    assert fits[0].params == pytest.approx(truth, rel=1e-6)
    _, covariance = curve_fit(
        MODELS[name].function, X, y + 1e-3 * truth[1] * NOISE, truth, nan_policy="omit"
    )
    assert fits[1].standard_errors == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-2)


@pytest.mark.parametrize("algorithm", plugin_names("algorithm"))
def test_any_algorithm_can_do_the_searching(algorithm):
    fit = swarm.fit_curve(decay, X, Y, BOUNDS, algorithm=algorithm, budget=40)
    assert fit.params == pytest.approx(TRUTH, rel=0.05)


@pytest.mark.parametrize("fitness", ["sse", "rmse", "r2", "adjusted_r2"])
def test_the_search_records_the_chosen_fitness(fitness):
    fit = swarm.fit_curve(decay, X, Y, BOUNDS, fitness=fitness)
    expected = 1 - getattr(fit, fitness) if "r2" in fitness else getattr(fit, fitness)
    assert fit.search.best_value == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bounds": (0, np.nan)}, "a bound is NaN"),
        ({"bounds": ([0, 0], [1, 1])}, "3 parameters after x, but the bounds have 2"),
        ({"bounds": ([0, 2, 0], [1, 1, 1])}, "parameter 2 has its low bound above"),
        ({"y": Y[:-1]}, "a curve has 59 values"),
        ({"x": X[:2], "y": Y[:2]}, "2 points cannot settle 3"),
        ({"y": Y * np.nan}, "no readings"),
        ({"weights": -X}, "weights must be"),
        ({"loss": "hubber"}, "did you mean 'huber'"),
        ({"fitness": "mse"}, "unknown fitness"),
        ({"model": "logistic"}, "unknown model"),
        ({"model": lambda x, a, b, c: x.nothing}, "the model failed with AttributeError"),
        ({"model": lambda x, a, b, c: x[:5]}, "returned shape"),
        ({"model": lambda x, a, b, c: x * np.nan}, "no evaluation succeeded"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(swarm.SwarmError, match=cause):
        swarm.fit_curve(**{"model": decay, "x": X, "y": Y, "bounds": BOUNDS} | change)

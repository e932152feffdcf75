from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarm.data.dataset import Rows
from swarm.data.target import Target
from swarm.errors import InputError
from swarm.models.blend_search import TRIAL_SHARE, BlendSearch
from swarm.models.blend_settings import BlendSettings
from swarm.models.blending import BlendLoss, best_stretch, blend_weights
from swarm.models.metrics import METRICS
from swarm.models.pool import Candidate
from swarm.models.prospects import cost_per_prospect
from swarm.models.uncertainty import gain_in_standard_errors, score_interval
from swarm.optimize import execute
from swarm.parameters import Choice, Float
from swarm.workers import Workers

RMSE = BlendLoss(METRICS["rmse"], np.zeros(4000))
SMALL = BlendSettings(
    families=["linear", "forest", "derived_lightgbm"],
    fixed={"forest": {"trees": 5}, "derived_lightgbm": {"n_estimators": 10}},
    portfolio=3,
)


def test_weights_are_inverse_to_the_variances_of_independent_errors():
    errors = np.random.default_rng(0).normal(size=(3, 4000)) * [[1], [2], [30]]
    np.testing.assert_allclose(blend_weights(RMSE, errors), [0.8, 0.2, 0], atol=0.04)


@given(st.integers(0, 1000), st.sampled_from(["rmse", "mae", "log_loss"]), st.floats(1, 6))
def test_a_blend_is_no_worse_than_any_member_that_it_can_afford(seed, name, most_cost):
    rng = np.random.default_rng(seed)
    truth, costs = rng.integers(3, size=30).astype(float), np.append(1, rng.uniform(1, 4, 5))
    predictions = rng.dirichlet([1] * 3, (6, 30)) if name == "log_loss" else rng.random((6, 30))
    loss = BlendLoss(METRICS[name], truth)
    terms = np.array([loss.terms(predicted) for predicted in predictions])
    weights = blend_weights(loss, terms, costs, most_cost)
    score = METRICS[name].score(truth, np.tensordot(weights, predictions, 1), Target("y"))
    assert weights.sum() == pytest.approx(1) and costs[weights > 0].sum() <= most_cost
    assert loss(weights @ terms) == pytest.approx(score)
    assert score <= loss(terms[costs <= most_cost]).min() + 1e-12


def test_shrunken_predictions_are_stretched_back():
    truth = np.random.default_rng(0).normal(100, 5, 50)
    predicted = truth.mean() + (truth - truth.mean()) / 1.05
    factor, offset = best_stretch(BlendLoss(METRICS["rmse"], truth), predicted - truth)
    np.testing.assert_allclose(factor * predicted + offset, truth)


def rows_of(labels, group):
    return Rows(np.empty((len(labels), 0)), labels, np.ones(len(labels)), group, group)


def test_an_interval_has_the_width_of_theory_and_counts_copies_once():
    errors = np.random.default_rng(0).exponential(size=400)
    for copies in 1, 5:
        rows = rows_of(errors.repeat(copies), np.arange(400).repeat(copies))
        low, high = score_interval(METRICS["mae"], Target("y"), rows, np.zeros(len(rows)))
        assert high - low == pytest.approx(2 * 1.96 * errors.std() / 20, rel=0.15)


def test_a_gain_is_a_paired_t_statistic():
    old, new = np.random.default_rng(0).exponential([[1.2], [1]], (2, 300))
    rows = rows_of(np.zeros(300), np.arange(300))
    gain = gain_in_standard_errors(METRICS["mae"], Target("y"), rows, new, old)
    assert gain == pytest.approx((old - new).mean() / (old - new).std() * 300**0.5, rel=0.1)


def test_a_search_scores_the_gain_of_the_blend_and_its_history_names_its_fits(training, tmp_path):
    search = BlendSearch(training, SMALL, tmp_path)
    portfolio = search.fit_portfolio(Workers())
    (result,) = execute(search.objective(portfolio), replace(search.plan(portfolio), budget=6))
    candidates = search.candidates(portfolio, result.history)
    assert candidates[:3] == portfolio and len(candidates) == 6
    search.blend(candidates)
    assert len(list(tmp_path.iterdir())) == 6  # Nothing had to be fitted anew.
    best = search.pool.out_of_fold(Candidate.at(result.best_params)).predictions
    start = replace(search.blend(portfolio), stretch=(1, 0)).out_of_fold
    mixed = (1 - TRIAL_SHARE) * start + TRIAL_SHARE * best
    expected = search.metric.smooth.score(training.rows.labels, mixed, training.target)
    assert result.best_value == pytest.approx(expected)


def test_a_new_setting_of_a_useful_family_is_favoured_over_a_copy_and_a_useless_family():
    space = {
        "family": Choice(["one", "two"]),
        "one.rate": Float(0.01, 100, log=True, when={"family": "one"}),
        "two.rate": Float(0.01, 100, log=True, when={"family": "two"}),
    }
    portfolio = [{"family": name, f"{name}.rate": 1.0} for name in ("one", "two")]
    rates = np.array([100, 0.01, 10, 1, 100])
    points = {"family": np.array(["one"] * 4 + ["two"]), "one.rate": rates, "two.rate": rates}
    far, mirrored, near, copy, useless = cost_per_prospect(points, space, portfolio, [1, 0], 0)
    assert far == pytest.approx(mirrored) and far < near < copy < np.inf and far < useless


def test_discarded_models_come_back_the_same(training, tmp_path):
    search = BlendSearch(training, replace(SMALL, portfolio=1), tmp_path)
    blend = search.blend(search.fit_portfolio(Workers()))
    model = blend.fit(training)
    assert len(model.parts) == 4
    assert sum(part.weight for part in model.parts) == pytest.approx(blend.stretch[0])
    search.pool.discard_models()
    assert {path.name for path in tmp_path.glob("*/*")} == {"arrays.npz"}
    features = training.rows.features
    np.testing.assert_array_equal(
        blend.fit(training).predict_encoded(features), model.predict_encoded(features)
    )


def test_the_limits_cut_the_portfolio_and_the_blend(training, tmp_path, monkeypatch):
    hurried = BlendSearch(training, replace(SMALL, time_limit=1e-9), tmp_path)
    first = hurried.fit_portfolio(Workers())
    (result,) = execute(hurried.objective(first), hurried.plan(first))
    assert len(first) == len(result.history) == 1
    monkeypatch.setattr("swarm.models.blend_search.latency_ms", lambda *_: 1.0)
    search = BlendSearch(training, replace(SMALL, latency_ms=1.5), tmp_path)
    portfolio = search.fit_portfolio(Workers())
    assert len(search.blend(portfolio).fit(training).parts) == 1
    with pytest.raises(InputError, match=r"latency_ms.*1\.2"):
        BlendSearch(training, replace(SMALL, latency_ms=0.5), tmp_path).blend(portfolio)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"families": ["forrest"]}, "forrest"),
        ({"fixed": {"xgboost": {"max_depth": 2}}}, "xgboost"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        BlendSettings(**settings)

import lightgbm
import numpy as np
import pytest

import swarm
from swarm.forecasting.learning import Frame, Lagged
from swarm.forecasting.series import Series

ROWS = np.arange(300, 390)


def lagged(**fixed):
    steps = np.arange(400.0)
    readings = np.sin(steps / 3) + np.random.default_rng(0).standard_t(3, 400) / 5
    shape = {"step": 1, "horizon": 1, "window": 300, "longest_lag": 6, "categorical": []}
    frame = Frame(**shape, dated=False, metric="rmse", fixed=fixed)
    return Lagged(Series(0, steps, readings[:, None]), frame)


@pytest.mark.parametrize(
    ("settings", "implied"),
    [
        ({"subsample": 0.5}, {"subsample_freq": 1}),
        ({"objective": "quantile", "alpha": 0.9}, {}),
        ({"loss": "huber", "alpha": 0.1}, {}),
        ({"max_bin": 5}, {}),
        ({"colsample_bytree": 0.5, "random_state": 7}, {}),
        ({"linear_tree": True}, {}),
    ],
)
def test_a_booster_setting_acts_as_in_lightgbm(settings, implied):
    own, plain = lagged(**settings), lagged()
    own.check({})
    x, fitted = own.features(6), own.examples(0, 300)
    usual = {"max_bin": 63, "verbose": -1, "num_threads": 1} | (
        {} if "random_state" in settings else {"seed": 0}
    )
    data = lightgbm.Dataset(x[fitted], (own.truth - own.now)[fitted])
    expected = own.now[ROWS] + lightgbm.train(usual | settings | implied, data, 60).predict(x[ROWS])
    assert own.fit({}, 300).forecast(own, ROWS) == pytest.approx(expected)
    assert plain.fit({}, 300).forecast(plain, ROWS) != pytest.approx(expected)


@pytest.mark.parametrize(
    "settings",
    [
        {"early_stopping_round": 5},
        {"num_boost_round": 5},
        {"monotone_constraints": [1]},
        {"lag": 1},
    ],
)
def test_one_that_cannot_act_is_refused(settings):
    with pytest.raises(swarm.InputError, match=next(iter(settings))):
        lagged(**settings).check({})

import numpy as np
import pandas as pd
import pytest

from swarm.reporting.importance import importances

ROWS = 400


@pytest.fixture
def parameters():
    rng = np.random.default_rng(3)
    return pd.DataFrame(
        {
            "x": rng.uniform(-1, 1, ROWS),
            "y": rng.uniform(-1, 1, ROWS),
            "rate": 10 ** rng.uniform(-6, 0, ROWS),
            "kind": rng.choice(list("abcde"), ROWS),
            "mask": list(rng.random((ROWS, 8)) < 0.5),
            "sometimes": np.where(rng.random(ROWS) < 0.5, rng.random(ROWS), np.nan),
            "fixed": 1,
        }
    )


@pytest.mark.parametrize(
    ("objective", "used"),
    [
        (lambda p: p["x"] * p["y"], ["x", "y"]),
        (lambda p: np.abs(np.log10(p["rate"]) + 3), ["rate"]),
        (lambda p: p["kind"].isin(["b", "d"]) + (p["x"] > 0), ["kind", "x"]),
        (lambda p: p["mask"].map(lambda bits: bits[:3].sum()), ["mask"]),
        (lambda p: p["sometimes"].fillna(0.5), ["sometimes"]),
    ],
)
def test_the_parameters_that_an_objective_uses_get_the_importance(parameters, objective, used):
    shares, r2 = importances(parameters, objective(parameters).to_numpy(float))
    assert shares[used].sum() > 0.95 and shares[used].min() > 0.2 and r2 > 0.6


def test_noise_is_not_trusted_and_a_constant_has_no_importance(parameters):
    assert importances(parameters, np.random.default_rng(0).random(ROWS))[1] < 0.1
    assert not importances(parameters, np.ones(ROWS))[0].any()

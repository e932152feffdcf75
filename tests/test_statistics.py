import numpy as np
import pandas as pd
import pytest

from swarm.reporting.statistics import comparison, holm, paired_tests


def losses(**by_method):
    return pd.DataFrame(
        {"case": "c", "method": method, "seed": seed if len(values) > 1 else np.nan, "loss": loss}
        for method, values in by_method.items()
        for seed, loss in enumerate(values)
    )


def test_holm():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_ten_wins_in_ten_are_significant_and_paired_by_seed():
    ours = np.arange(10.0)
    tests = paired_tests(
        losses(pso=ours, random=ours + ours / 50 + 0.01, same=ours, fixed=[-1]), "pso"
    )
    assert list(tests["p"]) == pytest.approx([2 / 2**10, 1, 2 / 2**10])
    assert list(tests["verdict"]) == ["better", "not shown to differ", "worse"]


def test_a_loss_is_stated_in_words():
    text, _ = comparison(
        losses(pso=[2, 3, 4], random=[1, 2, 3], grid=[5, 5, 5]), "pso", "rmse", "t"
    )
    assert "pso loses to random" in text and "grid" not in text
    assert "no difference can reach" in text

import math

import pytest

import swarm

LINE = {"x": swarm.Float(0, 1)}


@pytest.mark.parametrize(
    ("curve", "losses", "value"),
    [
        ("last", [3, 2, 1], 1),
        ("last", [3, 1, 2], 2),
        ("best", [3, 1, 2], 1),
        ("best", [3, 1, math.nan], 1),
        (None, [3, 2, 1], 2),
    ],
)
def test_the_last_or_best_epoch_counts_and_folds_keep_their_mean(curve, losses, value):
    result = swarm.minimize(lambda p: (loss for loss in losses), LINE, "random", 2, curve=curve)
    assert result.best_value == value
    assert result.history["parts"][0] == pytest.approx(losses, nan_ok=True)

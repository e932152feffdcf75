"""A row that repeats training rows is predicted from their targets, where that validates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarm
from swarm.data.dataset import Rows, Training
from swarm.data.features import Encoder
from swarm.data.target import Target
from swarm.models.recall import RowMemory

LINEAR = {"budget": 1, "task": {"families": ["linear"]}}


def noise(rows, values=None):
    """Features with `values` values each, or continuous ones, and a target that ignores them."""
    rng = np.random.default_rng(rows)
    features = rng.integers(values, size=(rows, 3)) if values else rng.normal(size=(rows, 3))
    return pd.DataFrame(features).add_prefix("x"), pd.Series(rng.normal(size=rows))


@settings(max_examples=20)
@given(st.integers(0, 1000), st.sampled_from([0, 3]), st.floats(0.1, 10))
def test_a_known_row_gets_the_posterior_mean_of_its_equals(seed, classes, prior_weight):
    rng = np.random.default_rng(seed)
    features, new = rng.choice([0.0, -0.0, 0.1, np.nan, -np.nan, 7], (2, 30, 3))
    labels, weights = rng.integers(3, size=30) / 1, rng.uniform(0.5, 2, 30)
    target = Target("y", list("abc") if classes else None)
    rows = Rows(features, labels, weights, np.arange(30), np.zeros(30, int), weights)
    memory = RowMemory.of(Training(rows, Encoder([]), target, False), prior_weight)
    predicted = rng.dirichlet([1] * 3, 30) if classes else rng.normal(size=30)
    truth = np.eye(3)[labels.astype(int)] if classes else labels
    for row, own, adjusted in zip(new, predicted, memory.adjusted(new, predicted), strict=True):
        equal = weights * np.isclose(features, row, equal_nan=True).all(axis=1)
        expected = (equal @ truth + prior_weight * own) / (equal.sum() + prior_weight)
        np.testing.assert_allclose(adjusted, expected)


@pytest.mark.parametrize("has_classes", [False, True])
def test_repeats_are_recalled_and_new_rows_are_left_alone(has_classes, tmp_path):
    features, target = noise(200)
    target = target > 0 if has_classes else target
    drawn = np.random.default_rng(0).integers(200, size=300)
    kind = swarm.SwarmClassifier if has_classes else swarm.SwarmRegressor
    estimator = kind(**LINEAR).fit(features.iloc[drawn], target.iloc[drawn])
    assert estimator.score(features.iloc[drawn], target.iloc[drawn]) > 0.99
    model, new = estimator.model_, noise(50)[0]
    pd.testing.assert_frame_equal(model.predict(new), replace(model, memory=None).predict(new))
    estimator.save(tmp_path)
    pd.testing.assert_frame_equal(
        swarm.load_model(tmp_path).predict(features), model.predict(features)
    )
    replace(model, memory=None).save(tmp_path)
    assert not (tmp_path / "recall.npz").exists()


@pytest.mark.parametrize(("values", "exports"), [(None, 1), (8, 1), (None, 2), (8, 2)])
def test_nothing_is_stored_of_rows_that_are_equal_by_chance_or_by_export(values, exports):
    features, target = (pd.concat([part] * exports) for part in noise(300, values))
    assert swarm.SwarmRegressor(**LINEAR).fit(features, target).model_.memory is None

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.feature_selection import RFE
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

import swarm
from swarm.data import frost
from swarm.data.dataset import Rows, Training
from swarm.data.features import Encoder, Feature
from swarm.data.preparation import prepare
from swarm.data.selection import rank_features
from swarm.data.settings import DataSettings, FrostSimulation
from swarm.data.target import Target


def training(features, labels, classes=None):
    zeros = np.zeros(len(labels), dtype=int)
    rows = Rows(features, labels.astype(float), np.ones(len(labels)), zeros, zeros)
    encoder = Encoder([Feature(str(index)) for index in range(features.shape[1])])
    return Training(rows, encoder, Target("y", classes), forward=False)


def test_one_ranking_serves_every_subset_size_as_scikit_learn_would():
    features, labels = make_classification(300, 9, n_informative=5, n_classes=3, random_state=0)
    ranking = rank_features(training(features * np.logspace(-3, 3, 9), labels, ["a", "b", "c"]))
    for size in 2, 5, 7:
        reference = RFE(LinearSVC(dual=False, tol=1e-3), n_features_to_select=size)
        kept = reference.fit(scale(features), labels).get_support(indices=True)
        assert sorted(ranking[:size]) == list(kept)


def test_planted_features_of_a_wide_regression_come_first():
    features, labels, truth = make_regression(400, 90, n_informative=4, coef=True, random_state=1)
    ranking = rank_features(training(features, labels))
    assert set(ranking[:4]) == set(np.flatnonzero(truth)) and sorted(ranking) == list(range(90))


def test_the_simulated_frost_sensors_outrank_the_unrelated_ones():
    settings = DataSettings(simulate=FrostSimulation(rows=30_000), target="level", min_rows=500)
    data = prepare(settings)[0].training
    ranked = [data.encoder.names[index] for index in rank_features(data)]
    assert set(ranked[:6]) <= {*frost.FROST_SENSORS, *frost.CONDITION_SENSORS}
    assert not set(ranked) & {*frost.CONSTANT_SENSORS, *frost.STATES}


def test_the_simulator_has_the_shape_of_the_published_logs():
    logs = list(swarm.simulate_frost().values())
    table = pd.concat(log for log in logs if len(log) >= 500)
    assert (len(logs), sum(len(log) < 500 for log in logs)) == (85, 14)
    assert table.shape == (393_000, 5 + 18 + 1)
    assert (table.nunique() == 1).sum() == 5 + 4
    assert set(table["level"]) == set(range(13))
    assert all(log["level"].is_monotonic_increasing for log in logs)
    assert (table["level"] == 0).mean() == pytest.approx(0.44, abs=0.03)
    assert len(swarm.deduplicate(table, "level")) == pytest.approx(92_145, rel=0.1)

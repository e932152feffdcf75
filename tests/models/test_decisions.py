"""Thresholds, calibration, the positive class and row weights, against what theory says."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import swarm
from swarm.data.dataset import Dataset, Rows, Training
from swarm.data.features import Encoder
from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings
from swarm.data.target import Target
from swarm.models.blending import BlendLoss, blend_weights
from swarm.models.decisions import DecisionRule, fit_decision_rule, tempered
from swarm.models.metrics import METRICS


def calibrated(biases, rows=6000, seed=0, groups=None, weights=None):
    """Labels that are drawn from the probabilities, which are therefore the true ones."""
    rng = np.random.default_rng(seed)
    chances = softmax(rng.normal(size=(rows, len(biases))) + biases, axis=1)
    labels = (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1).astype(float)
    group = np.arange(rows) * (groups or rows) // rows
    weights = None if weights is None else np.array(weights)[labels.astype(int)]
    own = Rows(np.empty((rows, 0)), labels, np.ones(rows), group, group % 3, weights)
    return Training(own, Encoder([]), Target("y", list("abc")[: len(biases)]), False), chances


def rule_for(metric, training, chances, **options):
    options = {"calibrate": True, "thresholds": True} | options
    return fit_decision_rule(training, chances, METRICS[metric], **options)


@pytest.mark.parametrize("biases", [[0, -3], [-3, 0], [0, -1.5, -3]])
def test_balanced_accuracy_divides_by_the_shares_of_the_classes(biases):
    training, chances = calibrated(biases)
    weights = rule_for("balanced_accuracy", training, chances).class_weights
    products = np.log(weights * chances.mean(axis=0))
    assert np.ptp(products) < 0.45


def test_macro_f1_on_new_rows_is_near_the_best_that_any_threshold_gives():
    rule = rule_for("macro_f1", *calibrated([0, -3.5]))
    new, chances = calibrated([0, -3.5], rows=40_000, seed=1)

    def score(predicted):
        return METRICS["macro_f1"].on_rows(new.rows, predicted, new.target)

    best = max(score(chances * [1, odds]) for odds in np.geomspace(1, 20, 15))
    assert score(chances) + 0.03 < best - 0.01 < score(rule.preferences(chances))


def test_weights_of_the_rows_move_the_threshold_as_costs_would():
    training, chances = calibrated([0, 0], weights=[1, 4])
    weights = rule_for("accuracy", training, chances, calibrate=False).class_weights
    assert weights[1] / weights[0] == pytest.approx(4, rel=0.3)


def test_true_probabilities_are_nearly_always_left_alone():
    rules = [rule_for("accuracy", *calibrated([0, -1], 500, seed)) for seed in range(8)]
    assert all(rule.temperature == 1 for rule in rules)
    assert sum(rule == DecisionRule() for rule in rules) >= 6


@pytest.mark.parametrize("distortion", [0.5, 2])
def test_a_temperature_undoes_a_distortion_and_keeps_the_order(distortion):
    training, chances = calibrated([0, -1], rows=3000)
    distorted = tempered(chances, distortion)
    rule = rule_for("auc", training, distorted)
    assert rule.temperature * distortion == pytest.approx(1, abs=0.1) and not rule.class_weights
    assert (rule.preferences(distorted)[:, 1].argsort() == chances[:, 1].argsort()).all()
    assert rule_for("macro_f1", training, distorted, calibrate=False, thresholds=False) == (
        DecisionRule()
    )


@pytest.mark.parametrize(
    ("groups", "forward", "is_evidence"),
    [(20, False, False), (None, True, False), (None, False, True)],
)
def test_a_gain_in_one_file_or_stretch_of_time_is_no_evidence(groups, forward, is_evidence):
    training, chances = calibrated([0, -1], rows=2000, groups=groups)
    training.rows.labels[:], chances[:] = 0, [0.9, 0.1]
    training.rows.labels[:100], chances[:100] = 1, [0.6, 0.4]
    rule = rule_for("accuracy", replace(training, forward=forward), chances, calibrate=False)
    assert bool(rule.class_weights) == is_evidence


def test_a_blend_follows_the_rows_that_weigh():
    errors = np.array([[0.0, 1.0], [1.0, 0.0]])
    loss = BlendLoss(METRICS["rmse"], np.zeros(2), np.array([3.0, 1.0]))
    assert blend_weights(loss, errors) == pytest.approx([0.75, 0.25])


@pytest.fixture
def prepared(tmp_path):
    def run(y, weight=None, **settings):
        rng = np.random.default_rng(0)
        frame = pd.DataFrame({"x": rng.integers(0, 30, len(y)), "y": y, "w": weight})
        frame.to_csv(tmp_path / "rows.csv", index=False)
        named = None if weight is None else "w"
        path = str(tmp_path / "rows.csv")
        return prepare(DataSettings(path=path, target="y", weight=named, **settings))[0]

    return run


@pytest.mark.parametrize(
    ("common", "rare", "named", "expected"),
    [
        ("good", "bad", None, "bad"),
        ("a", "b", None, "b"),
        ("yes", "no", None, "yes"),
        (1, 0, None, "1"),
        (1, 0, "0.0", "0"),
        ("good", "bad", "Good", "good"),
    ],
)
def test_the_positive_class_is_named_or_says_so_or_is_rare(prepared, common, rare, named, expected):
    target = prepared([common, common, rare] * 40, positive=named).training.target
    assert target.classes[target.positive] == expected


@pytest.mark.parametrize(
    ("y", "settings", "cause"),
    [
        (["good", "bad"], {"positive": "bda"}, "did you mean 'bad'"),
        (["a", "b", "c"], {"positive": "a"}, "needs two classes"),
        ([0.5, 1.5], {"positive": "0.5"}, "needs two classes"),
        ([0, 1], {"weight": [1, -2] * 30}, "from zero up, not -2"),
        ([0, 1], {"weight": [1, None] * 30}, "not an empty cell"),
        ([0, 1], {"weight": [1, "heavy"] * 30}, "not heavy"),
        ([0, 1], {"weight": 0}, "all zero"),
        ([0, 1], {"weight": [0, 1] * 30}, "one class"),
    ],
)
def test_an_unusable_class_or_weight_is_refused(prepared, y, settings, cause):
    with pytest.raises(swarm.InputError, match=cause):
        prepared(y * 30, **settings)


def test_weights_survive_merging_and_storage_and_have_no_unit(prepared, tmp_path):
    y, weight = np.arange(300) % 3, np.array([1.0, 5.0, 0.0] * 100)
    prepared(y, 1000 * weight, split="blocks").save(tmp_path / "data")
    dataset = Dataset.load(tmp_path / "data")
    rows, test = dataset.training.rows, dataset.test
    assert dataset.training.encoder.names == ["x"] and len(rows) + len(test) == 200
    assert (rows.weight == 0).any()
    for own in rows, test:
        assert own.sample_weight == pytest.approx(np.where(own.labels, 5 / 3, 1 / 3))
        assert np.average(own.labels, weights=own.weight) == pytest.approx(5 / 6)

"""The learners that a blend adds to the boosters, against plain references."""

import gc
import weakref

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LinearRegression

from swarm.errors import InputError
from swarm.models.derived import Pairs, TargetMeans
from swarm.models.families import LearnerFactory, learner_class
from swarm.models.forest import Forest
from swarm.models.inputs import MOST_COLUMNS, NumericInputs
from swarm.models.kernel import Kernel, _KernelRidge
from swarm.models.linear import Linear
from swarm.models.metrics import metric_for
from swarm.models.network import Network

LEARNERS = [
    ("linear", {"scaling": "rank", "bins": 4}),
    ("kernel", {}),
    ("kernel", {"kernel": "matern", "width": 0.7}),
    ("forest", {"max_features": 0.8}),
    ("network", {"n_estimators": 60, "width": 32, "bins": 4, "learning_rate": 0.02}),
    *(
        ("derived_lightgbm", {"n_estimators": 30, "min_child_samples": 5, "derived": derived})
        for derived in ("pairs", "target_means", "linear")
    ),
]


def of_columns(kind, count, params=None, classes=0, categorical=()):
    names = [f"x{n}" for n in range(count)]
    return kind(params or {}, classes, names, [n in categorical for n in range(count)])


def fitted(kind, features, labels, params=None, weights=None, **about):
    learner = of_columns(kind, features.shape[1], params, **about)
    learner.fit(features, labels, np.ones(len(labels)) if weights is None else weights)
    return learner


@pytest.mark.parametrize(("name", "params"), LEARNERS)
def test_a_learner_learns_and_predicts_the_same_once_saved(training, tmp_path, name, params):
    factory, (_, held) = LearnerFactory(learner_class(name)), next(training.folds())
    known = training.only(training.rows.fold != 0)
    learner = factory.fit(known, params)
    predicted = learner.predict(held.features)
    metric = metric_for("accuracy" if training.target.classes else "r2", training.target)
    assert metric.score(held.labels, predicted, training.target) > 0.65
    np.testing.assert_array_equal(factory.fit(known, params).predict(held.features), predicted)
    learner.save(tmp_path)
    loaded = factory.build(training, params)
    loaded.load(tmp_path)
    np.testing.assert_array_equal(loaded.predict(held.features), predicted)
    strange = np.array([[np.nan] * 4, [1e38, -1e38, 1e38, np.nan]])
    assert np.isfinite(loaded.predict(strange)).all()


@pytest.mark.parametrize(("name", "params"), LEARNERS)
def test_a_class_that_the_rows_lack_keeps_its_column(name, params):
    features = np.random.default_rng(0).normal(size=(120, 2))
    labels = np.where(features[:, 0] > 0, 2.0, 0.0)
    predicted = fitted(learner_class(name), features, labels, params, classes=3).predict(features)
    assert np.mean(predicted.argmax(axis=1) == labels) > 0.9
    np.testing.assert_allclose(predicted.sum(axis=1), 1)


@pytest.mark.parametrize(("name", "params"), LEARNERS)
def test_row_weights_decide_between_contradicting_rows(name, params):
    features = np.tile(np.random.default_rng(0).normal(size=(60, 2)), (2, 1))
    labels, weights = np.repeat([0.0, 10.0], 60), np.repeat([9.0, 1.0], 60)
    learner = fitted(learner_class(name), features, labels, params, weights)
    assert learner.predict(features).mean() == pytest.approx(1, abs=0.5)


def test_an_unknown_setting_is_refused(training):
    with pytest.raises(InputError, match="depth"):
        LearnerFactory(Forest, {"depth": 3}).check(training, Forest.space)


@pytest.mark.parametrize("classes", [0, 3])
def test_a_forest_in_arrays_predicts_as_scikit_learn_does(monkeypatch, classes):
    rng = np.random.default_rng(0)
    features = np.where(rng.random((300, 4)) < 0.1, np.nan, rng.normal(size=(300, 4)))
    labels = rng.integers(3, size=200).astype(float)
    kind, forests = ExtraTreesClassifier if classes else ExtraTreesRegressor, []
    fit = kind.fit
    monkeypatch.setattr(kind, "fit", lambda own, *data: forests.append(own) or fit(own, *data))
    predicted = fitted(Forest, features[:200], labels, {"trees": 5}, classes=classes).predict(
        features[200:]
    )
    expected = (forests[0].predict_proba if classes else forests[0].predict)(features[200:])
    np.testing.assert_allclose(predicted, expected, atol=0.002 if classes else 1e-12)


def test_a_linear_model_is_least_squares_and_extrapolates():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 3))
    labels = features @ [3, -2, 0.5] + 7 + rng.normal(0, 0.1, 200)
    expected = LinearRegression().fit(features, labels).predict(10 * features)
    predicted = fitted(Linear, features, labels, {"alpha": 1e-6}).predict(10 * features)
    np.testing.assert_allclose(predicted, expected, atol=1e-3)


def test_leave_one_out_predictions_equal_those_of_refits():
    rng = np.random.default_rng(0)
    similarity, targets, weights = rng.random((12, 4)), rng.normal(size=(12, 2)), rng.random(12)
    _, left_out = _KernelRidge.of(similarity, np.eye(4), targets, weights).solve(0.5, slice(None))
    for row in range(12):
        ridge = _KernelRidge.of(similarity, np.eye(4), targets, weights * (np.arange(12) != row))
        expected = np.append(similarity[row], 1) @ ridge.solve(0.5, slice(1))[0]
        np.testing.assert_allclose(left_out[row], expected, atol=1e-6)


def test_a_kernel_model_finds_the_inputs_that_matter_and_keeps_no_row():
    features = np.random.default_rng(0).normal(size=(300, 8))
    learner = fitted(Kernel, features, np.sin(2 * features[:, 0]) + features[:, 1] ** 2)
    stretch, centres = learner.state["stretch"], learner.state["centres"]
    assert stretch[:2].min() > 3 * stretch[2:].max()
    assert np.abs(centres[:, None] / stretch - learner.inputs(features)).max(axis=2).min() > 0.01


@pytest.mark.parametrize(
    ("classes", "params"), [(3, {"activation": "silu"}), (0, {}), (0, {"link": "log"})]
)
def test_a_networks_gradients_are_those_of_its_loss(classes, params):
    rng = np.random.default_rng(0)
    features, labels, row_weights = rng.normal(size=(20, 3)), np.arange(20.0) % 3, rng.random(20)
    labels = labels if classes else rng.lognormal(size=20)
    network = fitted(
        Network, features, labels, params | {"width": 4, "n_estimators": 3}, classes=classes
    )
    inputs = network.inputs(features).astype(float)
    targets = np.eye(3)[labels.astype(int)] if classes else labels[:, None]

    def loss(flat):
        outputs = network._forward(inputs, network._split(flat))[0]
        if classes:
            losses = -targets * np.log(outputs)
        elif params:
            losses = 2 * (outputs**0.5 + targets / outputs**0.5)
        else:
            losses = (outputs - targets) ** 2 / 2
        return np.mean(row_weights * losses.sum(axis=1))

    flat = network.state["weights"] + rng.normal(0, 0.3, len(network.state["weights"]))
    gradient, masks = np.zeros_like(flat), np.ones((5000, 4))
    batch = inputs, targets, row_weights
    network._backward(batch, network._split(flat), masks, network._split(gradient))
    expected = [(loss(flat + step) - loss(flat - step)) / 2e-6 for step in 1e-6 * np.eye(len(flat))]
    np.testing.assert_allclose(gradient, expected, atol=1e-6)


def test_a_truncated_network_is_the_one_of_that_many_rounds():
    features = np.random.default_rng(0).normal(size=(80, 2))
    network = of_columns(Network, 2, {"width": 8})
    network.start(features, features[:, 0], np.ones(80), features, {})
    network.grow(5)
    network.grow(12)
    network.truncate(5)
    short = fitted(Network, features, features[:, 0], {"width": 8, "n_estimators": 5})
    np.testing.assert_array_equal(network.predict_held(), short.predict(features))


def test_a_wide_table_keeps_its_relevant_columns():
    features = np.random.default_rng(0).normal(size=(100, 900))
    owner = of_columns(Linear, 900)
    inputs = NumericInputs.learn(owner, features, features[:, [899]], "robust", bins=8)
    assert inputs(features).shape == (100, MOST_COLUMNS) and 899 in inputs.scaler.owner


def test_pairs_find_a_planted_ratio():
    features = np.random.default_rng(0).lognormal(size=(500, 5))
    labels = (features[:, 1] / features[:, 3] > 1.7).astype(float)
    pairs, _ = Pairs.learn(of_columns(Linear, 5, classes=2), features, labels, np.ones(500))
    assert (3, {1, 3}) in [(operation, {*pair}) for operation, *pair in pairs.recipes[:3]]


def test_target_means_tell_a_row_nothing_of_its_own_target():
    rng = np.random.default_rng(0)
    features, labels = np.arange(600.0)[:, None] // 2, rng.normal(size=600)
    owner = of_columns(Linear, 1, categorical=[0])
    means, extended = TargetMeans.learn(owner, features, labels, np.ones(600))
    assert abs(np.corrcoef(extended[:, 1], labels)[0, 1]) < 0.15
    expected = [(labels[:2].sum() + 10 * labels.mean()) / 12, labels.mean(), labels.mean()]
    np.testing.assert_allclose(means(np.array([[0], [np.nan], [999]]))[:, 1], expected)


@pytest.mark.parametrize("name", ["network", "derived_lightgbm"])
def test_a_fit_frees_its_rows_without_waiting_for_the_garbage_collector(training, name):
    """On a large table, the inputs of a few fits would fill the memory."""
    gc.disable()
    try:
        learner = LearnerFactory(learner_class(name)).fit(training, {"n_estimators": 1})
        reference = weakref.ref(learner)
        del learner
        assert reference() is None
    finally:
        gc.enable()

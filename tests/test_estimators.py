"""The blend as a scikit-learn classifier and regressor."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import f1_score, r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import swarm

LINEAR = {"budget": 1, "task": {"families": ["linear"], "portfolio": 1}, "data": {"folds": 2}}
EVERY_FAMILY = {
    "budget": 6,
    "data": {"folds": 2},
    "task": {
        "portfolio": 5,
        "fixed": {
            "network": {"n_estimators": 10},
            "derived_lightgbm": {"n_estimators": 20},
            "forest": {"trees": 5},
        },
    },
}


def orders(rows, seed=0):
    """The sum of a number, a label, a coded category and a weekend's surcharge."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "Order ID": [f"{number:05}" for number in rng.permutation(rows)],
            "size": rng.normal(size=rows),
            "shop": rng.choice(["north", "south", None], rows),
            "zone": pd.Categorical(rng.choice([10, 20, 30], rows)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, rows), "D"),
        },
        index=rng.permutation(rows),
    )
    extras = (frame["shop"] == "north") + 2.0 * (frame["zone"] == 20)
    return frame, frame["size"] + extras + 2 * (frame["day"].dt.day_of_week > 4)


@pytest.mark.slow
@parametrize_with_checks(
    [swarm.SwarmClassifier(**LINEAR), swarm.SwarmRegressor(**LINEAR)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeated rows fall into other folds"
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_regressor_reads_a_frame_and_survives_pickling_and_saving(tmp_path):
    (frame, y), (new, truth) = orders(300), orders(100, seed=1)
    fitted = clone(swarm.SwarmRegressor(**EVERY_FAMILY)).fit(frame, y)
    assert fitted.model_.encoder.names[:4] == ["shop", "size", "zone", "day [weekday]"]
    predicted = fitted.predict(new)
    assert r2_score(truth, predicted) > 0.98
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(new), predicted)
    fitted.save(tmp_path / "model")
    new.to_csv(tmp_path / "new.csv", index=False)
    loaded = swarm.load_model(tmp_path / "model").predict(tmp_path / "new.csv", keep="Order ID")
    np.testing.assert_allclose(loaded["prediction"], predicted, atol=1e-5)
    assert loaded["Order ID"].tolist() == new["Order ID"].tolist()
    with pytest.raises(swarm.InputError, match="holds no model"):
        fitted.save(tmp_path)


@pytest.mark.parametrize("labels", [[True, False], [10, 9, 100], ["NA", "007", "None"], [2.0, 1.0]])
def test_labels_come_back_as_they_were_given(labels):
    rng = np.random.default_rng(0)
    index = rng.integers(len(labels), size=120)
    x, y = np.eye(3)[index] + rng.normal(0, 0.1, (120, 3)), np.array(labels)[index]
    fitted = swarm.SwarmClassifier(**LINEAR).fit(x, y)
    np.testing.assert_array_equal(fitted.predict(x), y, strict=True)
    assert fitted.classes_.tolist() == sorted(labels)
    np.testing.assert_array_equal(fitted.classes_[fitted.predict_proba(x).argmax(axis=1)], y)


def test_a_rare_class_gets_a_threshold_that_leaves_the_probabilities_alone():
    x = np.random.default_rng(0).normal(size=(6000, 2))
    y = np.random.default_rng(1).logistic(size=6000) < x[:, 0] - 3
    fitted = swarm.SwarmClassifier(**LINEAR).fit(x[:3000], y[:3000])
    plain = clone(fitted).set_params(metric="auc").fit(x[:3000], y[:3000])
    np.testing.assert_array_equal(fitted.predict_proba(x), plain.predict_proba(x))
    scores = [f1_score(y[3000:], own.predict(x[3000:]), average="macro") for own in (fitted, plain)]
    assert scores[0] > scores[1] + 0.05


def test_weights_decide_between_rows_that_disagree():
    x = np.random.default_rng(0).normal(size=(200, 1))
    sign = np.resize([1, -1], 200)
    fitted = swarm.SwarmRegressor(**LINEAR).fit(x, sign * x[:, 0], sample_weight=2 + sign)
    slope = np.polyfit(x[:, 0], fitted.predict(x), 1)[0]
    assert slope == pytest.approx(
        np.polyfit(x[:, 0], sign * x[:, 0], 1, w=(2 + sign) ** 0.5)[0], 0.15
    )


@pytest.mark.parametrize("told", [True, False])
def test_a_patient_never_validates_a_model_that_saw_them(told):
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.arange(60).repeat(6))
    frame = pd.DataFrame(rng.normal(size=(60, 4))[patient], columns=list("abcd"))
    frame += rng.normal(0, 0.01, frame.shape)
    y = rng.integers(2, size=60)[patient]
    forest = {"families": ["forest"], "portfolio": 1, "fixed": {"forest": {"trees": 10}}}
    model = swarm.SwarmClassifier(metric="auc", budget=1, task=forest, data={"folds": 3})
    if told:
        model.fit(frame, y, groups=patient)
    else:
        model.fit(frame.assign(patient_id=patient), y)
    assert (
        model.validation_score_
        < 0.7
        < 0.95
        < model.score(frame if told else frame.assign(patient_id=patient), y)
    )


@pytest.mark.parametrize(
    ("settings", "y", "cause"),
    [
        ({"metric": "rmse"}, [0, 1], "rmse needs numbers"),
        ({"data": {"path": "a.csv"}}, [0, 1], "data cannot set path"),
        ({"data": {"tmie": "day"}}, [0, 1], "unknown setting 'data.tmie'"),
        ({"task": {"metric": "auc"}}, [0, 1], "task cannot set metric"),
        ({}, ["Yes", "yes"], "differ only in spelling"),
        ({}, ["yes", None], "NaN or None"),
    ],
)
def test_what_cannot_work_is_refused(settings, y, cause):
    with pytest.raises(ValueError, match=cause):
        swarm.SwarmClassifier(**LINEAR | settings).fit(orders(40)[0], np.array(y * 20))


@pytest.mark.slow
def test_jobs_change_nothing_under_a_split_in_time():
    frame, y = orders(200)
    settings = LINEAR | {"budget": 3, "data": {"folds": 2, "time": "day"}}
    one, two = (swarm.SwarmRegressor(**settings, n_jobs=jobs).fit(frame, y) for jobs in (1, 2))
    np.testing.assert_array_equal(one.predict(frame), two.predict(frame))

from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pytest
import xgboost
import yaml

import swarm
from swarm.data.dataset import Rows, Training
from swarm.data.features import Encoder, Feature
from swarm.data.target import Target
from swarm.models.booster import Booster
from swarm.models.cross_validation import RoundRange
from swarm.models.families import LearnerFactory, learner_class
from swarm.models.folds import LearnerValidation
from swarm.models.metrics import METRICS
from swarm.space import Space
from swarm.tasks._supervised.baselines import fit_baseline


def factory(library, **fixed):
    return LearnerFactory(learner_class(library), fixed)


def table(classes=None):
    """A wave in `a`, which is zero in a fifth of the rows, and a slope in `b`."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3))
    y = np.sin(3 * x[:, 0]) + x[:, 1] + rng.normal(size=400)
    x[::5, 0], x[1::10, 0] = 0, np.nan
    rows = Rows(
        x, (y > -1.8) / 1 if classes else y, np.ones(400), np.arange(400), np.arange(400) % 2
    )
    return Training(rows, Encoder([Feature(name) for name in "abc"]), Target("y", classes), False)


def test_the_default_baselines_are_the_libraries_own(training):
    training = training.columns([0, 1, 2])
    rows, kind = training.rows, "Classifier" if training.target.classes else "Regressor"
    references = {
        "xgboost": getattr(xgboost, f"XGB{kind}")(n_jobs=1),
        "lightgbm": getattr(lightgbm, f"LGBM{kind}")(n_jobs=1, verbose=-1),
    }
    for name, model in references.items():
        model.fit(rows.features, rows.labels)
        expected = getattr(model, "predict_proba", model.predict)(rows.features)
        assert fit_baseline(training, name, 1)(rows.features) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_contributions_find_the_true_cause(training, library):
    sizes = (
        factory(library).fit(training, {"n_estimators": 20}).contributions(training.rows.features)
    )
    assert training.encoder.names[sizes.argmax()] == "heat"


def test_the_boosters_space_is_the_configs():
    config = yaml.safe_load((Path(__file__).parents[2] / "conf/task/boosting.yaml").read_text())
    assert Space.from_settings(config["space"]).parameters == Booster.space


@pytest.mark.parametrize(
    ("library", "settings"),
    [
        ("lightgbm", {"linear_tree": True}),
        ("lightgbm", {"zero_as_missing": True}),
        ("lightgbm", {"use_missing": False}),
        ("lightgbm", {"max_bin": 7}),
        ("lightgbm", {"max_bin_by_feature": {"a": 4}}),
        ("lightgbm", {"min_data_in_bin": 40}),
        ("lightgbm", {"monotone_constraints": {"a": 1}}),
        ("lightgbm", {"interaction_constraints": [["a"], ["b", "c"]]}),
        ("lightgbm", {"data_sample_strategy": "goss"}),
        ("lightgbm", {"application": "huber", "alpha": 0.3}),
        ("xgboost", {"max_bin": 7}),
        ("xgboost", {"feature_weights": {"a": 0.01}, "colsample_bynode": 0.4}),
        ("xgboost", {"monotone_constraints": {"a": 1}}),
        ("xgboost", {"interaction_constraints": [["a"], ["b", "c"]]}),
        ("xgboost", {"booster": "dart", "rate_drop": 0.3}),
        ("xgboost", {"booster": "gblinear"}),
        ("xgboost", {"objective": "reg:pseudohubererror", "huber_slope": 2}),
        ("xgboost", {"tree_method": "exact"}),
    ],
)
def test_a_setting_acts_as_in_the_library(library, settings, tmp_path):
    training, usual = table(), {"n_estimators": 15, "learning_rate": 0.2}
    x, y, own = training.rows.features, training.rows.labels, factory(library, **settings)
    own.check(training, {"learning_rate": swarm.Float(0.1, 0.2)})
    learner = own.fit(training, usual)
    kind, quiet = (
        (xgboost.XGBRegressor, {}) if "x" in library else (lightgbm.LGBMRegressor, {"verbose": -1})
    )
    expected = kind(n_jobs=1, **quiet, **learner.full_params()).fit(x, y).predict(x)
    learner.save(tmp_path)
    (loaded := own.build(training, usual)).load(tmp_path)
    assert loaded.predict(x) == pytest.approx(expected, abs=1e-5)
    assert np.abs(expected - factory(library).fit(training, usual).predict(x)).max() > 0.01
    assert (sizes := learner.contributions(x)) is None or sizes[1] > sizes[2]

    # The search scores that same model, also after a candidate without the setting.
    objective = LearnerValidation(
        training, factory(library), METRICS["mae"], rounds=RoundRange(15, 15)
    )
    objective.score(usual)
    alone = own.fit(training.only(training.rows.fold == 1), usual)
    error = np.abs(alone.predict(x[::2]) - y[::2]).mean()
    assert objective.score(usual | settings).parts[0] == pytest.approx(error, rel=1e-5)


def test_xgboosts_mark_of_a_missing_value_acts_and_is_saved(tmp_path):
    training, own = table(), factory("xgboost", missing=0)
    x = training.rows.features
    blanked = np.where(x == 0, np.nan, x)
    expected = xgboost.XGBRegressor(n_estimators=9, n_jobs=1).fit(blanked, training.rows.labels)
    learner = own.fit(training, {"n_estimators": 20})
    learner.truncate(9)
    learner.save(tmp_path)
    (loaded := factory("xgboost").build(training, {})).load(tmp_path)
    assert loaded.predict(x) == pytest.approx(expected.predict(blanked), abs=1e-5)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_setting_follows_its_feature_through_a_selection(library):
    training = table().columns([1, 2])
    learner = factory(library, monotone_constraints={"a": 1, "b": -1}).fit(training, {})
    along_b = np.column_stack([np.linspace(-2, 2, 50), np.zeros(50)])
    assert (np.diff(learner.predict(along_b)) <= 0).all()


@pytest.mark.parametrize(
    ("library", "settings", "cause"),
    [
        ("lightgbm", {"early_stopping_rounds": 5}, "task.patience"),
        ("lightgbm", {"class_weight": "balanced"}, "scale_pos_weight"),
        ("lightgbm", {"boosting_type": "goss", "subsample": 0.5}, "task.space.subsample=null"),
        ("lightgbm", {"predict_raw_score": True}, "no part in a fit"),
        ("lightgbm", {"num_boost_round": 5}, "use n_estimators"),
        ("lightgbm", {"num_leafs": 5}, "did you mean 'num_leaf"),
        ("lightgbm", {"monotone_constraints": [1, 0, 0]}, "name them"),
        ("lightgbm", {"objective": "poisson"}, "label is negative"),
        ("xgboost", {"early_stopping_rounds": 5}, "task.patience"),
        ("xgboost", {"class_weight": "balanced"}, "scale_pos_weight"),
        ("xgboost", {"scale_pos_weight": 3}, "two classes"),
        ("xgboost", {"rate_drop": 0.1}, '"rate_drop" } are not used'),
        ("xgboost", {"booster": "gblinear", "max_depth": 3}, '"max_depth" } are not used'),
        ("xgboost", {"monotone_constraints": [1, 0, 0]}, "name them"),
        ("xgboost", {"monotone_constraints": {"aa": 1}}, "unknown feature 'aa'"),
        ("xgboost", {"tree_method": "best"}, "Invalid Input: 'best'"),
        pytest.param(
            *("xgboost", {"device": "cuda"}, "GPU"),
            marks=pytest.mark.skipif(xgboost.build_info()["USE_CUDA"], reason="a GPU may be there"),
        ),
    ],
)
def test_a_setting_that_cannot_act_is_refused_in_one_line(library, settings, cause):
    with pytest.raises(swarm.InputError, match=cause) as refusal:
        factory(library, **settings).check(table(), {"learning_rate": swarm.Float(0.1, 0.2)})
    assert "\n" not in str(refusal.value) and "/src/" not in str(refusal.value)


def test_a_setting_may_act_under_one_option_alone():
    choice = {"booster": swarm.Choice(["dart", "gbtree", "gblinear"])}
    factory("xgboost", rate_drop=0.1).check(table(), choice)
    with pytest.raises(swarm.InputError, match="does not give probabilities"):
        factory("xgboost", objective="binary:logitraw").check(table(["0", "1"]), choice)


@pytest.mark.parametrize(("classes", "positive"), [(["bad", "good"], 0), (["0", "1"], 1)])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_the_weighted_class_is_the_positive_one(library, classes, positive):
    training = replace(table(classes), target=Target("y", classes, positive=positive))
    params = {"n_estimators": 10, "max_depth": 2}
    plain, weighted = (
        factory(library, scale_pos_weight=weight).fit(training, params) for weight in (1, 18)
    )
    gain = weighted.predict(training.rows.features) - plain.predict(training.rows.features)
    assert gain[:, positive].mean() > 0.02

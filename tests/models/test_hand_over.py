"""task=boosting stops on a smooth loss, and leaves its start or drops features only on evidence."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss
from xgboost import XGBClassifier

import swarm
from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings
from swarm.data.target import Target
from swarm.models.families import LearnerFactory, learner_class
from swarm.models.metrics import METRICS
from swarm.tasks import Folders
from swarm.tasks._supervised.details import details
from swarm.tasks._supervised.evaluation import SearchedModel
from swarm.tasks._supervised.selection import Screen, all_features, select
from swarm.tasks.boosting import Boosting
from swarm.tasks.boosting.hand_over import TunedLearner, hand_over
from swarm.tasks.boosting.settings import BoostingSettings
from swarm.tasks.boosting.starts import sound_starts
from swarm.tasks.boosting.stopping import BRIER
from swarm.workers import Workers

SPACE = {
    "n_estimators": {"type": "int", "low": 10, "high": 60},
    "learning_rate": {"type": "float", "low": 0.001, "high": 0.5},
}


def prepared(folder, features, labels):
    pd.DataFrame(features).add_prefix("x").assign(y=labels).to_csv(folder / "t.csv", index=False)
    data = DataSettings(path=str(folder / "t.csv"), target="y")
    return prepare(data)[0].training, data


def handed_over(settings, training, best):
    selection = all_features(training)
    search = SimpleNamespace(
        algorithm="pso", seed=0, case=selection.supported, best_value=0, best_params=best
    )
    found = SearchedModel(search, TunedLearner("xgboost", settings.factory, best), 0)
    return hand_over(settings, training, selection, [found], Workers())


def test_the_brier_score_is_scikit_learns():
    rng = np.random.default_rng(0)
    truth, predicted = rng.integers(3, size=40), rng.dirichlet([1] * 3, 40)
    assert BRIER.score(truth, predicted, Target("y"), None) == pytest.approx(
        brier_score_loss(truth, predicted)
    )


def test_a_slow_fit_goes_on_while_no_label_changes_yet(tmp_path):
    features = np.random.default_rng(0).normal(size=(800, 2))
    training, _ = prepared(tmp_path, features, features[:, 0] > 1.6)

    def trees(stopping):
        settings = BoostingSettings(space=SPACE, stopping=stopping, patience=20)
        return settings.objective(training).score({"learning_rate": 0.005}).notes["n_estimators"]

    assert (trees("metric"), trees("smooth")) == (10, 60)


@pytest.mark.parametrize(("signal", "is_start"), [(0, True), (5, False)])
def test_the_search_must_show_a_gain_over_the_start(tmp_path, signal, is_start):
    features, noise = np.split(np.random.default_rng(0).normal(size=(300, 3)), [2], axis=1)
    training, _ = prepared(tmp_path, features, signal * features[:, 0] + noise[:, 0])
    settings = BoostingSettings(space=SPACE, fixed={"n_estimators": 10, "max_depth": 2})
    facts = handed_over(settings, training, {"learning_rate": 0.3}).facts
    assert facts["is_start"] == is_start == (facts["best_params"]["learning_rate"] != 0.3)


def selected(folder, coefficients, rows):
    rng = np.random.default_rng(1)
    features = rng.normal(size=(rows, len(coefficients)))
    training, data = prepared(folder, features, features @ coefficients + rng.normal(size=rows))
    screen = Screen(LearnerFactory(learner_class("linear")), {"alpha": 1.0}, METRICS["r2"])
    return select(training, data, screen, Workers())


@pytest.mark.parametrize(
    ("coefficients", "rows", "kept"),
    # In the second, the best of three smaller counts gains just two standard errors.
    [([3] + [0] * 39, 100, 10), ([3] + [0] * 39, 140, 40), ([0.3] * 8, 140, 8)],
)
def test_features_are_dropped_only_for_a_clear_gain(tmp_path, coefficients, rows, kept):
    assert selected(tmp_path, coefficients, rows).supported == f"{kept} features"


def test_the_screen_favours_no_count_of_features_by_its_share_of_columns(tmp_path):
    """Two thirds of two or of three columns are one column, and of four they are two."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(900, 4))
    _, data = prepared(tmp_path, features, features @ [8, 2, 1, 0.5] + 0.1 * rng.normal(size=900))
    space = SPACE | {"colsample_bytree": {"type": "float", "low": 0.3, "high": 1.0}}
    task, folders = (
        Boosting({"space": space}, {"path": data.path, "target": "y"}),
        Folders(tmp_path),
    )
    task.prepare(folders).save(folders.data)
    assert task.select(folders, Workers()).screen["validation rmse"].is_monotonic_decreasing


def test_the_screen_finds_no_skill_in_noise(tmp_path):
    """A ranking that had seen the validation rows would."""
    assert selected(tmp_path, [0] * 60, rows=60).screen["validation r2"].max() < 0


@pytest.mark.parametrize(
    ("given", "shares"),
    [({}, True), ({"library": "lightgbm"}, False), ({"fixed": {"reg_alpha": 1}}, False)],
)
def test_sound_starts_share_trees_only_where_that_works(training, given, shares):
    settings = BoostingSettings(space=SPACE, **given)
    numbers = training.columns(np.flatnonzero(~np.array(training.encoder.categorical)))
    starts = sound_starts(settings, numbers)
    assert len(starts) == 2 + (shares and len(training.target.classes or ()) > 2)
    assert len(sound_starts(settings, training)) == 2  # It has a category.


@pytest.mark.parametrize(("rare_rows", "weight"), [(50, 1), (300, 3), (1000, 5)])
def test_a_large_leaf_is_small_beside_the_rarest_class_and_within_the_space(
    tmp_path, rare_rows, weight
):
    features = np.random.default_rng(0).normal(size=(2000, 2))
    _, data = prepared(tmp_path, features, np.arange(2000) % (2000 // rare_rows) == 0)
    space = SPACE | {"min_child_weight": {"type": "float", "low": 0.1, "high": 5}}
    training = prepare(data, hold_out=False)[0].training
    large = sound_starts(BoostingSettings(space=space), training)[1]
    assert large["min_child_weight"] == pytest.approx(weight, rel=0.15)


def test_many_small_classes_get_shared_trees_that_model_params_reproduce(tmp_path):
    features = np.random.default_rng(0).normal(size=(200, 3))
    levels = pd.qcut(features[:, 0] - features[:, 1], 8, labels=False)
    training, _ = prepared(tmp_path, features, levels)
    final = handed_over(BoostingSettings(space=SPACE), training, {"learning_rate": 0.01})
    model = final.fit(training)
    params, rows = model.parts[0].learner.full_params(), training.rows
    assert final.facts["is_start"] and params["multi_strategy"] == "multi_output_tree"
    again = XGBClassifier(**params, n_jobs=1).fit(rows.features, rows.labels)
    model.save(tmp_path / "model")
    loaded = swarm.load_model(tmp_path / "model").predict_encoded(rows.features)
    np.testing.assert_allclose(loaded, again.predict_proba(rows.features), atol=1e-6)
    assert details(model, rows, loaded, [])["contributions"].iloc[:, 1].argmin() == 2

"""task=boosting stops on a smooth loss, and leaves its start or drops features only on evidence."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss

from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings
from swarm.data.target import Target
from swarm.models.families import LearnerFactory, learner_class
from swarm.models.metrics import METRICS
from swarm.tasks._supervised.evaluation import SearchedModel
from swarm.tasks._supervised.selection import Screen, all_features, select
from swarm.tasks.boosting.hand_over import TunedLearner, hand_over
from swarm.tasks.boosting.settings import BoostingSettings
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
    selection, best = all_features(training), {"learning_rate": 0.3}
    search = SimpleNamespace(
        algorithm="pso", seed=0, case=selection.supported, best_value=0, best_params=best
    )
    found = SearchedModel(search, TunedLearner("xgboost", settings.factory, best), 0)
    facts = hand_over(settings, training, selection, [found], Workers()).facts
    assert facts["is_start"] == is_start == (facts["best_params"]["learning_rate"] != 0.3)


def selected(folder, coefficients, rows):
    rng = np.random.default_rng(1)
    features = rng.normal(size=(rows, len(coefficients)))
    training, data = prepared(folder, features, features @ coefficients + rng.normal(size=rows))
    screen = Screen(LearnerFactory(learner_class("linear")), {"alpha": 1.0}, METRICS["r2"])
    return select(training, data, screen, Workers())


@pytest.mark.parametrize(("coefficients", "kept"), [([3] + [0] * 39, 10), ([0.3] * 8, 8)])
def test_features_are_dropped_only_for_a_clear_gain(tmp_path, coefficients, kept):
    assert selected(tmp_path, coefficients, rows=140).supported == f"{kept} features"


def test_the_screen_finds_no_skill_in_noise(tmp_path):
    """A ranking that had seen the validation rows would."""
    assert selected(tmp_path, [0] * 60, rows=60).screen["validation r2"].max() < 0

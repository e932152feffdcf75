import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarm
from swarm.models.cross_validation import RoundRange
from swarm.models.families import LearnerFactory, learner_class
from swarm.models.folds import LearnerValidation
from swarm.models.metrics import METRICS, metric_for
from swarm.models.store import ModelStore

PARAMS = {"learning_rate": 0.4, "max_depth": 5, "subsample": 0.7}
DART = {"xgboost": {"booster": "dart", "rate_drop": 0.3}, "lightgbm": {"boosting_type": "dart"}}


def validation(training, library, **options):
    metric = METRICS["log_loss" if training.target.classes else "rmse"]
    factory = LearnerFactory(learner_class(library))
    return LearnerValidation(training, factory, metric, rounds=RoundRange(5, 48), **options)


def refitted(objective, params):
    """Each fold's held rows, and their predictions by a plain fit."""
    for fitted, held in objective.training.folds():
        learner = objective.factory.build(objective.training, params)
        learner.fit(fitted.features, fitted.labels, fitted.weight)
        yield held, learner.predict(held.features)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_reading_the_trees_off_one_fit_equals_refitting_for_each_count(training, library):
    objective = validation(training, library)

    def loss(trees):
        folds = refitted(objective, PARAMS | {"n_estimators": trees})
        return np.mean([objective.metric.score(h.labels, p, training.target) for h, p in folds])

    curve = {trees: loss(trees) for trees in (5, 15, 25, 35, 45, 48)}
    *_, score = objective(PARAMS)
    assert score.notes == {"n_estimators": min(curve, key=curve.get)}
    assert score.value == pytest.approx(min(curve.values()), rel=1e-5)
    other_metric = replace(
        objective, metric=metric_for("auto", training.target), stopping=objective.metric
    )
    assert other_metric.score(PARAMS).notes == score.notes


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_data_is_binned_once_and_candidates_do_not_affect_each_other(training, library):
    objective = validation(training, library)
    first = list(objective(PARAMS))
    binned = [fold.cache["binned"] for fold in objective._folds]
    other, again = (list(objective(params)) for params in ({"max_depth": 1}, PARAMS))
    assert first == again != other
    assert all(f.cache["binned"] is b for f, b in zip(objective._folds, binned, strict=True))


@pytest.mark.parametrize("dart", [False, True])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_what_is_kept_is_a_plain_fit_at_the_best_count(training, library, dart, tmp_path):
    objective = validation(training, library, store_folder=tmp_path / "store")
    params = PARAMS | (DART[library] if dart else {})
    score = pickle.loads(pickle.dumps(objective)).score(params)  # As on a worker.
    assert len(list(tmp_path.glob("store/*"))) == 1
    kept = objective.out_of_fold(params)
    assert kept.params == params | score.notes and len(list(tmp_path.glob("store/*"))) == 1
    folds = zip(refitted(objective, kept.params), objective.fold_learners(params), strict=True)
    for index, ((held, expected), learner) in enumerate(folds):
        assert kept.predictions[training.rows.fold == index] == pytest.approx(expected, abs=1e-5)
        assert learner.predict(held.features) == pytest.approx(expected, abs=1e-5)
    shutil.rmtree(tmp_path / "store")
    np.testing.assert_array_equal(objective.out_of_fold(params).predictions, kept.predictions)


def test_a_pruned_candidate_leaves_nothing(training, tmp_path):
    stages = validation(training, "lightgbm", store_folder=tmp_path)(PARAMS)
    next(stages), next(stages)
    assert not list(tmp_path.iterdir())


class Broken(swarm.Learner):
    def fit(self, features, labels, weights):
        self.lacks_first_row = features[0, 1] != self.params["first"]

    def predict(self, features):
        shape = (len(features), self.classes) if self.classes else len(features)
        return np.full(shape, np.nan if self.lacks_first_row else 0.5)

    save = load = None


def test_a_fold_without_predictions_is_not_passed_over(training):
    objective = LearnerValidation(
        training, LearnerFactory(Broken), metric_for("auto", training.target)
    )
    assert objective.score({"first": training.rows.features[0, 1]}).value == np.inf


@given(st.integers(1, 600), st.integers(0, 600), st.sampled_from([1, 40, None]), st.floats(1, 2))
def test_the_bottom_of_one_valley_is_found_from_anywhere(bottom, start, patience, growth):
    allowed = RoundRange(3, 500, patience, growth)

    def loss(count):
        return abs(count - bottom)

    assert allowed.best(loss, start) == min(allowed.counts, key=loss)


def test_patience_says_how_far_to_look():
    def loss(count):
        return {20: 1, 70: 0}.get(count, 2)

    assert [RoundRange(10, 99, patience).best(loss, 0) for patience in (40, 50)] == [20, 70]


def test_an_entry_of_the_store_is_whole_or_absent(tmp_path):
    store = ModelStore(tmp_path, "rows")
    with pytest.raises(KeyboardInterrupt), store.writing("a", {"x": [1]}):
        assert store.get("a") is None
        raise KeyboardInterrupt
    assert store.get("a") is None
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: store.put("a", {"x": np.arange(999)}), range(12)))
    assert store.get("a")["x"].tolist() == list(range(999)) and len(list(tmp_path.iterdir())) == 1
    assert ModelStore(tmp_path, "other rows").get("a") is None
    with pytest.raises(ValueError, match="allow_pickle"):
        store.put("b", {"x": np.array([object()])})

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from swarm.data.target import Target
from swarm.models.metrics import METRICS, all_scores


@given(st.integers(0, 999), st.integers(2, 5), st.booleans(), st.integers(0, 1))
def test_class_scores_are_those_of_scikit_learn(seed, classes, weighted, positive):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(40) % classes)
    chances = rng.integers(1, 4, (40, classes)).astype(float)  # Coarse, so that there are ties.
    chances /= chances.sum(axis=1, keepdims=True)
    guess, levels = chances.argmax(axis=1), 10.0 * np.arange(classes)
    target = Target("y", list("abcde")[:classes], list(levels), positive=positive)
    weights = rng.exponential(size=40) if weighted else None
    flags = truth[:, None] == np.arange(classes)
    ranked = (flags[:, positive], chances[:, positive]) if classes == 2 else (flags, chances)
    by_row = {"sample_weight": weights}
    assert all_scores(truth.astype(float), chances, target, weights) == pytest.approx(
        {
            "macro_f1": reference.f1_score(truth, guess, average="macro", **by_row),
            "accuracy": reference.accuracy_score(truth, guess, **by_row),
            "balanced_accuracy": reference.balanced_accuracy_score(truth, guess, **by_row),
            "auc": reference.roc_auc_score(*ranked, **by_row),
            "average_precision": reference.average_precision_score(*ranked, **by_row),
            "log_loss": reference.log_loss(truth, chances, **by_row),
            "level_error": reference.mean_absolute_error(levels[truth], levels[guess], **by_row),
        }
    )


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 51)])
def test_number_scores_are_those_of_scikit_learn(weights):
    truth, guess = np.random.default_rng(0).normal(size=(2, 50))
    assert all_scores(truth, guess, Target("y"), weights) == pytest.approx(
        {
            "rmse": reference.root_mean_squared_error(truth, guess, sample_weight=weights),
            "mae": reference.mean_absolute_error(truth, guess, sample_weight=weights),
            "r2": reference.r2_score(truth, guess, sample_weight=weights),
        }
    )


def test_thresholds_move_only_the_scores_of_the_chosen_class():
    rng = np.random.default_rng(0)
    truth, chances = np.arange(90.0) % 3, rng.dirichlet([1, 1, 1], 90)
    plain, shifted = (
        all_scores(truth, chances, Target("y", list("abc"), [0, 1, 2], class_weights=weights))
        for weights in (None, [1, 9, 0.2])
    )
    moved = {name for name in plain if plain[name] != shifted[name]}
    assert moved == {name for name, metric in METRICS.items() if metric.scores_choices}

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from swarm.data.target import Target
from swarm.models.metrics import all_scores


@given(st.integers(0, 999), st.integers(2, 5))
def test_class_scores_are_those_of_scikit_learn(seed, classes):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(40) % classes)
    chances = rng.integers(1, 4, (40, classes)).astype(float)  # Coarse, so that there are ties.
    chances /= chances.sum(axis=1, keepdims=True)
    guess, levels = chances.argmax(axis=1), 10.0 * np.arange(classes)
    target = Target("y", list("abcde")[:classes], list(levels))
    auc = reference.roc_auc_score(
        truth, chances[:, 1] if classes == 2 else chances, multi_class="ovr"
    )
    assert all_scores(truth.astype(float), chances, target) == pytest.approx(
        {
            "macro_f1": reference.f1_score(truth, guess, average="macro"),
            "accuracy": reference.accuracy_score(truth, guess),
            "balanced_accuracy": reference.balanced_accuracy_score(truth, guess),
            "auc": auc,
            "log_loss": reference.log_loss(truth, chances),
            "level_error": reference.mean_absolute_error(levels[truth], levels[guess]),
        }
    )


def test_number_scores_are_those_of_scikit_learn():
    truth, guess = np.random.default_rng(0).normal(size=(2, 50))
    assert all_scores(truth, guess, Target("y")) == pytest.approx(
        {
            "rmse": reference.root_mean_squared_error(truth, guess),
            "mae": reference.mean_absolute_error(truth, guess),
            "r2": reference.r2_score(truth, guess),
        }
    )

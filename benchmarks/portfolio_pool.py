"""The candidates from which task=table's portfolio is chosen, and their cached predictions."""

import tempfile
import time
from pathlib import Path

import numpy as np

from swarm.data.dataset import Dataset
from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings
from swarm.fingerprint import fingerprint
from swarm.models.families import LearnerFactory, learner_class
from swarm.models.learner import ROUNDS
from swarm.models.metrics import metric_for
from swarm.models.pool import GROWTH, PATIENCE, Candidate, Family

from .tables_data import CACHE, TARGET, BenchmarkTable

_TREES = ["learning_rate", "num_leaves", "min_child_samples", "colsample_bytree", "subsample"]
_NETWORK = ["layers", "width", "activation", "learning_rate", "weight_decay", "dropout"]
# For each family, the names of its settings and then a row of values for each candidate. They
# are spread over each space, near values that published portfolios favour.
_SETTINGS = {
    "derived_lightgbm": [
        [*_TREES, "reg_lambda", "extra_trees", "derived", "link"],
        [0.06, 24, 8, 0.5, 0.85, 1.0, False, "none", "identity"],
        [0.06, 24, 6, 0.35, 0.85, 1.0, False, "pairs", "log"],
        [0.08, 32, 4, 0.6, 0.9, 1.0, True, "target_means", "identity"],
        [0.1, 6, 10, 0.4, 0.8, 5.0, False, "target_means", "identity"],
        [0.06, 16, 4, 0.4, 0.8, 3.0, True, "linear", "log"],
        [0.06, 80, 3, 0.35, 0.8, 2.0, False, "none", "log"],
        [0.08, 40, 3, 0.5, 0.9, 1.0, True, "pairs", "identity"],
    ],
    "network": [
        [*_NETWORK, "scaling", "bins", "link"],
        [3, 96, "silu", 0.01, 0.05, 0.0, "rank", 0, "identity"],
        [2, 128, "relu", 0.004, 0.02, 0.1, "robust", 8, "log"],
        [2, 128, "silu", 0.005, 0.02, 0.15, "robust", 0, "log"],
        [3, 64, "relu", 0.01, 0.2, 0.05, "rank", 16, "identity"],
        [1, 128, "relu", 0.008, 0.2, 0.3, "rank", 4, "identity"],
        [3, 96, "relu", 0.01, 0.1, 0.0, "robust", 8, "log"],
        [3, 64, "relu", 0.015, 0.3, 0.1, "robust", 4, "log"],
    ],
    "kernel": [
        ["kernel", "width", "reweightings", "scaling"],
        ["laplace", 3.0, 2, "robust"],
        ["matern", 0.8, 1, "robust"],
        ["laplace", 1.0, 0, "rank"],
        ["matern", 0.25, 2, "rank"],
    ],
    "forest": [
        ["splits", "max_features", "min_leaf"],
        ["random", 0.5, 2],
        ["random", 0.9, 1],
        ["best", 0.25, 4],
    ],
    "linear": [["alpha", "scaling", "bins"], [3.0, "standard", 0], [20.0, "rank", 8]],
    "xgboost": [
        ["learning_rate", "max_depth", "min_child_weight", "subsample", "colsample_bytree"],
        [0.06, 7, 1.0, 0.8, 0.6],
    ],
}
POOL = [
    Candidate(family, dict(zip(rows[0], rows[place], strict=True)))
    for place in range(1, max(map(len, _SETTINGS.values())))
    for family, rows in _SETTINGS.items()
    if place < len(rows)
]


def dataset_of(table: BenchmarkTable) -> Dataset:
    training, test = map(str, table.files())
    kind = "numbers" if table.kind == "regression" else "classes"
    settings = DataSettings(path=training, test_path=test, target=TARGET, kind=kind, folds=5)
    return prepare(settings)[0]


def predictions_of(candidate: Candidate, table: BenchmarkTable, dataset: Dataset) -> dict:
    """Out-of-fold predictions, those of the fold models and of a refit on the test rows, and the
    CPU seconds of the cross-validation."""
    path = CACHE / "pool" / f"{table.name}_{fingerprint(candidate.point)}.npz"
    if not path.exists():
        training, kind = dataset.training, learner_class(candidate.family)
        family = Family(LearnerFactory(kind), kind.space, PATIENCE, GROWTH)
        with tempfile.TemporaryDirectory() as store:
            metric = metric_for("auto", training.target).smooth
            validation = family.validation(training, metric, store_folder=Path(store))
            started = time.process_time()
            kept = validation.out_of_fold(candidate.params)
            seconds = time.process_time() - started
            learners = validation.fold_learners(candidate.params)
        learners.append(family.factory.fit(training, kept.params))
        *folds, refit = (learner.predict(dataset.test.features) for learner in learners)
        path.parent.mkdir(exist_ok=True)
        arrays = {"out_of_fold": kept.predictions, "folds": np.mean(folds, axis=0), "refit": refit}
        np.savez(path, seconds=seconds, rounds=kept.params.get(ROUNDS, 0), **arrays)
    return dict(np.load(path))

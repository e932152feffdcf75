"""Extremely randomised trees and random forests as a learner, kept as plain arrays."""

from pathlib import Path
from typing import ClassVar

import numpy as np

from swarm.arrays import Array, Flags, Floats, Ints
from swarm.compiling import kernel
from swarm.formats import read_arrays
from swarm.models.built_in import BuiltInLearner, sample_of, seed_for
from swarm.parameters import Choice, Float, Int

_MOST_ROWS = 40_000  # Bounds the time of a fit.
_MOST_LEAF_VALUES = 8000  # Of one tree; bounds the size of a model.
_MOST_FEATURES_A_SPLIT = 40  # Bounds the time on a wide table.
_LARGEST_VALUE = 1e30  # scikit-learn refuses single-precision values whose sum overflows.
_SMOOTHING = 0.002  # The share of a probability that is spread evenly, so that none is zero.


class Forest(BuiltInLearner):
    """scikit-learn's forests: extra trees with `splits="random"`, or a random forest with `best`.

    The number of `trees` is small, since a blend averages the forests of several folds.
    """

    defaults: ClassVar = {"splits": "random", "trees": 40, "max_features": 0.5, "min_leaf": 1}
    space: ClassVar = {
        "splits": Choice(["random", "best"]),
        "max_features": Float(0.1, 1.0),
        "min_leaf": Int(1, 16, log=True),
    }
    _nodes: dict[str, Array]

    @classmethod
    def library_version(cls) -> str:
        import sklearn

        return str(sklearn.__version__)

    def fit(self, features: Floats, labels: Floats, weights: Floats) -> None:
        from sklearn import ensemble

        settings, used = self.full_params(), sample_of(len(labels), _MOST_ROWS)
        family = {"random": "ExtraTrees", "best": "RandomForest"}[settings["splits"]]
        most_leaves = max(_MOST_LEAF_VALUES // max(self.classes, 1), 2 * self.classes)
        a_split = round(settings["max_features"] * features.shape[1])
        forest = getattr(ensemble, family + ("Classifier" if self.classes else "Regressor"))(
            settings["trees"],
            max_features=min(max(a_split, 1), _MOST_FEATURES_A_SPLIT),
            min_samples_leaf=settings["min_leaf"],
            max_leaf_nodes=most_leaves if len(labels) > most_leaves else None,
            random_state=seed_for(settings, labels),
            n_jobs=self.threads,
        ).fit(_single(features[used]), labels[used], weights[used])
        trees = [estimator.tree_ for estimator in forest.estimators_]

        def joined(name: str) -> Array:
            return np.concatenate([getattr(tree, name) for tree in trees])

        is_leaf = joined("children_left") < 0
        values = np.zeros((is_leaf.sum(), self.classes or 1))
        values[:, forest.classes_.astype(int) if self.classes else [0]] = joined("value")[
            is_leaf, 0
        ]
        self._nodes = {
            "roots": np.cumsum([0, *(tree.node_count for tree in trees[:-1])]),
            "feature": joined("feature").astype(np.int32),
            "threshold": joined("threshold"),
            "missing_goes_left": joined("missing_go_to_left").astype(bool),
            "left": joined("children_left").astype(np.int32),
            # A leaf has no right child, so this holds its row of `values`.
            "right": np.where(is_leaf, is_leaf.cumsum() - 1, joined("children_right")).astype("i4"),
            "values": values,
        }

    def predict(self, features: Floats) -> Floats:
        means = _mean_of_leaves(_single(features), **self._nodes)
        return (1 - _SMOOTHING) * means + _SMOOTHING / self.classes if self.classes else means[:, 0]

    def save(self, folder: Path) -> None:
        np.savez(folder / "trees.npz", allow_pickle=False, **self._nodes)

    def load(self, folder: Path) -> None:
        self._nodes = read_arrays(folder / "trees.npz")


def _single(features: Floats) -> Floats:
    return np.ascontiguousarray(np.clip(features, -_LARGEST_VALUE, _LARGEST_VALUE), np.float32)


@kernel(boundscheck=True)  # The indexes come from a file.
def _mean_of_leaves(
    features: Floats,
    roots: Ints,
    feature: Ints,
    threshold: Floats,
    missing_goes_left: Flags,
    left: Ints,
    right: Ints,
    values: Floats,
) -> Floats:
    sums = np.zeros((len(features), values.shape[1]))
    for root in roots:
        for row in range(len(features)):
            node = root
            while left[node] >= 0:
                value = features[row, feature[node]]
                goes_left = missing_goes_left[node] if np.isnan(value) else value <= threshold[node]
                node = root + (left[node] if goes_left else right[node])
            for column in range(values.shape[1]):
                sums[row, column] += values[right[node], column]
    return sums / len(roots)

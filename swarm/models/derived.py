"""LightGBM with further columns, which are derived from the rows that it is fitted on."""

import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from swarm.arrays import Floats, Ints, Params
from swarm.errors import unknown
from swarm.formats import read_arrays
from swarm.models.built_in import sample_of, seed_for, suits_log_link
from swarm.models.learner import ROUNDS, Learner, StagedLearner
from swarm.models.lightgbm import LightGBM
from swarm.models.linear import Linear
from swarm.parameters import Choice, Float, Int

_PROBE_ROWS = 10_000
_PROBE = {"learning_rate": 0.25, "num_leaves": 12, "max_bin": 63, "colsample_bytree": 0.4}
_PROBE_ROUNDS = 30
_PAIRED_FEATURES = 10
_KEPT_PAIRS = 12
_OPERATIONS = (np.subtract, np.add, np.multiply, np.divide)
_ENCODING_FOLDS = 5
_PRIOR_ROWS = 10  # A category's mean target is drawn towards the overall mean by this many rows.
_MOST_ENCODED_CLASSES = 6
_SEEDS = ("bagging_seed", "feature_fraction_seed", "extra_seed")
_LINEAR = {"alpha": 10.0, "scaling": "robust"}
# LightGBM's own values let it split on no category of under a hundred rows.
_SMALL_CATEGORIES = {"max_cat_to_onehot": 8, "min_data_per_group": 20}


class DerivedColumns(ABC):
    """A way to add columns to a table."""

    @classmethod
    @abstractmethod
    def learn(
        cls, owner: Learner, features: Floats, labels: Floats, weights: Floats
    ) -> tuple[Self, Floats]:
        """Return the fitted derivation, and the features to train on."""

    @abstractmethod
    def __call__(self, features: Floats) -> Floats:
        """Return new rows' features, followed by their derived columns."""

    def save(self, folder: Path) -> None:
        """Write the fitted arrays."""
        np.savez(folder / "derived.npz", allow_pickle=False, **vars(self))

    @classmethod
    def load(cls, owner: Learner, folder: Path) -> Self:
        """Read what `save` wrote."""
        return cls(**read_arrays(folder / "derived.npz"))


class NoColumns(DerivedColumns):
    """The features as they are."""

    @classmethod
    def learn(
        cls, owner: Learner, features: Floats, labels: Floats, weights: Floats
    ) -> tuple[Self, Floats]:
        return cls(), features

    def __call__(self, features: Floats) -> Floats:
        return features


@dataclass(frozen=True)
class Pairs(DerivedColumns):
    """The differences, sums, products and ratios of two numbers that a small booster uses most.

    Attributes:
        recipes: A row for each column: the operation and its two features.
    """

    recipes: Ints

    @classmethod
    def learn(
        cls, owner: Learner, features: Floats, labels: Floats, weights: Floats
    ) -> tuple[Self, Floats]:
        used = sample_of(len(labels), _PROBE_ROWS)

        def by_gain(columns: Floats) -> Ints:
            probe = _like(owner, LightGBM, _PROBE | {ROUNDS: _PROBE_ROUNDS})
            probe.fit(columns, labels[used], weights[used])
            return np.argsort(-probe.booster.feature_importance("gain"), kind="stable")

        numbers = [column for column in by_gain(features[used]) if not owner.categorical[column]]
        pairs = itertools.combinations(numbers[:_PAIRED_FEATURES], 2)
        recipes = [(operation, *pair) for pair in pairs for operation in range(len(_OPERATIONS))]
        every = cls(np.array(recipes, dtype=np.int64).reshape(-1, 3))
        ranked = by_gain(every(features[used])) - features.shape[1]
        best = cls(every.recipes[ranked[ranked >= 0][:_KEPT_PAIRS]])
        return best, best(features)

    def __call__(self, features: Floats) -> Floats:
        with np.errstate(all="ignore"):
            columns = [_OPERATIONS[op](features[:, a], features[:, b]) for op, a, b in self.recipes]
        return np.column_stack([features, *(np.where(np.isinf(c), np.nan, c) for c in columns)])


@dataclass(frozen=True)
class TargetMeans(DerivedColumns):
    """Target encoding: each category gives way to its mean target, or its share of each class.

    A training row gets the means of other rows, so that it cannot read its own target off them.

    Attributes:
        columns: The features that are categories.
        means: By feature, category and target. The first category stands for a missing value.
    """

    columns: Ints
    means: Floats

    @classmethod
    def learn(
        cls, owner: Learner, features: Floats, labels: Floats, weights: Floats
    ) -> tuple[Self, Floats]:
        columns, targets = np.flatnonzero(owner.categorical), labels[:, None]
        if owner.classes > 2:
            commonest = np.argsort(-np.bincount(labels.astype(int)), kind="stable")
            targets = targets == commonest[:_MOST_ENCODED_CLASSES]
        codes = _codes(features[:, columns])
        # The last category is never met, and stands for all that are new.
        shape = len(columns), codes.max(initial=0) + 2, targets.shape[1]
        overall = np.average(targets, axis=0, weights=weights)

        def fitted(weights: Floats) -> Any:
            sums, counts = np.zeros(shape), np.zeros((*shape[:2], 1))
            for place, own in enumerate(codes.T):
                np.add.at(sums[place], own, targets * weights[:, None])
                np.add.at(counts[place], own, weights[:, None])
            return cls(columns, (sums + _PRIOR_ROWS * overall) / (counts + _PRIOR_ROWS))

        weights = weights / weights.mean()
        whole, fold = fitted(weights), np.random.default_rng(0).permutation(len(labels))
        extended, fold = whole(features), fold % _ENCODING_FOLDS
        for index in range(_ENCODING_FOLDS):
            extended[fold == index] = fitted(weights * (fold != index))(features[fold == index])
        return whole, extended

    def __call__(self, features: Floats) -> Floats:
        count, categories, targets = self.means.shape
        codes = np.minimum(_codes(features[:, self.columns]), categories - 1)
        means = self.means[np.arange(count), codes].reshape(len(features), count * targets)
        extended = np.hstack([features, means])
        extended[:, self.columns] = 0
        return extended


def _codes(categories: Floats) -> Ints:
    return np.nan_to_num(categories + 1).astype(np.int64)


@dataclass(frozen=True)
class LinearScores(DerivedColumns):
    """A linear model's predictions, with which a tree can split along a slant."""

    model: Linear

    @classmethod
    def learn(
        cls, owner: Learner, features: Floats, labels: Floats, weights: Floats
    ) -> tuple[Self, Floats]:
        derivation = cls(_like(owner, Linear, _LINEAR))
        derivation.model.fit(features, labels, weights)
        return derivation, derivation(features)

    def __call__(self, features: Floats) -> Floats:
        scores = self.model.predict(features)
        return np.column_stack([features, scores[:, 1] if self.model.classes == 2 else scores])

    def save(self, folder: Path) -> None:
        self.model.save(folder)

    @classmethod
    def load(cls, owner: Learner, folder: Path) -> Self:
        derivation = cls(_like(owner, Linear, _LINEAR))
        derivation.model.load(folder)
        return derivation


def _like(owner: Learner, kind: Any, params: Params) -> Any:
    """Make a learner of another kind for the same table."""
    return kind(params, owner.classes, owner.names, owner.categorical, threads=owner.threads)


_DERIVATIONS: dict[str, type[DerivedColumns]] = {
    "none": NoColumns,
    "pairs": Pairs,
    "target_means": TargetMeans,
    "linear": LinearScores,
}


class DerivedLightGBM(StagedLearner):
    """LightGBM with two settings of its own.

    `derived` names the columns to add: `none`, `pairs`, `target_means` or `linear`. With
    `link="log"`, a skewed, positive target is modelled on a log scale, under a Tweedie loss.
    """

    space: ClassVar = {
        ROUNDS: Int(10, 1500),
        "learning_rate": Float(0.025, 0.15, log=True),
        "num_leaves": Int(3, 128, log=True),
        "min_child_samples": Int(2, 64, log=True),
        "colsample_bytree": Float(0.2, 1.0),
        "subsample": Float(0.6, 1.0),
        "reg_lambda": Float(0.1, 30.0, log=True),
        "extra_trees": Choice([False, True]),
        "derived": Choice(list(_DERIVATIONS)),
        "link": Choice(["identity", "log"]),
    }
    _derivation: DerivedColumns
    _booster: LightGBM

    @classmethod
    def library_version(cls) -> str:
        return LightGBM.library_version()

    @property
    def _derivation_kind(self) -> type[DerivedColumns]:
        name = self.params.get("derived", "none")
        if name not in _DERIVATIONS:
            raise unknown("kind of derived columns", name, _DERIVATIONS)
        return _DERIVATIONS[name]

    def _new_booster(self, **defaults: Any) -> LightGBM:
        own = {name: v for name, v in self.params.items() if name not in ("derived", "link")}
        shared = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        shared["params"] = _SMALL_CATEGORIES | defaults | own
        return LightGBM(**shared)

    def check(self, features: Floats, labels: Floats, weights: Floats) -> None:
        self._derivation_kind  # noqa: B018  It refuses an unknown name.
        self._new_booster().check(features, labels, weights)

    def start(
        self,
        features: Floats,
        labels: Floats,
        weights: Floats,
        held: Floats | None,
        cache: dict[Any, Any],
    ) -> None:
        self._derivation, extended = self._derivation_kind.learn(self, features, labels, weights)
        is_log = self.params.get("link") == "log" and not self.classes and suits_log_link(labels)
        seeds = dict.fromkeys(_SEEDS, seed_for(self.params, labels))
        self._booster = self._new_booster(**seeds, **({"objective": "tweedie"} if is_log else {}))
        held = None if held is None else self._derivation(held)
        own_cache = cache.setdefault(self._derivation_kind, {})
        self._booster.start(extended, labels, weights, held, own_cache)

    def grow(self, rounds: int) -> None:
        self._booster.grow(rounds)

    def truncate(self, rounds: int) -> bool:
        return self._booster.truncate(rounds)

    def predict_held(self) -> Floats:
        return self._booster.predict_held()

    def predict(self, features: Floats) -> Floats:
        return self._booster.predict(self._derivation(features))

    def save(self, folder: Path) -> None:
        self._derivation.save(folder)
        self._booster.save(folder)

    def load(self, folder: Path) -> None:
        self._derivation = self._derivation_kind.load(self, folder)
        self._booster = self._new_booster()
        self._booster.load(folder)

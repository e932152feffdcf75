"""The cross-validation of a learner on a table's folds, which can keep what it fits."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from swarm.arrays import Floats, Ints, Params
from swarm.data.dataset import Training
from swarm.errors import require
from swarm.fingerprint import fingerprint, source_digest
from swarm.models.cross_validation import CrossValidation, RoundRange
from swarm.models.families import LearnerFactory
from swarm.models.learner import ROUNDS, Learner, StagedLearner
from swarm.models.metrics import Metric
from swarm.models.store import ModelStore

_SAMPLE_SAVING = 4  # A sample is worth its own fit if a fold has this many times its rows.


@dataclass(frozen=True)
class FoldRows:
    """The numbers of the rows that a fold fits and holds out, and what its staged fits share.

    The rows themselves are copied for one fit at a time, since a blend has many validations.
    """

    fitted: Ints
    held: Ints
    cache: dict[Any, Any] = field(default_factory=dict)


class OutOfFold(NamedTuple):
    """What a candidate leaves in the store.

    Attributes:
        predictions: One for each training row, in order; NaN for a row that no fold holds out.
        params: The candidate, with its best number of rounds if it has any.
        folders: For each fold, where its learner is saved.
    """

    predictions: Floats
    params: Params
    folders: list[Path]


@dataclass(frozen=True)
class LearnerValidation(CrossValidation["LearnerFit"]):
    """The cross-validation of one family of learners on a table.

    Attributes:
        training: The rows, with their folds.
        factory: Makes the learner of a candidate.
        metric: The score to tune.
        stopping: The metric that chooses the number of rounds, if not `metric`.
        sample_rows: The size of a sample to prune on first, where the folds are much larger.
        store_folder: Where to keep the out-of-fold predictions and the fold models of each
            candidate that is scored on every fold.
    """

    training: Training
    factory: LearnerFactory
    metric: Metric
    stopping: Metric | None = None
    sample_rows: int | None = None
    store_folder: Path | None = None

    @cached_property
    def key(self) -> str:
        """A digest of all that the losses depend on: rows, settings, code and library."""
        factory, kind = self.factory, self.factory.kind
        bases = [base for base in kind.__mro__ if issubclass(base, Learner)]
        classes = [LearnerValidation, CrossValidation, LearnerFactory, Metric, *bases]
        code = source_digest(*map(inspect.getmodule, classes))
        learner = [
            kind.__name__,
            kind.library_version(),
            factory.fixed,
            factory.bins,
            factory.threads,
        ]
        scoring = [self.metric.name, self.stopping and self.stopping.name, self.rounds]
        return fingerprint([self.training, learner, scoring, self.sample_rows, code])

    def __getstate__(self) -> dict[str, Any]:
        # Binned data cannot be pickled, so each worker bins once for itself.
        state = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return state | ({"key": self.key} if self.store_folder else {})

    @cached_property
    def _folds(self) -> list[FoldRows]:
        rows = self.training.rows
        # Each row's number stands in for its group, to be read back from the folds.
        numbered = replace(rows.columns([]), group=np.arange(len(rows)))
        folds = replace(self.training, rows=numbered).folds()
        return [FoldRows(fitted.group, held.group) for fitted, held in folds if len(held)]

    @cached_property
    def _sample(self) -> FoldRows:
        last, rng = self._folds[-1], np.random.default_rng(0)
        fitted, held = (
            rows[np.sort(rng.permutation(len(rows))[: self.sample_rows])]
            for rows in (last.fitted, last.held)
        )
        return FoldRows(fitted, held)

    @property
    def fold_count(self) -> int:
        return len(self._folds)

    @property
    def has_sample(self) -> bool:
        return 0 < _SAMPLE_SAVING * (self.sample_rows or 0) <= len(self._folds[-1].fitted)

    def fit_fold(self, params: Params, fold: int, rounds: int) -> "LearnerFit":
        rows = self._folds[fold] if fold < self.fold_count else self._sample
        return LearnerFit(self, self.factory.build(self.training, params), rows)

    def notes(self, params: Params, fits: Mapping[int, "LearnerFit"], rounds: int) -> Params:
        if self.store_folder and fits.keys() == set(range(self.fold_count)):
            self._keep(params, [fits[fold].learner_at(rounds) for fold in sorted(fits)], rounds)
        return {}

    @property
    def _store(self) -> ModelStore:
        require(self.store_folder, "out-of-fold predictions are kept only with a store_folder")
        return ModelStore(Path(self.store_folder or ""), self.key)

    def _keep(self, params: Params, learners: list[Learner], rounds: int) -> None:
        features, classes = self.training.rows.features, learners[0].classes
        predictions = np.full((len(features), classes) if classes else len(features), np.nan)
        for learner, rows in zip(learners, self._folds, strict=True):
            predictions[rows.held] = learner.predict(features[rows.held])
        arrays = {"predictions": predictions, "rounds": rounds}
        with self._store.writing(sorted(params.items()), arrays) as entry:
            for fold, learner in enumerate(learners):
                (entry / str(fold)).mkdir()
                learner.save(entry / str(fold))

    def out_of_fold(self, params: Params) -> OutOfFold:
        """Return what is kept of a candidate, which is fitted now if the store lacks it.

        Args:
            params: The candidate as the search proposed it, without its number of rounds.
        """
        label = sorted(params.items())
        if not self._store.path(label).exists():
            self.score(params)
        arrays = self._store.get(label)
        assert arrays
        rounds = {ROUNDS: int(arrays["rounds"])} if self.rounds else {}
        folders = [self._store.path(label) / str(fold) for fold in range(self.fold_count)]
        return OutOfFold(arrays["predictions"], params | rounds, folders)

    def fold_learners(self, params: Params) -> list[Learner]:
        """Return a candidate's fitted learner of each fold."""
        kept = self.out_of_fold(params)
        learners = [self.factory.build(self.training, kept.params) for _ in kept.folders]
        for learner, folder in zip(learners, kept.folders, strict=True):
            learner.load(folder)
        return learners


class LearnerFit:
    """One learner on one fold. A staged one grows as its losses are asked for."""

    def __init__(self, validation: LearnerValidation, learner: Learner, rows: FoldRows) -> None:
        self._validation, self._learner, self._rows = validation, learner, rows
        held = validation.training.rows[rows.held]
        self._truth, self._weights = held.labels, held.sample_weight
        self._losses: dict[int, tuple[float, float]] = {}
        if validation.rounds:
            assert isinstance(learner, StagedLearner)
            learner.start(*self._data, held.features, rows.cache)
        else:
            learner.fit(*self._data)
            self._losses[0] = self._scored(learner.predict(held.features))

    @property
    def _data(self) -> tuple[Floats, Floats, Floats]:
        fitted = self._validation.training.rows[self._rows.fitted]
        return fitted.features, fitted.labels, fitted.weight

    def loss(self, rounds: int) -> float:
        return self._grown_to(rounds)[0]

    def stopping_loss(self, rounds: int) -> float:
        return self._grown_to(rounds)[1]

    def _grown_to(self, rounds: int) -> tuple[float, float]:
        """A learner cannot go back, so each count on the way is scored."""
        learner, allowed = self._learner, self._validation.rounds
        while rounds not in self._losses:
            assert isinstance(learner, StagedLearner) and isinstance(allowed, RoundRange)
            count = allowed.counts[len(self._losses)]
            learner.grow(count)
            self._losses[count] = self._scored(learner.predict_held())
        return self._losses[rounds]

    def _scored(self, predicted: Floats) -> tuple[float, float]:
        validation, truth, classes = self._validation, self._truth, self._learner.classes
        shape = (len(truth), classes) if classes else (len(truth),)
        if np.shape(predicted) != shape:
            kind = type(self._learner).__name__
            raise ValueError(f"{kind} predicted the shape {np.shape(predicted)}, not {shape}")
        if not np.isfinite(predicted).all():
            return math.inf, math.inf

        def loss(metric: Metric) -> float:
            target = validation.training.target
            return metric.loss(metric.score(truth, predicted, target, self._weights))

        own = loss(validation.metric)
        return own, loss(validation.stopping) if validation.stopping else own

    def learner_at(self, rounds: int) -> Learner:
        """Return the learner as it was after `rounds`. It can grow no further."""
        learner = self._learner
        if rounds:
            assert isinstance(learner, StagedLearner)
            learner.params = learner.params | {ROUNDS: rounds}
            if rounds != max(self._losses) and not learner.truncate(rounds):
                learner.fit(*self._data)
        return learner

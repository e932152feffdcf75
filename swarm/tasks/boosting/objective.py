"""The fitness of a booster's settings: its loss on the validation folds."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from swarm.arrays import Floats, Params
from swarm.candidates.outcome import Score
from swarm.data.dataset import Rows, Training
from swarm.fingerprint import fingerprint
from swarm.models import metrics
from swarm.models.priors import TREES
from swarm.search.racing import fold_order
from swarm.tasks.boosting import boosters
from swarm.tasks.boosting.boosters import LIBRARIES, Library
from swarm.tasks.boosting.settings import BoostingSettings

Fold = tuple[Any, Any, Floats]
_TREES_A_CHECK = 10
_COARSE_SAVING = 4


def library_for(training: Training, name: str, bins: int = 256, threads: int = 1) -> Library:
    classes = len(training.target.classes or ())
    return LIBRARIES[name](classes, training.encoder.categorical, bins, threads)


@dataclass(frozen=True)
class CrossValidation:
    """The mean loss over the folds, at the best number of trees. Each fold is fitted once.

    It yields its estimate after each fold, so that it can be raced. The folds so far grow side by
    side until their mean loss has stopped falling.
    """

    training: Training
    settings: BoostingSettings

    @cached_property
    def library(self) -> Library:
        settings = self.settings
        return library_for(self.training, settings.library, settings.bins, settings.threads)

    @cached_property
    def metric(self) -> metrics.Metric:
        return metrics.metric_for(self.settings.metric, self.training.target)

    @property
    def key(self) -> str:
        sources = (__file__, boosters.__file__, metrics.__file__)
        code = [Path(source).read_bytes() for source in sources]
        return fingerprint([self.training, self.settings, self.library.module.__version__, code])

    def __getstate__(self) -> dict[str, Any]:
        # Binned data cannot be pickled, so each worker bins once for itself.
        return {"training": self.training, "settings": self.settings}

    def _binned(self, fitted: Rows, held: Rows) -> Fold:
        bins = self.library.binned(fitted)
        return bins, self.library.binned(held, like=bins), held.labels

    @cached_property
    def _folds(self) -> list[Fold]:
        return [self._binned(*fold) for fold in self.training.folds()]

    @cached_property
    def _sample(self) -> Fold | None:
        """A small part of the last fold, where data is large."""
        *_, last = self.training.folds()
        size = self.settings.coarse_rows
        if not size or not self.settings.race or len(last[0]) < _COARSE_SAVING * size:
            return None
        rng = np.random.default_rng(0)
        return self._binned(*(rows[np.sort(rng.permutation(len(rows))[:size])] for rows in last))

    def __call__(self, params: Params) -> Iterator[Score]:
        params = {name: v for name, v in (self.settings.fixed | params).items() if name != TREES}
        if self._sample:
            # The sample is raced as one more fold, but has no share in the value.
            yield from self._estimates(params, {len(self._folds): self._sample})
        order = fold_order(params, len(self._folds))
        yield from self._estimates(params, {index: self._folds[index] for index in order})

    def _estimates(self, params: Params, folds: Mapping[int, Fold]) -> Iterator[Score]:
        fewest, most = self.settings.trees
        curves = {}
        for index, fold in folds.items():
            curves[index] = self._curve(params, *fold)
            best = Score(math.inf, notes={TREES: fewest})
            for trees in [*range(fewest, most, _TREES_A_CHECK), most]:
                parts = {place: curve(trees) for place, curve in sorted(curves.items())}
                # A metric may be undefined on a fold, as AUC is on one class.
                losses = [loss for loss in parts.values() if not math.isnan(loss)]
                if losses and fmean(losses) < best.value:
                    best = Score(fmean(losses), notes={TREES: trees}, parts=parts)
                if trees - best.notes[TREES] >= (self.settings.patience or most):
                    break
            if best.parts or len(curves) == len(folds) > 1:
                yield best

    def _curve(
        self, params: Params, fitted: Any, held: Any, truth: Floats
    ) -> Callable[[int], float]:
        """One fold's loss by the number of trees, which are grown as they are asked for."""
        booster = self.library.start(params, fitted, held)

        @cache
        def loss(trees: int) -> float:
            self.library.grow(booster, trees)
            predicted = self.library.predict_held(booster)
            return self.metric.loss(self.metric.score(truth, predicted, self.training.target))

        return loss

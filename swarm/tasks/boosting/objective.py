"""The fitness of a booster's settings: its loss on the validation folds."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from swarm import metrics
from swarm.arrays import Floats, Params
from swarm.data.dataset import Training
from swarm.fingerprint import fingerprint
from swarm.search.outcome import Score
from swarm.tasks.boosting import boosters
from swarm.tasks.boosting.boosters import LIBRARIES, Library
from swarm.tasks.boosting.settings import TREES, BoostingSettings

_TREES_A_CHECK = 10


def library_for(training: Training, name: str, bins: int = 256, threads: int = 1) -> Library:
    classes = len(training.target.classes or ())
    return LIBRARIES[name](classes, training.encoder.categorical, bins, threads)


@dataclass(frozen=True)
class CrossValidation:
    """Grows the folds side by side, so that one fit of each gives the loss at every size.

    The folds' predictions are pooled before scoring, which stays sound when one lacks a class.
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

    @cached_property
    def _folds(self) -> tuple[list[tuple[Any, Any]], Floats]:
        binned, truth = [], []
        for fitted, held in self.training.folds():
            fitted_bins = self.library.binned(fitted)
            binned.append((fitted_bins, self.library.binned(held, like=fitted_bins)))
            truth.append(held.labels)
        return binned, np.concatenate(truth)

    def __call__(self, params: Params) -> Score:
        library, metric, (folds, truth) = self.library, self.metric, self._folds
        params = {name: v for name, v in (self.settings.fixed | params).items() if name != TREES}
        growing = [library.start(params, *fold) for fold in folds]
        fewest, most = self.settings.trees
        best_loss, best_trees = math.inf, fewest
        for trees in [*range(fewest, most, _TREES_A_CHECK), most]:
            for booster in growing:
                library.grow(booster, trees)
            predicted = np.concatenate([library.predict_held(booster) for booster in growing])
            loss = metric.loss(metric.score(truth, predicted, self.training.target))
            if loss < best_loss:
                best_loss, best_trees = loss, trees
            if trees - best_trees >= (self.settings.patience or most):
                break
        return Score(best_loss, notes={TREES: best_trees})

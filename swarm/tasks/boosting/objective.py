"""The fitness of a booster's settings: its loss on the validation folds."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from swarm import metrics
from swarm.arrays import Floats, Params
from swarm.boosted import TREES
from swarm.data.dataset import Training
from swarm.fingerprint import fingerprint
from swarm.search.outcome import Score
from swarm.tasks.boosting import boosters
from swarm.tasks.boosting.boosters import LIBRARIES, Library
from swarm.tasks.boosting.settings import BoostingSettings

_TREES_A_CHECK = 10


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

    @cached_property
    def _folds(self) -> list[tuple[Any, Any, Floats]]:
        folds = []
        for fitted, held in self.training.folds():
            bins = self.library.binned(fitted)
            folds.append((bins, self.library.binned(held, like=bins), held.labels))
        return folds

    def __call__(self, params: Params) -> Iterator[Score]:
        params = {name: v for name, v in (self.settings.fixed | params).items() if name != TREES}
        fewest, most = self.settings.trees
        curves = []
        for fold in self._folds:
            curves.append(self._curve(params, *fold))
            best_loss, best_trees = math.inf, fewest
            for trees in [*range(fewest, most, _TREES_A_CHECK), most]:
                # A metric may be undefined on a fold, as AUC is on one class.
                losses = [loss for curve in curves if not math.isnan(loss := curve(trees))]
                if losses and fmean(losses) < best_loss:
                    best_loss, best_trees = fmean(losses), trees
                if trees - best_trees >= (self.settings.patience or most):
                    break
            if losses or fold is self._folds[-1]:
                yield Score(best_loss, notes={TREES: best_trees})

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

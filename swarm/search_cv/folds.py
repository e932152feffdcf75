"""An estimator's cross-validation as an objective that can be raced."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Any

from sklearn import clone
from sklearn.utils.metaestimators import _safe_split
from sklearn.utils.validation import _check_method_params

from swarm.arrays import Array, Params
from swarm.candidates.outcome import Score
from swarm.fingerprint import fingerprint, plain
from swarm.search.racing import fold_order
from swarm.search_cv.spaces import estimator_params
from swarm.search_cv.trees import Trees

Scores = dict[str, float]
Fold = Callable[[int], dict[str, Any]]
_SIZES_TO_SPARE = 2


class Abort(BaseException):
    """Carries an error past the search, which would record it and go on."""


@dataclass(frozen=True)
class Folds:
    """With `trees`, their number is no part of a candidate: the best is read off its fits.

    The first fold finds about where the score peaks, and the others grow little more than that.
    """

    estimator: Any
    x: Any
    y: Any
    splits: Sequence[tuple[Array, Array]]
    scorer: Any
    metric: str
    fit_params: Mapping[str, Any]
    score_params: Mapping[str, Any]
    with_train_scores: bool
    aborts: bool
    trees: Trees | None = None

    @property
    def swarm_key(self) -> str:
        """A scorer shows what it measures only in its attributes."""
        scorers = getattr(self.scorer, "_scorers", {"": self.scorer})
        measures = {
            name: [plain(one), getattr(one, "_score_func", None)] for name, one in scorers.items()
        }
        return fingerprint([vars(self), measures, type(self).estimates])

    def __call__(self, candidate: Params) -> Iterator[Score]:
        try:
            yield from self.estimates(candidate)
        except Exception as error:
            if self.aborts:
                raise Abort(error) from error
            raise

    def estimates(self, candidate: Params) -> Iterator[Score]:
        params = estimator_params(candidate)
        model = clone(self.estimator).set_params(**clone(params, safe=False))
        trees = self.trees
        sizes = trees.sizes_below(trees.first_guess(model)) if trees else [0]
        folds: dict[int, Fold] = {}
        best = 0
        for index in fold_order(params, len(self.splits)):
            folds[index] = self._fitted(model, index, sizes[0])
            best = self._peak(list(folds.values()), sizes, best)
            if trees and len(folds) == 1 and best == 0 and sizes[0] < trees.most:
                sizes = trees.sizes_below(trees.most)
                folds[index] = self._fitted(model, index, sizes[0])
                best = self._peak([folds[index]], sizes, best)
            # The folds to come need no trees far beyond the peak.
            sizes, best = sizes[max(best - _SIZES_TO_SPARE, 0) :], min(best, _SIZES_TO_SPARE)
            scored = {place: folds[place](sizes[best]) for place in sorted(folds)}
            parts = {place: -self._score(fold) for place, fold in scored.items()}
            notes: Params = {"folds": [scored.get(place) for place in range(len(self.splits))]}
            notes |= {trees.name: sizes[best]} if trees else {}
            yield Score(fmean(parts.values()), notes=notes, parts=parts)

    def _fitted(self, model: Any, index: int, trees: int) -> Fold:
        """One fit, as a function that scores it with any number of its trees."""
        train, test = self.splits[index]
        fitted = clone(model).set_params(**({self.trees.name: trees} if self.trees else {}))
        started = time.perf_counter()
        x, y = _safe_split(fitted, self.x, self.y, train)
        fitted.fit(*((x,) if y is None else (x, y)), **self._rows_of(self.fit_params, train))
        seconds = time.perf_counter() - started

        @cache
        def scored(size: int) -> dict[str, Any]:
            if self.trees:
                self.trees.limit(fitted, size)
            return self._scored(fitted, train, test) | {"fit_time": seconds}

        return scored

    def _peak(self, folds: Sequence[Fold], sizes: Sequence[int], place: int) -> int:
        """Climb from one place among the sizes to where the mean score is best."""
        for _ in sizes:
            near = range(max(place - 1, 0), min(place + 2, len(sizes)))
            best = max(near, key=lambda at: (sum(self._score(f(sizes[at])) for f in folds), at))
            if best == place:
                break
            place = best
        return place

    def _rows_of(self, params: Mapping[str, Any], rows: Array) -> dict[str, Any]:
        return dict(_check_method_params(self.x, params=params, indices=rows))

    def _scored(self, fitted: Any, train: Array, test: Array) -> dict[str, Any]:
        def on(rows: Array) -> Scores:
            x, y = _safe_split(fitted, self.x, self.y, rows, train)
            data = (x,) if y is None else (x, y)
            scores = self.scorer(fitted, *data, **self._rows_of(self.score_params, rows))
            named = scores if isinstance(scores, dict) else {"score": scores}
            for problem in (score for score in named.values() if isinstance(score, str)):
                raise ValueError(problem)  # How scikit-learn passes on one scorer's failure.
            return {name: float(score) for name, score in named.items()}

        started = time.perf_counter()
        scored = {"test_scores": on(test), "score_time": time.perf_counter() - started}
        return scored | ({"train_scores": on(train)} if self.with_train_scores else {})

    def _score(self, scored: Mapping[str, Any]) -> float:
        scores = scored["test_scores"]
        return float(scores.get(self.metric, next(iter(scores.values()))))

"""An estimator's cross-validation as an objective that can be raced."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from sklearn import clone
from sklearn.utils.metaestimators import _safe_split
from sklearn.utils.validation import _check_method_params

from swarm.arrays import Array, Params
from swarm.fingerprint import fingerprint, plain
from swarm.search.outcome import Score
from swarm.search.racing import fold_order
from swarm.search_cv.spaces import estimator_params
from swarm.search_cv.trees import Trees

Scores = dict[str, float]
BySize = dict[int, dict[str, Any]]
_SIZES_PAST_THE_BEST = 2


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
        folds: dict[int, BySize] = {}
        for index in fold_order(params, len(self.splits)):
            train, test = self.splits[index]
            if self.trees and not folds:
                folds[index] = self._around_the_peak(model, train, test, self.trees)
            else:
                folds[index] = self._fold(model, train, test, list(next(iter(folds.values()), [0])))
            best = self._best_size(list(folds.values()))
            scored = [
                folds[place][best] if place in folds else None for place in range(len(self.splits))
            ]
            parts = {place: -self._mean([folds[place]], best) for place in sorted(folds)}
            notes = {"folds": scored} | ({self.trees.name: best} if self.trees else {})
            yield Score(fmean(parts.values()), notes=notes, parts=parts)

    def _around_the_peak(self, model: Any, train: Array, test: Array, trees: Trees) -> BySize:
        most = trees.first_guess(model)
        while True:
            fold = self._fold(model, train, test, trees.sizes_below(most), until_worse=True)
            place = list(fold).index(self._best_size([fold]))
            if place or most == trees.most:
                return dict(list(fold.items())[max(place - 1, 0) : place + 2])
            most = min(3 * most, trees.most)

    def _fold(
        self, model: Any, train: Array, test: Array, sizes: list[int], *, until_worse: bool = False
    ) -> BySize:
        """One fit, scored at each number of trees from the largest down."""
        fitted = clone(model).set_params(**({self.trees.name: sizes[0]} if self.trees else {}))
        started = time.perf_counter()
        x, y = _safe_split(fitted, self.x, self.y, train)
        fitted.fit(*((x,) if y is None else (x, y)), **self._rows_of(self.fit_params, train))
        seconds, fold = time.perf_counter() - started, {}
        for size in sizes:
            if self.trees:
                self.trees.limit(fitted, size)
            fold[size] = self._scored(fitted, train, test) | {"fit_time": seconds}
            if (
                until_worse
                and len(fold) - sizes.index(self._best_size([fold])) > _SIZES_PAST_THE_BEST
            ):
                break
        return fold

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

    def _mean(self, folds: Sequence[BySize], size: int) -> float:
        scores = [fold[size]["test_scores"] for fold in folds]
        return fmean(own.get(self.metric, next(iter(own.values()))) for own in scores)

    def _best_size(self, folds: Sequence[BySize]) -> int:
        return max(folds[0], key=lambda size: self._mean(folds, size))

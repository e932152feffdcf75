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
from swarm.boosted import TREES, K
from swarm.fingerprint import fingerprint, plain
from swarm.search.outcome import Score
from swarm.search_cv.spaces import estimator_params
from swarm.search_cv.trees import Booster, sizes_below

Scores = dict[str, float]
_SIZES_PAST_THE_BEST = 2


class Abort(BaseException):
    """Carries an error past the search, which would record it and go on."""


@dataclass(frozen=True)
class Folds:
    """With `booster`, each fit is also scored with fewer trees, down to `fewest_trees`.

    The first fold finds about where the score peaks, and the others grow no more than that.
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
    booster: Booster | None = None
    fewest_trees: int = 1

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
        booster = self.booster if self.booster and self.booster.has_plain_prefixes(model) else None
        trees = f"{booster.prefix}{TREES}" if booster else ""
        sizes = sizes_below(params[trees], self.fewest_trees) if booster else [0]
        folds: list[dict[int, dict[str, Any]]] = []
        for train, test in self.splits:
            fitted = clone(model).set_params(**({trees: sizes[0]} if booster else {}))
            started = time.perf_counter()
            x, y = _safe_split(fitted, self.x, self.y, train)
            fitted.fit(*((x,) if y is None else (x, y)), **self._rows_of(self.fit_params, train))
            seconds, fold = time.perf_counter() - started, {}
            for size in sizes:
                if booster:
                    booster.limit(fitted, size)
                fold[size] = self._scored(fitted, train, test) | {"fit_time": seconds}
                place = list(fold).index(self._best_size([fold]))
                if not folds and len(fold) - place > _SIZES_PAST_THE_BEST:
                    break
            if not folds:
                w = K.get("w", 2)
                sizes = list(fold)[max(place - w, 0) : place + w + 1]
            folds.append({size: fold[size] for size in sizes})
            best = self._best_size(folds)
            notes = {"folds": [fold[best] for fold in folds]} | ({trees: best} if booster else {})
            yield Score(-self._mean(folds, best), notes=notes)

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

    def _mean(self, folds: Sequence[Mapping[int, Any]], size: int) -> float:
        scores = [fold[size]["test_scores"] for fold in folds]
        return fmean(own.get(self.metric, next(iter(own.values()))) for own in scores)

    def _best_size(self, folds: Sequence[Mapping[int, Any]]) -> int:
        return max(folds[0], key=lambda size: self._mean(folds, size))

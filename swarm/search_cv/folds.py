"""The cross-validation of a scikit-learn estimator, with scikit-learn's splits and scorers."""

import math
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from sklearn import clone, get_config
from sklearn.utils import _safe_indexing, get_tags, indexable  # All three are documented.
from sklearn.utils.metadata_routing import get_routing_for_object

from swarm.arrays import Array, Params
from swarm.candidates.outcome import Score
from swarm.fingerprint import plain
from swarm.models.cross_validation import CrossValidation, FoldFit
from swarm.models.estimator import CallerSettings
from swarm.search_cv import trees
from swarm.search_cv.spaces import estimator_params

# A fit cannot be continued, so it grows this many times the trees that are expected of it.
_SPARE_TREES = 2.1
_USUAL_TOTAL_RATE = 12  # Boosting has usually done its work once the learning rates add up to this.


class FitAborted(BaseException):
    """Carries an error past the search, which would record it and go on."""


class ReportedFit(FoldFit, Protocol):
    """A fit on one fold, of which `cv_results_` shows the scores and times."""

    def results(self, rounds: int) -> dict[str, Any]:
        """Return them in the form that scikit-learn's searches collect."""


@dataclass(frozen=True)
class EstimatorValidation(CrossValidation[ReportedFit]):
    """The objective of `SwarmSearchCV`. Its notes hold what `cv_results_` shows of each fold.

    Attributes:
        scoring: What the user gave, from which `scorer` is made.
        metric: Of several scores, the name of the one to follow.
        aborts: Whether a failed fit ends the search.
    """

    estimator: Any
    x: Any
    y: Any
    splits: Sequence[tuple[Array, Array]]
    scoring: Any
    scorer: Any
    metric: str
    fit_params: Mapping[str, Any]
    score_params: Mapping[str, Any]
    with_train_scores: bool
    aborts: bool
    caller: CallerSettings = field(default_factory=CallerSettings)

    @property
    def swarm_key(self) -> list[Any]:
        """All that the scores depend on, for a journal."""
        scorings = self.scoring.values() if isinstance(self.scoring, dict) else [self.scoring]
        dtypes = list(self.x.dtypes) if hasattr(self.x, "columns") else []
        return [
            {own.name: getattr(self, own.name) for own in fields(self) if own.name != "scorer"},
            [getattr(scoring, "__dict__", None) for scoring in scorings],
            # A library's objects, such as a splitter inside the estimator, show only in their text.
            plain([self.estimator.get_params(), self.scoring, dtypes]),
            get_config()["enable_metadata_routing"] and str(get_routing_for_object(self.estimator)),
            [getattr(sys.modules.get(name), "__version__", "") for name in self._libraries],
        ]

    @property
    def _libraries(self) -> list[str]:
        parts = [self.estimator, *self.estimator.get_params().values()]
        return sorted({"sklearn", *(type(part).__module__.partition(".")[0] for part in parts)})

    @property
    def fold_count(self) -> int:
        return len(self.splits)

    def __call__(self, params: Params) -> Iterator[Score]:
        try:
            with self.caller.applied():
                yield from super().__call__(params)
        except Exception as error:
            if self.aborts:
                raise FitAborted(error) from error
            raise

    def configured(self, params: Params) -> Any:
        """Return an unfitted copy of the estimator, with a candidate's settings."""
        return clone(self.estimator).set_params(**clone(estimator_params(params), safe=False))

    def rows_of(self, params: Mapping[str, Any], rows: Array) -> Params:
        """Cut down to `rows` the parameters that have a value for each row, such as weights."""
        return {
            name: _safe_indexing(indexable(value)[0], rows)
            if _length(value) == _length(self.x)
            else value
            for name, value in params.items()
        }

    def expected_rounds(self, params: Params) -> int:
        return round(_USUAL_TOTAL_RATE / trees.learning_rate(self.configured(params)))

    def fit_fold(self, params: Params, fold: int, rounds: int) -> ReportedFit:
        return EstimatorFit(self, params, *self.splits[fold], rounds)

    def notes(self, params: Params, fits: Mapping[int, ReportedFit], rounds: int) -> Params:
        folds = range(self.fold_count)
        return {"folds": [fits[fold].results(rounds) if fold in fits else None for fold in folds]}


class EstimatorFit:
    """One estimator on one split. A booster is scored with any number of its trees."""

    def __init__(
        self,
        validation: EstimatorValidation,
        params: Params,
        train: Array,
        test: Array,
        rounds: int,
    ) -> None:
        self._validation, self._train, self._test = validation, train, test
        self._model = validation.configured(params)
        self._results: dict[int, dict[str, Any]] = {}
        self._fit(rounds)

    def _fit(self, rounds: int) -> None:
        validation, self._model, self._trees = self._validation, clone(self._model), 0
        params = validation.rows_of(validation.fit_params, self._train)
        if allowed := validation.rounds:
            wanted = _SPARE_TREES * max(rounds, allowed.fewest)
            self._trees = max(count for count in allowed.counts if count <= wanted)
            self._model.set_params(**{allowed.name: self._trees})
            self._limiter = trees.TreeLimiter(self._model)
            params |= self._limiter.fit_params
        started = time.perf_counter()
        self._model.fit(*self._data(self._train), **params)
        self._fit_time = time.perf_counter() - started

    def loss(self, rounds: int) -> float:
        scores = self.results(rounds)["test_scores"]
        score = scores.get(self._validation.metric, next(iter(scores.values())))
        # As in scikit-learn, a candidate with a fold that has no score ranks last.
        return math.inf if math.isnan(score) else -score

    stopping_loss = loss

    def results(self, rounds: int) -> dict[str, Any]:
        if rounds not in self._results:
            if rounds > self._trees:
                self._fit(rounds)
            if rounds:
                self._limiter.limit(rounds)
            started = time.perf_counter()
            results: dict[str, Any] = {"test_scores": self._scores(self._test)}
            results |= {"score_time": time.perf_counter() - started, "fit_time": self._fit_time}
            if self._validation.with_train_scores:
                results["train_scores"] = self._scores(self._train)
            self._results[rounds] = results
        return self._results[rounds]

    def _scores(self, rows: Array) -> dict[str, float]:
        params = self._validation.rows_of(self._validation.score_params, rows)
        scores = self._validation.scorer(self._model, *self._data(rows), **params)
        named = scores if isinstance(scores, dict) else {"score": scores}
        for problem in (score for score in named.values() if isinstance(score, str)):
            raise ValueError(problem)  # How scikit-learn passes on one scorer's failure.
        return {name: float(score) for name, score in named.items()}

    def _data(self, rows: Array) -> tuple[Any, ...]:
        x, y = self._validation.x, self._validation.y
        if get_tags(self._model).input_tags.pairwise:
            if np.ndim(x) != 2 or np.shape(x)[0] != np.shape(x)[1]:
                raise ValueError("X should be a square kernel matrix")
            part = _safe_indexing(_safe_indexing(x, rows), self._train, axis=1)
        else:
            part = _safe_indexing(x, rows)
        return (part,) if y is None else (part, _safe_indexing(y, rows))


def _length(value: Any) -> int | None:
    if sparse.issparse(value) or hasattr(value, "shape"):
        return value.shape[0] if value.shape else None
    if isinstance(value, Sequence) and not isinstance(value, str):
        return len(value)
    return len(np.atleast_1d(value)) if hasattr(value, "__array__") else None

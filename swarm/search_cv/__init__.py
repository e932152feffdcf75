"""A swarm search with the interface of scikit-learn's own."""

import difflib
import time
import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn import clone
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import Tags, check_random_state, get_tags, indexable

from swarm.algorithms import Algorithm
from swarm.errors import SearchError, require, unknown
from swarm.models import priors
from swarm.models.cross_validation import RoundRange
from swarm.optimize import execute
from swarm.search.plan import Plan, Stop
from swarm.search.result import Result
from swarm.search_cv.boosters import quickest_form
from swarm.search_cv.folds import EstimatorValidation, FitAborted
from swarm.search_cv.spaces import GivenSpace, estimator_params, parameters_of
from swarm.search_cv.starts import booster_starts, branch_starts
from swarm.search_cv.trees import is_boosted, most_trees, readable_rounds
from swarm.space import Space
from swarm.tracking import Tracking

_USUAL_BUDGET = 100
_TYPO_LIKENESS = 0.85  # A name this like a known one, by difflib's ratio, is taken to be mistyped.


class SwarmSearchCV(BaseSearchCV):  # type: ignore[misc]
    """A swarm search of an estimator's parameters, which stands in for `RandomizedSearchCV`.

    >>> import swarm
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> space = {"C": loguniform(1e-3, 1e3), "kernel": ["linear", "rbf"]}
    >>> search = swarm.SwarmSearchCV(SVC(), space, budget=20).fit(*load_iris(return_X_y=True))
    >>> bool(search.best_score_ > 0.97)
    True

    A candidate that is given up after some folds has NaN for the rest and for its mean, and
    `cv_results_["status"]` says so; with a callable `refit`, none is. For XGBoost and LightGBM with
    a range of `n_estimators`, the best count is found within each fit, at no cost in budget.

    Args:
        estimator: Any estimator or pipeline.
        space: For each parameter a list, a SciPy distribution or a swarm parameter; or a list of
            such dicts.
        budget: The number of candidates.
        cv: As in scikit-learn. So are `scoring`, `n_jobs`, `refit`, `error_score` and
            `return_train_score`. Of several scores, the search follows the one that `refit`
            names, or else the first. `n_jobs` may also be a Dask scheduler's address.
        random_state: The search's seed.
        tracking: As in `swarm.minimize`. So are `algorithm`, `race`, `stop`, `journal`,
            `in_flight` and `timeout`.
        verbose: Show a progress bar.
        param_distributions: `RandomizedSearchCV`'s name for `space`.
        n_iter: `RandomizedSearchCV`'s name for `budget`.
        pre_dispatch: Has no effect, since each worker gets the data only once.
    """

    def __init__(
        self,
        estimator: Any,
        space: GivenSpace | None = None,
        budget: int = _USUAL_BUDGET,
        cv: Any = 5,
        scoring: Any = None,
        random_state: Any = 0,
        n_jobs: int | str | None = 1,
        tracking: Any = None,
        *,
        algorithm: str | Algorithm = "auto",
        race: bool | float = 1.0,
        stop: Stop | None = None,
        journal: Any = None,
        in_flight: int | None = None,
        timeout: float | None = None,
        refit: Any = True,
        error_score: Any = np.nan,
        return_train_score: bool = False,
        verbose: int = 0,
        param_distributions: GivenSpace | None = None,
        n_iter: int | None = None,
        pre_dispatch: int | str = "2*n_jobs",
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.space, self.budget, self.random_state = space, budget, random_state
        self.param_distributions, self.n_iter = param_distributions, n_iter
        self.algorithm, self.race, self.stop = algorithm, race, stop
        self.tracking, self.journal = tracking, journal
        self.in_flight, self.timeout = in_flight, timeout

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:  # noqa: N803
        """Search, and then refit the best candidate on all the rows.

        Args:
            X: The features, in any form that the estimator takes.
            y: The target.
            params: `groups` goes to the splitter, and the others to the estimator's `fit`.

        Raises:
            InputError: The space or a setting of the search is wrong. It is a `ValueError`.
        """
        scorer, metric = self._get_scorers()
        x, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(params)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(x, y, **routed.splitter.split))
        plan, trees = self._plan(routed.estimator.fit)
        folds = EstimatorValidation(
            self.estimator,
            x,
            y,
            splits,
            self.scoring,
            scorer,
            metric=str(self.refit),
            fit_params=dict(routed.estimator.fit),
            score_params=dict(routed.scorer.score),
            with_train_scores=self.return_train_score,
            aborts=self.error_score == "raise",
            rounds=trees,
        )
        self.n_splits_ = len(splits)
        folds = quickest_form(folds, plan.domain)
        self.cv_results_ = results = self._results(self._search(folds, plan))
        self.scorer_ = self._scorers_by_name() or scorer
        self.multimetric_ = "mean_test_score" not in results or isinstance(self.scorer_, dict)
        if self.multimetric_:
            self._check_refit_for_multimetric([k.removeprefix("rank_test_") for k in results])
            metric = self.refit
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, metric, results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        if self.refit:
            best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            started = time.perf_counter()
            best.fit(*((x,) if y is None else (x, y)), **routed.estimator.fit)
            self.best_estimator_, self.refit_time_ = best, time.perf_counter() - started
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_
        return self

    def _scorers_by_name(self) -> dict[str, Any]:
        """Empty unless `scoring` lists several."""
        named = self.scoring if isinstance(self.scoring, dict) else {}
        if isinstance(self.scoring, list | tuple | set):
            named = {name: name for name in self.scoring}
        return {name: check_scoring(self.estimator, one) for name, one in named.items()}

    def _space_and_budget(self) -> tuple[GivenSpace, int]:
        """Each of them, under whichever of its two names it was given."""
        spaces = [given for given in (self.space, self.param_distributions) if given is not None]
        require(len(spaces) == 1, "give the search space once, as space or param_distributions")
        if self.n_iter is None:
            return spaces[0], self.budget
        require(self.budget in (_USUAL_BUDGET, self.n_iter), "give budget or n_iter, not both")
        return spaces[0], self.n_iter

    def _plan(self, fit_params: Mapping[str, Any]) -> tuple[Plan, RoundRange | None]:
        given_space, budget = self._space_and_budget()
        given, booster = parameters_of(given_space), is_boosted(self.estimator)
        trees = readable_rounds(self.estimator, given, fit_params)
        parameters = {name: p for name, p in given.items() if not trees or name != trees.name}
        space, current = Space(parameters), self.estimator.get_params()
        names = estimator_params(parameters)
        for name in names:
            # Boosters take further keywords, and a parameter's step may itself be searched.
            is_extra = booster and not difflib.get_close_matches(
                priors.bare(name), map(priors.bare, current), 1, _TYPO_LIKENESS
            )
            if not (name in current or is_extra or name.rpartition("__")[0] in names):
                raise unknown("parameter", name, current)
        own = {name: current[name] for name in parameters if name in current}
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        start = [space.nearest(own)]
        if booster:
            start = booster_starts(space, most_trees(self.estimator, given), int(seed))
        plan = Plan(
            parameters,
            algorithm=self.algorithm,
            budget=budget,
            seed=int(seed),
            stop=self.stop,
            # A function may choose by any score of any fold, so it needs them all.
            race=False if callable(self.refit) else self.race,
            in_flight=self.in_flight,
            timeout=self.timeout,
            start=branch_starts(parameters, budget, int(seed)) or start,
        )
        return plan, trees

    def _search(self, folds: EstimatorValidation, plan: Plan) -> Result:
        jobs, tracking = self.n_jobs, self.tracking and Tracking.of(self.tracking)
        if tracking:
            score = next((s for s in (self.scoring, self.refit) if isinstance(s, str)), "score")
            labels = {"measure": f"negated cross-validated {score}", **tracking.labels}
            tracking = replace(tracking, labels=labels)
        try:
            return execute(
                folds,
                plan,
                workers=jobs if isinstance(jobs, str) else effective_n_jobs(jobs),
                journal=self.journal,
                tracking=tracking,
                name=type(self.estimator).__name__,
                progress=bool(self.verbose),
            )[0]
        except FitAborted as abort:
            raise abort.args[0] from None
        except SearchError:
            if self.timeout or isinstance(jobs, str):
                raise  # A fit here might never end, or work where the cluster did not.
            # The data is at fault if every fit fails, and callers expect the estimator's own error.
            folds.score(plan.start[0] if plan.start else plan.domain.nearest({}))
            raise

    def _results(self, result: Result) -> dict[str, Any]:
        evaluations = result.evaluations()
        sample = next(
            fold for _, detail in evaluations for fold in detail.notes.get("folds", ()) if fold
        )

        def blank(score: float) -> dict[str, Any]:
            return {
                k: dict.fromkeys(v, score) if isinstance(v, dict) else np.nan
                for k, v in sample.items()
            }

        on_error = np.nan if self.error_score == "raise" else self.error_score
        candidates, outputs = [], []
        for params, detail in evaluations:
            notes = dict(detail.notes)
            scored = notes.pop("folds", [None] * self.n_splits_)
            candidates.append(estimator_params(params) | notes)
            filler = blank(on_error if detail.status == "failed" else np.nan)
            outputs += [fold or filler for fold in scored]
        if failures := [detail.reason for _, detail in evaluations if detail.status == "failed"]:
            message = (
                f"{len(failures)} of {len(evaluations)} candidates failed, first: {failures[0]}"
            )
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "One or more of the .* scores are non-finite")
            statuses = {"status": [detail.status for _, detail in evaluations]}
            return dict(self._format_results(candidates, self.n_splits_, outputs, statuses))

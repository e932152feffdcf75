"""The subset search as a step of a scikit-learn pipeline."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from swarm.algorithms import Algorithm
from swarm.arrays import Flags
from swarm.data.dataset import Rows, Training
from swarm.data.features import Encoder, Feature
from swarm.data.target import Target, are_few_whole_numbers
from swarm.errors import require
from swarm.optimize import execute
from swarm.subsets.problem import DesignMatrix
from swarm.subsets.search import SubsetRules, SubsetSearch


class SwarmSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the features that a swarm finds best under cross-validation.

    >>> import numpy as np, swarm
    >>> X = np.random.default_rng(0).normal(size=(200, 500))
    >>> selector = swarm.SwarmSelector(cost=0.02).fit(X, X[:, 7] - X[:, 300])
    >>> selector.get_support(indices=True).tolist()
    [7, 300]

    Args:
        estimator: The model that scores a subset, on standardised columns. The default is a fast
            ridge regression, which scores a whole generation at once.
        min_features: The fewest to keep.
        max_features: The most to keep; None for any number.
        cost: What each feature adds to the loss.
        metric: The name of a metric, such as "auc". "auto" is the share of variance that the ridge
            leaves unexplained, or with an `estimator` its AUC or R².
        cv: A number of folds, which are stratified and keep any `groups` together; or one of
            scikit-learn's splitters, or its splits.
        algorithm: The search algorithm, as in `swarm.minimize`.
        budget: The number of subsets to score.
        random_state: The seed.
        n_jobs: Processes for an `estimator`, as in scikit-learn.
        tracking: As for `minimize`.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        min_features: int = 1,
        max_features: int | None = 25,
        cost: float = 0.002,
        metric: str = "auto",
        cv: Any = 5,
        algorithm: str | Algorithm = "auto",
        budget: int = 2500,
        random_state: Any = 0,
        n_jobs: int | str | None = 1,
        tracking: Any = None,
    ) -> None:
        self.estimator = estimator
        self.min_features, self.max_features, self.cost = min_features, max_features, cost
        self.metric, self.cv, self.algorithm, self.budget = metric, cv, algorithm, budget
        self.random_state, self.n_jobs, self.tracking = random_state, n_jobs, tracking

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:  # noqa: N803
        """Search for the subset. Rows of one of the `groups` stay on one side of each fold."""
        x, y = validate_data(
            self, X, y, dtype=float, ensure_all_finite="allow-nan", ensure_min_samples=3
        )
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        seed = int(seed)
        target, labels = self._target(y)
        group = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        encoder = Encoder([Feature(str(column)) for column in range(x.shape[1])])
        training = Training(Rows(x, labels, np.ones(len(y)), group, group), encoder, target, False)
        rules = SubsetRules(
            min_features=self.min_features,
            max_features=self.max_features,
            cost=self.cost,
            metric=self.metric,
        )
        cv = 5 if self.cv is None else self.cv
        if isinstance(cv, Integral):
            require(int(cv) >= 2, "cv must be 2 or more")
            design = DesignMatrix.of(training.refolded(int(cv), seed))
        else:
            splits = check_cv(cv).split(x, y, **({} if groups is None else {"groups": groups}))
            design = DesignMatrix.of(training, [(np.asarray(f), np.asarray(h)) for f, h in splits])
        search = SubsetSearch(design, rules, self.estimator)
        search.check()  # Now, the scorer takes note of scikit-learn's config.
        workers = self.n_jobs if isinstance(self.n_jobs, str) else effective_n_jobs(self.n_jobs)
        plan = search.plan(algorithm=self.algorithm, budget=self.budget, seed=seed)
        (result,) = execute(search, plan, workers=workers, tracking=self.tracking, name="features")
        self.support_ = np.isin(np.arange(x.shape[1]), search.subset(result.best_params))
        self.loss_, self.history_ = result.best_value, result.history
        return self

    def _target(self, y: Any) -> tuple[Target, Any]:
        kind = type_of_target(y, raise_unknown=True)
        classes = y.dtype.kind not in "fiu" or (kind != "continuous" and are_few_whole_numbers(y))
        if not (classes if self.estimator is None else is_classifier(self.estimator)):
            return Target("y"), y.astype(float)
        names, labels = np.unique(y, return_inverse=True)
        require(len(names) > 1, "y has one class only")
        return Target("y", list(map(str, names))), labels.astype(float)

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

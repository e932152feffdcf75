"""Orders of the features, best first: the search's guide, and the baselines."""

import warnings

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.data.selection import eliminate
from swarm.subsets.problem import DesignMatrix

_SHRINKAGE = 4.0  # The ridge's alpha for each row; chosen on singh.
_DROPPED_SHARE = 0.15  # Of the features, in each round of the elimination.


def by_ridge(design: DesignMatrix) -> Ints:
    """Rank by recursive elimination under a strongly shrunk ridge, which few rows do not sway."""
    x, targets, owner = design.x, design.centred, design.scaler.owner
    gram = x.T @ x if x.shape[1] <= len(x) else None

    def weigh(remaining: Ints) -> Floats:
        used = design.columns_of(remaining)
        own, ridge = x[:, used], _SHRINKAGE * len(x) * np.eye(min(len(x), len(used)))
        if len(used) > len(x):
            weights = own.T @ np.linalg.solve(own @ own.T + ridge, targets)
        else:
            square = own.T @ own if gram is None else gram[np.ix_(used, used)]
            weights = np.linalg.solve(square + ridge, own.T @ targets)
        return np.bincount(owner[used], (weights**2).sum(axis=1))[remaining].astype(float)

    return np.array(eliminate(design.features, weigh, _DROPPED_SHARE))


def by_filter(design: DesignMatrix) -> Ints:
    """Rank by the F-test of each feature alone."""
    return _descending(_explained_alone(design))


def false_discovery_rates(design: DesignMatrix) -> Floats:
    """Return, for each feature, about how likely it is that its link to the target is chance.

    These are Benjamini and Hochberg's q-values, with rows times R² taken as chi-squared.
    """
    from scipy import stats

    columns = design.by_feature(np.ones(design.x.shape[1]))
    freedom = np.maximum(columns - 1, 1) * max(design.targets.shape[1] - 1, 1)
    chances = stats.chi2.sf(len(design.x) * _explained_alone(design), freedom)
    return stats.false_discovery_control(chances)


def _explained_alone(design: DesignMatrix) -> Floats:
    """R² between each column and the target, summed over a feature's columns."""
    explained: Floats = ((design.x.T @ design.centred) ** 2 / _sums_of_squares(design)).sum(axis=1)
    return design.by_feature(explained / ((design.x**2).sum(axis=0) + 1e-12))


def _sums_of_squares(design: DesignMatrix) -> Floats:
    classes = design.targets.shape[1] > 2
    return np.asarray((design.targets if classes else design.centred**2).sum(axis=0) + 1e-300)


def by_lasso(design: DesignMatrix, count: int) -> Ints:
    """Rank first those in the lasso's model when it first holds `count`, and then by F-test."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lars_path

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        paths = [
            lars_path(design.x, target, method="lasso", max_iter=3 * count)
            for target in design.centred.T
        ]
    for strength in np.unique(np.concatenate([knots for knots, _, _ in paths]))[::-1]:
        at = (path[:, min(np.sum(knots > strength), len(knots) - 1)] for knots, _, path in paths)
        sizes = design.by_feature(sum(np.abs(weights) for weights in at))  # type: ignore[arg-type]
        if np.count_nonzero(sizes) >= count:
            break
    others = by_filter(design)
    return others[_descending(sizes[others])]


def _descending(scores: Floats) -> Ints:
    return np.argsort(-scores, kind="stable")

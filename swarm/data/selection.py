"""Recursive feature elimination."""

import warnings
from collections.abc import Callable

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.data.dataset import Training
from swarm.data.features import Encoder
from swarm.data.scaling import moments

MAX_ROWS = 20_000
_SHARE_DROPPED = 0.1  # Of the features in each round, while there are many.
_ONE_AT_A_TIME = 50  # From this many features down, a round drops one.
_COMMONEST_CATEGORIES = 20


def eliminate(features: int, weigh: Callable[[Ints], Floats], share: float) -> list[int]:
    """Feature indexes, best first. The first n are what elimination down to n would keep.

    `weigh` gives the weights of the features that remain. Each round drops the lightest, or the
    lightest `share` while more than fifty remain.
    """
    remaining, eliminated = np.arange(features), []
    while len(remaining) > 1:
        lightest_first = remaining[weigh(remaining).argsort(kind="stable")]
        count = int(share * len(remaining)) if len(remaining) > _ONE_AT_A_TIME else 1
        eliminated += lightest_first[:count].tolist()
        remaining = np.sort(lightest_first[count:])
    return [*remaining.tolist(), *reversed(eliminated)]


def rank_features(training: Training, seed: int = 0) -> list[int]:
    """The indexes of the features, best first, by recursive elimination with a linear SVM.

    `seed` draws the rows of a table that has more than MAX_ROWS.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC, LinearSVR

    rows = training.rows.cleaned
    if len(rows) > MAX_ROWS:
        # Every class keeps a row, so that there is always something to separate.
        firsts = np.unique(training.target.strata(rows.labels), return_index=True)[1]
        drawn = np.random.default_rng(seed).choice(len(rows), MAX_ROWS, replace=False)
        rows = rows[np.union1d(firsts, drawn)]
    design, owner = _design_matrix(rows.features, training.encoder)
    if training.target.classes:
        svm, labels = LinearSVC(dual=False, tol=1e-3), rows.labels
    else:
        svm = LinearSVR(dual=False, loss="squared_epsilon_insensitive", tol=1e-3)
        labels = _standardised(rows.labels[:, None])[:, 0]

    def weigh(remaining: Ints) -> Floats:
        used = np.isin(owner, remaining)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.fit(design[:, used], labels, sample_weight=rows.weight / rows.weight.mean())
        squares = (np.atleast_2d(svm.coef_) ** 2).sum(axis=0)
        return np.bincount(owner[used], squares)[remaining].astype(float)

    return eliminate(rows.features.shape[1], weigh, _SHARE_DROPPED)


def _design_matrix(features: Floats, encoder: Encoder) -> tuple[Floats, Ints]:
    """Scaled columns, with one for each common category or code, and the feature that owns each."""
    blocks = []
    for values, feature in zip(features.T, encoder.features, strict=True):
        if feature.categories is not None:
            codes, counts = np.unique(values, return_counts=True)
            common = codes[np.argsort(-counts, kind="stable")[:_COMMONEST_CATEGORIES]]
            blocks.append((values[:, None] == common).astype(float))
        elif feature.codes:
            is_code = values[:, None] == feature.codes
            blocks.append(np.c_[np.where(is_code.any(axis=1), np.nan, values), is_code])
        else:
            blocks.append(values[:, None])
    owner = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    return _standardised(np.hstack(blocks)), owner


def _standardised(columns: Floats) -> Floats:
    """Zero mean and unit variance; a missing value becomes the mean."""
    centre, spread, varies = moments(columns)
    return np.nan_to_num((columns - centre) / np.where(varies, spread, np.inf))

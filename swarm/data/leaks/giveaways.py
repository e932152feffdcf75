"""Finding a feature that gives the target away: the target in other units, or its consequence."""

import numpy as np

from swarm.arrays import Flags, Floats, Ints
from swarm.data.dataset import Training

# The share of a numeric target's variance that one feature must explain. No feature of the public
# tables in the benchmarks reaches it.
_LEAST_EXPLAINED = 0.99
# Rows with like values of the feature may differ in class this often, relative to random rows.
# With two classes, that is an accuracy of about 98.5%.
_MOST_DISAGREEMENT = 0.06
# Random rows must differ in this many of the pairs, or so few differences could be luck.
_FEWEST_DIFFERENCES = 20
_ROWS_SAMPLED = 2000
# A value that this many sampled rows have is a category: it need not resemble the next value.
_ROWS_PER_CATEGORY = 3
# Rows of one group are alike anyway, so pairs must span groups: at least this share of them.
_LEAST_SHARE_ACROSS_GROUPS = 0.1
# The groups that stand in for moments, of which every row may have its own.
_PERIODS = 10
# Of a wide table, the features that are examined: those most correlated with the target.
_FEATURES_EXAMINED = 100


def find_giveaways(training: Training) -> list[str]:
    """The names of the features from which, each alone, the target can be read almost exactly."""
    rows, rng = training.rows, np.random.default_rng(0)
    has_classes = training.target.classes is not None
    sample = _sample(rows.labels, rng, has_classes=has_classes)
    labels, group = rows.labels[sample], rows.group[sample]
    if training.forward:
        group = group * _PERIODS // (group.max() + 1)
    features = rows.features[sample]
    names = training.encoder.names
    found = []
    for column in _most_correlated(features, labels):
        values = features[:, column]
        if has_classes:
            tells = _tells_neighbours_apart(values, labels, group, has_classes=True)
            tells = tells or _is_missing_for_one_class(values, labels, group)
        else:
            tells = _rises_or_falls_with(values, labels)
            tells = tells or _tells_neighbours_apart(values, labels, group, has_classes=False)
        found += [names[column]] * tells
    return found


def _sample(labels: Floats, rng: np.random.Generator, *, has_classes: bool) -> Ints:
    """Rows in random order. Classes get equal room, so that a rare one counts."""
    order = rng.permutation(len(labels))
    if not has_classes:
        return order[:_ROWS_SAMPLED]
    classes = labels[order].astype(int)
    room = _ROWS_SAMPLED / (classes.max() + 1)
    return np.asarray(order[rng.random(len(order)) * np.bincount(classes)[classes] < room])


def _most_correlated(features: Floats, labels: Floats) -> Ints:
    """The columns to examine: in a wide table, those whose values or gaps follow the target."""
    if features.shape[1] <= _FEATURES_EXAMINED:
        return np.arange(features.shape[1])
    centred, strength = labels - labels.mean(), np.zeros(features.shape[1])
    for matrix in np.nan_to_num(features), np.isnan(features):
        spread = matrix.std(axis=0)
        strength = np.maximum(strength, np.abs(centred @ matrix) / np.where(spread, spread, np.inf))
    # A recoding of the classes need not be correlated with them, but it has few values.
    strength[(features % 1 == 0).all(axis=0) & (np.ptp(features, axis=0) <= 2 * labels.max())] *= 10
    return np.sort(np.argsort(-strength, kind="stable")[:_FEATURES_EXAMINED])


def _rises_or_falls_with(values: Floats, labels: Floats) -> bool:
    """Whether the two are correlated almost perfectly, in value or in rank, where both exist."""
    is_given = ~np.isnan(values)
    pairs = np.unique(values[is_given] + 1j * labels[is_given])  # Each distinct pair, once.
    both = np.array([pairs.real, pairs.imag])
    if is_given.mean() < 0.5 or len(pairs) < _FEWEST_DIFFERENCES or not np.ptp(both, axis=1).all():
        return False
    ranks = [np.searchsorted(np.sort(column), column) for column in both]
    by_value, by_rank = (np.asarray(np.corrcoef(pair))[0, 1] ** 2 for pair in (both, ranks))
    # One outlier in both makes any two columns' values correlated, but not their ranks.
    return bool(max(by_value, by_rank) >= _LEAST_EXPLAINED and by_rank > 0.5)


def _tells_neighbours_apart(
    values: Floats, labels: Floats, group: Ints, *, has_classes: bool
) -> bool:
    """Whether rows of different groups that are next to each other in `values` share a target.

    Empty cells count as one value. For a numeric target, only equal values are neighbours: any
    smooth function of one feature would pass otherwise.
    """
    order = np.argsort(values, kind="stable")
    _, value, counts = np.unique(values[order], return_inverse=True, return_counts=True)
    labels, is_category = labels[order], (counts >= _ROWS_PER_CATEGORY)[value]
    is_equal = np.diff(value) == 0
    is_near = is_equal | ~(is_category[1:] & is_category[:-1]) if has_classes else is_equal
    pairs: Flags = is_near & (np.diff(group[order]) != 0)
    if pairs.mean() < (_LEAST_SHARE_ACROSS_GROUPS if has_classes else 0.5):
        return False
    one, other = labels[:-1][pairs], labels[1:][pairs]
    stranger = np.random.default_rng(0).permutation(other)
    differences = (one != stranger).sum()
    is_exact = (one != other).sum() <= _MOST_DISAGREEMENT * differences
    return bool(is_exact and differences >= _FEWEST_DIFFERENCES)


def _is_missing_for_one_class(values: Floats, labels: Floats, group: Ints) -> bool:
    """Whether the cell is filled, or is empty, in the rows of one class and no others."""
    for flagged in np.isnan(values), ~np.isnan(values):
        if _FEWEST_DIFFERENCES <= flagged.sum() <= len(values) - _FEWEST_DIFFERENCES:
            in_class = labels == np.bincount(labels[flagged].astype(int)).argmax()
            is_exact = (flagged != in_class).sum() <= _MOST_DISAGREEMENT / 2 * in_class.sum()
            if is_exact and len(np.unique(group[flagged])) >= _PERIODS / 2:
                return True
    return False

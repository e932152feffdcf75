"""Sharing whole groups of rows between training and test, and among the validation folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from swarm.arrays import Array, Flags, Floats, Ints
from swarm.errors import require

# The fold of a row that never validates.
ALWAYS_FITTED = -1
# The share of the training rows that validates when there is a single fold.
_SINGLE_FOLD_SHARE = 0.25
# Random draws of which the best balanced is kept. Many groups balance well in fewer draws, so
# the draws together place no more than so many pairs of a group and a stratum.
_MOST_DRAWS = 500
_MOST_PLACEMENTS = 1_000_000


@dataclass(frozen=True)
class Groups:
    """A partition of rows into groups, each of which a split keeps whole.

    Attributes:
        of_row: The index of each row's group.
        names: What to call each group in a message.
        kind: What the groups are, in the plural, such as "files".
        in_time_order: Whether a later group has a higher index, and must not train a model that
            is scored on an earlier one.
    """

    of_row: Ints
    names: Array
    kind: str
    in_time_order: bool = False

    def rows(self, which: Array) -> "Groups":
        """The groups of the rows that `which` selects."""
        return replace(self, of_row=self.of_row[which])

    @property
    def count(self) -> int:
        """The number of groups that have rows."""
        return int(np.count_nonzero(np.bincount(self.of_row)))


def single_rows(count: int) -> Groups:
    """`count` rows, each a group of its own, for a random split."""
    return Groups(np.arange(count), np.arange(1, count + 1), "rows")


def hold_out(
    groups: Groups, strata: Ints, share: float, rng: np.random.Generator, classes: int = 0
) -> Flags:
    """Choose the test rows, in whole groups. Groups in time order give their latest.

    Args:
        groups: The rows that stay together.
        strata: Each row's class or quantile, which both sides get in proportion.
        share: The share of the groups to hold out.
        rng: The source of the draw.
        classes: The number of classes. Up to half the groups are held out, if that puts more of
            them among the test rows.

    Returns:
        True for each test row.

    Raises:
        InputError: There is only one group.
    """
    count, best = groups.count, np.zeros(0, dtype=bool)
    require(count >= 2, f"a split needs two or more {groups.kind}, and there is one")
    usual = max(round(share * count), 1)
    for taken in range(usual, max(usual, min(classes, count // 2)) + 1):
        part = share if taken == usual else taken / count
        held = np.asarray(_partition(groups, strata, np.array([1 - part, part]), rng) == 1)
        if not len(best) or len(np.unique(strata[held])) > len(np.unique(strata[best])):
            best = held
        if groups.in_time_order or len(np.unique(strata[best])) >= classes:
            break
    return best


def assign_folds(groups: Groups, strata: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Share whole groups among validation folds.

    Args:
        groups: The rows that stay together.
        strata: Each row's class or quantile, which every fold gets in proportion.
        folds: How many to make, if there are groups enough. One is a single hold-out.
        rng: The source of the draw.

    Returns:
        The fold in which each row validates, or `ALWAYS_FITTED`.

    Raises:
        InputError: There is only one group.
    """
    require(groups.count >= 2, f"validation needs three or more {groups.kind} in all")
    if folds == 1:
        return np.where(hold_out(groups, strata, _SINGLE_FOLD_SHARE, rng), 0, ALWAYS_FITTED)
    # In time order, the first part has no past to be predicted from.
    parts = min(folds + groups.in_time_order, groups.count)
    return _partition(groups, strata, np.full(parts, 1 / parts), rng) - groups.in_time_order


def _partition(groups: Groups, strata: Ints, shares: Floats, rng: np.random.Generator) -> Ints:
    """The part of each row, when whole groups fill parts of the given `shares`."""
    group = _renumbered(groups.of_row)
    if groups.in_time_order:
        return _consecutive_parts(np.bincount(group), shares)[group]
    return _stratified_parts(group, _renumbered(strata), shares, rng)[group]


def _renumbered(indexes: Ints) -> Ints:
    """The same order, counted from 0 without gaps."""
    return np.asarray((np.cumsum(np.bincount(indexes) > 0) - 1)[indexes])


def _consecutive_parts(sizes: Ints, shares: Floats) -> Ints:
    """The part of each group: the one in which its middle row falls."""
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    part = np.searchsorted(shares.cumsum()[:-1], middles)
    part[0], part[-1] = 0, len(shares) - 1
    return _renumbered(part)


def _stratified_parts(group: Ints, stratum: Ints, shares: Floats, rng: np.random.Generator) -> Ints:
    """The part of each group, in the best balanced of many stratified draws."""
    groups, strata, parts = group.max() + 1, stratum.max() + 1, len(shares)
    pairs, rows = np.unique(group * strata + stratum, return_counts=True)
    pair_group, pair_stratum = np.divmod(pairs, strata)
    totals = np.bincount(pair_stratum, rows)
    # The parts take groups in turn, sorted by the rarest stratum in each, which spreads those.
    rarest = np.full(groups, np.inf)
    np.minimum.at(rarest, pair_group, totals[pair_stratum] + pair_stratum / strata)
    quota = np.maximum(np.diff(np.round(shares.cumsum() * groups), prepend=0), 1).astype(int)
    times = np.concatenate([(np.arange(count) + 0.5) / count for count in quota])
    turns = np.repeat(np.arange(parts), quota)[np.argsort(times, kind="stable")]

    draws = min(max(_MOST_PLACEMENTS // len(pairs), 1), _MOST_DRAWS)
    luck, first_turn = np.empty((draws, groups)), np.empty((draws, 1), dtype=np.int64)
    for draw in range(draws):
        luck[draw], first_turn[draw] = rng.random(groups), rng.integers(len(turns))
    order = np.argsort(np.unique(rarest, return_inverse=True)[1] + luck, axis=1)
    part = np.empty_like(order)
    np.put_along_axis(part, order, turns[(np.arange(groups) - first_turn) % len(turns)], axis=1)

    cell = (np.arange(draws)[:, None] * parts + part[:, pair_group]) * strata + pair_stratum
    held = np.bincount(cell.ravel(), np.tile(rows, draws), draws * parts * strata)
    held = held.reshape(draws, parts, strata)
    is_absent = held == 0
    # From the least important to the most: proportions, strata that some part lacks, strata that
    # the first part (the training rows) lacks, and empty parts.
    faults = (
        np.abs(held / totals - shares[:, None]).reshape(draws, -1).mean(axis=1),
        is_absent.sum(axis=(1, 2)),
        is_absent[:, 0].sum(axis=1),
        is_absent.all(axis=2).sum(axis=1),
    )
    return np.asarray(part[np.lexsort(faults)[0]])


def lone_classes(groups: Groups, strata: Ints, classes: Sequence[str]) -> list[str]:
    """A phrase for each class that lives in one group alone, and so cannot be on both sides.

    Args:
        groups: The rows that stay together.
        strata: Each row's index in `classes`.
        classes: The names of the classes.
    """
    homes = pd.Series(groups.of_row).groupby(strata).agg(["min", "max"])
    return [
        f"class {classes[index]!r} occurs in one of the {groups.kind} only ({groups.names[first]})"
        for index, first, last in homes.itertuples()
        if first == last
    ]

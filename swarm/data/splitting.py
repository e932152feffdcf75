"""Splits that keep neighbouring rows together, since rows of a log are near copies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from swarm.arrays import Array, Flags, Floats, Ints
from swarm.errors import require

ALWAYS_FITTED = -1
_MAX_DEALS = 500


@dataclass(frozen=True)
class Groups:
    """The group of each row. Where they are `in_time_order`, a later group has a higher index."""

    of_row: Ints
    names: Array
    kind: str
    in_time_order: bool = False

    def rows(self, which: Array) -> "Groups":
        return Groups(self.of_row[which], self.names, self.kind, self.in_time_order)

    @property
    def count(self) -> int:
        return len(np.unique(self.of_row))


def single_rows(count: int) -> Groups:
    return Groups(np.arange(count), np.arange(1, count + 1), "rows")


def hold_out(
    groups: Groups, strata: Ints, share: float, rng: np.random.Generator, classes: int = 0
) -> Flags:
    """Flag about `share` of the rows, in whole groups; more, if that puts more `classes` there."""
    require(groups.count >= 2, f"a split needs two or more {groups.kind}, and there is one")
    count, best = groups.count, np.zeros(0, dtype=bool)
    usual = max(round(share * count), 1)
    for taken in range(usual, max(usual, min(classes, count // 2)) + 1):
        part = share if taken == usual else taken / count
        held = np.asarray(_deal(groups, strata, np.array([1 - part, part]), rng) == 1)
        if not len(best) or len(np.unique(strata[held])) > len(np.unique(strata[best])):
            best = held
        if groups.in_time_order or len(np.unique(strata[best])) >= classes:
            break
    return best


def assign_folds(groups: Groups, strata: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """The fold in which each row validates. One fold is a single hold-out of a quarter."""
    require(groups.count >= 2, f"validation needs three or more {groups.kind} in all")
    if folds == 1:
        return np.where(hold_out(groups, strata, 0.25, rng), 0, ALWAYS_FITTED)
    # In time order, the first part has no past to be predicted from.
    parts = min(folds + groups.in_time_order, groups.count)
    return _deal(groups, strata, np.full(parts, 1 / parts), rng) - groups.in_time_order


def _deal(groups: Groups, strata: Ints, shares: Floats, rng: np.random.Generator) -> Ints:
    """Share the groups among parts: of many stratified deals, the best balanced."""
    _, group = np.unique(groups.of_row, return_inverse=True)
    sizes = np.bincount(group)
    if groups.in_time_order:
        middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
        part = np.searchsorted(shares.cumsum()[:-1], middles)
        part[0], part[-1] = 0, len(shares) - 1
        return np.asarray(np.unique(part, return_inverse=True)[1][group])
    _, stratum = np.unique(strata, return_inverse=True)
    kinds = stratum.max() + 1
    pairs, rows = np.unique(group * kinds + stratum, return_counts=True)
    pair_group, pair_stratum = np.divmod(pairs, kinds)
    totals = np.bincount(pair_stratum, rows)
    # Groups are dealt in turn, sorted by the rarest stratum in each, which spreads the rare ones.
    rarest = np.full(len(sizes), np.inf)
    np.minimum.at(rarest, pair_group, totals[pair_stratum] + pair_stratum / kinds)
    quota = np.maximum(np.diff(np.round(shares.cumsum() * len(sizes)), prepend=0), 1).astype(int)
    turns = np.concatenate([(np.arange(count) + 0.5) / count for count in quota])
    pattern = np.repeat(np.arange(len(shares)), quota)[np.argsort(turns, kind="stable")]

    def dealt() -> Ints:
        part = np.empty(len(sizes), dtype=np.int64)
        order = np.lexsort((rng.random(len(sizes)), rarest))
        part[order] = np.roll(pattern, rng.integers(len(pattern)))[: len(sizes)]
        return part

    def imbalance(part: Ints) -> tuple[float, ...]:
        held = np.zeros((len(shares), kinds))
        np.add.at(held, (part[pair_group], pair_stratum), rows)
        absent = held == 0
        skew = np.abs(held / totals - shares[:, None]).mean()
        return absent.all(axis=1).sum(), absent[0].sum(), absent.sum(), skew

    deals = (dealt() for _ in range(min(max(1_000_000 // len(pairs), 1), _MAX_DEALS)))
    return np.asarray(min(deals, key=imbalance)[group])


def lone_classes(groups: Groups, strata: Ints, classes: Sequence[str]) -> list[str]:
    """Name each class that lives in one group alone, and so cannot be on both sides."""
    homes = pd.Series(groups.of_row).groupby(strata).agg(["min", "max"])
    return [
        f"class {classes[index]!r} occurs in one of the {groups.kind} only ({groups.names[home]})"
        for index, home in zip(
            homes.index, homes["min"].where(homes["min"] == homes["max"], -1), strict=True
        )
        if home >= 0
    ]

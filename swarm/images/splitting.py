"""Splitting images into training, validation and test, with related images on one side."""

import numpy as np
import pandas as pd

from swarm.arrays import Array, Flags, Ints
from swarm.errors import require
from swarm.images.copies import linked_groups

TRAINING, VALIDATION, TEST, LEFT_OUT = "training", "validation", "test", "left out"


def joined_groups(ids: pd.DataFrame) -> Ints:
    """Number the rows, alike where a chain of shared values, in any of the columns, joins them."""
    rows = pd.Series(np.arange(len(ids)), ids.index)
    links = [
        np.column_stack([rows, rows.groupby(ids[kind]).transform("first").fillna(rows)])
        for kind in ids
    ]
    return linked_groups(np.concatenate(links).astype(np.int64), len(ids))


def split_groups(
    group: Ints,
    is_given: Flags,
    test_share: float,
    validation_share: float,
    rng: np.random.Generator,
) -> Array:
    """Name each image's side of the split. The shares are of images, as near as groups allow.

    `is_given` marks the images of `data.test_path`. Others of their groups are left out.

    Raises:
        InputError: There are too few groups.
    """
    side = np.where(is_given, TEST, TRAINING).astype(object)
    side[~is_given & np.isin(group, group[is_given])] = LEFT_OUT
    shares = {TEST: test_share} if not is_given.any() else {}
    for name, share in (shares | {VALIDATION: validation_share}).items():
        free = rng.permutation(pd.unique(group[side == TRAINING]))
        most = len(free) - 1 - (name == TEST)  # Each later side needs a group.
        require(
            most > 0,
            "too few distinct images or patients to train, validate and test"
            + "; those of data.test_path were left out" * (LEFT_OUT in side),
        )
        sizes = np.bincount(group)[free]
        wanted = round(share * sizes.sum())
        chosen: list[int] = []
        for own, size in zip(free, sizes, strict=True):
            # A group that would overshoot by more than it fills is passed over.
            if size < 2 * wanted and len(chosen) < most:
                chosen.append(own)
                wanted -= size
        side[(side == TRAINING) & np.isin(group, chosen or free[sizes.argmin()])] = name
    return side.astype(str)

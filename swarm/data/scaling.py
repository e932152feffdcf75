"""Encoded features as standardised numbers with no gaps, for models that are not trees."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm.arrays import Flags, Floats, Ints
from swarm.data.features import Encoder
from swarm.data.files import natural_key

_COMMONEST_CATEGORIES = 30
_VALUE, _IS_MISSING = -1, -2
_FURTHEST = 1e4


@dataclass(frozen=True)
class Scaler:
    """Each column comes from the feature `owner`. Its `kind` is a category's code, or stands for
    the value itself or for whether that is missing. A missing value becomes the mean."""

    owner: Ints
    kind: Ints
    centre: Floats
    spread: Floats

    @classmethod
    def learn(cls, features: Floats, encoder: Encoder) -> "Scaler":
        """Columns follow the features' names in natural order: x9 stands beside x10."""
        names, categorical = encoder.names, encoder.categorical
        has_gaps = np.isnan(features).sum(axis=0) > 0
        columns = []
        for owner in sorted(range(len(names)), key=lambda owner: natural_key(names[owner])):
            kinds = [_VALUE]
            if categorical[owner]:
                counts = np.bincount(np.nan_to_num(features[:, owner] + 1).astype(np.int64))[1:]
                kinds = sorted(np.argsort(-counts, kind="stable")[:_COMMONEST_CATEGORIES]) or [0]
            columns += [(owner, kind) for kind in kinds + [_IS_MISSING] * int(has_gaps[owner])]
        owners, kind = np.array(columns, dtype=np.int64).T
        centre, spread, varies = moments(_expanded(features, owners, kind))
        # A flag keeps its unit step, or a rare category would loom over everything else.
        spread = np.where(kind == _VALUE, spread, 1.0)
        return cls(owners, kind, np.nan_to_num(centre), np.where(varies, spread, 1e300))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Scaler":
        return cls(*(np.array(stored[name]) for name in ("owner", "kind", "centre", "spread")))

    def __call__(self, features: Floats) -> Floats:
        scaled = (_expanded(features, self.owner, self.kind) - self.centre) / self.spread
        return np.clip(np.nan_to_num(scaled, copy=False), -_FURTHEST, _FURTHEST, out=scaled)


def moments(columns: Floats) -> tuple[Floats, Floats, Flags]:
    """Each column's mean and deviation over the values that it has, and whether those vary."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        varies = np.nanmin(columns, axis=0) < np.nanmax(columns, axis=0)
        return np.nanmean(columns, axis=0), np.nanstd(columns, axis=0), varies


def _expanded(features: Floats, owner: Ints, kind: Ints) -> Floats:
    columns, is_category = features[:, owner], kind >= 0
    columns[:, is_category] = columns[:, is_category] == kind[is_category]
    columns[:, kind == _IS_MISSING] = np.isnan(columns[:, kind == _IS_MISSING])
    return columns

"""Encoded features as standardised numbers with no gaps, for models that are not trees."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm.arrays import Flags, Floats, Ints
from swarm.data.features import Encoder
from swarm.data.files import natural_key

_COMMONEST_CATEGORIES = 30
# The kinds of column that are no category's flag. The flags of codes count down from the last.
VALUE = -1
_IS_MISSING = -2
_FIRST_CODE = -3
_FURTHEST = 1e4


@dataclass(frozen=True)
class Scaler:
    """A standardiser of encoded features, which gives categories and gaps flags of their own.

    Attributes:
        owner: The feature that each column comes from.
        kind: For each column, the index of the category that it flags. Negative kinds are the
            value itself, the flag of a missing value, and the flag of each of the `codes`.
        centre: What is subtracted from each column. A missing value or a code becomes this.
        spread: What each column is then divided by.
        codes: Features and their codes for "missing", which would otherwise swamp the readings.
    """

    owner: Ints
    kind: Ints
    centre: Floats
    spread: Floats
    codes: Sequence[tuple[int, float]] = ()

    @classmethod
    def learn(cls, features: Floats, encoder: Encoder) -> "Scaler":
        """The scaler for these training `features`, with columns in natural order of name."""
        names, categorical = encoder.names, encoder.categorical
        has_gaps = np.isnan(features).sum(axis=0) > 0
        codes = [(n, code) for n, feature in enumerate(encoder.features) for code in feature.codes]
        flags_of_codes = defaultdict(list)
        for index, (owner, _) in enumerate(codes):
            flags_of_codes[owner].append(_FIRST_CODE - index)
        columns = []
        for owner in sorted(range(len(names)), key=lambda owner: natural_key(names[owner])):
            kinds = [VALUE, *flags_of_codes[owner]]
            if categorical[owner]:
                counts = np.bincount(np.nan_to_num(features[:, owner] + 1).astype(np.int64))[1:]
                kinds = sorted(np.argsort(-counts, kind="stable")[:_COMMONEST_CATEGORIES]) or [0]
            columns += [(owner, kind) for kind in kinds + [_IS_MISSING] * int(has_gaps[owner])]
        owners, kind = np.array(columns, dtype=np.int64).T
        centre, spread, varies = moments(_expanded(features, owners, kind, codes))
        # A flag keeps its unit step, or a rare category would loom over everything else.
        spread = np.where(kind == VALUE, spread, 1.0)
        return cls(owners, kind, np.nan_to_num(centre), np.where(varies, spread, 1e300), codes)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Scaler":
        """The scaler in a stored model, of any version."""
        owner, kind, centre, spread = (
            np.array(stored[name]) for name in ("owner", "kind", "centre", "spread")
        )
        return cls(owner, kind, centre, spread, stored.get("codes", ()))

    def __call__(self, features: Floats) -> Floats:
        scaled = (
            _expanded(features, self.owner, self.kind, self.codes) - self.centre
        ) / self.spread
        return np.clip(np.nan_to_num(scaled, copy=False), -_FURTHEST, _FURTHEST, out=scaled)


def moments(columns: Floats) -> tuple[Floats, Floats, Flags]:
    """Each column's mean and deviation over the values that it has, and whether those vary."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        varies = np.nanmin(columns, axis=0) < np.nanmax(columns, axis=0)
        return np.nanmean(columns, axis=0), np.nanstd(columns, axis=0), varies


def _expanded(
    features: Floats, owner: Ints, kind: Ints, codes: Sequence[tuple[int, float]]
) -> Floats:
    columns, is_category = features[:, owner], kind >= 0
    columns[:, is_category] = columns[:, is_category] == kind[is_category]
    columns[:, kind == _IS_MISSING] = np.isnan(columns[:, kind == _IS_MISSING])
    for index, (feature, code) in enumerate(codes):
        is_code = features[:, feature] == code
        columns[np.ix_(is_code, (owner == feature) & (kind == VALUE))] = np.nan
        columns[:, kind == _FIRST_CODE - index] = is_code[:, None]
    return columns

"""Checks that new rows are ones that a model can honestly score."""

import numpy as np

from swarm.arrays import Floats
from swarm.data import cells
from swarm.data.columns import PERCENT, are_percent_points
from swarm.data.features import Encoder, Feature
from swarm.data.measurements import DURATION, without_unit
from swarm.data.options import OptionNeededError
from swarm.data.table import Table, some
from swarm.errors import require

_NAMES_SHOWN = 20


def check_units(encoder: Encoder, table: Table, features: Floats) -> None:
    """Raise InputError if a column of `table`, encoded as `features`, has changed its unit."""
    names = cells.Names(table.frame)
    text = set(table.frame.select_dtypes(exclude=float))
    for feature, values in zip(encoder.features, features.T, strict=True):
        name = names.find(feature.columns[0])
        if feature.bounds and (feature.unit or name in table.units or name in text):
            unit = without_unit(table.frame[name])[1] or table.unit_of(name)
            _check_unit(feature, unit, values[~np.isnan(values) & ~np.isin(values, feature.codes)])


def _check_unit(feature: Feature, unit: str | None, values: Floats) -> None:
    name, trained = feature.name, feature.unit
    largest, largest_trained = np.abs(values).max(initial=0), np.abs(feature.bounds or 0).max()
    require(
        not (unit and trained) or cells.name_key(unit) == cells.name_key(trained),
        f"column {name!r} is in {unit}, but was in {trained} in training",
    )
    # A spreadsheet holds a duration as a share of a day, and a percentage as a fraction.
    require(
        not (trained == DURATION and 0 < largest < 1),
        f"column {name!r} holds fractions, but had durations such as 1:30:00 in training",
    )
    require(
        not (trained == PERCENT and not unit and are_percent_points(largest, largest_trained)),
        f"column {name!r} reaches {largest:g}, but had percentages up to {largest_trained:.0%} in"
        " training; write 12.5% or 0.125",
    )
    # Where 12.5 fits the training values better than 0.125 does, they were in points.
    fits_as_points = largest_trained > 1 and 100 * largest <= 2 * largest_trained
    require(
        not (unit == PERCENT and not trained and fits_as_points),
        f"column {name!r} has percentages, and 12.5% is 0.125, but it reached {largest_trained:g}"
        " in training; write them without the sign, on that scale",
    )


def check_filled(
    encoder: Encoder, table: Table, features: Floats, *, outages_are_usual: bool = False
) -> None:
    """Raise OptionNeededError if columns that were full in training have no usable value.

    A model never learned what it means that they are missing. One such column is enough, unless
    there is a single row, it holds new categories or `outages_are_usual`: then it takes most.
    """
    names = cells.Names(table.frame)
    is_lost = np.asarray(np.isnan(features).all(axis=0) & (len(features) > 0))
    lost = [f for f, flag in zip(encoder.features, is_lost, strict=True) if flag and f.complete]
    if 2 * len(lost) <= len(encoder.features):
        if outages_are_usual or len(features) < 2:
            return
        labels = [f for f in lost if f.categories and not f.date]
        lost = [f for f in lost if not (f in labels and table.frame[names.find(f.name)].count())]
    if lost:
        raise OptionNeededError(
            "columns that were full in training have no usable value here: "
            + some(Encoder(lost).columns, _NAMES_SHOWN),
            "allow_empty",
        )


def notes_on_gaps(encoder: Encoder, features: Floats) -> list[str]:
    """A note on the rows that lack a value which every training row had, if there are any."""
    gaps = np.isnan(features) & [feature.complete for feature in encoder.features]
    if not gaps.any():
        return []
    columns = some(encoder.subset(np.flatnonzero(gaps.any(axis=0)).tolist()).columns, _NAMES_SHOWN)
    return [f"{gaps.any(axis=1).sum():,} rows lack a value that training always had: {columns}."]

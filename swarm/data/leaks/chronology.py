"""Finding the dates by which a table's rows depend on their neighbours."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from swarm.arrays import Flags, Floats, Ints
from swarm.data.leaks.survey import Column, Survey
from swarm.data.times import readings_as_times, spells_clock_times
from swarm.errors import InputError

# The correlation of neighbours' targets from which rows count as dependent. It is also roughly
# the R² that a model could gain by remembering the neighbours.
WEAKEST_DEPENDENCE = 0.1
# Standard errors by which that correlation must exceed zero: one false alarm in 4,000 tries.
_LEAST_STANDARD_ERRORS = 3.5
# A time split needs moments for the test, for the folds and for their past.
_FEWEST_MOMENTS = 8
# A column with more empty cells than this dates an event, such as a cancellation, not the row.
_LARGEST_SHARE_UNDATED = 0.2
# The correlation is measured on this many consecutive rows at most.
_ROWS_MEASURED = 10_000
# Columns that are tried as the names of interleaved series, and the rows that a series needs.
_SERIES_COLUMNS_TRIED = 10
_FEWEST_ROWS_PER_SERIES = 10
# A stamp has a digit, and is not the 0000-00-00 that databases write for "never".
_STAMP = r"\D*(\d{1,3}(\D|$)|\d*[1-9])"
_BIRTH_NAME = re.compile(r"(?i)birth|(?<![a-z])(dob|born)(?![a-z])")


@dataclass(frozen=True)
class Chronology:
    """An order of the rows in time.

    Attributes:
        name: The column, or the two, that gave it.
        moments: The rank in time of each row. Rows with equal stamps share one.
        correlation: How alike the targets of neighbours in this order are.
    """

    name: str
    moments: Ints
    correlation: float


def find_chronology(
    survey: Survey, is_original: Flags, day_first: bool | None
) -> Chronology | None:
    """The order in time in which the rows depend most on their neighbours, or None if in none.

    Args:
        survey: The table.
        is_original: False for the copies of a row, which would look like dependent neighbours.
        day_first: How to read 03/04/2024. None tries both ways, since a wrong one scrambles
            the rows and so shows less dependence.
    """
    found = []
    for name, times in _readings(survey, day_first):
        moments = np.unique(times, return_inverse=True)[1]
        if moments.max() + 1 >= _FEWEST_MOMENTS:
            found.append(Chronology(name, moments, _dependence(survey, moments, is_original)))
    best = max(found, key=lambda chronology: chronology.correlation, default=None)
    return best if best and best.correlation >= WEAKEST_DEPENDENCE else None


def _readings(survey: Survey, day_first: bool | None) -> Iterator[tuple[str, Floats]]:
    """Each way to put the rows in order of time, with the name of its columns."""
    columns = survey.columns
    for place, column in enumerate(columns):
        if not column.holds_times or _BIRTH_NAME.search(column.name):
            continue
        beside = columns[max(place - 1, 0) : place + 2]
        clock = next(filter(_is_time_of_day, reversed(beside)), None)
        for times in _as_numbers(column, day_first):
            if _is_time_of_day(column):
                # Out of order, these may as well be durations.
                if (np.diff(times) >= 0).all() or (np.diff(times) <= 0).all():
                    yield column.name, times
            elif clock and (hours := _as_numbers(clock, day_first)):
                day, hour = (np.unique(part, return_inverse=True)[1] for part in (times, hours[0]))
                yield f"{column.name} and {clock.name}", day * (hour.max() + 1.0) + hour
            else:
                yield column.name, times


def _is_time_of_day(column: Column) -> bool:
    return column.holds_times and spells_clock_times(column.cells.iloc[:_ROWS_MEASURED])


def _as_numbers(column: Column, day_first: bool | None) -> list[Floats]:
    """Each reading of a column as times. An undated row takes the time of the row above it."""
    readings = [column.cells]
    if column.is_text:
        stamp_of_row, distinct = pd.factorize(column.cells)
        stamps = pd.Series(distinct)
        try:
            parsed = readings_as_times(stamps[stamps.str.match(_STAMP)], column.name, day_first)
        except InputError:
            return []
        readings = [times.astype(np.int64).reindex(stamp_of_row) for times in parsed]
    return [
        times.ffill().bfill().to_numpy()
        for times in readings
        if times.isna().mean() <= _LARGEST_SHARE_UNDATED
    ]


def _dependence(survey: Survey, moments: Ints, is_original: Flags) -> float:
    """The largest correlation of the target between neighbours, overall or within a series."""
    # Rows of one moment come in random order, since the file may be sorted by the target.
    places = moments + np.random.default_rng(0).random(len(moments))
    rows = np.flatnonzero(is_original)
    rows = rows[np.argsort(places[rows])][-_ROWS_MEASURED:]
    scores = survey.target_scores(rows)
    most_series = len(rows) / _FEWEST_ROWS_PER_SERIES
    series = [
        column.codes
        for column in survey.columns
        if column.holds_labels and not column.holds_times and 1 < column.distinct <= most_series
    ]
    ways = [np.zeros_like(moments), survey.file, *series[:_SERIES_COLUMNS_TRIED]]
    return max(_serial_correlation(scores, series_of_row[rows]) for series_of_row in ways)


def _serial_correlation(scores: Floats, series: Ints) -> float:
    """The lag-1 autocorrelation within each series, pooled. Zero if chance could explain it."""
    order = np.argsort(series, kind="stable")
    means = pd.DataFrame(scores).groupby(series).transform("mean").to_numpy()
    residuals = (scores - means)[order].round(9)  # Rounding errors would be correlated.
    products = (residuals[1:] * residuals[:-1]).sum(axis=1)[np.diff(series[order]) == 0]
    if products.sum() <= _LEAST_STANDARD_ERRORS * np.sqrt((products**2).sum()):
        return 0.0
    return float(products.sum() / (residuals**2).sum())

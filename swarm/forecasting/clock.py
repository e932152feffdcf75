"""Reading the time of each row of a series."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from swarm.arrays import Flags, Floats
from swarm.data import cells
from swarm.data.table import some
from swarm.data.times import (
    compact_dates,
    date_numbers,
    date_part,
    day_orders,
    joined_times,
    readings_as_times,
    serial_dates,
    sole_reading,
    spells_clock_times,
    spells_times,
)
from swarm.errors import InputError, require
from swarm.forecasting.series import Series, usual_step

_OFFSET = r"(?i).*\d:\d\d.*(z|utc|gmt|[+-]\d\d(:?\d\d)?)"
_EPOCH = pd.Timestamp(0, tz="UTC")
_DAY = 86_400
_YEAR = 365.2425 * _DAY  # The Gregorian calendar's mean.
# Each calendar period, as pandas abbreviates it, and its mean length in seconds.
_PERIODS = {"day": _DAY, "week": 7 * _DAY, "month": _YEAR / 12, "quarter": _YEAR / 4, "year": _YEAR}
_FEWEST_ADJACENT = 0.6  # Working days have 0.8 of their periods adjacent.


@dataclass(frozen=True)
class TimeParser:
    """A reader of each row's time. Dates become seconds, and counts stay as they are.

    Attributes:
        columns: The time column, or the columns that hold its parts.
        day_first: Whether 03/04/2024 is in April. None takes it from the rows.
        timezone: Where times without an offset are local.
        compact: Whether the times are known to be dates, so that 202401311700 and a spreadsheet's
            45322 are too. 20240131 always is.
        period: The calendar period, such as "month", that has one row at whatever time within it.
    """

    columns: list[str]
    day_first: bool | None = None
    timezone: str | None = None
    compact: bool = False
    period: str | None = None

    def stamps(self, frame: pd.DataFrame) -> pd.Series:
        """The time of each row as text, or as a count. Raises InputError if a column is absent."""
        names = cells.Names(frame)
        stamps = joined_times(frame[[names.find(name, "time column") for name in self.columns]])
        if not cells.is_numeric(stamps):
            return stamps
        if self.compact and date_numbers("date", stamps.to_numpy()) == "serial":
            return serial_dates(stamps)
        return compact_dates(stamps) if self.compact or not (stamps >= 1e8).any() else stamps

    def times(
        self, frame: pd.DataFrame, past: Series | None = None, values: Floats | None = None
    ) -> Floats:
        """The time of each row as a number, or NaN for a row without one.

        The `past` of these rows, and their `values`, tell which of autumn's two hours they begin
        in. Raises InputError if a time cannot be read, or may have its day or its month first.
        """
        stamps, name = self.stamps(frame), " ".join(self.columns)
        if cells.is_numeric(stamps):
            return np.asarray(stamps, float)
        given = stamps.dropna()
        require(len(given), f"the time column {name!r} is empty")
        moments = sole_reading(readings_as_times(given, name, self.day_first), given, name)
        if self.period:
            starts = _periods(moments, self.period).dt.start_time.dt.tz_localize("UTC")
            return _seconds(starts.reindex(stamps.index))
        if not self.timezone or given[:1].str.fullmatch(_OFFSET).all():
            return _seconds(moments.reindex(stamps.index))
        local = moments.dt.tz_localize(None).reindex(stamps.index)
        try:
            readings = [
                local.dt.tz_localize(
                    self.timezone, ambiguous=[flag] * len(local), nonexistent="NaT"
                )
                for flag in (True, False)
            ]
        except (KeyError, ValueError):
            raise InputError(f"unknown data.timezone {self.timezone!r}") from None
        early, late = np.sort(list(map(_seconds, readings)), axis=0)
        (rows,) = np.nonzero(early < late)
        rows = rows[:: -1 if moments.iloc[0] - moments.iloc[-1] > pd.Timedelta(hours=1) else 1]
        for day in np.unique(local.iloc[rows].dt.date):
            own = rows[local.iloc[rows].dt.date == day]
            is_over = (
                past is not None
                and values is not None
                and past.has_passed(early[own[0]], values[own[0], 0])
            )
            second = own[_in_second_hour(early[own], is_over)]
            early[second] = late[second]
        return np.asarray(early)

    def settled_by(self, frame: pd.DataFrame) -> "TimeParser":
        """The parser with the spelling of dates that these rows prove, as new ones may not."""
        first = frame[self.columns[0]]
        is_count = len(self.columns) == 1 and cells.is_numeric(first)
        if is_count and date_numbers(self.columns[0], first.to_numpy()) not in (
            "serial",
            "compact",
        ):
            return self
        stamps = replace(self, compact=True).stamps(frame).dropna()
        if cells.is_numeric(stamps):
            return self
        orders = day_orders(stamps) if self.day_first is None else [self.day_first]
        return replace(self, day_first=orders[0] if len(orders) == 1 else None, compact=True)

    def with_period_of(self, times: Floats, rows: int) -> "TimeParser":
        """The parser with the calendar period, if any, that the first `rows` dated times keep to.

        That is one in which no two of them fall, although they are not evenly spaced.
        """
        early = np.unique(times[np.isfinite(times)])[:rows]
        gaps, moments = np.diff(early), pd.Series(pd.to_datetime(early, unit="s", utc=True))
        if not len(gaps) or np.ptp(gaps) == 0:
            return self
        for period, length in _PERIODS.items():
            apart = np.diff(_periods(moments, period).astype("int64"))
            # Days that differ only at a change of the clocks are even enough.
            is_uneven = (
                length > _PERIODS["week"] or (abs(gaps / length - apart) > 0.25).mean() > 0.1
            )
            if is_uneven and apart.min() > 0 and (apart == 1).mean() > _FEWEST_ADJACENT:
                return replace(self, period=period)
        return self

    def step(self, times: Floats, rows: int) -> float:
        """The length of the period, or else the usual gap among the first `rows` times."""
        return _PERIODS[self.period] if self.period else usual_step(times, rows)


def find_time_columns(frame: pd.DataFrame) -> list[str]:
    """The column or columns that date the rows. Raises InputError unless there is one choice."""
    columns = {str(name): column for name, column in frame.items()}
    clocks = [name for name, column in columns.items() if spells_clock_times(column)]
    parts = {date_part(name): name for name in columns}
    dates = [name for name in columns if name not in clocks and spells_times(columns[name])] or [
        name
        for name, column in columns.items()
        if cells.is_numeric(column) and date_numbers(name, column.to_numpy())
    ]
    if not dates and {"year", "month"} <= parts.keys():
        return [name for part, name in parts.items() if part] + clocks[:1]
    if len(dates) == 1 and columns[dates[0]].dropna().duplicated().mean() > 0.25:
        # A date that repeats needs its time of day.
        dates += clocks or [name for part, name in parts.items() if part == "hour"]
        found, is_sure = dates, len(dates) <= 2
    else:
        found = dates or clocks
        is_sure = len(found) == 1
    choices = f", or to [date, time]: {some(found)}" * bool(found)
    require(is_sure, f"set data.time to the time column{choices}")
    return found


def _periods(moments: pd.Series, period: str) -> pd.Series:
    return moments.dt.tz_localize(None).dt.to_period(period[0].upper())


def _seconds(moments: pd.Series) -> Floats:
    return np.asarray((moments - _EPOCH).dt.total_seconds(), float)


def _in_second_hour(times: Floats, is_over: bool) -> Flags:
    """Flag the rows in the second pass of the hour that comes twice in autumn.

    They are a time's second row, or its only one after the clock went back. If it never does,
    the rows are of the first hour, unless that `is_over`.
    """
    stamps = pd.Series(times)
    went_back = (stamps.diff() <= 0).cummax()
    if not went_back.any():
        return np.full(len(times), is_over)
    return np.where(stamps.duplicated(keep=False), stamps.duplicated(), went_back)

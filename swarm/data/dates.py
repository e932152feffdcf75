"""A table's dates as calendar features: the weekday, the hour and so on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from swarm.arrays import Flags, Floats
from swarm.data import cells, times
from swarm.data.missing import without_values
from swarm.data.options import OptionNeededError
from swarm.data.settings import CalendarPart, DataSettings, listed
from swarm.data.splitting import Groups
from swarm.data.table import some
from swarm.data.target import Target

WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_EPOCH = pd.Timestamp(0)
_MONDAY_BEFORE_EPOCH = pd.Timestamp("1969-12-29")
_OFFSET = r"(:\d\d(?:[.,]\d+)?)\s?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
# How often each cycle must have come round. A day of the year may be seen only twice, since few
# tables are longer; the others need a week of days, a month of weeks and half a year of months.
_FEWEST_CYCLES: Mapping[CalendarPart, int] = {
    "hour": 7,
    "weekday": 4,
    "day_of_month": 6,
    "day_of_year": 2,
}
_FEWEST_DAYS_OF_A_TREND = 28
_TREND_PERIODS = 10
_MOST_ERROR_OF_A_TREND = 0.75  # Without a trend the ratio is about 1.6, and rarely this low.


@dataclass(frozen=True)
class DateColumns:
    """Where a table has a date.

    Attributes:
        names: One column, or those that make a date together.
        day_first: How to read 03/04/2024 where the cells leave that open.
    """

    names: Sequence[str]
    day_first: bool | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))

    @property
    def title(self) -> str:
        """What notes and the names of features call the date."""
        return " ".join(self.names)

    def stamps(self, frame: pd.DataFrame, missing: Sequence[float | str] = ()) -> pd.Series:
        """The date of each row, as it is spelt. Raises InputError if a column is absent."""
        index = cells.Names(frame)
        found = {name: without_values(frame[index.find(name)], missing) for name in self.names}
        return times.joined_times(pd.DataFrame(found))

    def read(self, stamps: pd.Series) -> pd.Series:
        """The `stamps` as local times, with NaT for a cell that is none.

        Raises:
            OptionNeededError: The day or the month may come first.
        """
        codes, distinct = pd.factorize(stamps)
        text = times.as_date_text(pd.Series(distinct)).dropna()
        if text.empty:
            return pd.Series(pd.NaT, stamps.index, "datetime64[us]")
        # People keep the hours of their own clock, so an offset is dropped and not applied.
        readings = times.partial_readings(text.str.replace(_OFFSET, r"\1", regex=True), None)
        most = max(reading.count() for reading in readings)
        best = [reading for reading in readings if reading.count() == most]
        if len(best) > 1 and self.day_first is not None:
            best = [best[self.day_first]]
        moments = times.sole_reading(best, text, self.title).dt.tz_localize(None)
        return moments.reindex(codes).set_axis(stamps.index)


def part_of(moments: pd.Series, part: CalendarPart) -> Floats:
    """One calendar feature of some times, with NaN for NaT. `trend` is the days since 1970."""
    clock = moments.dt
    match part:
        case "hour":
            values = clock.hour + clock.minute / 60
        case "weekday":
            values = clock.day_of_week
        case "day_of_month":
            values = clock.day
        case "day_of_year":  # As in a leap year, so that a holiday keeps its number.
            values = clock.day_of_year + (~clock.is_leap_year & (clock.month > 2))
        case "trend":
            values = (moments - _EPOCH).dt.days
    return values.to_numpy(float, na_value=np.nan)


class CalendarChoice(NamedTuple):
    """The `parts` of the `date` that become features, and whether every row had that date."""

    date: DateColumns
    parts: list[CalendarPart]
    complete: bool


@dataclass(frozen=True)
class CalendarChooser:
    """Decides which parts of a table's dates say something about other days than their own.

    Attributes:
        settings: The study's, with each column named as the table spells it.
        target: What is predicted.
        labels: The target of each training row.
        groups: The groups of those rows.
    """

    settings: DataSettings
    target: Target
    labels: Floats
    groups: Groups

    def choose(
        self, frame: pd.DataFrame, found: Sequence[str]
    ) -> tuple[list[CalendarChoice], list[str]]:
        """Return the choice for `data.time` and for each `found` column of dates, and notes."""
        time, dates = listed(self.settings.time), [[name] for name in found]
        if time and not {*time} & {*listed(self.settings.drop)}:
            dates.insert(0, time)
        choices, notes = [], []
        for names in dates:
            try:
                choice = self._choice(frame, DateColumns(names, self.settings.day_first))
            except OptionNeededError as doubt:
                notes.append(f"A date gives no calendar features, since {doubt}.")
            else:
                choices += [choice] if choice else []
        if choices:
            said = (f"{own.date.title} ({', '.join(own.parts)})" for own in choices)
            notes.append(f"Calendar features (see data.calendar): {some(said, 20)}.")
        return choices, notes

    def _choice(self, frame: pd.DataFrame, date: DateColumns) -> CalendarChoice | None:
        stamps = date.stamps(frame, self.settings.missing_values)
        if cells.is_numeric(stamps):
            if not times.date_numbers(date.title, stamps.to_numpy()):
                return None  # Elapsed time has no calendar.
        else:
            year_last = stamps[~stamps.str.match(r"\d{4}")].dropna()
            orders = times.day_orders(year_last.drop_duplicates())
            date = replace(date, day_first=orders[0]) if len(orders) == 1 else date
        moments = date.read(stamps)
        is_dated = moments.notna().to_numpy()
        if not is_dated.any():
            return None
        moments, is_clock = moments[is_dated], times.spells_clock_times(stamps)
        if is_clock:  # Each step back of the clock starts another day.
            clock = moments - moments.dt.normalize()
            days = (clock.diff() < pd.Timedelta(0)).cumsum()
            moments = _EPOCH + clock + days.to_numpy().astype("timedelta64[D]")
        parts = self.settings.calendar
        if parts is None:
            parts = [part for part in _FEWEST_CYCLES if _recurs(moments, part)]
            if self._has_lasting_trend(moments, is_dated) and not self._has_year(frame, moments):
                parts.append("trend")
        parts = [part for part in dict.fromkeys(parts) if part == "hour" or not is_clock]
        parts = [part for part in parts if np.ptp(part_of(moments, part))]
        return CalendarChoice(date, parts, bool(is_dated.all())) if parts else None

    def _has_year(self, frame: pd.DataFrame, moments: pd.Series) -> bool:
        """Whether a feature has the year already. Beside it, a trend only blurs the seasons."""
        unused = {*listed(self.settings.drop), *listed(self.settings.time), self.settings.group}
        years = [n for n in map(str, frame) if times.date_part(n) == "year" and n not in unused]
        return any(frame[name][moments.index].eq(moments.dt.year).all() for name in years)

    def _has_lasting_trend(self, moments: pd.Series, is_dated: Flags) -> bool:
        """Whether a period's mean target is foretold better by the last period than by all."""
        days = part_of(moments, "trend")
        if len(np.unique(days)) < _FEWEST_DAYS_OF_A_TREND:
            return False
        order = np.argsort(days, kind="stable")
        labels, group = self.labels[is_dated][order], self.groups.of_row[is_dated][order]
        # Where groups are stretches of time, the date would point to the held-out ones' neighbours.
        if not self.groups.in_time_order and np.mean(np.diff(group) == 0) > 0.5:
            return False
        periods = np.array_split(labels, _TREND_PERIODS)
        if classes := len(self.target.classes or ()):
            levels = [np.bincount(own.astype(int), minlength=classes) / len(own) for own in periods]
        else:
            levels = [own.mean(keepdims=True) for own in periods]
        later = np.arange(2, _TREND_PERIODS)
        by_latest = sum(np.sum((levels[n] - levels[n - 1]) ** 2) for n in later)
        by_all = sum(np.sum((levels[n] - np.mean(levels[:n], axis=0)) ** 2) for n in later)
        return bool(by_latest < _MOST_ERROR_OF_A_TREND * by_all)


def _recurs(moments: pd.Series, part: CalendarPart) -> bool:
    """Whether the typical row's place in the cycle is seen in enough cycles.

    If not, the part names a period of these rows, such as the one Tuesday of an experiment.
    """
    clock, days = moments.dt, (moments - _MONDAY_BEFORE_EPOCH).dt.days
    place, cycle = {
        "hour": (clock.hour, days),
        "weekday": (days % 7, days // 7),
        "day_of_month": (clock.day // 7, 12 * clock.year + clock.month),
        "day_of_year": (clock.month, clock.year),
    }[part]
    # Monthly figures fall on any weekday and on the 30th or the 31st, and that means nothing.
    is_monthly = (clock.is_month_start | clock.is_month_end).all()
    if is_monthly and part in ("weekday", "day_of_month"):
        return False
    return bool(cycle.groupby(place).transform("nunique").median() >= _FEWEST_CYCLES[part])

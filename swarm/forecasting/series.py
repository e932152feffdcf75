"""A table's rows on an even grid of time. Where a row lands depends on earlier rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from swarm.arrays import Flags, Floats, Ints
from swarm.data import cells
from swarm.data.times import (
    compact_dates,
    day_orders,
    joined_times,
    readings_as_times,
    sole_reading,
)
from swarm.errors import InputError, require

MAX_STEPS = 5_000_000
_OFFSET = r"(?i).*\d:\d\d.*(z|utc|gmt|[+-]\d\d(:?\d\d)?)"
_EPOCH = pd.Timestamp(0, tz="UTC")


@dataclass(frozen=True)
class Clock:
    """How to read the time `columns`. Dates become seconds, and numbers stay as they are.

    A number such as 20240131 is a date, but a longer one only if the clock is `compact`.
    """

    columns: list[str]
    day_first: bool | None = None
    timezone: str | None = None
    compact: bool = False

    def stamps(self, frame: pd.DataFrame) -> pd.Series:
        names = cells.Names(frame)
        stamps = joined_times(frame[[names.find(name, "time column") for name in self.columns]])
        if cells.is_numeric(stamps) and (self.compact or not (stamps >= 1e8).any()):
            return compact_dates(stamps)
        return stamps

    def times(
        self, frame: pd.DataFrame, past: "Series | None" = None, values: Floats | None = None
    ) -> Floats:
        """NaN for a row without one. The `past` of these rows, and their `values`, tell which of
        autumn's two hours they begin in."""
        stamps, name = self.stamps(frame), " ".join(self.columns)
        if pd.api.types.is_float_dtype(stamps):
            return np.asarray(stamps, float)
        given = stamps.dropna()
        require(len(given), f"the time column {name!r} is empty")
        moments = sole_reading(readings_as_times(given, name, self.day_first), given, name)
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

    def settled_by(self, frame: pd.DataFrame) -> "Clock":
        """With the spelling of dates that these rows prove, which a few new ones may not."""
        stamps = replace(self, compact=True).stamps(frame).dropna()
        if pd.api.types.is_float_dtype(stamps):
            return self
        orders = day_orders(stamps) if self.day_first is None else [self.day_first]
        return replace(self, day_first=orders[0] if len(orders) == 1 else None, compact=True)


def _seconds(moments: pd.Series) -> Floats:
    return np.asarray((moments - _EPOCH).dt.total_seconds(), float)


def _in_second_hour(times: Floats, is_over: bool) -> Flags:
    """Of the hour that comes twice: a time's second row, or its only one after the clock went back.

    If it never does, the rows are of the first hour, unless that `is_over`.
    """
    stamps = pd.Series(times)
    went_back = (stamps.diff() <= 0).cummax()
    if not went_back.any():
        return np.full(len(times), is_over)
    return np.where(stamps.duplicated(keep=False), stamps.duplicated(), went_back)


def up_to_last_reading(times: Floats, target: Floats) -> Floats:
    """With NaN for the rows after it: a sheet's times are often filled in ahead."""
    latest = np.max(times, where=np.isfinite(times + target), initial=-np.inf)
    return np.where(times <= latest, times, np.nan)


def usual_step(times: Floats, rows: int) -> float:
    """The commonest gap among the first so many times."""
    gaps = np.diff(np.unique(times[np.isfinite(times)])[:rows])
    require(len(gaps), "the time column has only one value")
    return float(np.quantile(gaps, 0.5, method="lower"))


class Series(NamedTuple):
    """`values` has a row for each step from the `first` on: the target, and then the other
    features. A step that no row fell on is NaN, in `times` too."""

    first: int
    times: Floats
    values: Floats

    @classmethod
    def empty(cls, features: int) -> "Series":
        return cls(0, np.empty(0), np.empty((0, features)))

    @property
    def end(self) -> int:
        return self.first + len(self.times)

    def has_passed(self, time: float, target: float) -> bool:
        """Whether it is too late for this row, which is not one sent again."""
        is_known = np.isclose(self.values[self.times == time, 0], target, 1e-9, 0, True).any()
        return bool((self.times >= time).any() and not is_known)

    def between(self, start: int, stop: int) -> "Series":
        own = slice(max(start - self.first, 0), max(stop - self.first, 0))
        return Series(max(start, self.first), self.times[own], self.values[own])

    def extended(self, times: Floats, values: Floats, step: float) -> tuple["Series", Ints]:
        """With these rows added, and the step of each: -1 if it has no time or is not new.

        Of the rows on one step, the first counts: a mean would let a later row change the past.
        """
        last = self.times[-1] if len(self.times) else -np.inf
        (new,) = np.nonzero(times > last + step / 2)
        new = new[np.argsort(times[new], kind="stable")]
        at = np.full(len(times), -1)
        if not len(new):
            return self, at
        at[new] = self.end - 1 + _steps_after(last, times[new].tolist(), step)
        length = int(at.max()) + 1 - self.first
        require(
            length <= MAX_STEPS,
            f"the times span {length:,} steps; the limit is {MAX_STEPS:,}. Is a date mistyped?",
        )
        grid = np.full((length, 1 + values.shape[1]), np.nan)
        grid[: len(self.times)] = np.column_stack([self.times, self.values])
        steps, firsts = np.unique(at[new], return_index=True)
        grid[steps - self.first] = np.column_stack([times, values])[new[firsts]]
        return Series(self.first, grid[:, 0].copy(), grid[:, 1:].copy()), at


def _steps_after(last: float, times: Sequence[float], step: float) -> Ints:
    """Counted from one kept row to the next, so that months and a drifting clock stay even."""
    counts, count = [], 0
    for time in times:
        if time > last + step / 2:
            count, last = count + (round((time - last) / step) if last > -np.inf else 1), time
        counts.append(min(count, MAX_STEPS * 1000))
    return np.array(counts)

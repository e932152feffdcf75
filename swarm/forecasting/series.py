"""A table's rows on an even grid of time. Where a row lands depends on earlier rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Ints
from swarm.data import cells
from swarm.errors import InputError, require

MAX_STEPS = 5_000_000
_OFFSET = r"(?i).*\d:\d\d.*(z|utc|gmt|[+-]\d\d(:?\d\d)?)"
_COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?"
_EPOCH = pd.Timestamp(0, tz="UTC")


@dataclass(frozen=True)
class Clock:
    """How to read the time `columns`. Dates become seconds, and numbers stay as they are."""

    columns: list[str]
    day_first: bool | None = None
    timezone: str | None = None

    def stamps(self, frame: pd.DataFrame) -> pd.Series:
        names = cells.Names(frame)
        stamps, *further = (frame[names.find(name, "time column")] for name in self.columns)
        for part in further:
            stamps = cells.as_text(stamps) + " " + cells.as_text(part)
        if pd.api.types.is_float_dtype(stamps):  # 20240131 and 202401 are dates, not counts.
            text = cells.as_text(stamps)
            if text.dropna().str.fullmatch(_COMPACT).all():
                return text.str.replace(r"(\d{4})(\d\d)", r"\1-\2-", regex=True).str.removesuffix(
                    "-"
                )
        return stamps

    def times(self, frame: pd.DataFrame) -> Floats:
        """NaN for a row without one."""
        stamps, name = self.stamps(frame), " ".join(self.columns)
        if pd.api.types.is_float_dtype(stamps):
            return np.asarray(stamps, float)
        given = stamps.dropna()
        require(len(given), f"the time column {name!r} is empty")
        moments = cells.sole_reading(
            cells.readings_as_times(given, name, self.day_first), given, name
        )
        if self.timezone and not given[:1].str.fullmatch(_OFFSET).all():
            # Of the hour that comes twice in autumn, the first is summer time.
            local, is_summer = moments.dt.tz_localize(None), ~moments.duplicated().to_numpy()
            try:
                moments = local.dt.tz_localize(
                    self.timezone, ambiguous=is_summer, nonexistent="NaT"
                )
            except (KeyError, ValueError):
                raise InputError(f"unknown data.timezone {self.timezone!r}") from None
        return np.asarray((moments - _EPOCH).dt.total_seconds().reindex(stamps.index), float)

    def settled_by(self, frame: pd.DataFrame) -> "Clock":
        """With the order of day and month that these rows prove, which a few new ones may not."""
        stamps = self.stamps(frame).dropna()
        if self.day_first is not None or pd.api.types.is_float_dtype(stamps):
            return self
        first, second = stamps.str.extract(r"^(\d\d?)\D(\d\d?)\D").astype(float).max()
        return Clock(
            self.columns, True if first > 12 else False if second > 12 else None, self.timezone
        )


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

"""A table's rows on an even grid of time. Where a row lands depends on earlier rows alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.errors import require

MAX_STEPS = 5_000_000


def up_to_last_reading(times: Floats, target: Floats) -> Floats:
    """The times, with NaN after the last `target` reading: a sheet's are often filled in ahead."""
    latest = np.max(times, where=np.isfinite(times + target), initial=-np.inf)
    return np.where(times <= latest, times, np.nan)


def usual_step(times: Floats, rows: int) -> float:
    """The median gap among the first `rows` times. Raises InputError if there is only one."""
    gaps = np.diff(np.unique(times[np.isfinite(times)])[:rows])
    require(len(gaps), "the time column has only one value")
    return float(np.quantile(gaps, 0.5, method="lower"))


class Series(NamedTuple):
    """A time series on an even grid of steps.

    `values` has a row for each step from the `first` on: the target, and then the other features.
    A step that no row fell on is NaN, in `times` too.
    """

    first: int
    times: Floats
    values: Floats

    @classmethod
    def empty(cls, features: int) -> "Series":
        """A series of no steps, with this many columns."""
        return cls(0, np.empty(0), np.empty((0, features)))

    @property
    def end(self) -> int:
        """The step after the last."""
        return self.first + len(self.times)

    def has_passed(self, time: float, target: float) -> bool:
        """Whether it is too late for this row, which is not one sent again."""
        is_known = np.isclose(self.values[self.times == time, 0], target, 1e-9, 0, True).any()
        return bool((self.times >= time).any() and not is_known)

    def between(self, start: int, stop: int) -> "Series":
        """The steps from `start` up to, but not including, `stop`."""
        own = slice(max(start - self.first, 0), max(stop - self.first, 0))
        return Series(max(start, self.first), self.times[own], self.values[own])

    def extended(self, times: Floats, values: Floats, step: float) -> tuple["Series", Ints]:
        """The series with these rows added, and the step of each: -1 if it has no time or is old.

        Of the rows on one step, the first counts: a mean would let a later row change the past.
        Raises InputError past MAX_STEPS.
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
    """The steps from `last` to each time, row by row so that a drifting clock stays even."""
    counts, count = [], 0
    for time in times:
        if time > last + step / 2:
            count, last = count + (round((time - last) / step) if last > -np.inf else 1), time
        counts.append(min(count, MAX_STEPS * 1000))
    return np.array(counts)

"""From files to a series and a schedule. Only the warm-up's rows decide anything."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from swarm.data import cells
from swarm.data.features import Encoder, learn_encoder
from swarm.data.settings import listed
from swarm.data.sources import read_source
from swarm.data.table import Table
from swarm.data.target import note_on_codes
from swarm.errors import require
from swarm.forecasting.clock import TimeParser, find_time_columns
from swarm.forecasting.learning import Frame
from swarm.forecasting.schedule import Schedule
from swarm.forecasting.series import Series, up_to_last_reading
from swarm.tasks.rolling.findings import SeriesFindings
from swarm.tasks.rolling.settings import RollingSettings, SeriesSettings

_WEEK = 7 * 86_400  # In seconds: the default time between re-tunings.
_INTERVALS = (30, 1008)  # Its limits in steps. The upper is a week of ten-minute steps.
_LEAST_WARM_UP = 100  # Steps before the first tuning.


@dataclass(frozen=True)
class SeriesHistory:
    """A series with all that a replay needs. `stamps` are times as the file spells them."""

    clock: TimeParser
    encoder: Encoder
    frame: Frame
    schedule: Schedule
    series: Series
    stamps: pd.Series

    def findings(self, notes: list[str]) -> SeriesFindings:
        facts = {name: vars(getattr(self, name)) for name in ("clock", "frame", "schedule")}
        values = pd.DataFrame(self.series.values).rename(columns=str)
        table = values.assign(time=self.series.times, stamp=self.stamps)
        return SeriesFindings(notes=notes, encoder=self.encoder, series=table, **facts)

    @classmethod
    def of(cls, found: SeriesFindings) -> "SeriesHistory":
        table = found.series
        values = np.ascontiguousarray(table.drop(columns=["time", "stamp"]))
        return cls(
            TimeParser(**found.clock),
            Encoder.from_json(found.encoder),
            Frame(**found.frame),
            Schedule(**found.schedule),
            Series(0, table["time"].to_numpy(), values),
            table["stamp"],
        )


def read_history(
    data: SeriesSettings, settings: RollingSettings
) -> tuple[SeriesHistory, list[str]]:
    """Read a series, settle its schedule, and return it with notes for the report.

    Raises:
        InputError: It has no time column or numeric target, or is too short for the schedule.
    """
    table = read_source(data.location, data)
    names = cells.Names(table.frame)
    target = names.find(data.target or "", "column in data.target")
    clock = TimeParser(
        _time_columns(table, target, data), data.day_first, data.timezone
    ).settled_by(table.frame)
    times, stamps = clock.times(table.frame), clock.stamps(table.frame)
    require(cells.as_numbers(table.frame[target]).count(), f"the target {target!r} has no numbers")
    times = up_to_last_reading(times, cells.as_numbers(table.frame[target]).to_numpy())
    dated = not cells.is_numeric(stamps)
    if dated and (clock := clock.with_period_of(times, _LEAST_WARM_UP)).period:
        times = np.where(np.isfinite(times), clock.times(table.frame), np.nan)
    step = clock.step(times, _LEAST_WARM_UP)
    spans: dict[str, Any] = {
        name: settings.steps(name, step, dated=dated)
        for name in ("horizon", "window", "interval", "warm_up", "validation", "probation")
    }
    interval = spans["interval"] or int(np.clip(_WEEK / step if dated else 200, *_INTERVALS))
    horizon = spans["horizon"]
    warm_up = spans["warm_up"] or max(2 * interval, 20 * horizon, _LEAST_WARM_UP)
    trial = min(spans["validation"], spans["probation"], warm_up // 6)
    require(trial > horizon, "task.warm_up, validation and probation are too short for the horizon")
    _, at = Series.empty(0).extended(times, np.empty((len(times), 0)), step)
    require(
        at.max() >= warm_up + horizon,
        f"the series has {at.max() + 1:,} steps, and the first {warm_up:,} are the warm-up:"
        " give more rows, or lower task.warm_up",
    )
    early = np.flatnonzero((at >= 0) & (at < warm_up))
    require(
        len(early) < 1.25 * len(np.unique(at[early])),
        "many rows share their time: task=rolling takes one series, with one row for each time",
    )
    encoder, notes = _encoder(
        table.rows(early[np.argsort(at[early], kind="stable")]), target, clock, data
    )
    values, cell_notes = encoder.encode(table.frame)
    require(
        np.isfinite(values[early, 0]).any(), f"the target {target!r} has no numbers in the warm-up"
    )
    series, _ = Series.empty(values.shape[1]).extended(times, values, step)
    shape = {name: spans[name] for name in ("horizon", "window")}
    shape |= {
        "longest_lag": settings.longest_lag,
        "metric": settings.metric,
        "fixed": settings.fixed,
    }
    frame = Frame(step=step, dated=dated, categorical=encoder.categorical[1:], **shape)
    checks = {name: spans[name] for name in ("validation", "probation")}
    schedule = Schedule(warm_up=warm_up, interval=interval, margin=settings.margin, **checks)
    spelt = cells.as_text(stamps).groupby(at).first().reindex(range(series.end))
    filled = int(np.isfinite(series.times).sum())
    length = pd.Timedelta(seconds=step) if dated else f"{step:g}"
    summary = (
        f"{series.end:,} {f'{clock.period}s' if clock.period else f'steps of {length}'}, by"
        f" {' and '.join(clock.columns)}. Gaps: {series.end - filled:,} steps. Rows left out for"
        f" repeating a time or having none: {len(times) - filled:,}."
    )
    history = SeriesHistory(clock, encoder, frame, schedule, series, spelt)
    return history, [summary, *table.notes, *notes, *cell_notes]


def _time_columns(table: Table, target: str, data: SeriesSettings) -> list[str]:
    if data.time:
        return [cells.Names(table.frame).find(n, "column in data.time") for n in listed(data.time)]
    return find_time_columns(table.frame.drop(columns=target))


def _encoder(
    early: Table, target: str, clock: TimeParser, data: SeriesSettings
) -> tuple[Encoder, list[str]]:
    """Learn the features from the warm-up. The target is first, and may be the only one."""
    names = cells.Names(early.frame)
    dropped, kept = (
        [names.find(n, f"column in data.{s}") for n in listed(getattr(data, s))]
        for s in ("drop", "keep")
    )
    encoder, notes = learn_encoder(
        early, {*dropped, *clock.columns} - {target}, [target, *kept], data
    )
    features = {feature.name: feature for feature in encoder.features}
    learned = features.pop(target)
    # A forecast starts from the latest reading, so the target's codes cannot keep their values.
    own = replace(
        learned,
        categories=None,
        codes=(),
        missing=[*learned.missing, *learned.codes],
        censoring=data.censored or "refuse",
    )
    if learned.codes:
        notes.append(note_on_codes(target, learned.codes))
    return replace(encoder, features=[own, *features.values()]), notes

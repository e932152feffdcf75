"""The settings of the rolling study. conf/task/rolling.yaml and data/series.yaml have each."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from swarm.data.settings import DataSettings
from swarm.errors import InputError, require
from swarm.forecasting.learning import OWN_PARAMS
from swarm.parameters import Choice, Parameter
from swarm.space import Space, free_entries

Span = int | str


@dataclass(frozen=True, kw_only=True)
class SeriesSettings(DataSettings):
    """The `data` settings of `task=rolling`."""

    timezone: str | None = None


@dataclass(frozen=True, kw_only=True)
class RollingSettings:
    """The `task` settings of `task=rolling`."""

    horizon: Span = 1
    interval: Span | None = None
    warm_up: Span | None = None
    window: Span = 4000
    validation: Span = 1000
    probation: Span = 500
    margin: float = 1.0
    metric: Literal["rmse", "mae"] = "rmse"
    space: dict[str, Any]
    fixed: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(self.searched and self.longest_lag >= 1, "lags must be 1 or more")

    @cached_property
    def entries(self) -> dict[str, Any]:
        return free_entries(self.space, self.fixed)

    @cached_property
    def searched(self) -> dict[str, Parameter]:
        return Space.from_settings(self.entries).parameters

    @property
    def longest_lag(self) -> int:
        lags = self.searched.get("lags")
        if not lags:
            return int((OWN_PARAMS | self.fixed)["lags"])
        return int(max(lags.options) if isinstance(lags, Choice) else lags.axis.high)

    def steps(self, name: str, step: float, *, dated: bool) -> int | None:
        """Convert a span to steps. Raises `InputError` if it is no duration or count."""
        span = getattr(self, name)
        if isinstance(span, str):
            require(dated, f"task.{name}={span} needs dates in the time column; give it in rows")
            try:
                span = round(pd.Timedelta(span).total_seconds() / step)
            except ValueError:
                raise InputError(
                    f"task.{name}={span} is no duration, such as 30min or 7D"
                ) from None
        require(span is None or span >= 1, f"task.{name} must be at least one step")
        return span

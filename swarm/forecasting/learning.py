"""The forecaster: boosted trees on lagged readings, which predict the change from now."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Params
from swarm.errors import InputError
from swarm.forecasting.series import Series
from swarm.models.lightgbm import LightGBM

_DAY = 86_400
_WEEK = 7 * _DAY
_SINGLE_LAGS = 6  # Older readings count only as parts of means.
_FEWEST_ROWS = 20  # LightGBM's least leaf.
_ROWS_TO_CHECK_ON = 200
_BINS = 64  # A window has few rows, and is binned anew for every fit.
# The settings that are not LightGBM's, or whose default differs from its own.
OWN_PARAMS: Params = {"lags": 6, "memory": 1.0, "n_estimators": 60}


@dataclass(frozen=True, kw_only=True)
class Frame:
    """The shape of the problem, in steps. `step` is in seconds if the times are `dated`."""

    step: float
    dated: bool
    horizon: int
    window: int
    longest_lag: int
    categorical: Sequence[bool]
    metric: Literal["rmse", "mae"]
    fixed: dict[str, Any]

    @property
    def reach(self) -> int:
        """The number of steps that a fit can look back."""
        return self.window + self.horizon + 2 * self.longest_lag

    def losses(self, errors: Floats) -> Floats:
        """Return each error's share in the metric, before any root."""
        return np.abs(errors) if self.metric == "mae" else errors**2

    def score(self, errors: Floats) -> float:
        """Return the metric of these errors."""
        return float(self.losses(errors).mean() ** (1 if self.metric == "mae" else 0.5))


class Lagged:
    """A series as rows to learn from. Row i has what is known at step i, and nothing later."""

    def __init__(self, series: Series, frame: Frame) -> None:
        self.series, self.frame = series, frame
        target = pd.Series(series.values[:, 0])
        self._known = target.ffill(limit=frame.longest_lag)
        self.now = np.asarray(self._known, float)
        self.truth = target.shift(-frame.horizon).to_numpy()

    @cached_property
    def _unlagged(self) -> Floats:
        series, frame = self.series, self.frame
        others = pd.DataFrame(series.values[:, 1:])
        numbers = others.loc[:, ~np.array(frame.categorical, bool)]
        columns: list[Any] = [others, self.now, numbers - numbers.shift(1)]
        if frame.dated:
            due = series.times + frame.horizon * frame.step
            columns += [due % period for period in (_DAY, _WEEK) if frame.step < period]
        return np.column_stack(columns)

    def features(self, lags: int) -> Floats:
        """Return the latest readings one by one, then means of ever longer spans, less now."""
        known, lags = self._known, min(lags, self.frame.longest_lag)
        singles = {*range(1, min(lags, _SINGLE_LAGS) + 1), lags}
        if self.frame.dated:  # The reading a day, and a week, before the one that is due.
            seasons = (round(period / self.frame.step) for period in (_DAY, _WEEK))
            horizon, longest = self.frame.horizon, self.frame.longest_lag
            singles |= {-horizon % n for n in seasons if 1 < n <= longest} - {0}
        columns = [known.shift(lag).to_numpy() for lag in sorted(singles)]
        total, span = self.now, 1
        # By doubling, so that a sum does not depend on where the rows start.
        while 2 * span <= lags:
            total, span = total + pd.Series(total).shift(span).to_numpy(), 2 * span
            columns.append(total / span)
        return np.column_stack([self._unlagged, np.transpose(columns) - self.now[:, None]])

    def examples(self, start: int, stop: int) -> np.ndarray:
        """Return the rows from step `start` whose truth is known before step `stop`."""
        first = self.series.first
        rows = np.arange(max(start - first, 0), max(stop - self.frame.horizon - first, 0))
        return rows[np.isfinite(self.truth[rows] + self.now[rows] + self.series.times[rows])]

    def fit(self, params: Params, stop: int) -> "Trees":
        """Fit on what is known before step `stop`."""
        frame, settings = self.frame, OWN_PARAMS | self.frame.fixed | params
        rows = self.examples(stop - frame.window, stop)
        rows = rows[-max(round(settings["memory"] * len(rows)), _FEWEST_ROWS) :]
        if len(rows) < _FEWEST_ROWS:
            return Trees(settings["lags"], None)
        learner, changes = self._learner(settings), self.truth[rows] - self.now[rows]
        learner.fit(self.features(settings["lags"])[rows], changes, np.ones(len(rows)))
        return Trees(settings["lags"], learner.booster.free_dataset())

    def check(self, params: Params) -> None:
        """Raise `InputError` if LightGBM would refuse or ignore one of these settings."""
        settings = OWN_PARAMS | self.frame.fixed | params
        rows = self.examples(self.series.first, self.series.end)[:_ROWS_TO_CHECK_ON]
        if per_feature := [name for name in settings if LightGBM.is_per_feature(name)]:
            raise InputError(f"{per_feature[0]} cannot be set: the features change with the lags")
        if len(rows):
            features, changes = self.features(settings["lags"])[rows], (self.truth - self.now)[rows]
            self._learner(settings).check(features, changes, np.ones(len(rows)))

    def _learner(self, settings: Params) -> LightGBM:
        given = {name: value for name, value in settings.items() if name not in ("lags", "memory")}
        usual = {"objective": "l1" if self.frame.metric == "mae" else "l2", "seed": 0}
        for name in given:
            usual.pop(LightGBM.main_name(name), None)
        return LightGBM(usual | given, categorical=self.frame.categorical, bins=_BINS)

    def errors(self, params: Params, start: int, stop: int) -> Floats:
        """Return the errors from `start` to `stop` of a model that is fitted before them."""
        rows = self.examples(start, stop)
        return self.fit(params, start).forecast(self, rows) - self.truth[rows]


@dataclass(frozen=True)
class Trees:
    """A fitted forecaster. Without a `booster`, for want of rows, it forecasts no change."""

    lags: int
    booster: Any

    def forecast(self, lagged: Lagged, rows: np.ndarray) -> Floats:
        """Return the forecast that is made at each of these rows."""
        if self.booster is None or not len(rows):
            return lagged.now[rows]
        return lagged.now[rows] + self.booster.predict(
            lagged.features(self.lags)[rows], num_threads=1
        )

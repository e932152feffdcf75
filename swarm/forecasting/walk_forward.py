"""Walking forward: forecast each step, and re-tune at each origin that is passed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarm.arrays import Floats, Params
from swarm.forecasting.learning import Frame, Lagged, Trees
from swarm.forecasting.schedule import Retuning, Schedule
from swarm.forecasting.series import Series

# Searches one re-tuning, given its turn and start points. It returns a solution, or None to skip.
Tuner = Callable[[Retuning, int, list[Params]], Mapping[str, Any] | None]


@dataclass
class WalkForward:
    """The state of a walk-forward forecast between two rows.

    Attributes:
        turn: How many origins have been passed.
        params: The settings in use.
        top: The last search's best points, from which the next one starts.
    """

    frame: Frame
    schedule: Schedule
    turn: int = 0
    params: Params | None = None
    top: list[Params] = field(default_factory=list)
    trees: Trees | None = None

    def advance(
        self, series: Series, start: int, tune: Tuner
    ) -> tuple[Floats, list[dict[str, Any]]]:
        """Go from `start` to the end. Return the forecasts and each tuning's decision."""
        forecasts, decisions, at = [], [], start
        while at < series.end:
            if at >= self.schedule.origin(self.turn):
                decisions.append(self._retune(series, tune))
            stop = min(self.schedule.origin(self.turn), series.end)
            forecasts.append(self.forecast(series, at, stop))
            at = stop
        return np.concatenate([np.empty(0), *forecasts]), decisions

    def forecast(self, series: Series, start: int, stop: int) -> Floats:
        """Forecast at these steps without re-tuning: NaN before the first tuning."""
        if self.trees is None:
            return np.full(stop - start, np.nan)
        recent = series.between(start - 2 * self.frame.longest_lag, stop)
        return self.trees.forecast(
            Lagged(recent, self.frame), np.arange(start, stop) - recent.first
        )

    def _retune(self, series: Series, tune: Tuner) -> dict[str, Any]:
        retuning, changed = self.schedule.retuning(series, self.frame, self.turn), False
        if solution := tune(retuning, self.turn, self.top):
            challenger, self.top = solution["params"], solution["top"]
            changed = not self.params or retuning.should_replace(
                challenger, self.params, self.schedule.margin
            )
            self.params = challenger if changed else self.params
            refitted = retuning.lagged.fit(self.params or {}, retuning.origin)
            # After a long gap, the last model is better than none.
            self.trees = refitted if refitted.booster or not self.trees else self.trees
        self.turn += 1
        return {"turn": self.turn - 1, "changed": changed, **(self.params or {})}

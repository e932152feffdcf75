"""Replaying a history under each way of keeping a forecaster up to date."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Params
from swarm.forecasting.learning import Lagged
from swarm.forecasting.schedule import Retuning
from swarm.forecasting.walk_forward import WalkForward
from swarm.search.chain import Chain
from swarm.search.objectives import Objective
from swarm.tasks.rolling.history import SeriesHistory

WARM = "warm starts"
Solutions = Sequence[dict[str, Any] | None]


@dataclass(frozen=True)
class RetuningChain(Chain):
    """A replay's searches in order. If `warm`, each starts from the last one's best."""

    history: SeriesHistory
    warm: bool
    effort: int = 1

    def __len__(self) -> int:
        return self.history.schedule.turns(self.history.series.end)

    def link(self, turn: int) -> tuple[Objective, str]:
        retuning = self.history.schedule.retuning(self.history.series, self.history.frame, turn)
        return retuning, retuning.key


class Replay(NamedTuple):
    """The outcome of a replay: each step's forecast, each turn's decision, and the last state."""

    forecasts: Floats
    decisions: list[dict[str, Any]]
    walk_forward: WalkForward


def replay(history: SeriesHistory, solutions: Solutions) -> Replay:
    """Walk through a history with these searches' solutions. A turn without one changes nothing."""

    def stored(_: Retuning, turn: int, __: list[Params]) -> dict[str, Any] | None:
        return solutions[turn] if turn < len(solutions) else None

    walk_forward = WalkForward(history.frame, history.schedule)
    return Replay(*walk_forward.advance(history.series, 0, stored), walk_forward)


class ForecastScorer:
    """Scores forecasts, always on the same steps.

    Those are the steps after the warm-up that have a reading, and another a horizon later.
    """

    def __init__(self, history: SeriesHistory) -> None:
        self._history, lagged = history, Lagged(history.series, history.frame)
        self.now, self.truth = lagged.now, lagged.truth
        self._rows = lagged.examples(history.schedule.warm_up, history.series.end)

    def __len__(self) -> int:
        return len(self._rows)

    def overall(self, forecasts: Floats) -> dict[str, float]:
        """RMSE, MAE, R², and the skill over persistence."""
        truth = self.truth[self._rows]
        errors, unchanged = forecasts[self._rows] - truth, self.now[self._rows] - truth
        mse = float(np.mean(errors**2))
        return {
            "rmse": mse**0.5,
            "mae": float(np.abs(errors).mean()),
            "r2": 1 - mse / truth.var() if truth.var() else np.nan,
            "skill": 1 - (mse / np.mean(unchanged**2)) ** 0.5 if unchanged.any() else np.nan,
        }

    def by_turn(self, forecasts: Floats) -> pd.DataFrame:
        """The error between each re-tuning and the next."""
        schedule, rows = self._history.schedule, self._rows
        errors = pd.Series(forecasts[rows] - self.truth[rows], name="error")
        turn = pd.Series((rows - schedule.warm_up) // schedule.interval, name="turn")
        return (
            errors.groupby(turn)
            .agg(lambda own: self._history.frame.score(own.to_numpy()))
            .reset_index()
        )

"""A saved forecaster, which carries on where its replay or its last update ended."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarm.algorithms import algorithm_from
from swarm.arrays import Floats, Ints, Params
from swarm.data.cells import is_numeric
from swarm.data.checks import check_filled
from swarm.data.features import Encoder
from swarm.data.options import OptionNeededError, advice_for
from swarm.data.prediction import Data, table_to_predict
from swarm.data.table import Table
from swarm.errors import require
from swarm.fingerprint import plain
from swarm.forecasting.clock import TimeParser
from swarm.forecasting.learning import Frame, Trees
from swarm.forecasting.schedule import Retuning, Schedule
from swarm.forecasting.series import Series, up_to_last_reading
from swarm.forecasting.walk_forward import WalkForward
from swarm.formats import write_json
from swarm.models.lightgbm import LightGBM
from swarm.optimize import execute
from swarm.plugins import is_reference
from swarm.search.chain import plan_of_link, solution_of
from swarm.search.plan import Plan, Stop
from swarm.space import Space

_LONG_GAP_INTERVALS = 4


@dataclass
class Forecaster:
    """A forecasting model, with the recent rows and the state that it needs to carry on.

    Attributes:
        clock: How to read the time of a row.
        encoder: The features, with the target first.
        walk_forward: The current trees, and the state of the re-tuning.
        series: The rows that forecasts and re-tunings still need.
        search: The settings of a re-tuning, in plain values.
        decimal: The decimal mark that the study was given.
    """

    clock: TimeParser
    encoder: Encoder
    walk_forward: WalkForward
    series: Series
    search: dict[str, Any]
    decimal: str | None = None

    @advice_for("python")
    def predict(self, data: Data, *, allow_empty: bool = False, **reading: Any) -> pd.DataFrame:
        """Forecast from each row with the model as it stands, which does not change.

        Args:
            data: A frame, a file or a folder. The remembered rows before these serve as their past.
            allow_empty: Go on although most columns that were full in the warm-up are empty.
            **reading: `encoding`, `decimal` and `day_first`, for files that leave them in doubt.

        Returns:
            For each row, its `time` and the `prediction` made then.

        Raises:
            InputError: If the data cannot be read, or lacks what the model needs.
        """
        table, stamps, times, values = self._read(data, **reading)
        if not allow_empty:
            check_filled(self.encoder, table, values, outages_are_usual=True)
        step = self.walk_forward.frame.step
        (earlier,) = np.nonzero(self.series.times < np.nanmin(times) - step / 2)
        past = self.series.between(0, self.series.first + earlier.max(initial=-1) + 1)
        series, at = past.extended(times, values, step)
        forecasts = self.walk_forward.forecast(series, past.end, series.end)
        return _table(stamps, at, forecasts, past.end)

    @advice_for("python")
    def update(
        self,
        data: Data,
        *,
        tracking: Any = None,
        long_gap: bool = False,
        allow_empty: bool = False,
        **reading: Any,
    ) -> pd.DataFrame:
        """Take in the rows that are new, and re-tune wherever that is due.

        Args:
            data: A frame, a file or a folder, with the new rows or the whole history.
            tracking: Where to record each re-tuning, as for `minimize`.
            long_gap: Accept a gap of over four intervals, which is otherwise a mistyped date.
            allow_empty: Go on although most columns that were full in the warm-up are empty.
            **reading: As for `predict`.

        Returns:
            The `time` and the `prediction` of each new step, once.

        Raises:
            InputError: As `predict` does, and at a long gap. The model is then unchanged.
        """
        table, stamps, times, values = self._read(data, **reading)
        walk_forward, start = self.walk_forward, self.series.end
        times = up_to_last_reading(times, values[:, 0])
        series, at = self.series.extended(times, values, walk_forward.frame.step)
        if not allow_empty:
            check_filled(self.encoder, table, values[at >= 0], outages_are_usual=True)
        steps = np.unique([start - 1, *at[at >= 0]])
        after_gaps = steps[1:][
            np.diff(steps) > _LONG_GAP_INTERVALS * walk_forward.schedule.interval
        ]
        if len(after_gaps) and not long_gap:
            jump = stamps[at == after_gaps[0]].iloc[0]
            raise OptionNeededError(f"{jump} lies far beyond the row before it", "long_gap")

        def tune(retuning: Retuning, turn: int, top: list[Params]) -> dict[str, Any]:
            plan = plan_of_link(self._plan(), turn, top)
            name = f"re-tuning of {self.encoder.names[0]}"
            (result,) = execute(retuning, plan, tracking=tracking, key=retuning.key, name=name)
            return solution_of(result)

        forecasts, _ = walk_forward.advance(series, start, tune)
        self.series = self._still_needed(series)
        return _table(stamps, at, forecasts, start)[(at >= 0) & ~pd.Series(at).duplicated()]

    def _still_needed(self, series: Series) -> Series:
        kept = self.walk_forward.schedule.kept(self.walk_forward.frame)
        return series.between(series.end - kept, series.end)

    def _plan(self) -> Plan:
        search = self.search
        require(not is_reference(search["algorithm"]["name"]), "a model cannot name code to run")
        return Plan(
            Space.from_settings(search["space"]).parameters,
            algorithm=algorithm_from(search["algorithm"]),
            stop=search["stop"] and Stop(**search["stop"]),
            **{name: search[name] for name in search.keys() - {"space", "algorithm", "stop"}},
        )

    def _read(
        self,
        data: Data,
        *,
        encoding: str | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
    ) -> tuple[Table, pd.Series, Floats, Floats]:
        """The table, its times as written and as numbers, and its encoded features."""
        table, values = table_to_predict(
            data, self.encoder, encoding=encoding, decimal=decimal or self.decimal
        )
        clock = self.clock if day_first is None else replace(self.clock, day_first=day_first)
        stamps, name = clock.stamps(table.frame), " ".join(clock.columns)
        require(stamps.count(), f"the time column {name!r} is empty")
        had = "dates" if self.walk_forward.frame.dated else "numbers"
        require(
            is_numeric(stamps) == (had == "numbers"),
            f"the time column {name!r} had {had} in training, unlike {stamps.dropna().iloc[0]}",
        )
        return table, stamps, clock.times(table.frame, self.series, values), values

    def save(self, folder: Path) -> None:
        """Write the model to `folder` as one file: a kill leaves the old state or the new."""
        walk_forward, trees = self.walk_forward, self.walk_forward.trees
        series = self._still_needed(self.series)
        booster = trees.booster.model_to_string() if trees and trees.booster else None
        state = vars(walk_forward) | {
            "frame": vars(walk_forward.frame),
            "schedule": vars(walk_forward.schedule),
        }
        state["trees"] = trees and {"lags": trees.lags, "booster": booster}
        about = {name: getattr(self, name) for name in ("encoder", "search", "decimal")}
        about |= {"clock": vars(self.clock), "walker": state, "series": series._asdict()}
        write_json(folder / "model.json", plain(about) | {"task": "rolling"}, "model")

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> "Forecaster":
        """The forecaster in the content of a model.json, of any version."""
        lightgbm = LightGBM.module()
        state, series = dict(stored["walker"]), stored["series"]
        state |= {"frame": Frame(**state["frame"]), "schedule": Schedule(**state["schedule"])}
        trees = Trees(**state["trees"])
        state["trees"] = replace(
            trees, booster=trees.booster and lightgbm.Booster(model_str=trees.booster)
        )
        return cls(
            TimeParser(**stored["clock"]),
            Encoder.from_json(stored["encoder"]),
            WalkForward(**state),
            Series(
                series["first"], *(np.array(series[name], float) for name in ("times", "values"))
            ),
            stored["search"],
            stored["decimal"],
        )


def _table(stamps: pd.Series, at: Ints, forecasts: Floats, start: int) -> pd.DataFrame:
    made = np.append(forecasts, np.nan)[np.where(at >= 0, at - start, -1)]
    return pd.DataFrame({"prediction": made, "time": stamps})

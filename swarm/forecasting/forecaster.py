"""A saved forecaster, which carries on where its replay or its last update ended."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarm.algorithms import algorithm_from
from swarm.arrays import Floats, Ints, Params
from swarm.data.features import Encoder
from swarm.data.prediction import table_to_predict
from swarm.errors import InputError
from swarm.fingerprint import plain
from swarm.forecasting.learning import Frame, Trees
from swarm.forecasting.schedule import Retuning, Schedule
from swarm.forecasting.series import Clock, Series, up_to_last_reading
from swarm.forecasting.walk_forward import WalkForward
from swarm.formats import write_json
from swarm.optimize import execute
from swarm.search.chain import plan_of_link, solution_of
from swarm.search.plan import Plan, Stop
from swarm.space import Space

Data = pd.DataFrame | str | os.PathLike[str]
_LONG_GAP = 4  # In intervals.


@dataclass
class Forecaster:
    """`encoder` has the target first. `search` describes a re-tuning in plain values."""

    clock: Clock
    encoder: Encoder
    walk_forward: WalkForward
    series: Series
    search: dict[str, Any]
    decimal: str | None = None

    def predict(self, data: Data, **reading: Any) -> pd.DataFrame:
        """For each row, the forecast made at that row by the model as it stands.

        The remembered rows before these serve as their past.
        """
        stamps, times, values = self._read(data, reading)
        (earlier,) = np.nonzero(
            self.series.times < np.nanmin(times) - self.walk_forward.frame.step / 2
        )
        past = self.series.between(0, self.series.first + earlier.max(initial=-1) + 1)
        series, at = past.extended(times, values, self.walk_forward.frame.step)
        return _table(
            stamps, at, self.walk_forward.forecast(series, past.end, series.end), past.end
        )

    def update(
        self, data: Data, *, tracking: Any = None, long_gap: bool = False, **reading: Any
    ) -> pd.DataFrame:
        """Take in the rows that are new, re-tune wherever that is due, and give their forecasts.

        A gap of over four intervals is taken for a mistyped date, unless `long_gap` allows it.
        """
        stamps, times, values = self._read(data, reading)
        walk_forward, start = self.walk_forward, self.series.end
        times = up_to_last_reading(times, values[:, 0])
        series, at = self.series.extended(times, values, walk_forward.frame.step)
        steps = np.unique([start - 1, *at[at >= 0]])
        after_gaps = steps[1:][np.diff(steps) > _LONG_GAP * walk_forward.schedule.interval]
        if len(after_gaps) and not long_gap:
            raise InputError(
                f"{stamps[at == after_gaps[0]].iloc[0]} lies far beyond the row before it; if that"
                " is no mistake, pass --long-gap"
            )

        def tune(retuning: Retuning, turn: int, top: list[Params]) -> dict[str, Any]:
            plan = plan_of_link(self._plan(), turn, top)
            name = f"re-tuning of {self.encoder.names[0]}"
            (result,) = execute(retuning, plan, tracking=tracking, key=retuning.key, name=name)
            return solution_of(result)

        forecasts, _ = walk_forward.advance(series, start, tune)
        self.series = self._still_needed(series)
        return _table(stamps, at, forecasts, start)[at >= 0]

    def _still_needed(self, series: Series) -> Series:
        kept = self.walk_forward.schedule.kept(self.walk_forward.frame)
        return series.between(series.end - kept, series.end)

    def _plan(self) -> Plan:
        search = self.search
        return Plan(
            Space.from_settings(search["space"]).parameters,
            algorithm=algorithm_from(search["algorithm"]),
            stop=search["stop"] and Stop(**search["stop"]),
            **{name: search[name] for name in search.keys() - {"space", "algorithm", "stop"}},
        )

    def _read(self, data: Data, reading: dict[str, Any]) -> tuple[pd.Series, Floats, Floats]:
        reading["decimal"] = reading.get("decimal") or self.decimal
        table, values = table_to_predict(data, self.encoder, **reading)
        return (
            self.clock.stamps(table.frame),
            self.clock.times(table.frame, self.series, values),
            values,
        )

    def save(self, folder: Path) -> None:
        """As one file, so that a kill leaves the old state or the new."""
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
        import lightgbm

        state, series = dict(stored["walker"]), stored["series"]
        state |= {"frame": Frame(**state["frame"]), "schedule": Schedule(**state["schedule"])}
        trees = Trees(**state["trees"])
        state["trees"] = replace(
            trees, booster=trees.booster and lightgbm.Booster(model_str=trees.booster)
        )
        return cls(
            Clock(**stored["clock"]),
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

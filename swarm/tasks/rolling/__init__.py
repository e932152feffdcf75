"""Walking forward through a time series, with a forecaster that a swarm keeps re-tuning."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from swarm.data import sources
from swarm.errors import require
from swarm.findings import Findings
from swarm.fingerprint import fingerprint
from swarm.forecasting.forecaster import Forecaster
from swarm.forecasting.learning import OWN_PARAMS
from swarm.plugins import plugin_names
from swarm.search.plan import Plan
from swarm.search.summary import Summary
from swarm.tasks import Case, Folders, Task, load_model
from swarm.tasks._tables import TableTask
from swarm.tasks.boosting.boosters import LIBRARIES
from swarm.tasks.rolling.history import History, read_history
from swarm.tasks.rolling.replay import Retunings, Scorer, Solutions, replay
from swarm.tasks.rolling.settings import RollingSettings, SeriesSettings
from swarm.validation import validated
from swarm.workers import Workers

WARM = "warm starts"
_COLD = {"cold": ("cold starts", 1), "cold_x3": ("cold starts, 3 times the budget", 3)}


class Rolling(TableTask):
    usual_budget = 12
    usual_repeats = 1
    usual_baselines = ("persistence", "once", "refit", "cold")
    own_baselines = ("persistence", "once", "refit", *_COLD)
    data: SeriesSettings

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        self.settings = validated(RollingSettings, settings, "task")
        self.data = validated(SeriesSettings, {**data, "kind": "numbers"}, "data")
        require(
            not self.data.test_path, "task=rolling tests on each later row; drop data.test_path"
        )
        require(not self.data.group, "task=rolling takes one series; drop data.group")

    def prepare(self, folders: Folders) -> Findings:
        names = {*self.settings.searched, *self.settings.fixed} - {*OWN_PARAMS}
        LIBRARIES["lightgbm"](0, [], threads=1).check_names(sorted(names))
        history, notes = read_history(self.data, self.settings)
        require(len(Scorer(history)), "no reading after the warm-up has another a horizon later")
        return history.findings(notes)

    def _history(self, folders: Folders) -> History:
        stored = Findings.load(folders.data)
        return History.of(stored.facts, stored.tables["series"])

    def cases(self, folders: Folders) -> list[Case]:
        history, measure = self._history(folders), f"validation {self.settings.metric}"
        plan, key = Plan(self.settings.searched), fingerprint([history.series, history.frame])
        return [
            Case(WARM, Retunings(history, True), plan, key, measure),
            *(
                Case(name, Retunings(history, False, effort), plan, key, measure, {}, False, serves)
                for serves, (name, effort) in _COLD.items()
            ),
        ]

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> Findings:
        history, first = self._history(folders), searches[0]
        scorer, entries = Scorer(history), _entries(searches, baselines)
        replays = workers.map(partial(replay, history), [(own,) for _, own in entries])
        forecasts, decisions, walker = replays[0]
        results = [
            (labels, made) for (labels, _), (made, _, _) in zip(entries, replays, strict=True)
        ]
        results += [({"method": "persistence"}, scorer.now)] * ("persistence" in baselines)
        search = _as_search(first) | {"space": self.settings.entries}
        parts = (history.clock, history.encoder, walker, history.series, search, self.data.decimal)
        if not _was_updated(folders.model, history):
            Forecaster(*parts).save(folders.model)
        table = pd.DataFrame(
            {"time": history.stamps, "prediction": forecasts, "actual": scorer.truth}
        )
        table = table[history.schedule.warm_up :].dropna(subset="time")
        turns = pd.DataFrame(decisions)
        origins = [history.schedule.origin(turn) for turn in turns["turn"]]
        turns.insert(1, "time", history.stamps.bfill()[origins].to_numpy())
        tables = {
            "forecasts": table,
            "retunings": turns,
            "scores": pd.DataFrame(
                labels | scorer.overall(made) for labels, made in results
            ).assign(case="all"),
            "errors": pd.concat(
                scorer.by_turn(made).assign(method=labels["method"]) for labels, made in results
            ),
        }
        test, metric = scorer.overall(forecasts), self.settings.metric
        metrics = {"best_params": walker.params, "test": test, "retunings": len(turns)}
        metrics["changes"] = int(turns["changed"][1:].sum())
        headline = (
            f"{metric} {test[metric]:.4g}, with a skill of {test['skill']:.1%} over persistence"
        )
        facts = {"metrics": metrics, "headline": headline, "metric": metric, "space": first.space}
        return Findings(facts | {"exports": ["forecasts", "retunings"]}, tables)

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> Forecaster:
        return Forecaster.load(stored)


def _was_updated(folder: Path, history: History) -> bool:
    """Whether the saved model has since taken in rows, which running the study again must keep."""
    saved = load_model(folder) if (folder / "model.json").exists() else None
    return isinstance(saved, Forecaster) and saved.series.end > history.series.end


def _entries(
    searches: Sequence[Summary], baselines: Sequence[str]
) -> list[tuple[dict[str, Any], Solutions]]:
    """Each method's labels, and what it is told at each turn."""
    first = searches[0]
    entries: list[tuple[dict[str, Any], Solutions]] = [
        (
            {"method": s.case if s.algorithm == first.algorithm else s.algorithm, "seed": s.seed},
            s.solutions,
        )
        for s in searches
    ]
    for s in (s for s in searches if (s.case, s.algorithm) == (WARM, first.algorithm)):
        if "refit" in baselines:
            entries.append(
                ({"method": "refitted", "seed": s.seed}, s.solutions[:1] * len(s.solutions))
            )
        if "once" in baselines:
            entries.append(({"method": "tuned once", "seed": s.seed}, s.solutions[:1]))
    return entries


def _as_search(summary: Summary) -> dict[str, Any]:
    """A summary names each dataclass by its `type`: the class's name in lower case."""
    algorithm, stop = (dict(summary.settings[name] or {}) for name in ("algorithm", "stop"))
    names = {name.replace("_", ""): name for name in plugin_names("algorithm")}
    algorithm["name"] = names[algorithm.pop("type")]
    stop.pop("type", None)
    return {
        "algorithm": algorithm,
        "stop": stop or None,
        "budget": summary.budget,
        "seed": summary.seed,
    }

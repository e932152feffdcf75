"""Walking forward through a time series, with a forecaster that a swarm keeps re-tuning."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from swarm.algorithms import algorithm_named
from swarm.errors import require
from swarm.fingerprint import fingerprint
from swarm.forecasting.forecaster import Forecaster
from swarm.forecasting.learning import Lagged
from swarm.optimize.cases import ChainCase
from swarm.plugins import plugin_names
from swarm.search.plan import Plan
from swarm.search.summary import Summary
from swarm.space import Space
from swarm.tasks import Case, Folders, load_model
from swarm.tasks._tables import TableTask
from swarm.tasks.rolling import evaluation
from swarm.tasks.rolling.findings import RollingResult, SeriesFindings
from swarm.tasks.rolling.history import SeriesHistory, read_history
from swarm.tasks.rolling.replay import WARM, ForecastScorer, RetuningChain
from swarm.tasks.rolling.settings import RollingSettings, SeriesSettings
from swarm.validation import validated
from swarm.workers import Workers

_COLD = {"cold": ("cold starts", 1), "cold_x3": ("cold starts, 3 times the budget", 3)}

_log = logging.getLogger(__name__)


class Rolling(TableTask):
    """`task=rolling`: a replay of a series, with a search at each re-tuning."""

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

    def prepare(self, folders: Folders) -> SeriesFindings:
        history, notes = read_history(self.data, self.settings)
        require(
            len(ForecastScorer(history)), "no reading after the warm-up has another a horizon later"
        )
        Lagged(history.series, history.frame).check(Space(self.settings.searched).nearest({}))
        return history.findings(notes)

    def _history(self, folders: Folders) -> SeriesHistory:
        return SeriesHistory.of(SeriesFindings.load(folders.data))

    def cases(self, folders: Folders) -> list[Case]:
        history, measure = self._history(folders), f"validation {self.settings.metric}"
        plan, key = Plan(self.settings.searched), fingerprint([history.series, history.frame])
        cases: list[Case] = [ChainCase(WARM, RetuningChain(history, warm=True), plan, key, measure)]
        for baseline, (name, effort) in _COLD.items():
            cold = RetuningChain(history, warm=False, effort=effort)
            cases.append(
                ChainCase(name, cold, plan, key, measure, has_baselines=False, serves=baseline)
            )
        return cases

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> RollingResult:
        history = self._history(folders)
        walk_forward, findings = evaluation.evaluate(history, searches, baselines, workers)
        if not _was_updated(folders.model, history):
            search = _as_search(searches[0]) | {"space": self.settings.entries}
            model = Forecaster(history.clock, history.encoder, walk_forward, history.series, search)
            self.save_model(model, folders)
        return findings

    @staticmethod
    def load_model(folder: Path, stored: Mapping[str, Any]) -> Forecaster:
        return Forecaster.load(stored)


def _was_updated(folder: Path, history: SeriesHistory) -> bool:
    """Whether the saved model has since taken in rows, which running the study again must keep."""
    saved = load_model(folder) if (folder / "model.json").exists() else None
    return isinstance(saved, Forecaster) and saved.series.end > history.series.end


def _as_search(summary: Summary) -> dict[str, Any]:
    """A summary names each dataclass by its `type`: the class's name in lower case."""
    settings = summary.settings
    algorithm, stop = (dict(settings[name] or {}) for name in ("algorithm", "stop"))
    names = {algorithm_named(name).__name__.lower(): name for name in plugin_names("algorithm")}
    algorithm["name"] = names.get(algorithm.pop("type"))
    if not algorithm["name"]:
        _log.warning("A model never runs a file, so swarm update will re-tune with auto.")
        algorithm = {"name": "auto"}
    stop.pop("type", None)
    plain = {n: settings[n] for n in settings if n in ("budget", "seed", "in_flight", "timeout")}
    return {"algorithm": algorithm, "stop": stop or None, **plain}

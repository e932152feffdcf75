"""Replaying each search's re-tunings and each baseline, and scoring their forecasts."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from swarm.forecasting.walk_forward import WalkForward
from swarm.search.summary import Summary
from swarm.tasks.rolling.findings import RollingMetrics, RollingResult
from swarm.tasks.rolling.history import SeriesHistory
from swarm.tasks.rolling.replay import WARM, ForecastScorer, Solutions, replay
from swarm.workers import Workers

Labels = dict[str, Any]


def evaluate(
    history: SeriesHistory, searches: Sequence[Summary], baselines: Sequence[str], workers: Workers
) -> tuple[WalkForward, RollingResult]:
    """Return the state in which the first search's replay ends, and the findings."""
    scorer, entries = ForecastScorer(history), _entries(searches, baselines)
    replays = workers.map(partial(replay, history), [(solutions,) for _, solutions in entries])
    methods = [(labels, own.forecasts) for (labels, _), own in zip(entries, replays, strict=True)]
    if "persistence" in baselines:
        methods.append(({"method": "persistence"}, scorer.now))
    forecasts, decisions, walk_forward = replays[0]
    table = pd.DataFrame({"time": history.stamps, "prediction": forecasts, "actual": scorer.truth})
    turns = _retunings(history, decisions)
    scores = pd.DataFrame(labels | scorer.overall(made) for labels, made in methods)
    errors = (scorer.by_turn(made).assign(method=labels["method"]) for labels, made in methods)
    test, metric = scorer.overall(forecasts), history.frame.metric
    changes = int(turns["changed"][1:].sum())
    return walk_forward, RollingResult(
        metrics=RollingMetrics(
            best_params=walk_forward.params or {}, test=test, retunings=len(turns), changes=changes
        ),
        metric=metric,
        space=searches[0].space,
        exports=["forecasts", "retunings"],
        forecasts=table[history.schedule.warm_up :].dropna(subset="time"),
        retunings=turns,
        scores=scores.assign(case="all"),
        errors=pd.concat(errors),
    )


def _entries(
    searches: Sequence[Summary], baselines: Sequence[str]
) -> list[tuple[Labels, Solutions]]:
    """Each method's labels, and what it is told at each turn."""
    own = searches[0].algorithm
    entries: list[tuple[Labels, Solutions]] = [
        ({"method": s.case if s.algorithm == own else s.algorithm, "seed": s.seed}, s.solutions)
        for s in searches
    ]
    for search in (s for s in searches if (s.case, s.algorithm) == (WARM, own)):
        first, turns = search.solutions[:1], len(search.solutions)
        if "refit" in baselines:
            entries.append(({"method": "refitted", "seed": search.seed}, first * turns))
        if "once" in baselines:
            entries.append(({"method": "tuned once", "seed": search.seed}, first))
    return entries


def _retunings(history: SeriesHistory, decisions: list[dict[str, Any]]) -> pd.DataFrame:
    turns = pd.DataFrame(decisions)
    origins = [history.schedule.origin(turn) for turn in turns["turn"]]
    turns.insert(1, "time", history.stamps.bfill()[origins].to_numpy())
    return turns

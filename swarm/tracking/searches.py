"""One MLflow run a search: step metrics as it goes, its winner, and its table as an artifact."""

import logging
import math
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from swarm.errors import TrackingError
from swarm.formats import VERSIONS, read_json, write_json
from swarm.search.base import BaseSearch
from swarm.search.callbacks import Callback
from swarm.search.history import history_table
from swarm.search.summary import Run, Summary, summarise, table_of
from swarm.tracking import Tracking, progress
from swarm.tracking.backlog import BACKLOG
from swarm.tracking.bulk import MetricPoint
from swarm.tracking.evaluations import WRITTEN, EvaluationRuns
from swarm.tracking.failures import OutageError
from swarm.tracking.privacy import shared_evaluations, shared_summary
from swarm.tracking.store import (
    DATA_FINGERPRINT,
    DESCRIPTION,
    IDENTITY,
    KIND,
    UPLOAD,
    Store,
    TrackedRun,
    patiently,
    reaching,
)

DETAILED_STEPS = 2000  # A step metric costs a thousand times what a Parquet cell does.
MAX_WINNER_PARAMS = 200  # A longer list would bury the run's other params.
_FORMAT = "swarm.format"  # The version of a run's params and metrics. Runs of version 1 lack it.
_FLUSH_SECONDS = 3.0  # From one write to the next, while a search runs.
_USUAL_FLUSH_SECONDS = (
    0.06  # After a slower write the pause grows, so writing takes 2% of the time.
)
_log = logging.getLogger(__name__)


class SearchRun:
    """A search's MLflow run. It logs nothing if the store already holds the search.

    Args:
        store: Where the run goes.
        summary: The search, which need not have begun.
        identity: What the store knows it by.
    """

    def __init__(self, store: Store, summary: Summary, identity: str) -> None:
        self.store, self._whole_summary = store, summary
        self._summary = summary = summary if store.upload == "all" else shared_summary(summary)
        params = {
            "case": summary.case,
            "algorithm": summary.algorithm,
            "seed": summary.seed,
            "budget": summary.budget,
            "search": summary.settings | {"space": summary.space},
        }
        tags = {KIND: "search", DATA_FINGERPRINT: summary.case_key, _FORMAT: _current_format()}
        self.run_id = store.start(summary.name, identity, params, tags)
        self.evaluation_runs = EvaluationRuns(store, self.run_id or "", summary, identity)
        self._logged_rows = self._logged_entries = 0
        self._best_loss = math.inf
        self._steps_of_best: set[int] = set()

    def follow(self, search: BaseSearch) -> None:
        """Log the evaluations that are new."""
        entries = search.archive.entries[self._logged_entries :]
        if not (self.run_id and entries):
            return
        rows = history_table(search.plan, search.archive, entries)
        rows.index += self._logged_rows
        if self.store.upload != "all":
            rows = shared_evaluations(self._whole_summary, rows)
        points, are_gains = self._detailed_points(rows), np.zeros(len(rows), dtype=bool)
        if progress.is_known_at_once(self._summary):
            losses = Run(self._summary, rows).values[:, 0]
            best = np.minimum.accumulate(np.append(self._best_loss, losses))
            self._best_loss, are_gains = best[-1], best[1:] < best[:-1]
            is_step = rows.index % progress.step_size(self._summary, self._summary.budget) == 0
            steps = rows.index.to_numpy()[is_step]
            points += progress.points_of(steps, self._summary.signs * best[1:][is_step])
            self._steps_of_best.update(steps.tolist())
        self.store.log_metrics(self.run_id, points)
        self._logged_rows += len(rows)
        self._logged_entries += len(entries)
        self.evaluation_runs.follow(rows, are_gains)

    def finish(self, summary: Summary, table: pd.DataFrame, status: str = "FINISHED") -> None:
        """Log the rest of the search's `table` and its result, and end the run with `status`."""
        if not self.run_id:
            return
        if self.store.upload != "all":
            summary, table = shared_summary(summary), shared_evaluations(summary, table)
        run = Run(summary, table)
        points = self._detailed_points(table.iloc[self._logged_rows :]) + _totals(run)
        # A study measures its fronts against one another, once it has them all.
        if len(summary.value_names) == 1 or not self.store.tracking.is_of_study:
            points += [p for p in progress.best_points(run) if p.step not in self._steps_of_best]
        self.store.log_metrics(self.run_id, points)
        self.store.log_params(self.run_id, _winner(summary))
        with self.store.uploading(self.run_id) as folder:
            table.to_parquet(folder / "evaluations.parquet")
            write_json(folder / "searches.json", {"searches": [asdict(summary)]}, "searches")
        self.evaluation_runs.finish(run)
        self.store.client.set_terminated(self.run_id, status)

    def _detailed_points(self, rows: pd.DataFrame) -> list[MetricPoint]:
        # The steps of a batch mix its problems, so a sample says as much.
        most = DETAILED_STEPS // (10 if self._summary.settings["problems"] else 1)
        detailed = rows[rows.index < most]
        return [
            point
            for name in detailed.columns.intersection(["value", "seconds"])
            for point in progress.points_of(
                detailed.index.to_numpy(), detailed[name].to_numpy(float), name
            )
        ]


def _totals(run: Run) -> list[MetricPoint]:
    summary = run.summary
    totals = {
        "evaluations": len(run.table),
        "failures": (run.table["status"] == "failed").sum(),
        "best_value": summary.best_value,
        "standard_error": summary.standard_error or None,
        "front_size": len(summary.front) or None,
    }
    return [MetricPoint(key, float(total)) for key, total in totals.items() if total is not None]


def _winner(summary: Summary) -> dict[str, Any]:
    """The params `best.<name>`. A front or a batch has many winners, and so a list for each."""
    if summary.front:
        columns = {name: entry["column"] for name, entry in summary.space.items()}
        winners = [{name: point[own] for name, own in columns.items()} for point in summary.front]
    else:
        winners = [solution["params"] if solution else {} for solution in summary.solutions]
        winners += [summary.best_params] if summary.best_params else []
    names = [name for name in summary.space if any(name in winner for winner in winners)]
    return {
        f"best.{name}": [own.get(name) for own in winners] if len(winners) > 1 else winners[0][name]
        for name in names[:MAX_WINNER_PARAMS]
    }


class Recorder(Callback):
    """Keeps a running search on record in MLflow, however it ends.

    A store that fails never stops the search. Its run is written anew once the store is back.
    """

    def __init__(self, tracking: Tracking) -> None:
        self._tracking = tracking
        self._run: SearchRun | None = None
        self._due, self._has_warned = -math.inf, False

    def on_start(self, search: BaseSearch) -> None:
        self._opening = summarise(search.results(), self._tracking.labels)
        self._identity = self._opening.identity or uuid.uuid4().hex
        if not self._tracking.address.startswith("http"):
            Store(self._tracking)  # Anything but a server is refused at once if it will not open.
        self.on_generation(search)

    def on_generation(self, search: BaseSearch) -> None:
        """Log what is new, if that was not done a moment ago."""
        if (started := time.monotonic()) < self._due:
            return
        try:
            with reaching(self._tracking), self._current() as run:
                run.follow(search)
            spent = 0 if self._due == -math.inf else time.monotonic() - started  # Opening aside.
            self._due = time.monotonic() + _FLUSH_SECONDS * max(1, spent / _USUAL_FLUSH_SECONDS)
        except TrackingError as error:
            if self._due == -math.inf and not isinstance(error, OutageError):
                raise  # A refusal comes before the search, and no wait would end it.
            if not self._has_warned:
                _log.warning("The search goes on, but %s", error)
            self._has_warned = True
            self._due = time.monotonic() + 10 * max(_FLUSH_SECONDS, time.monotonic() - started)

    def on_end(self, search: BaseSearch, error: BaseException | None) -> None:
        """Complete the run. Only a finished one stays when the search is taken up again."""
        status = "FINISHED" if search.done else "SCHEDULED"
        if error:
            status = "KILLED" if type(error) is KeyboardInterrupt else "FAILED"
        results = search.results()
        summary = summarise(results, self._tracking.labels)

        def finish() -> None:
            if summary.identity and summary.identity != self._identity:
                # It has ended otherwise than last time. That run stays, and this is another.
                if self._run and self._run.run_id:
                    self._run.evaluation_runs.delete()
                    self._run.store.client.delete_run(self._run.run_id)
                self._run, self._identity = None, summary.identity
            with self._current() as run:
                run.finish(summary, table_of(results, summary.name), status)

        try:
            patiently(replace(self._tracking, patience=0) if error else self._tracking, finish)
        except TrackingError as outage:
            _log.warning("%s is not on record yet: %s", summary.name, outage)
        finally:
            if not self._tracking.is_of_study:
                BACKLOG.finish(0 if error else None)

    @contextmanager
    def _current(self) -> Iterator[SearchRun]:
        """After a failure nobody knows what the store received, so the run is replaced."""
        run, self._run = self._run, None
        if not run or run.store.was_replaced:
            run = SearchRun(Store(self._tracking), self._opening, self._identity)
        try:
            yield run
        except BaseException:
            run.evaluation_runs.stop()  # Its successor writes those that are lacking.
            raise
        self._run = run


def load_search(store: Store, run: TrackedRun) -> tuple[Summary, pd.DataFrame]:
    """Return the summary and the evaluations that a search's finished `run` holds."""
    with store.downloaded(run) as folder:
        (stored,) = read_json(folder / "searches.json", "searches")["searches"]
        return Summary(**stored), pd.read_parquet(folder / "evaluations.parquet")


def is_up_to_date(tracked: TrackedRun, wanted: int = 0) -> bool:
    """Whether a search's finished run is complete, with runs for the `wanted` evaluations too."""
    written = int(tracked.data.tags.get(WRITTEN, -1))
    return written >= min(wanted, int(tracked.data.metrics["evaluations"]))


def bring_up_to_date(store: Store, tracked: TrackedRun) -> None:
    """Give a search's finished run the evaluations' runs that it lacks.

    One of version 1 also gains its winner, and `best` at every step. No evaluation is changed.
    """
    run, run_id, tags = Run(*load_search(store, tracked)), tracked.info.run_id, tracked.data.tags
    if _FORMAT not in tags:
        store.log_params(run_id, _winner(run.summary))
        store.log_metrics(run_id, [p for p in _totals(run) if p.key not in tracked.data.metrics])
        # A server can only add steps, so there the earlier ones must lie on the same curve.
        can_be_replaced = store.tracking.database or progress.is_known_at_once(run.summary)
        if can_be_replaced and len(run.summary.value_names) == 1:
            store.replace_metric(tracked, progress.BEST, progress.best_points(run))
        store.client.set_tag(run_id, _FORMAT, _current_format())
    identity, description = tags[IDENTITY] or run_id, tags.get(DESCRIPTION, "")
    upload = tags.get(UPLOAD, "all")
    EvaluationRuns(store, run_id, run.summary, identity, description, upload).finish(run)


def _current_format() -> str:
    return str(VERSIONS["search_run"])

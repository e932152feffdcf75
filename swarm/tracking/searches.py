"""One MLflow run a search: step metrics as it goes, and the whole table as an artifact."""

import logging
import math
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from swarm.errors import TrackingError
from swarm.formats import read_json, write_json
from swarm.search.base import BaseSearch
from swarm.search.callbacks import Callback
from swarm.search.history import history_table
from swarm.search.summary import Summary, summarise, table_of
from swarm.tracking import Tracking
from swarm.tracking.failures import OutageError
from swarm.tracking.privacy import shared_evaluations, shared_summary
from swarm.tracking.store import Store, patiently, reaching, safe_keys

if TYPE_CHECKING:
    from mlflow.entities import Run

# A step metric costs ten thousand times what a Parquet cell does.
DETAILED_STEPS = 2000
DETAILED_PARAMETERS = 24
_FLUSH_SECONDS = 3.0
_MAX_IMPROVEMENTS_A_FLUSH = 200
_log = logging.getLogger(__name__)


class SearchRun:
    """A search's MLflow run. It logs nothing if the store already holds the search."""

    def __init__(self, store: Store, summary: Summary, identity: str) -> None:
        self.store = store
        summary = summary if store.upload == "all" else shared_summary(summary)
        params = {
            "case": summary.case,
            "algorithm": summary.algorithm,
            "seed": summary.seed,
            "budget": summary.budget,
            "search": summary.settings | {"space": summary.space},
        }
        self.run_id = store.start(summary.name, "search", identity, params, summary.case_key)
        columns = [entry["column"] for entry in summary.space.values()][:DETAILED_PARAMETERS]
        keys = {name: f"param.{key}" for name, key in safe_keys(columns).items()}
        own = [*summary.value_names, "seconds"]
        self._keys = safe_keys(own) | keys
        # The steps of a batch mix its problems, so a sample says as much.
        self._detailed = DETAILED_STEPS // (10 if summary.settings["problems"] else 1)
        self._logged_rows = self._logged_entries = 0
        self._best, self._generation, self._sign = math.inf, -1, summary.signs.item(0)

    def follow(self, search: BaseSearch) -> None:
        """Log what is new."""
        if self.run_id:
            entries = search.archive.entries[self._logged_entries :]
            self._logged_entries += len(entries)
            self._log_steps(history_table(search.plan, search.archive, entries))

    def finish(self, summary: Summary, table: pd.DataFrame, status: str = "FINISHED") -> None:
        if not self.run_id:
            return
        if self.store.upload != "all":
            summary, table = shared_summary(summary), shared_evaluations(summary, table)
        self._log_steps(table.iloc[self._logged_rows :])
        totals: dict[str, float] = {
            "evaluations": len(table),
            "failures": (table["status"] == "failed").sum(),
        }
        if summary.best_value is not None:
            totals |= {"best": self._sign * self._best, "best_value": summary.best_value}
        last = max(len(table) - 1, 0)
        self.store.log_metrics(self.run_id, [(k, float(v), last) for k, v in totals.items()])
        with self.store.uploading(self.run_id) as folder:
            table.to_parquet(folder / "evaluations.parquet")
            write_json(folder / "searches.json", {"searches": [asdict(summary)]}, "searches")
        self.store.client.set_terminated(self.run_id, status)

    def _log_steps(self, rows: pd.DataFrame) -> None:
        assert self.run_id
        first, self._logged_rows = self._logged_rows, self._logged_rows + len(rows)
        detailed = rows.iloc[: max(self._detailed - first, 0)]
        metrics = [
            (key, value, step)
            for name, key in self._keys.items()
            if name in detailed and pd.api.types.is_numeric_dtype(detailed[name])
            for step, value in enumerate(detailed[name].astype(float).tolist(), first)
            if not math.isnan(value)
        ]
        # These are logged only at the steps where there is something to say.
        sparse = detailed[["generation", "status", "violation"]].itertuples(index=False)
        for step, (generation, status, violation) in enumerate(sparse, first):
            metrics += [("generation", generation, step)] if generation > self._generation else []
            metrics += [(status, 1.0, step)] if status != "ok" else []
            metrics += [("violation", violation, step)] if violation else []
            self._generation = generation
        if "value" in rows and len(rows):
            values = self._sign * rows["value"].where(rows["violation"] == 0).to_numpy(float)
            best = np.fmin.accumulate(np.append(self._best, values))
            gains = np.flatnonzero(best[1:] < best[:-1])
            gains = gains[:: 1 + len(gains) // _MAX_IMPROVEMENTS_A_FLUSH].tolist()
            metrics += [("best", self._sign * best[gain + 1], first + gain) for gain in gains]
            self._best = float(best[-1])
        self.store.log_metrics(self.run_id, metrics)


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
            self._due = time.monotonic() + _FLUSH_SECONDS
        except TrackingError as error:
            if self._due == -math.inf and not isinstance(error, OutageError):
                raise  # A refusal comes before the search, and no wait would end it.
            if not self._has_warned:
                _log.warning("The search goes on, but %s", error)
            self._has_warned = True
            self._due = time.monotonic() + 10 * max(_FLUSH_SECONDS, time.monotonic() - started)

    def on_end(self, search: BaseSearch, error: BaseException | None) -> None:
        status = "KILLED" if type(error) is KeyboardInterrupt else "FAILED" if error else "FINISHED"
        results = search.results()
        summary = summarise(results, self._tracking.labels)

        def finish() -> None:
            if summary.identity and summary.identity != self._identity:
                # It has ended otherwise than last time. That run stays, and this is another.
                if self._run and self._run.run_id:
                    self._run.store.client.delete_run(self._run.run_id)
                self._run, self._identity = None, summary.identity
            with self._current() as run:
                run.finish(summary, table_of(results, summary.name), status)

        try:
            patiently(replace(self._tracking, patience=0) if error else self._tracking, finish)
        except TrackingError as outage:
            _log.warning("%s is not on record yet: %s", summary.name, outage)

    @contextmanager
    def _current(self) -> Iterator[SearchRun]:
        """After a failure nobody knows what the store received, so the run is replaced."""
        run, self._run = self._run, None
        if not run or run.store.was_replaced:
            run = SearchRun(Store(self._tracking), self._opening, self._identity)
        yield run
        self._run = run


def load_search(store: Store, run: "Run") -> tuple[Summary, pd.DataFrame]:
    with store.downloaded(run) as folder:
        (stored,) = read_json(folder / "searches.json", "searches")["searches"]
        return Summary(**stored), pd.read_parquet(folder / "evaluations.parquet")

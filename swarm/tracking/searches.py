"""One MLflow run a search: step metrics as it goes, and the whole table as an artifact."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from swarm.formats import read_json, write_json
from swarm.search.history import history_table
from swarm.search.loop import Search
from swarm.search.summary import Summary, summarise, table_of
from swarm.tracking import Tracking
from swarm.tracking.store import Store, safe_keys

if TYPE_CHECKING:
    from mlflow.entities import Run

# A step metric costs ten thousand times what a Parquet cell does.
DETAILED_STEPS = 2000
DETAILED_PARAMETERS = 24
_FLUSH_SECONDS = 3.0
_MAX_IMPROVEMENTS_A_FLUSH = 200


class SearchRun:
    """Logs nothing if the store already holds the search."""

    def __init__(self, store: Store, summary: Summary) -> None:
        self._store = store
        params = {
            "case": summary.case,
            "algorithm": summary.algorithm,
            "seed": summary.seed,
            "budget": summary.budget,
            "search": summary.settings | {"space": summary.space},
        }
        self.run_id = store.start(
            summary.name, "search", summary.identity, params, summary.case_key
        )
        columns = [entry["column"] for entry in summary.space.values()][:DETAILED_PARAMETERS]
        keys = {name: f"param.{key}" for name, key in safe_keys(columns).items()}
        own = [*summary.value_names, "seconds"]
        self._keys = safe_keys(own) | keys
        # The steps of a batch mix its problems, so a sample says as much.
        self._detailed = DETAILED_STEPS // (10 if summary.settings["problems"] else 1)
        self._logged_rows = self._logged_entries = 0
        self._best, self._generation = math.inf, -1
        self._flushed_at = time.monotonic()

    def follow(self, search: Search) -> None:
        """Log what is new, if that was not done a moment ago."""
        if self.run_id and time.monotonic() - self._flushed_at > _FLUSH_SECONDS:
            entries = search.ledger.entries[self._logged_entries :]
            self._logged_entries += len(entries)
            self._log_steps(history_table(search.plan, search.ledger, entries))
            self._flushed_at = time.monotonic()

    def finish(self, summary: Summary, table: pd.DataFrame, status: str = "FINISHED") -> None:
        if not self.run_id:
            return
        self._log_steps(table.iloc[self._logged_rows :])
        totals: dict[str, float] = {
            "evaluations": len(table),
            "failures": (table["status"] == "failed").sum(),
        }
        if summary.best_value is not None:
            totals |= {"best": self._best, "best_value": summary.best_value}
        last = max(len(table) - 1, 0)
        self._store.log_metrics(self.run_id, [(k, float(v), last) for k, v in totals.items()])
        with self._store.uploading(self.run_id) as folder:
            table.to_parquet(folder / "evaluations.parquet")
            write_json(folder / "searches.json", {"searches": [asdict(summary)]}, "searches")
        self._store.client.set_terminated(self.run_id, status)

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
            values = rows["value"].where(rows["violation"] == 0).to_numpy(float)
            best = np.fmin.accumulate(np.append(self._best, values))
            gains = np.flatnonzero(best[1:] < best[:-1])
            gains = gains[:: 1 + len(gains) // _MAX_IMPROVEMENTS_A_FLUSH].tolist()
            metrics += [("best", float(best[gain + 1]), first + gain) for gain in gains]
            self._best = float(best[-1])
        self._store.log_metrics(self.run_id, metrics)


@contextmanager
def tracked(search: Search, tracking: Tracking) -> Iterator[SearchRun]:
    """Keep a search on record, however it ends."""
    run = SearchRun(Store(tracking), summarise(search.results(), tracking.labels))
    status = "FAILED"
    try:
        yield run
        status = "FINISHED"
    except KeyboardInterrupt:
        status = "KILLED"
        raise
    finally:
        results = search.results()
        summary = summarise(results, tracking.labels)
        run.finish(summary, table_of(results, summary.name), status)


def load_search(store: Store, run: "Run") -> tuple[Summary, pd.DataFrame]:
    with store.downloaded(run) as folder:
        (stored,) = read_json(folder / "searches.json", "searches")["searches"]
        return Summary(**stored), pd.read_parquet(folder / "evaluations.parquet")

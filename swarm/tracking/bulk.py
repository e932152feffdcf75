"""Many metrics or runs, written into an SQLite store in one transaction.

MLflow's client has no call that creates many runs, and takes some 20 ms for each. The rows here
are those that it would write, which a test checks.
"""

import math
import sqlite3
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from swarm.tracking.database import BUSY_SECONDS

_METRIC_COLUMNS = "(run_uuid, key, value, is_nan, step, timestamp) VALUES (?, ?, ?, ?, ?, ?)"


class MetricPoint(NamedTuple):
    """A metric's value at one step."""

    key: str
    value: float
    step: int = 0


class EndedRun(NamedTuple):
    """All of a run that has no artifacts, and one value of each metric."""

    name: str
    status: str
    seconds: float
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    tags: Mapping[str, str]


def insert_metrics(database: Path, run_id: str, points: Iterable[MetricPoint], now: int) -> None:
    """Add `points` to a run's metrics, with the timestamp `now`."""
    with _transaction(database) as connection:
        _insert_metrics(connection, [(run_id, point) for point in points], now)


def delete_metric(database: Path, run_id: str, key: str) -> None:
    """Remove every step of one metric, for which MLflow has no call."""
    with _transaction(database) as connection:
        for table in "metrics", "latest_metrics":
            connection.execute(f"DELETE FROM {table} WHERE run_uuid = ? AND key = ?", (run_id, key))


def insert_runs(database: Path, experiment_id: str, runs: Sequence[EndedRun], now: int) -> None:
    """Add `runs` to an experiment, as having ended at the timestamp `now`."""
    # With a common start the ids are neighbours in every index, which halves the time.
    start = uuid.uuid4().hex[:24]
    by_id = {f"{start}{place:08x}": run for place, run in enumerate(runs)}
    with _transaction(database) as connection:
        connection.executemany(
            "INSERT INTO runs (run_uuid, name, status, start_time, end_time, experiment_id,"
            " artifact_uri, lifecycle_stage, user_id, source_type, source_name, entry_point_name,"
            " source_version) SELECT ?1, ?2, ?3, ?4, ?5, experiment_id,"
            " artifact_location || '/' || ?1 || '/artifacts', 'active', 'unknown', 'UNKNOWN', '',"
            " '', '' FROM experiments WHERE experiment_id = ?6",
            [
                (run_id, run.name, run.status, now - round(1000 * run.seconds), now, experiment_id)
                for run_id, run in by_id.items()
            ],
        )
        params = [(run_id, *item) for run_id, run in by_id.items() for item in run.params.items()]
        tags = [(run_id, *item) for run_id, run in by_id.items() for item in run.tags.items()]
        tags += [(run_id, "mlflow.runName", run.name) for run_id, run in by_id.items()]
        for table, rows in ("params", params), ("tags", tags):
            connection.executemany(
                f"INSERT INTO {table} (run_uuid, key, value) VALUES (?, ?, ?)", rows
            )
        points = [
            (run_id, MetricPoint(*item))
            for run_id, run in by_id.items()
            for item in run.metrics.items()
        ]
        _insert_metrics(connection, points, now)


def _insert_metrics(
    connection: sqlite3.Connection, points: Sequence[tuple[str, MetricPoint]], now: int
) -> None:
    """MLflow keeps every point in one table, and each metric's last step in another."""
    rows = [(run_id, key, *_storable(value), step, now) for run_id, (key, value, step) in points]
    connection.executemany(f"INSERT OR IGNORE INTO metrics {_METRIC_COLUMNS}", rows)
    latest = {row[:2]: row for row in sorted(rows, key=lambda row: row[4])}
    connection.executemany(
        f"INSERT INTO latest_metrics {_METRIC_COLUMNS} ON CONFLICT (key, run_uuid) DO UPDATE SET"
        " (value, is_nan, step, timestamp)"
        " = (excluded.value, excluded.is_nan, excluded.step, excluded.timestamp)"
        " WHERE excluded.step >= step",
        latest.values(),
    )


def _storable(value: float) -> tuple[float, bool]:
    """A finite number, and whether it stands for NaN."""
    if math.isfinite(value):
        return value, False
    return (0.0, True) if math.isnan(value) else (math.copysign(sys.float_info.max, value), False)


@contextmanager
def _transaction(database: Path) -> Iterator[sqlite3.Connection]:
    existing = (
        f"{database.as_uri()}?mode=rw"  # A deleted store must not come back as an empty file.
    )
    with closing(sqlite3.connect(existing, timeout=BUSY_SECONDS, uri=True)) as connection:
        connection.execute("PRAGMA synchronous = NORMAL")  # With a write-ahead log this is safe.
        with connection:
            yield connection

"""An open MLflow store."""

import itertools
import json
import logging
import os
import re
import shlex
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urlparse
from urllib.request import url2pathname

from sqlalchemy.exc import SQLAlchemyError

import swarm
from swarm.errors import InputError, TrackingError, require
from swarm.fingerprint import fingerprint, plain, source_digest
from swarm.formats import mark_as_output
from swarm.tracking import UPLOADS, Tracking, Upload, keep_mlflow_offline
from swarm.tracking.bulk import EndedRun, MetricPoint, delete_metric, insert_metrics, insert_runs
from swarm.tracking.database import ARTIFACTS, check_connection, prepare_sqlite
from swarm.tracking.failures import OutageError, explained

keep_mlflow_offline()

from mlflow import MlflowClient  # noqa: E402
from mlflow.entities import Experiment, Metric, Param, Run  # noqa: E402
from mlflow.exceptions import MlflowException  # noqa: E402

TrackedRun: TypeAlias = Run  # An MLflow run, as against a search with its evaluations.
KIND = "swarm.kind"
IDENTITY = "swarm.identity"
DATA_FINGERPRINT = "swarm.data_fingerprint"
UPLOAD = "swarm.upload"
DESCRIPTION = "mlflow.note.content"
_MAX_PARAM_LENGTH = 6000  # MLflow's limit.
_MAX_KEY_LENGTH = 200  # MLflow's is 250, and a key may gain a prefix and a number.
_MAX_KEYS_FLATTENED = 50  # A larger mapping is one param, since it would swamp the others.
_SECONDS_BETWEEN_TRIES = 2
_log = logging.getLogger(__name__)
# It prints a traceback for each error that it then raises.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)


@contextmanager
def reaching(tracking: Tracking) -> Iterator[None]:
    """Turn whatever a store raises into an `OutageError`, or else a `TrackingError` with a cure."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError, ImportError) as error:
        raise explained(error, tracking) from None


def patiently(tracking: Tracking, record: Callable[[], object]) -> None:
    """Repeat `record` while a server is down, for as long as the tracking's `patience` lasts.

    Raises:
        TrackingError: At once if the store refuses, and otherwise when the time is up.
    """
    deadline = time.monotonic() + (0 if tracking.database else tracking.patience)
    for attempt in itertools.count():
        try:
            with reaching(tracking):
                record()
            return
        except OutageError:
            if time.monotonic() >= deadline:
                raise
        if not attempt:
            _log.warning("Waiting up to %g s for %s", tracking.patience, tracking.shown)
        time.sleep(_SECONDS_BETWEEN_TRIES)


def require_writable(tracking: Tracking) -> None:
    """Raise `TrackingError` unless the store takes a write, or is an HTTP server that is down."""
    try:
        store = Store(tracking)
        with reaching(tracking):
            store.client.set_experiment_tag(store.experiment_id, "swarm.version", swarm.__version__)
    except OutageError:
        # A database reports a wrong password or path in the same way as an outage.
        if not tracking.address.startswith("http"):
            raise


class Store:
    """One experiment of an MLflow store, open for reading and writing runs.

    Args:
        tracking: Where the store is, and what is stored with each run.
        create: Whether to make the store and the experiment if they are missing.

    Attributes:
        client: MLflow's own client.
        experiment_tags: As they were when it was opened.
        upload: What this store is given: everything if it is local, else as `tracking` says.

    Raises:
        TrackingError: If the store cannot be opened, or the experiment was deleted.
        InputError: If either is missing, and is not to be created.
    """

    def __init__(self, tracking: Tracking, *, create: bool = True) -> None:
        self.tracking = tracking
        database = tracking.database
        require(
            create or not database or database.exists(),
            f"no MLflow store at {database}: run a study first",
        )
        with reaching(tracking):
            if database:
                self.client = MlflowClient(prepare_sqlite(database, MlflowClient))
            else:
                check_connection(tracking.address)
                self.client = MlflowClient(tracking.address)
            self._file = database.stat() if database else None
            experiment = self._experiment(create)
        self.experiment_id = str(experiment.experiment_id)
        self.experiment_tags: dict[str, str] = dict(experiment.tags)
        # An experiment in a local database may still keep its artifacts in a bucket.
        is_local = bool(database) or tracking.address.startswith("file:")
        is_local &= not re.match(r"(?!file:)[\w+.-]{2,}:", experiment.artifact_location)
        self.upload: Upload = "all" if is_local else tracking.upload

    @property
    def was_replaced(self) -> bool:
        """Whether its file was deleted since it was opened."""
        database = self.tracking.database
        if not (database and self._file):
            return False
        return not (database.exists() and os.path.samestat(self._file, database.stat()))

    def _experiment(self, create: bool) -> Experiment:
        name, database, where = (
            self.tracking.experiment,
            self.tracking.database,
            self.tracking.shown,
        )
        experiment = self.client.get_experiment_by_name(name)
        if create and not experiment:
            location = None
            if database:
                mark_as_output(database.parent / ARTIFACTS)
                location = (database.parent / ARTIFACTS / fingerprint(name)[:8]).as_uri()
            try:
                self.client.create_experiment(
                    name, location, {"mlflow.experimentKind": "custom_model_development"}
                )
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":  # Another process was first.
                    raise
            experiment = self.client.get_experiment_by_name(name)
        if not experiment:
            raise InputError(f"{where} holds no finished run in an experiment named {name!r}")
        if experiment.lifecycle_stage == "deleted":
            raise TrackingError(
                f"the MLflow experiment {name!r} was deleted; choose another, or restore it:"
                f" MLFLOW_TRACKING_URI={shlex.quote(where)} mlflow experiments restore"
                f" -x {experiment.experiment_id}"
            )
        return experiment

    def runs(self, **tags: str) -> list[TrackedRun]:
        """The runs with these `swarm.` tags, oldest first."""
        wanted = " and ".join(f"tags.`swarm.{name}` = '{value}'" for name, value in tags.items())
        found: list[TrackedRun] = []
        token = None
        while True:
            page = self.client.search_runs(
                [self.experiment_id], wanted, order_by=["start_time ASC"], page_token=token
            )
            found += page
            if not (token := page.token):
                return found

    def finished(self, kind: str) -> list[TrackedRun]:
        """Return the finished runs of this `kind` whose artifacts are still there."""
        return list(filter(self._is_whole, self.runs(kind=kind)))

    def _is_whole(self, run: TrackedRun) -> bool:
        """A local store's artifacts can be deleted apart from its database."""
        is_finished = run.info.status == "FINISHED"
        return is_finished and not (
            self.tracking.database
            and run.info.artifact_uri.startswith("file:")
            and not Path(url2pathname(urlparse(run.info.artifact_uri).path)).is_dir()
        )

    def holding(self, identity: str) -> TrackedRun | None:
        """Return the whole run of this `identity`, unless it was sent less than is now asked."""
        return self._sufficient(self.runs(identity=identity))

    def _sufficient(self, runs: Iterable[TrackedRun]) -> TrackedRun | None:
        enough = UPLOADS[UPLOADS.index(self.upload) :]
        whole = filter(self._is_whole, runs)
        return next((run for run in whole if run.data.tags.get(UPLOAD, "all") in enough), None)

    def start(
        self,
        name: str,
        identity: str,
        params: Mapping[str, Any],
        tags: Mapping[str, str],
    ) -> str | None:
        """Create a run, and return its id, or None if the store already holds this run whole.

        A run of the same `identity` that is unfinished, or was sent less than is now asked for, is
        replaced, so each evaluation is held once. The tracking's config and tags are added to the
        `params` and `tags`.
        """
        earlier = self.runs(identity=identity)
        if self._sufficient(earlier):
            return None
        for run in earlier:
            self.client.delete_run(run.info.run_id)
        tags = {**tags, IDENTITY: identity, UPLOAD: self.upload}
        run = self.client.create_run(
            self.experiment_id,
            tags=tags | _code_version() | dict(self.tracking.tags),
            run_name=name,
        )
        config = dict(self.tracking.config) or dict(params)
        self.log_params(run.info.run_id, config, params)
        self.client.log_dict(run.info.run_id, plain(config), "config.yaml")
        return str(run.info.run_id)

    def log_params(self, run_id: str, *settings: Mapping[str, Any]) -> None:
        """Log nested `settings` under dotted names. Where a name recurs, the last value counts."""
        flat = {name: text for own in settings for name, text in flattened(plain(own))}
        params = [Param(key, flat[name]) for name, key in safe_keys(flat).items()]
        self.client.log_batch(run_id, params=params)

    def log_metrics(self, run_id: str, points: Sequence[MetricPoint]) -> None:
        """Add `points` to the run's metrics."""
        now = _timestamp()
        if database := self.tracking.database:
            insert_metrics(database, run_id, points, now)
        else:
            self.client.log_batch(run_id, [Metric(p.key, p.value, now, p.step) for p in points])

    def replace_metric(self, run: TrackedRun, key: str, points: Sequence[MetricPoint]) -> None:
        """Log `points` in place of the metric `key`. A server keeps the steps that it has."""
        run_id, kept = run.info.run_id, set()
        if database := self.tracking.database:
            delete_metric(database, run_id, key)
        elif key in run.data.metrics:
            kept = {metric.step for metric in self.client.get_metric_history(run_id, key)}
        self.log_metrics(run_id, [point for point in points if point.step not in kept])

    def add_runs(self, runs: Sequence[EndedRun]) -> None:
        """Create these runs whole. A server is sent three requests for each."""
        now = _timestamp()
        if database := self.tracking.database:
            insert_runs(database, self.experiment_id, runs, now)
            return
        for run in runs:
            started = now - round(1000 * run.seconds)
            created = self.client.create_run(self.experiment_id, started, dict(run.tags), run.name)
            self.client.log_batch(
                created.info.run_id,
                [Metric(key, value, now, 0) for key, value in run.metrics.items()],
                [Param(key, text) for key, text in run.params.items()],
            )
            self.client.set_terminated(created.info.run_id, run.status, now)

    @contextmanager
    def uploading(self, run_id: str) -> Iterator[Path]:
        """A folder whose files become the run's artifacts."""
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            self.client.log_artifacts(run_id, folder)

    @contextmanager
    def downloaded(self, run: TrackedRun, path: str = "") -> Iterator[Path]:
        """A temporary copy of the run's artifacts, or of those under `path`."""
        with tempfile.TemporaryDirectory() as folder:
            yield Path(self.client.download_artifacts(run.info.run_id, path, folder))


def _timestamp() -> int:
    return int(time.time() * 1000)


def safe_keys(names: Iterable[str]) -> dict[str, str]:
    """A distinct key that MLflow accepts, for each name."""
    keys: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        key = re.sub(r"[^\w\-. ]|^\.|\.(?=\.)", "_", name)[:_MAX_KEY_LENGTH] or "_"
        keys[name] = f"{key}_{len(keys)}" if key in taken else key
        taken.add(keys[name])
    return keys


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield nested `settings` as MLflow params: a dotted name, and the value as text."""
    for name, value in settings.items():
        if isinstance(value, Mapping) and 0 < len(value) <= _MAX_KEYS_FLATTENED:
            yield from flattened(value, f"{prefix}{name}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield f"{prefix}{name}", text[:_MAX_PARAM_LENGTH]


@cache
def _code_version() -> dict[str, str]:
    """swarmtune's version and source digest, and the commit of the project that is being run."""
    sources = sorted(Path(swarm.__file__).parent.rglob("*.py"))
    digest = source_digest(*sources)
    tags = {"swarm.code_version": f"{swarm.__version__}+{digest}"}
    try:
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        commit = subprocess.run(describe, capture_output=True, check=True).stdout.decode()
    except (OSError, subprocess.CalledProcessError):
        return tags
    return tags | {"mlflow.source.git.commit": commit.strip()}

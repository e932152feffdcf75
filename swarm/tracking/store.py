"""An open MLflow store."""

import itertools
import json
import logging
import re
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from sqlalchemy.exc import SQLAlchemyError

import swarm
from swarm.errors import TrackingError, one_line, require
from swarm.fingerprint import fingerprint, plain
from swarm.formats import mark_as_output
from swarm.tracking import Tracking, keep_mlflow_offline
from swarm.tracking.database import ARTIFACTS, made_ready, uri_of

keep_mlflow_offline()

from mlflow import MlflowClient  # noqa: E402
from mlflow.entities import Metric, Param, Run  # noqa: E402
from mlflow.exceptions import MlflowException  # noqa: E402

KIND, IDENTITY = "swarm.kind", "swarm.identity"
_MAX_PARAM_LENGTH = 6000
_SECONDS_BETWEEN_TRIES = 2
_log = logging.getLogger(__name__)
# It prints a traceback for each error that it then raises.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)


@contextmanager
def reaching(tracking: Tracking) -> Iterator[None]:
    """Turn whatever a store that is down, full or damaged raises into a `TrackingError`."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
        cause = one_line(error).replace(tracking.address, tracking.shown)[:160]
        raise TrackingError(f"cannot use the MLflow store at {tracking.shown} ({cause})") from error


def patiently(tracking: Tracking, record: Callable[[], object]) -> None:
    """Repeat `record` while a server is down, for as long as the tracking's `patience` lasts."""
    deadline = time.monotonic() + (0 if tracking.database else tracking.patience)
    for turn in itertools.count():
        try:
            with reaching(tracking):
                record()
            return
        except TrackingError:
            if time.monotonic() >= deadline:
                raise
        if not turn:
            _log.warning("Waiting up to %g s for %s", tracking.patience, tracking.shown)
        time.sleep(_SECONDS_BETWEEN_TRIES)


class Store:
    def __init__(self, tracking: Tracking) -> None:
        self.tracking = tracking
        database = tracking.database
        with reaching(tracking):
            self._uri = made_ready(database, MlflowClient) if database else tracking.address
            self.client = MlflowClient(self._uri)
            self.experiment_id = self._experiment(database)

    @property
    def was_replaced(self) -> bool:
        """Whether its file was deleted since it was opened."""
        database = self.tracking.database
        return bool(database and not (database.exists() and uri_of(database) == self._uri))

    @classmethod
    def existing(cls, tracking: Tracking) -> "Store":
        """Open a store to read it, without leaving an empty one where there was none."""
        database = tracking.database
        require(
            not database or database.exists(), f"no MLflow store at {database}: run a study first"
        )
        return cls(tracking)

    def _experiment(self, database: Path | None) -> str:
        name = self.tracking.experiment
        if not self.client.get_experiment_by_name(name):
            location = None
            if database:
                mark_as_output(database.parent / ARTIFACTS)
                location = (database.parent / ARTIFACTS / fingerprint(name)[:8]).as_uri()
            try:
                self.client.create_experiment(
                    name, location, {"mlflow.experimentKind": "custom_model_development"}
                )
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
        experiment = self.client.get_experiment_by_name(name)
        assert experiment
        return str(experiment.experiment_id)

    def runs(self, **tags: str) -> list[Run]:
        """The runs with these `swarm.` tags, oldest first."""
        wanted = " and ".join(f"tags.`swarm.{name}` = '{value}'" for name, value in tags.items())
        found: list[Run] = []
        token = None
        while True:
            page = self.client.search_runs(
                [self.experiment_id], wanted, order_by=["start_time ASC"], page_token=token
            )
            found += page
            if not (token := page.token):
                return found

    def finished(self, kind: str) -> list[Run]:
        return list(filter(self._is_whole, self.runs(kind=kind)))

    def _is_whole(self, run: Run) -> bool:
        """A local store's artifacts can be deleted apart from its database."""
        is_finished = run.info.status == "FINISHED"
        return is_finished and not (
            self.tracking.database
            and run.info.artifact_uri.startswith("file:")
            and not Path(url2pathname(urlparse(run.info.artifact_uri).path)).is_dir()
        )

    def start(
        self, name: str, kind: str, identity: str, params: Mapping[str, Any], data_key: str
    ) -> str | None:
        """A new run's id, or None if the store already holds this run whole.

        An unfinished run of the same identity is replaced, so each evaluation is held once.
        """
        earlier = self.runs(identity=identity)
        if any(map(self._is_whole, earlier)):
            return None
        for run in earlier:
            self.client.delete_run(run.info.run_id)
        tags = {KIND: kind, IDENTITY: identity, "swarm.data_fingerprint": data_key}
        run = self.client.create_run(
            self.experiment_id,
            tags=tags | _code_version() | dict(self.tracking.tags),
            run_name=name,
        )
        config = dict(self.tracking.config) or dict(params)
        flat = dict(flattened(plain(config))) | dict(flattened(plain(params)))
        logged = [Param(key, flat[name]) for name, key in safe_keys(flat).items()]
        self.client.log_batch(run.info.run_id, params=logged)
        self.client.log_dict(run.info.run_id, plain(config), "config.yaml")
        return str(run.info.run_id)

    def log_metrics(self, run_id: str, rows: Iterable[tuple[str, float, int]]) -> None:
        now = int(time.time() * 1000)
        self.client.log_batch(run_id, [Metric(key, value, now, step) for key, value, step in rows])

    @contextmanager
    def uploading(self, run_id: str) -> Iterator[Path]:
        """A folder whose files become the run's artifacts."""
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            self.client.log_artifacts(run_id, folder)

    @contextmanager
    def downloaded(self, run: Run, path: str = "") -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(self.client.download_artifacts(run.info.run_id, path, folder))


def safe_keys(names: Iterable[str]) -> dict[str, str]:
    """A distinct key that MLflow accepts, for each name."""
    keys: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        key = re.sub(r"[^\w\-. ]|^\.|\.(?=\.)", "_", name)[:200] or "_"
        keys[name] = f"{key}_{len(keys)}" if key in taken else key
        taken.add(keys[name])
    return keys


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, Mapping) and 0 < len(value) <= 50:
            yield from flattened(value, f"{prefix}{name}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield f"{prefix}{name}", text[:_MAX_PARAM_LENGTH]


@cache
def _code_version() -> dict[str, str]:
    """swarmtune's version and source digest, and the commit of the project that is being run."""
    sources = sorted(Path(swarm.__file__).parent.rglob("*.py"))
    digest = fingerprint([path.read_bytes() for path in sources])
    tags = {"swarm.code_version": f"{swarm.__version__}+{digest}"}
    try:
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        commit = subprocess.run(describe, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return tags
    return tags | {"mlflow.source.git.commit": commit.strip()}

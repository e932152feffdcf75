"""The database of an MLflow store. A local one is kept usable across kills, deletion and moves."""

import atexit
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from weakref import WeakSet

from filelock import FileLock
from sqlalchemy import Connection, Engine, NullPool, create_engine, event

ARTIFACTS = "mlartifacts"
_ARTIFACT_COLUMNS = {"experiments": "artifact_location", "runs": "artifact_uri"}
BUSY_SECONDS = 60  # How long to wait for another process's write.
_engines: WeakSet[Engine] = WeakSet()
_flushing: dict[str, str] = {}  # SQLite's `synchronous` setting for each file that we opened.


def check_connection(address: str) -> None:
    """Raise the driver's error at once if `address` is a database server that will not open.

    MLflow would try again for 100 seconds, even with a wrong password.
    """
    if address.startswith(("postgresql", "mysql", "mssql")):
        create_engine(address, poolclass=NullPool).connect().close()


def prepare_sqlite(database: Path, create: Callable[[str], object]) -> str:
    """Make the file `database` ready for MLflow, and return the URI to open it by.

    `create` makes an empty store at a URI, by MLflow's migrations.
    """
    _flushing[str(database)] = "NORMAL"  # With a write-ahead log, a power cut damages nothing.
    _drop_connections(database)
    database.parent.mkdir(parents=True, exist_ok=True)
    # Processes that create the database at once crash its migrations.
    with FileLock(f"{database}.lock"):
        if not database.exists():
            for suffix in "-wal", "-shm":
                Path(f"{database}{suffix}").unlink(missing_ok=True)
        with closing(sqlite3.connect(database, timeout=BUSY_SECONDS)) as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                _fill(connection, create)
            connection.execute("PRAGMA journal_mode=WAL")
            _follow_move(connection, database.parent / ARTIFACTS)
    return f"sqlite:///{database}?timeout={BUSY_SECONDS}"


def _drop_connections(database: Path) -> None:
    """MLflow pools its connections, and would go on writing to a file that was deleted.

    It does not hand its engines out, so they are noted as they connect.
    """
    if not event.contains(Engine, "engine_connect", _note_engine):
        event.listen(Engine, "engine_connect", _note_engine)
        atexit.register(_close_stores)
    for engine in list(_engines):
        if engine.url.database == str(database):
            engine.dispose()


def _close_stores() -> None:
    """SQLite folds its write-ahead log into the one file when the last connection closes."""
    for engine in list(_engines):
        engine.dispose()


def _note_engine(connection: Connection) -> None:
    """Note an engine of one of our stores, and spare its connection a wait at each commit."""
    if flushing := _flushing.get(connection.engine.url.database or ""):
        _engines.add(connection.engine)
        connection.connection.cursor().execute(f"PRAGMA synchronous = {flushing}")


def _fill(connection: sqlite3.Connection, create: Callable[[str], object]) -> None:
    """Give an empty database MLflow's tables, in one transaction.

    Migrations that a kill cuts short can never be finished. They also take most of a second, so
    their result is kept in the user's cache folder, where that can be written.
    """
    # Unlike Path's, this expanduser does not raise for a user who has no home.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    kept = (cache / "swarmtune" / f"empty-mlflow-{version('mlflow')}.db").absolute()
    with suppress(sqlite3.DatabaseError):  # It is missing or damaged.
        _copy(kept, connection)
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        draft = Path(folder, "draft.db")
        _flushing[str(draft)] = "OFF"  # Or the migrations would wait for the disk a thousand times.
        create(f"sqlite:///{draft}")
        with closing(sqlite3.connect(draft)) as drafted, drafted:
            # The default one names the current folder. MLflow adds it again where it is missing.
            drafted.execute("DELETE FROM experiments")
        _copy(draft, connection)
        with suppress(OSError):
            kept.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copyfile(draft, f"{kept}.{os.getpid()}")).replace(kept)


def _copy(database: Path, target: sqlite3.Connection) -> None:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as source:
        source.backup(target)


def _follow_move(connection: sqlite3.Connection, artifacts: Path) -> None:
    """Point a moved store's artifact paths, which MLflow holds in full, at their new place.

    MLflow has no interface that changes them, and its UI and `runs:/` URIs read nothing else.
    """
    for (stored,) in connection.execute("SELECT artifact_location FROM experiments").fetchall():
        _, separator, name = (stored or "").rpartition(f"/{ARTIFACTS}/")
        here = artifacts / name
        if separator and stored.startswith("file:") and stored != here.as_uri() and here.is_dir():
            with connection:
                for table, column in _ARTIFACT_COLUMNS.items():
                    connection.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, :length + 1)"
                        f" WHERE substr({column}, 1, :length) = :stored",
                        {"here": here.as_uri(), "stored": stored, "length": len(stored)},
                    )

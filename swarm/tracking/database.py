"""The SQLite file of a local MLflow store, kept usable across kills, deletion and moves."""

import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from filelock import FileLock

ARTIFACTS = "mlartifacts"
_ARTIFACT_COLUMNS = {"experiments": "artifact_location", "runs": "artifact_uri"}


def made_ready(database: Path, create: Callable[[str], object]) -> str:
    """The URI to open it by. `create` makes an empty store at a URI."""
    database.parent.mkdir(parents=True, exist_ok=True)
    # Processes that create the database at once crash its migrations.
    with FileLock(f"{database}.lock"):
        if not database.exists():
            for suffix in "-wal", "-shm":
                Path(f"{database}{suffix}").unlink(missing_ok=True)
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                _fill(connection, create)
            connection.execute("PRAGMA journal_mode=WAL")
            _follow_move(connection, database.parent / ARTIFACTS)
    return uri_of(database)


def uri_of(database: Path) -> str:
    # MLflow keeps its connections by URI, and would go on writing to a file that was deleted. The
    # inode, as the decimals of a timeout, gives a new file a new URI.
    return f"sqlite:///{database}?timeout=60.{database.stat().st_ino}"


def _fill(connection: sqlite3.Connection, create: Callable[[str], object]) -> None:
    """In one transaction: migrations that a kill cuts short can never be finished."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        create(f"sqlite:///{folder}/draft.db")
        with closing(sqlite3.connect(f"{folder}/draft.db")) as draft:
            draft.backup(connection)


def _follow_move(connection: sqlite3.Connection, artifacts: Path) -> None:
    """MLflow stores artifact paths in full. Point them at the folders beside the database."""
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

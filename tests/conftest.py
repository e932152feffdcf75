import gc
import logging
import os
import shutil
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    # Every core has a test process already, so further BLAS threads would only spin and wait.
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(20_000)  # As in the command: the libraries' objects take long to search.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A whole study takes seconds, so only the smoke test of each kind is in the fast tier."""
    for item in items:
        if "study" in getattr(item, "fixturenames", ()) and not item.get_closest_marker("smoke"):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def no_outside_store(monkeypatch):
    for name in "MLFLOW_TRACKING_URI", "DVC_ROOT":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def loggers_as_they_were():
    """A command that runs in this process logs to a captured stream, which closes with its test."""
    loggers = [logging.getLogger(name) for name in ("swarm", "pipelines")]
    before = [(logger.handlers[:], logger.propagate, logger.level) for logger in loggers]
    yield
    for logger, (handlers, propagate, level) in zip(loggers, before, strict=True):
        logger.handlers, logger.propagate = handlers, propagate
        logger.setLevel(level)


@pytest.fixture(autouse=True)
def users_modules_forgotten(tmp_path_factory, monkeypatch):
    """Loading a user's file puts its folder on the path, where a later test would find its
    neighbours in place of its own. A command also replaces `sys.argv`."""
    monkeypatch.setattr("sys.argv", sys.argv[:])
    path, scratch = sys.path[:], str(tmp_path_factory.getbasetemp())
    yield
    if added := tuple(own for own in sys.path if own not in path and own.startswith(scratch)):
        sys.path[:] = [own for own in sys.path if own not in added]
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(added):
                del sys.modules[name]


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """A store with no runs, to be copied."""
    import sqlite3
    from contextlib import closing

    from swarm.tracking.database import prepare_sqlite
    from swarm.tracking.store import MlflowClient

    path = tmp_path_factory.mktemp("template") / "mlflow.db"
    MlflowClient(prepare_sqlite(path, MlflowClient))
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return path


@pytest.fixture
def project(tmp_path, monkeypatch, empty_database):
    """An empty current folder with a ready MLflow store."""
    shutil.copy(empty_database, tmp_path / "mlflow.db")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def font_folder(tmp_path, monkeypatch):
    """All the system's fonts, installed after Matplotlib made its list."""
    from matplotlib import font_manager

    from swarm.reporting import fonts

    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: map(str, tmp_path.glob("*.ttf")))
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    caches = fonts._family_with, fonts._system_fonts, fonts._ask_for
    for cached in caches:
        cached.cache_clear()
    yield tmp_path
    for cached in caches:
        cached.cache_clear()

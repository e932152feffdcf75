"""A store that refuses stops a search before it starts. One that is down does not."""

import importlib.util
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import swarm
from pipelines import cli
from swarm.tracking import Tracking
from swarm.tracking.store import Store, patiently

SPACE = {"x": swarm.Float(0, 1)}


@contextmanager
def answering(status, body):
    """The address, with a password, of a server on loopback that gives one answer to anything."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://me:hunter2@127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")


def refusal(tracking):
    calls = []
    with pytest.raises(swarm.InputError) as raised:
        swarm.minimize(calls.append, SPACE, budget=5, tracking=tracking)
    message = str(raised.value)
    assert calls == [] and "\n" not in message and "hunter2" not in message
    return message


@pytest.mark.parametrize(
    ("status", "body", "cure"),
    [
        (401, "Sign in\n" * 999, "MLFLOW_TRACKING_TOKEN"),
        (401, '{"error_code": "UNAUTHENTICATED"}', "MLFLOW_TRACKING_TOKEN"),
        (401, '{"message": "token expired"}', "token expired"),
        (403, "Permission denied", "owner for access"),
        (404, "<html>Not found</html>", "that of an MLflow server"),
        (200, "<html>Log in</html>", "not in a valid JSON"),
    ],
    ids=["401", "mlflow's 401", "a gateway's 401", "403", "404", "a login page"],
)
def test_a_server_that_refuses(status, body, cure):
    with answering(status, body) as uri:
        assert cure in refusal(uri)


@pytest.mark.parametrize("status", [429, 500, 502, 503, 522])
def test_a_server_that_is_down_costs_no_result(status, caplog):
    with answering(status, "<html>Back soon</html>") as uri:
        result = swarm.minimize(
            lambda p: p["x"], SPACE, budget=5, tracking=Tracking(uri, patience=0)
        )
    assert len(result.history) == 5
    assert "not on record" in caplog.text and "hunter2" not in caplog.text


def test_no_time_is_spent_waiting_on_a_refusal(caplog):
    with answering(403, "") as uri, pytest.raises(swarm.InputError):
        patiently(Tracking(uri, patience=5), lambda: Store(Tracking(uri)))
    assert "Waiting" not in caplog.text


def test_a_deleted_experiment(project, capsys):
    store = Store(Tracking())
    store.client.delete_experiment(store.experiment_id)
    assert refusal(True).endswith(f"mlflow experiments restore -x {store.experiment_id}")
    # The searches of this task go on record only after the last one.
    with pytest.raises(SystemExit):
        cli.main(["run", "task=rolling", "workers=1"])
    errors = capsys.readouterr().err
    assert "experiments restore" in errors and "Searching" not in errors
    store.client.restore_experiment(store.experiment_id)
    assert swarm.minimize(lambda p: p["x"], SPACE, budget=5, tracking=True).feasible


def test_a_store_of_another_version(project):
    with closing(sqlite3.connect("mlflow.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '2c33131f4dae'")
    assert "run 'mlflow db upgrade <database_uri>'" in refusal(True)


@pytest.mark.skipif(bool(importlib.util.find_spec("psycopg")), reason="the driver is installed")
def test_a_database_without_its_driver():
    message = refusal("postgresql+psycopg://me:hunter2@127.0.0.1/runs")
    assert "psycopg" in message and "install that package" in message


def test_what_is_no_store(tmp_path):
    (tmp_path / "notes.db").write_text("These are not the runs. " * 99)
    assert "not a database" in refusal(tmp_path / "notes.db")
    assert "unsupported URI" in refusal("htp://127.0.0.1")


def test_reading_creates_no_experiment(project, capsys):
    with pytest.raises(SystemExit):
        cli.main(["report", "--experiment", "swram"])
    assert "'swram'" in capsys.readouterr().err
    assert not Store(Tracking()).client.get_experiment_by_name("swram")


def test_a_store_that_was_deleted_is_not_written_to(project, empty_database):
    first = Store(Tracking())
    swarm.minimize(lambda p: p["x"], SPACE, budget=5, tracking=True)
    assert not first.was_replaced
    for name in "mlflow.db", "mlflow.db-wal", "mlflow.db-shm":
        (project / name).unlink()
    shutil.copy(empty_database, "mlflow.db")
    assert first.was_replaced
    swarm.minimize(lambda p: p["x"], SPACE, budget=7, tracking=True)
    with closing(sqlite3.connect("mlflow.db")) as connection:
        budgets = connection.execute("SELECT value FROM params WHERE key = 'budget'").fetchall()
    assert budgets == [("7",)]

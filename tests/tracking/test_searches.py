import json
import shutil
import sqlite3

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from processes import free_port

import swarm
from swarm.tracking import Tracking, searches
from swarm.tracking.searches import load_search
from swarm.tracking.store import Store

SPACE = {"x (°C)": swarm.Float(-5, 5), "kind": swarm.Choice([1, "b", None]), "mask": swarm.Bits(3)}


def objective(p):
    return p["x (°C)"] ** 2 if p["x (°C)"] < 3 else 1 / 0


def steps(store, run, key):
    history = store.client.get_metric_history(run.info.run_id, key)
    return dict(sorted((metric.step, metric.value) for metric in history))


@pytest.mark.parametrize("flush_seconds", [0, 60])
def test_every_evaluation_is_on_record(project, monkeypatch, flush_seconds):
    monkeypatch.setattr(searches, "_FLUSH_SECONDS", flush_seconds)
    result = swarm.minimize(objective, SPACE, "pso", budget=40, seed=2, tracking=True)
    store, history = Store(Tracking()), result.history
    (run,) = store.finished("search")
    assert run.data.params["algorithm"] == "pso" and run.data.params["seed"] == "2"
    assert run.data.tags["swarm.code_version"].startswith(swarm.__version__)
    assert run.data.tags["swarm.data_fingerprint"]
    for column in "value", "seconds":
        assert steps(store, run, column) == history[column].dropna().to_dict()
    assert steps(store, run, "best") == history["value"].cummin().ffill().dropna().to_dict()
    assert set(run.data.metrics) == {
        *("best", "best_value", "value", "seconds", "evaluations", "failures")
    }
    winner = {key: text for key, text in run.data.params.items() if key.startswith("best")}
    assert float(winner.pop("best.x __C_")) == result.best_params["x (°C)"]
    assert winner.pop("best.kind") == {1: "1", "b": "b", None: "null"}[result.best_params["kind"]]
    assert winner == {"best.mask": json.dumps(result.best_params["mask"].tolist())}
    summary, table = load_search(store, run)
    assert summary.best_value == result.best_value
    columns = ["generation", "particle", "x (°C)", "value", "status", "reason", "seconds"]
    assert_frame_equal(table.set_index("evaluation")[columns], history[columns])
    np.testing.assert_array_equal(np.stack(table["mask"]), np.stack(history["mask"]))


def test_step_metrics_are_capped_but_the_table_is_whole(project, monkeypatch):
    monkeypatch.setattr(searches, "DETAILED_STEPS", 25)
    swarm.minimize(objective, SPACE, budget=90, tracking=project)
    store = Store(Tracking())
    (run,) = store.finished("search")
    assert len(steps(store, run, "seconds")) == 25
    assert len(load_search(store, run)[1]) == 90


def test_a_resumed_search_is_held_once(project):
    calls = []

    def interrupted_once(p):
        calls.append(p)
        if len(calls) == 12:
            raise KeyboardInterrupt
        return objective(p)

    options = {"budget": 30, "journal": "j", "tracking": True}
    with pytest.raises(KeyboardInterrupt):
        swarm.minimize(interrupted_once, SPACE, **options)
    store = Store(Tracking())
    assert [run.info.status for run in store.runs(kind="search")] == ["KILLED"]
    for _ in range(2):
        swarm.minimize(interrupted_once, SPACE, **options)
    (run,) = store.runs(kind="search")
    assert list(steps(store, run, "seconds")) == list(range(30))


def test_a_store_that_fails_for_a_while_ends_with_each_evaluation_once(project, monkeypatch):
    log_metrics, flushes = Store.log_metrics, []

    def loses_its_reply(store, run_id, rows):
        log_metrics(store, run_id, rows)
        flushes.append(run_id)
        if len(flushes) == 3:
            raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(searches, "_FLUSH_SECONDS", 0)
    monkeypatch.setattr(Store, "log_metrics", loses_its_reply)
    swarm.minimize(objective, SPACE, "pso", budget=40, tracking=True)
    store = Store(Tracking())
    (run,) = store.runs()
    logged = store.client.get_metric_history(run.info.run_id, "seconds")
    assert sorted(metric.step for metric in logged) == list(range(40))
    assert len(set(flushes)) == 2


def test_a_server_that_stays_down_costs_no_result(caplog):
    nowhere = Tracking(f"http://me:secret@127.0.0.1:{free_port()}", patience=0)
    assert len(swarm.minimize(objective, SPACE, budget=9, tracking=nowhere).history) == 9
    assert "not on record" in caplog.text and "secret" not in caplog.text


def test_deleted_artifacts_are_refilled_and_a_moved_store_opens(project, tmp_path_factory):
    for _ in range(2):
        shutil.rmtree("mlartifacts", ignore_errors=True)
        swarm.minimize(objective, SPACE, budget=9, journal="j", tracking=True)
    moved = tmp_path_factory.mktemp("elsewhere") / "100% moved"
    shutil.copytree(project, moved)
    shutil.rmtree("mlartifacts")
    store = Store(Tracking(moved))
    (run,) = store.finished("search")
    assert len(load_search(store, run)[1]) == 9


def test_many_problems_share_one_run(project):
    plan = swarm.Plan({"x": swarm.Float(0, 1)}, budget=10, problems=5)
    swarm.execute(lambda p, problem: p["x"] + problem, plan, tracking=True)
    store = Store(Tracking())
    (run,) = store.finished("search")
    assert load_search(store, run)[1]["problem"].value_counts().tolist() == [10] * 5


def test_where_the_store_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Tracking().database == tmp_path / "mlflow.db"
    assert (
        Tracking("a/b.db").database == Tracking("sqlite:///a/b.db").database == tmp_path / "a/b.db"
    )
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:secret@localhost:5000")
    assert Tracking().database is None and Tracking().shown == "http://localhost:5000"

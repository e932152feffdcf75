"""The run that each evaluation gets, and the curve `best` of its search."""

import json
import re
import threading

import moocore
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarm
from swarm.search.best_so_far import best_losses
from swarm.search.summary import Run, summarise, table_of
from swarm.tracking import Tracking, progress, searches
from swarm.tracking.backlog import Backlog
from swarm.tracking.bulk import EndedRun, MetricPoint
from swarm.tracking.store import Store

LINE = {"x": swarm.Float(-5, 5)}
SPACE = LINE | {
    "kind": swarm.Choice(["a", None]),
    "depth": swarm.Int(1, 9, when={"kind": "a"}),
    "gaps": swarm.Choice([3, "wide"], size=2),
    "status": swarm.Bits(20),
}


def noted(p):
    if p["x"] > 3:
        raise ValueError("too far")
    return swarm.Score(p["x"] ** 2, notes={"size (m)": abs(p["x"]), "side": "ab"[p["x"] > 0]})


def square(p):
    return p["x"] ** 2


def evaluation_runs():
    """In the order of their view."""
    runs = Store(Tracking(experiment="swarm evaluations")).runs()
    return sorted(runs, key=lambda run: run.data.tags["swarm.order"])


def numbers(runs):
    return [int(run.data.metrics["evaluation"]) for run in runs]


def curve(run=None, key="best"):
    store = Store(Tracking())
    history = store.client.get_metric_history((run or store.runs()[-1]).info.run_id, key)
    assert len({point.step for point in history}) == len(history)
    return pd.Series({point.step: point.value for point in history}).sort_index()


@pytest.mark.parametrize("flush_seconds", [0, 60])
def test_each_evaluation_is_a_run_with_its_own_facts(project, monkeypatch, flush_seconds):
    monkeypatch.setattr(searches, "_FLUSH_SECONDS", flush_seconds)
    history = swarm.minimize(noted, SPACE, "pso", 30, tracking=True).history
    runs = evaluation_runs()
    assert sorted(numbers(runs)) == list(range(30)) and set(history["status"]) == {"ok", "failed"}
    for run, (_, row) in zip(runs, history.iloc[numbers(runs)].iterrows(), strict=True):
        params, metrics = run.data.params, run.data.metrics
        assert [metrics[name] for name in ("x", "generation", "particle")] == list(
            row[["x", "generation", "particle"]]
        )
        assert float(params["x"]) == row["x"] and params["status"] == row["status"]
        assert [params["gaps.0"], params["gaps.1"]] == list(map(str, row["gaps"]))
        assert json.loads(params["param_status.on"]) == list(np.flatnonzero(row["param_status"]))
        assert metrics["param_status.count"] == row["param_status"].sum()
        depth = ("a", f"{row['depth']:.0f}") if row["kind"] == "a" else ("null", None)
        assert (params["kind"], params.get("depth")) == depth
        if row["status"] == "ok":
            assert (metrics["value"], metrics["size _m_"]) == (row["value"], row["size (m)"])
            assert (params["side"], run.info.status) == (row["side"], "FINISHED")
        else:
            assert "too far" in params["reason"] and "value" not in metrics
            assert run.info.status == "FAILED"
    (search,) = Store(Tracking()).runs()
    key = re.search(r"viewStateShareKey=(\w+)", search.data.tags["mlflow.note.content"])[1]
    views = Store(Tracking(experiment="swarm evaluations")).experiment_tags
    view = json.loads(views[f"mlflow.sharedViewState.{key}"])
    found = Store(Tracking()).client.search_runs([runs[0].info.experiment_id], view["searchFilter"])
    assert len(found) == 30
    assert view["compareRunCharts"][0]["selectedParams"] == [
        "x",
        "kind",
        "gaps.0",
        "gaps.1",
        "param_status.count",
    ]


def test_a_long_search_is_sampled_evenly_and_leads_with_its_winner(project):
    tracking = Tracking(evaluation_runs=40)
    result = swarm.minimize(square, LINE, swarm.Random(batch=16), 4096, tracking=tracking)
    sample = numbers(evaluation_runs())
    assert len(set(sample)) == len(sample) == 40
    assert result.history["value"].idxmin() in sample[:3]
    assert np.diff(sorted(sample)).max() < 2.5 * 4096 / 40
    assert result.history["particle"][sample].nunique() > 12
    best = curve()
    assert list(best.index) == [*range(0, 4096, 8), 4095]
    assert best.to_dict() == result.history["value"].cummin()[best.index].to_dict()


def test_a_search_that_stops_early_has_every_step(project):
    stop = swarm.Stop(target=1e-3)
    history = swarm.minimize(square, LINE, "pso", 10**6, stop=stop, tracking=True).history
    assert list(curve().index) == sorted(numbers(evaluation_runs())) == list(history.index)


@pytest.mark.parametrize("most", [30, 8])
def test_a_resumed_search_ends_with_the_runs_of_an_unbroken_one(project, most):
    calls = []

    def interrupted_once(p):
        calls.append(p)
        if len(calls) == 15:
            raise KeyboardInterrupt
        return square(p)

    options = {"budget": 30, "journal": "j", "tracking": Tracking(evaluation_runs=most), "key": "k"}
    with pytest.raises(KeyboardInterrupt):
        swarm.minimize(interrupted_once, LINE, "pso", **options)
    before = {run.info.run_id for run in evaluation_runs()}
    result = swarm.minimize(interrupted_once, LINE, "pso", **options)
    after = evaluation_runs()
    assert before & {run.info.run_id for run in after}
    assert len(set(numbers(after))) == len(after) == most
    assert result.history["value"].idxmin() in numbers(after)
    assert abs(sum(number >= 15 for number in numbers(after)) - most / 2) <= 1


def test_their_deleted_experiment_costs_the_search_nothing(project, caplog):
    store = Store(Tracking(experiment="swarm evaluations"))
    store.client.delete_experiment(store.experiment_id)
    swarm.minimize(square, LINE, budget=9, tracking=Tracking(evaluation_runs=0))
    assert not caplog.text
    swarm.minimize(square, LINE, budget=9, tracking=True)
    assert len(Store(Tracking()).finished("search")) == 2
    assert caplog.text.count("lacks runs for its evaluations") == 1


def test_a_server_gets_them_too_and_their_notes_only_when_asked(remote):
    for upload in "scores", "all":
        tracking = Tracking(upload=upload, evaluation_runs=4)
        swarm.minimize(noted, LINE, "pso", 8, tracking=tracking, journal="j")
        runs = evaluation_runs()
        assert len(runs) == 4 and all("x" in run.data.params for run in runs)
        assert any("side" in run.data.params for run in runs) == (upload == "all")
        assert Store(Tracking()).runs()[0].data.tags["swarm.evaluation_runs"] == "4"


def test_bulk_writes_give_what_mlflows_client_does(project, monkeypatch):
    metrics = {"value": 0.5, "huge": -np.inf, "none": np.nan}
    ended = EndedRun("it's 温度", "KILLED", 1.5, {"kind": "a'b"}, metrics, {"tag": "t"})
    monkeypatch.setattr("swarm.tracking.store._timestamp", lambda: 10_000)
    store = Store(Tracking())

    def written():
        store.add_runs([ended])
        (run,) = store.runs()
        run_id = run.info.run_id
        for steps in [3, 7, 5], [6]:
            store.log_metrics(run_id, [MetricPoint("value", step / 2, step) for step in steps])
        history = sorted(map(repr, store.client.get_metric_history(run_id, "value")))
        whole = json.dumps([store.client.get_run(run_id).to_dictionary(), history], sort_keys=True)
        store.client.delete_run(run_id)
        return whole.replace(run_id, "")

    in_bulk = written()
    monkeypatch.setattr(Tracking, "database", None)
    assert in_bulk == written()


def test_the_backlog_goes_by_order_and_drops_what_it_has_no_time_for(caplog, monkeypatch):
    monkeypatch.setattr("swarm.tracking.backlog._THREADS", 1)
    backlog, busy, free, done = Backlog(), threading.Event(), threading.Event(), []
    for seconds, expected in (None, [1, 2, 3]), (0, []):
        for kept in busy, free, done:
            kept.clear()
        backlog.add(0, lambda: (busy.set(), free.wait()))
        busy.wait()
        for order in 3, 1, 2:
            backlog.add(order, lambda order=order: done.append(order))
        threading.Timer(0.2, free.set).start()
        backlog.finish(seconds)
        assert done == expected


def test_best_is_in_the_users_own_sign(project):
    result = swarm.minimize(square, LINE, "pso", 30, direction="maximize", tracking=True)
    assert curve().to_dict() == result.history["value"].cummax().to_dict()


def test_best_of_a_batch_is_the_mean_over_its_problems(project):
    plan = swarm.Plan(LINE, budget=12, problems=3)
    results = swarm.execute(lambda p, problem: square(p) + 10 * problem, plan, tracking=True)
    expected = np.mean([result.history["value"].cummin() for result in results], axis=0)
    np.testing.assert_allclose(curve(), expected)
    (run,) = Store(Tracking()).runs()
    assert json.loads(run.data.params["best.x"]) == [r.best_params["x"] for r in results]
    assert run.data.metrics["best"] == run.data.metrics["best_value"]


def test_best_of_a_noisy_search_shows_no_lucky_draw(project):
    rng = np.random.default_rng(0)
    result = swarm.minimize(
        lambda p: square(p) + rng.normal(), LINE, "pso", 200, noisy=True, tracking=True
    )
    best = curve()
    assert len(best) == 200 and best.is_monotonic_decreasing
    assert best.iloc[-1] == result.best_value > result.history["value"].min() + 1


def test_fronts_are_measured_against_one_another(project):
    histories = [
        swarm.minimize(
            lambda p: (square(p), (p["x"] - 2) ** 2), LINE, "pso", n, objectives=2, tracking=True
        ).history.filter(like="value")
        for n in (15, 40)
    ]
    store = Store(Tracking())
    assert [curve(run).iloc[-1] for run in store.runs()] == [0, 0]
    progress.log_fronts(store, store.runs(), lambda run: Run(*searches.load_search(store, run)))
    joint = moocore.filter_dominated(np.concatenate(histories))
    volume = moocore.Hypervolume(ref=joint.max(axis=0) + 0.1 * np.ptp(joint, axis=0))
    for run, history in zip(store.runs(), histories, strict=True):
        expected = [1 - volume(history[: n + 1].to_numpy()) / volume(joint) for n in history.index]
        np.testing.assert_allclose(curve(run), expected, atol=1e-12)


@given(st.lists(st.floats(-9, 9) | st.just(np.nan), min_size=1, max_size=12))
def test_the_curve_is_the_lowest_value_so_far(values):
    search = swarm.Search(swarm.Plan(LINE, algorithm=swarm.Random(batch=12), budget=len(values)))
    search.tell(values)
    run = Run(summarise(search.results(), {}), table_of(search.results(), ""))
    counts = np.arange(len(values) + 3)
    expected = [np.nanmin([np.inf, *values[:count]]) for count in counts]
    assert best_losses(run, counts).tolist() == expected

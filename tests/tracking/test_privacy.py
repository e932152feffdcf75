"""What a server is sent. A local store stands in for one here; tests/slow has a real one."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest
from planted import LEVEL, SECRET, leaks_in
from samples import skip_drawing
from sklearn.linear_model import Ridge

import swarm
from pipelines import cli
from swarm.reporting.findings import (
    Findings,
    Shared,
    StoredFindings,
    WithheldError,
    without_markers,
)
from swarm.search.summary import Run
from swarm.tracking import Tracking
from swarm.tracking.searches import load_search
from swarm.tracking.store import Store

SPACE = {"x": swarm.Float(-1, 1), "kind": swarm.Choice(["a", "b"])}


@pytest.fixture
def server(project, monkeypatch):
    """It is sent what a server is, but written to as quickly as a local store."""
    opened = Store.__init__

    def as_a_server(store, tracking, **options):
        opened(store, tracking, **options)
        store.upload = tracking.upload

    monkeypatch.setattr(Store, "__init__", as_a_server)
    return project


def only_search():
    store = Store(Tracking())
    (run,) = store.finished("search")
    return Run(*load_search(store, run))


def talkative(p):
    if p["x"] > 0.5:
        raise ValueError(f"cannot read {SECRET}")
    return swarm.Score(p["x"] ** 2, notes={"patient": SECRET, "reading": LEVEL + p["x"]})


def within(p, limits):
    return -1.0


def search(tracking, **options):
    constraints = partial(within, limits=[LEVEL + 0.5])
    return swarm.minimize(
        talkative, SPACE, "pso", 40, tracking=tracking, constraints=constraints, **options
    )


def test_notes_errors_and_bound_arguments_stay_at_home(server, monkeypatch):
    result = search(True)
    assert leaks_in(server) == {}
    sent = only_search()
    assert (sent.table["status"] == "failed").any()
    assert sent.summary.best_params == result.best_params
    for name in "x", "value":
        np.testing.assert_array_equal(sent.table[name], result.history[name])
    skip_drawing(monkeypatch)
    cli.main(["report"])
    report = server / "swarm-report/talkative"
    assert pd.read_csv(report / "algorithms.csv")["best"][0] == pytest.approx(result.best_value)
    assert "not sent to the tracking server" in (report / "README.md").read_text()


def test_a_local_store_keeps_everything(project):
    search(True)
    assert {"evaluations.parquet", "searches.json", "mlflow.db"} <= set(leaks_in(project))


def test_asking_for_more_replaces_the_run_and_asking_for_less_does_not(server):
    for upload, has_notes in ("scores", False), ("all", True), ("scores", True):
        search(Tracking(upload=upload), journal=server / "journal", key="one")
        assert ("patient" in only_search().table) == has_notes


def test_a_search_that_only_fails_sends_no_cause(server):
    with pytest.raises(swarm.SearchError, match=SECRET):
        swarm.minimize(lambda p: float(SECRET), SPACE, budget=9, tracking=True)
    assert len(Store(Tracking()).runs()) == 1 and leaks_in(server) == {}


def test_a_fitted_curve_stays_at_home(server):
    x = np.linspace(0, 1, 30)
    y = LEVEL + np.exp(2 * x)
    bounds = [LEVEL - 9.0, 0], [LEVEL + 9.0, 5]
    swarm.fit_curve(lambda x, level, rate: level + np.exp(rate * x), x, y, bounds, tracking=True)
    assert leaks_in(server) == {}
    sent = only_search()
    assert not {"level", "rate"} & set(sent.table) and not sent.summary.solutions
    assert sent.values[-1, 0] == pytest.approx(sent.summary.best_value)
    assert not [key for key in Store(Tracking()).runs()[0].data.metrics if "param" in key]


@pytest.mark.filterwarnings("ignore:.*candidates failed")
def test_cross_validation_sends_no_cell(server):
    rng = np.random.default_rng(0)
    x, y = LEVEL + rng.normal(size=(30, 2)), LEVEL + rng.normal(size=30)

    def scorer(model, x, y):
        if model.alpha > 10:
            raise ValueError(f"bad row {x[0]}")
        return model.score(x, y)

    space = {"alpha": swarm.Float(0.01, 100, log=True)}
    swarm.SwarmSearchCV(Ridge(), space, 12, scoring=scorer, tracking=True).fit(x, y)
    assert set(only_search().table["status"]) >= {"ok", "failed"} and leaks_in(server) == {}


def test_a_local_database_with_remote_artifacts_counts_as_a_server(project):
    assert Store(Tracking()).upload == "all"
    Store(Tracking()).client.create_experiment("bucket", "s3://bucket/runs")
    assert Store(Tracking(experiment="bucket")).upload == "scores"


def test_an_unknown_upload_is_refused():
    with pytest.raises(swarm.InputError, match="did you mean 'model'"):
        Tracking(upload="models")


@dataclass(frozen=True, kw_only=True)
class Counts(Findings):
    rows: Shared[int]
    first: str


@dataclass(frozen=True, kw_only=True)
class NewTask(Findings):
    counts: Counts
    scores: Shared[pd.DataFrame]
    sample: pd.DataFrame | None = None
    absent: pd.DataFrame | None = None


def test_findings_are_private_unless_marked(tmp_path):
    found = NewTask(
        counts=Counts(rows=3, first=SECRET),
        scores=pd.DataFrame({"auc": [0.9]}),
        sample=pd.DataFrame({"reading": [LEVEL + 0.25]}),
    )
    found.save(tmp_path / "local")
    assert set(leaks_in(tmp_path / "local")) == {"findings.json", "sample.parquet"}
    assert NewTask.load(tmp_path / "local").counts == found.counts
    StoredFindings.load(tmp_path / "local").without_private().save(tmp_path / "sent")
    assert leaks_in(tmp_path / "sent") == {}
    sent = NewTask.load(tmp_path / "sent")
    assert (sent.counts.rows, sent.scores["auc"][0], sent.absent) == (3, 0.9, None)
    for owner, name in (sent, "sample"), (sent.counts, "first"):
        with pytest.raises(WithheldError):
            getattr(owner, name)
    assert without_markers(StoredFindings.load(tmp_path / "sent").values["counts"]) == {"rows": 3}

"""The links that `swarm ui` prints, and what it adds to the runs of an earlier release."""

import json
import re
import tarfile
from pathlib import Path

import pytest
from processes import free_port
from samples import skip_drawing

from pipelines import cli
from swarm.tracking import Tracking
from swarm.tracking.searches import load_search
from swarm.tracking.store import Store


@pytest.fixture
def links(monkeypatch, capsys):
    """Run `swarm ui` without its server. Give the runs of each link, by heading and name."""
    monkeypatch.setattr("pipelines.ui._serve", lambda *_: None)

    def run(*options):
        capsys.readouterr()
        cli.main(["ui", "--port", str(free_port()), *options])
        store, found, heading = Store(Tracking()), {}, ""
        for line in capsys.readouterr().out.splitlines():
            if link := re.fullmatch(r" *(.*): +http\S+viewStateShareKey=(\S+)", line):
                view = json.loads(store.experiment_tags[f"mlflow.sharedViewState.{link[2]}"])
                runs = store.client.search_runs([store.experiment_id], view["searchFilter"])
                found[heading, link[1]] = runs
            else:
                heading = line
        return found

    return run


@pytest.mark.slow
def test_each_study_and_sweep_has_a_link_to_just_its_runs(project, links, monkeypatch):
    monkeypatch.setattr("sys.argv", ["swarm"])
    skip_drawing(monkeypatch)
    quick = ["task=function", "task.problem=antenna", "baselines=[]", "repeats=1", "workers=1"]
    quick += ["algorithm=pso"]
    cli.main(["run", *quick, "budget=10", "seed=1"])
    for _ in range(2):  # The second launch finds its runs in the store.
        cli.main(["run", "-m", *quick, "budget=10,20", "hydra/launcher=basic"])
    found = {
        place: sorted((run.data.params["budget"], run.data.params["seed"]) for run in runs)
        for place, runs in links().items()
    }
    title = "function on antenna pattern"
    swept, pooled = [("10", "0"), ("20", "0")], [("10", "0"), ("10", "1")]
    for name in "searches", "test scores":
        assert found.pop((f"sweep of budget=10,20: {title} (2 searches)", name)) == swept
        assert found.pop((f"{title}: 2 studies together (2 searches)", name)) == pooled
        assert len(found.pop(("", name.capitalize()))) == 3
    assert found == {
        (f"{title}: pso, seed 1, budget 10 (1 search)", "runs"): [("10", "1")] * 2,
        (f"{title}: pso, seed 0, budget 20 (1 search)", "runs"): [("20", "0")] * 2,
    }


@pytest.mark.slow
def test_a_store_of_release_0_3_gains_the_same_views(links, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parents[1] / "stored/0.3.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    store = Store(Tracking())
    before = {run.info.run_id: run for run in store.finished("search")}
    store.client.set_tag(next(iter(before)), "mlflow.note.content", "My own note.")
    found = links("--evaluation-runs", "20")
    in_groups = {run.info.run_id for place, runs in found.items() if place[0] for run in runs}
    assert in_groups == {run.info.run_id for run in store.runs()} > set(before)
    evaluations = Store(Tracking(experiment="swarm evaluations"))
    for run in store.finished("search"):
        summary, table = load_search(store, run)
        assert before[run.info.run_id].data.params.items() <= run.data.params.items()
        assert "parallel coordinates" in run.data.tags["mlflow.note.content"]
        assert len(evaluations.runs(search=run.data.tags["swarm.identity"])) == min(len(table), 20)
        if summary.feasible:
            assert any(key.startswith("best.") for key in run.data.params)
            assert run.data.metrics["best"] == summary.best_value or summary.front
            assert run.data.metrics.get("front_size", 0) == len(summary.front)
            assert len(store.client.get_metric_history(run.info.run_id, "best"))
    assert store.client.get_run(next(iter(before))).data.tags["mlflow.note.content"][:6] == "My own"
    count = len(evaluations.runs())
    assert links().keys() == found.keys() and len(evaluations.runs()) == count

"""A researcher's own algorithm and task, through the whole pipeline."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from samples import skip_drawing

import swarm
from pipelines import cli, code
from pipelines.composing import Request
from pipelines.run import run_study
from pipelines.study import Study
from swarm.plugins import load_plugin
from swarm.testing import AlgorithmContract

SOURCE = Path(__file__).parents[1] / "outside/my_pso.py"
MINE = "my_pso.py:BareBones"
ANTENNA = ["task=function", "task.problem=antenna", "budget=20", "repeats=1", "workers=2"]
TASK = """
import swarm

class Bowl(swarm.Task):
    subject = "a bowl"

    def __init__(self, settings, data):
        self.centre = settings["centre"]

    def source_key(self):
        return ""

    def cases(self, folders):
        plan = swarm.Plan({"x": swarm.Float(-5, 5)})
        return [swarm.Case("bowl", lambda p: (p["x"] - self.centre) ** 2, plan)]

    def evaluate(self, folders, searches, baselines, workers):
        metrics = swarm.StudyMetrics(best_params=searches[0].best_params)
        return swarm.StudyResult(metrics=metrics, headline=searches[0].outcome)
"""


class TestOutsideAlgorithm(AlgorithmContract):
    @pytest.fixture
    def algorithm(self):
        return load_plugin("algorithm", f"{SOURCE}:BareBones", swarm.Algorithm)()


@pytest.fixture
def folder(project, monkeypatch):
    shutil.copy(SOURCE, project)
    monkeypatch.setattr("sys.argv", ["swarm"])
    skip_drawing(monkeypatch)
    return project


def test_it_runs_as_the_algorithm_and_as_a_baseline(folder):
    assert len(SOURCE.read_text().splitlines()) < 40
    out = run_study(*ANTENNA, f"algorithm={MINE}", "algorithm.particles=5", f"baselines=[{MINE}]")
    table = pd.read_parquet(out / "evaluations.parquet")
    assert table.groupby("search", sort=False)["particle"].nunique().tolist() == [5, 10]
    assert set(table["move"]) == {"scatter", "gaussian"}
    assert "barebones" in (out / "report.html").read_text()


def test_a_module_and_an_entry_point_name_it_too(folder, monkeypatch):
    (folder / "mine-1.dist-info").mkdir()
    (folder / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    points = "[swarmtune.algorithms]\nbones = my_pso:BareBones\n"
    (folder / "mine-1.dist-info/entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(folder)
    for name in "my_pso:BareBones", "bones", str(folder / MINE), f"../{folder.name}/{MINE}":
        words = [*ANTENNA, f"algorithm={name}", "algorithm.spread=2", f"baselines=[{name}]"]
        study = Study(Request.typed(words).settings())
        assert [entry.algorithm.spread for entry in study.algorithms] == [2, 1]


def test_a_project_keeps_it_and_its_stamp_follows_the_file(folder, monkeypatch):
    cli.main(["init", "study", *ANTENNA, f"algorithm={MINE}", f"baselines=[{MINE}]"])
    monkeypatch.chdir("study")
    before = code.digests(Study(Request.typed([]).settings()))
    (folder / "my_pso.py").write_text(SOURCE.read_text().replace("0.1 *", "0.2 *"))
    after = code.digests(Study(Request.typed([]).settings()))
    assert [part for part in before if before[part] != after[part]] == ["search", "report"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nowhere.py:BareBones", "no such file"),
        ("my_pso.py:BareBone", "did you mean 'BareBones'"),
        ("pathlib:Path", "subclass of swarm.Algorithm"),
    ],
)
def test_a_wrong_reference_is_refused_in_one_line(folder, name, message):
    with pytest.raises(swarm.InputError, match=message):
        run_study(*ANTENNA, f"algorithm={name}")


def test_a_task_of_ones_own_runs_on_workers_and_is_reported(folder):
    (folder / "my_task.py").write_text(TASK)
    out = run_study("task=my_task.py:Bowl", "+task.centre=2", "repeats=1", "workers=2")
    best = json.loads((out / "metrics.json").read_text())["best_params"]
    assert best["x"] == pytest.approx(2, abs=0.05)
    (folder / "my_task.py").write_text("raise SystemExit('a store must never run code')")
    cli.main(["report"])
    assert "bowl" in (folder / "swarm-report/index.html").read_text()

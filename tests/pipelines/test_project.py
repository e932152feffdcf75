"""`swarm init`, and the digests by which DVC knows what to rerun."""

import json
import os
from dataclasses import fields
from pathlib import Path

import pytest
import yaml
from samples import QUICK, class_log

from pipelines import code
from pipelines.composing import Request
from pipelines.paths import borrowing_from
from pipelines.study import INCIDENTAL, Study, StudySettings

LOG = ["data.path=log.csv", "data.target=state", *QUICK]


def test_a_project_runs_its_own_study_from_its_own_folder(swarm_command, study, project):
    class_log(120).to_csv("log.csv", index=False)
    (project / "mine").mkdir()
    (project / "mine/.gitignore").write_text("notes")
    assert swarm_command("init", "mine", *LOG, "algorithm=pso", "algorithm.inertia=0.5")[0] == 0
    outside = study(*LOG, "algorithm=pso", "algorithm.inertia=0.5")
    os.chdir("mine")
    assert (project / "mine/.gitignore").read_text().startswith("notes\n/runs/\n")
    params = yaml.safe_load((project / "mine/params.yaml").read_text())
    assert params == Request.typed([]).settings() and params["data"]["path"] == "../log.csv"
    assert Request.typed(["budget=3"]).settings() == params | {"budget": 3}
    assert Request.typed(["task=qpcr"]).settings()["algorithm"] == {"name": "auto"}
    assert study("tracking.uri=..", out=project / "inside") == outside


@pytest.mark.parametrize(
    "words", [[], ["task=qpcr"], ["experiment=frost_paper"], ["task=function"]]
)
def test_a_project_has_the_settings_that_it_was_given(swarm_command, words):
    settings = Request.typed(words or ["task.library=xgboost"]).settings()  # It spells auto out.
    assert swarm_command("init", ".", *words)[0] == 0
    assert json.dumps(Request.typed([]).settings()) == json.dumps(settings)


def test_a_copy_of_a_project_borrows_what_it_lacks(tmp_path, monkeypatch):
    project, copy = tmp_path / "project", tmp_path / "project/.dvc/tmp/copy"
    tracked = ["logs/README.md", "test.csv", "model.py"]
    for path in [*tracked, "logs/a.csv", "mine.py", "../plate.csv"]:
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        (project / path).touch()
    for path in tracked:
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        (copy / path).touch()
    monkeypatch.chdir(copy)
    data = {"path": "logs", "test_path": "test.csv", "samples": "../plate.csv", "target": "logs"}
    task = {"objective": "model.py:f", "library": "mine.py:L", "folder": "..", "problem": "drains"}
    assert borrowing_from(project, {"data": data, "task": task}) == {
        "data": data | {"path": str(project / "logs"), "samples": str(tmp_path / "plate.csv")},
        "task": task | {"library": f"{project / 'mine.py'}:L", "folder": str(tmp_path)},
    }


def test_dvc_watches_every_setting_that_decides_a_search():
    stages = yaml.safe_load((Path(__file__).parents[2] / "dvc.yaml").read_text())["stages"]
    # The last is watched by its content, like the data.
    elsewhere = {*INCIDENTAL, "task", "data", "warm_start"}
    deciding = {field.name for field in fields(StudySettings)} - elsewhere
    assert set(stages["search"]["do"]["params"]) == {*deciding, "${item}"}


def test_init_overwrites_nothing_and_leaves_nothing_after_bad_input(swarm_command, project):
    (project / "dvc.yaml").write_text("mine")
    assert "already has dvc.yaml" in swarm_command("init", ".")[2]
    assert "name=null" in swarm_command("init", "new", "~task.space.max_depth")[2]
    assert "no such file" in swarm_command("init", "new", *LOG)[2]
    assert (project / "dvc.yaml").read_text() == "mine" and not (project / "new").exists()


@pytest.mark.parametrize(
    ("edited", "changed"),
    [
        ("curves/models.py", {"qpcr": "task search report"}),
        (
            "models/lightgbm.py",
            dict.fromkeys(["boosting", "rolling"], "task search report"),
        ),
        ("tasks/_segmentation/report.py", {"fcm": "report"}),
        ("algorithms/random.py", {"boosting": "search report"}),
        ("algorithms/tpe.py", {}),
    ],
)
def test_an_edit_changes_the_digests_of_the_studies_that_use_it(monkeypatch, edited, changed):
    tasks = "boosting", "qpcr", "fcm", "rolling"
    studies = {task: Study(Request.typed([f"task={task}"]).settings()) for task in tasks}
    before = {task: code.digests(study) for task, study in studies.items()}
    read = code.Path.read_bytes
    monkeypatch.setattr(
        code.Path, "read_bytes", lambda path: read(path) + b"#" * path.match(edited)
    )
    found = {
        task: " ".join(
            part for part, new in code.digests(study).items() if new != before[task][part]
        )
        for task, study in studies.items()
    }
    assert {task: parts for task, parts in found.items() if parts} == changed

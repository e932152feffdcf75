"""The manual's learner, from outside the package, through the whole pipeline."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from samples import class_log

import swarm

MANUAL = (Path(__file__).parents[2] / "docs/learners.md").read_text(encoding="utf-8")
SOURCE = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
NAME = "my_learner.py:KernelSmoother"
STUDY = ["task=boosting", "data.path=log.csv", "data.target=state", "budget=6", "repeats=1"]


@pytest.fixture(autouse=True)
def files(project):
    class_log().to_csv("log.csv", index=False)
    Path("my_learner.py").write_text(SOURCE + "\nopen('was run', 'w').close()\n")


@pytest.mark.smoke
def test_it_is_tuned_on_workers_and_run_only_when_named(study, swarm_command):
    assert SOURCE.count("\n") < 40
    metrics = study(*STUDY, f"task.library={NAME}", "baselines=[lightgbm]", "workers=2")
    assert list(metrics["best_params"]) == ["width"] and metrics["test"]["accuracy"] > 0.8
    Path("was run").unlink()
    stored = json.loads(Path("out/model/model.json").read_text())
    Path("out/model/model.json").write_text(json.dumps(stored | {"allowed_learner": NAME}))
    code, _, errors = swarm_command("predict", "out/model", "log.csv")
    assert code == 1 and "--learner" in errors and not Path("was run").exists()
    assert swarm_command("predict", "out", "log.csv", "--learner", NAME, "-o", "p.csv")[0] == 0
    assert (pd.read_csv("p.csv")["prediction"] == class_log()["state"]).mean() > 0.8


def test_an_entry_point_needs_no_naming_and_an_edit_starts_afresh(study, monkeypatch, project):
    (about := project / "site/smooth-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Name: smooth\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[swarmtune.learners]\nsmoother = smooth:KernelSmoother"
    )
    (project / "site/smooth.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(project / "site")
    bare = [*STUDY, "baselines=[]", "workers=1", "data.feature_counts=[all]"]
    narrow = "+task.space.width={type:float,low:1,high:1.1}"
    assert (
        1 <= study(*bare, "task.library=smoother", narrow, out="b")["best_params"]["width"] <= 1.1
    )
    assert len(swarm.load_model("b").predict("log.csv")) == len(class_log())

    before = study(*bare, f"task.library={NAME}")["validation"]
    Path("my_learner.py").write_text(SOURCE.replace("-distance /", "-1e-9 * distance /"))
    assert study(*bare, f"task.library={NAME}")["validation"]["macro_f1"] < before["macro_f1"] - 0.2

"""Whole studies of a program, with the worked example of docs/functions.md."""

import json
import os
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from processes import ENVIRONMENT, started

pytestmark = pytest.mark.slow
PAGE = (Path(__file__).parents[2] / "docs/functions.md").read_text().split("## Any program")[1]


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def example(project, monkeypatch):
    monkeypatch.setitem(os.environ, "PATH", ENVIRONMENT["PATH"])
    Path("train.py").write_text(block("py"))
    Path("train.yaml").write_text(block("yaml"))


def test_the_worked_example_is_tuned_resumed_and_noticed_to_change(study):
    def runs():
        return len(list(Path("out/trials").iterdir()))

    settings = shlex.split(block("sh"))[2:-1]
    metrics = study(*settings)
    assert metrics["best_value"] > 0.935
    assert metrics["best_params"]["lr"] == pytest.approx(0.01, rel=0.5)
    table = pd.read_parquet("out/evaluations.parquet")
    assert len(table) == runs() == 30 and (table["status"] == "raced").any()
    best = Path("out/trials", table["trial_folder"][table["value"].idxmax()])
    assert json.loads((best / "params.json").read_text()) == metrics["best_params"]
    assert "epoch 20" in (best / "stdout.log").read_text()

    study(*settings, "budget=33")
    assert runs() == 33 + 2  # Two runs check that the program still scores as it did.
    Path("train.py").write_text(block("py").replace("0.95", "0.5"))
    assert study(*settings, "budget=4")["best_value"] < 0.5 and runs() == 35 + 4


def test_a_front_takes_its_names_from_the_scores_and_a_direction_for_each(study):
    Path("two.py").write_text("import sys; n = int(sys.argv[1]); print('cost', n, 'gain', n % 3)")
    command = ["task.command=python two.py {n}", "+task.space.n={type:int,low:0,high:4}"]
    scores = ["task.score=[cost,gain]", "task.direction=[minimize,maximize]"]
    metrics = study("task=function", *command, *scores)
    assert (metrics["lowest"], metrics["highest"]) == ({"cost": 0}, {"gain": 2})
    assert metrics["front_size"] == 3


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("task.command=trainn {lr} {layers}", "the program 'trainn' is not found"),
        ("task.score=val_loss", "printed no number for val_loss"),
    ],
)
def test_a_faulty_program_ends_the_command_in_one_line(swarm_command, setting, cause):
    code, _, errors = swarm_command("run", "task=function", "task.problem=train.yaml", setting)
    assert code == 1 and cause in errors.splitlines()[-1] and "Traceback" not in errors
    assert len(list(Path().glob("runs/*/trials/*"))) <= 2


def test_a_project_finds_the_program_and_keeps_its_logs(swarm_command, project):
    command = ["task.command=python train.py --lr {lr:.3g} --layers 3", "task.score=val_acc"]
    space = "+task.space.lr={type:float,low:0.001,high:1}"
    assert swarm_command("init", "mine", "task=function", *command, space, "budget=3")[0] == 0
    with started("dvc", "repro", cwd=project / "mine", log=project / "log") as dvc:
        assert dvc.wait() == 0, (project / "log").read_text()
    assert len(list(project.glob("mine/runs/dvc/journals/trials/*/stdout.log"))) == 3

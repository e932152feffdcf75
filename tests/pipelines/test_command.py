import contextlib
import dataclasses
import json
import shutil

import pandas as pd
import pytest
import yaml
from filelock import FileLock
from pandas.testing import assert_frame_equal
from samples import QUICK, class_log, skip_drawing

from pipelines.choices import CONF, choices
from pipelines.composing import Request
from pipelines.run import run_study
from pipelines.study import Study
from swarm.algorithms import algorithm_named
from swarm.data.settings import DataSettings
from swarm.errors import InputError
from swarm.fingerprint import plain
from swarm.formats import mark_as_output
from swarm.plugins import plugin_names
from swarm.tracking import Tracking
from swarm.tracking.store import Store

LOG = ["data.path=log.csv", "data.target=state", *QUICK]


def compose(*words):
    return Request.typed(words).settings()


@pytest.fixture
def log(project):
    class_log(120).to_csv("log.csv", index=False)


@pytest.mark.parametrize(
    "choice",
    [
        f"{group}={name}"
        for group in ("task", "algorithm", "data", "experiment")
        for name in choices(group)
    ],
)
def test_every_config_composes_into_a_study(choice):
    needs = {
        "data=files": ["data.target=state"],
        "data=series": ["data.target=y"],
        "data=plate": [],
        "data=images": [],
    }
    extra = [*needs[choice], "data.path=log.csv"] if choice in needs else []
    studies = []
    for task in choices("task") if choice.startswith("data=") else [None]:
        with contextlib.suppress(InputError):
            studies.append(Study(compose(choice, *extra, *[f"task={task}"] * bool(task))))
    assert studies and all(study.task.subject for study in studies)


@pytest.mark.parametrize("name", plugin_names("algorithm"))
def test_an_algorithm_has_the_same_defaults_in_yaml_and_python(name):
    defaults = plain(dataclasses.asdict(algorithm_named(name)()))
    assert yaml.safe_load((CONF / f"algorithm/{name}.yaml").read_text()) == {
        "name": name,
        **defaults,
    }


def test_params_yaml_is_up_to_date():
    assert (
        yaml.safe_load((CONF.parent / "params.yaml").read_text())
        == Request(CONF / "studies.yaml").settings()
    )


def test_nothing_of_the_built_in_data_reaches_a_users_file():
    config = compose("data.path=logs", "data.target=y")
    assert Study(config).task.data == DataSettings(path="logs", target="y")


@pytest.mark.parametrize(
    "text", ["2024_01", "温度 (℃)", "a, b", "Temp(C)", "it's", "x=1", r"C:\logs", "true"]
)
def test_names_and_paths_need_no_quoting(text):
    data = compose(f"data.path={text}", f"data.target={text}")["data"]
    assert data["path"] == data["target"] == text


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["data.path=nowhere.csv"], "no such file or folder: nowhere.csv"),
        (["data.target=null"], "data.target is not set"),
        (["data.target=stat"], "did you mean 'state'"),
        (["data.path=flat.csv"], "one class only"),
        (["budgett=3"], "unknown setting 'budgett'; did you mean 'budget'"),
        (["data.taget=x"], "did you mean 'data.target'"),
        (["+data.colour=red"], "unknown setting 'data.colour'"),
        (["algorithm=psoo"], "did you mean 'pso'"),
        (["task=bosting"], "did you mean 'boosting'"),
        (["baselines=[randon]"], "did you mean 'random'"),
        (["budget=0"], "budget must be"),
        (["budget=100000001"], "budget must be from 1 to 100,000,000"),
        (["timeout=0"], "timeout must be above zero"),
        (["budget=many"], "budget='many'"),
        (["algorithm=pso", "algorithm.neighbourhood=star"], "algorithm.neighbourhood='star'"),
        (["task.space.max_depth.low=11"], "max_depth: the range 11 to 10 is empty"),
        (["+task.space.gama={type:float,low:0,high:1}"], "did you mean 'gamma'"),
        (["+task.fixed.eta=0.1"], "eta and learning_rate are one parameter"),
        (["task.library=lightgbm", "+task.fixed.num_iterations=3"], "use n_estimators"),
        (["task.metric=rmse"], "rmse needs numbers"),
        (["seed"], "name=value"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(swarm_command, project, log, overrides, cause):
    class_log(120).assign(state="ok").to_csv("flat.csv", index=False)
    code, _, errors = swarm_command("run", *LOG, *overrides, "out=out")
    assert code == 1 and errors.count("\n") == 1 and cause in errors
    assert not (project / "out").exists()


def test_the_same_command_resumes_and_a_larger_budget_carries_on(study, log):
    study(*LOG)
    first = pd.read_parquet("out/evaluations.parquet")
    study(*LOG)
    assert len(Store(Tracking()).runs()) == 2
    study(*LOG, "budget=9")
    longer = pd.read_parquet("out/evaluations.parquet")
    assert len(longer) == 9
    assert_frame_equal(longer[:6], first)


def test_what_is_anothers_is_never_overwritten(study, swarm_command, project, log):
    metrics = study(*LOG)
    (project / "mine").mkdir()
    (project / "mine/report.html").write_text("mine")
    assert "other settings" in swarm_command("run", *LOG, "seed=1", "out=out")[2]
    assert "not a run's" in swarm_command("run", *LOG, "out=mine")[2]
    mark_as_output(project / "mine")  # As a folder of masks or of reports is.
    assert "not a run's" in swarm_command("run", *LOG, "out=mine")[2]
    with FileLock("out/.lock"):
        assert "another run is using" in swarm_command("run", *LOG, "out=out")[2]
    assert study(*LOG) == metrics
    class_log(120, seed=1).to_csv("log.csv", index=False)
    assert "other settings or data" in swarm_command("run", *LOG, "out=out")[2]
    assert (project / "mine/report.html").read_text() == "mine"


def test_output_inside_the_data_folder_is_not_read_as_data(study, log):
    here = [*LOG, "data.path=."]
    assert study(*here, out="runs/a") == study(*here, out="runs/b")


@pytest.mark.slow
def test_a_sweep_is_reported_as_one_comparison(swarm_command, project, log, monkeypatch):
    skip_drawing(monkeypatch)
    assert (
        swarm_command(
            "run", "-m", *LOG, "algorithm=pso,random", "seed=0,1", "hydra/launcher=basic"
        )[0]
        == 0
    )
    assert swarm_command("run", *LOG, "algorithm=random", "algorithm.batch=2")[0] == 0
    assert len(list(project.glob("runs/*/metrics.json"))) == 5
    shutil.rmtree("runs")
    assert swarm_command("report")[0] == 0
    table = pd.read_csv("swarm-report/boosting-on-log/algorithms.csv")
    seeds = dict(zip(table["method"], table["seeds"], strict=True))
    assert seeds == {"pso": 2, "random (batch 16)": 2, "random (batch 2)": 1}


@pytest.mark.parametrize("task", choices("task"))
def test_help_shows_every_setting_of_a_task(swarm_command, task):
    assert f"\n  {task} " in swarm_command("--help")[1]
    code, shown, _ = swarm_command("run", f"task={task}", "algorithm=pso_textbook", "--help")
    settings = compose(f"task={task}", "algorithm=pso_textbook")
    groups = [settings.pop(group, {}) for group in ("task", "algorithm", "data")]
    names = {name for group in [settings, *groups] for name in group} - {"out", "bundled"}
    assert code == 0 and [name for name in names if f"\n{name}:" not in shown] == []


@pytest.mark.slow
def test_a_failed_job_of_a_sweep_stops_no_other(swarm_command, project, log, monkeypatch):
    skip_drawing(monkeypatch)
    sweep = ["data.drop=[nothing],[hum]", "hydra.launcher.n_jobs=1"]
    code, _, errors = swarm_command("run", "-m", *LOG, *sweep)
    assert code == 1 and "[1] error: unknown column in data.drop 'nothing'" in errors
    assert len(list(project.glob("runs/*/metrics.json"))) == 1


def test_a_study_runs_from_python_as_from_the_command(study, log):
    folder = run_study(*LOG)
    assert json.loads((folder / "metrics.json").read_text()) == study(*LOG)


def test_report_and_ui_need_a_store(swarm_command, project):
    for command in "report", "ui":
        code, _, errors = swarm_command(command, "--tracking", "elsewhere")
        assert code == 1 and "no MLflow store" in errors
    assert not (project / "elsewhere").exists()

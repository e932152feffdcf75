"""What a user types stays as typed: in one run, in a sweep, in `run_study` and in a project."""

import tempfile
import typing
from pathlib import Path

import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st
from samples import class_log

from pipelines import run
from pipelines.choices import choices
from pipelines.composing import Request
from pipelines.overrides import for_hydra
from pipelines.study import Study

TEXTS = ["2024_01", "1.10", "1e3", "007", "true", "NaN", "温度 (℃)", "it's", "'90s", "T [°C]"]
TEXTS += [r"\\nas\lab\map.csv", "C:\\logs\\", "Cy5.5", "x=1"]
CASES = [
    ("data.drop=[2024_01, 1.10,null,T [°C]]", ["2024_01", "1.10", "null", "T [°C]"]),
    ("data.drop=['a, b',it's,\"c's\"]", ["a, b", "it's", "c's"]),
    ("data.dedup.passes=[[1e3,温度],007]", [["1e3", "温度"], "007"]),
    ("data.dedup.tolerance={温度:0.1, 2024_01: 1e-3}", {"温度": 0.1, "2024_01": 0.001}),
    ("data.dedup.tolerance={'a: b':2}", {"a: b": 2}),
    (r"data.name=\${x}", "${x}"),
    (r"data.keep=[\\nas\a,C:\b\]", [r"\\nas\a", "C:\\b\\"]),
    ("start=[{温度:1_000,kind:甲,on:true}]", [{"温度": 1000, "kind": "甲", "on": True}]),
    ("tracking.experiment=1e3", "1e3"),
    ("data.test_share=0.20", 0.2),
    ("data.time=null", None),
    (
        "baselines=[{name:pso,inertia:0.8,label:1.10}]",
        [{"name": "pso", "inertia": 0.8, "label": "1.10"}],
    ),
]


def compose(*words):
    return Request.typed(words).settings()


def at(settings, word):
    for key in word.partition("=")[0].lstrip("+").split("."):
        settings = settings[key]
    return settings


@pytest.fixture
def jobs(monkeypatch):
    """The settings of each study that would have run."""
    seen = []
    monkeypatch.setattr(run, "_carry_out", lambda config, **_: seen.append(config))
    return seen


@pytest.mark.parametrize("text", TEXTS)
def test_a_name_is_the_same_as_a_value_in_a_list_and_as_a_key(text):
    words = [f"data.time={text}", f"data.drop=[{text},b]"]
    words += [f"+data.dedup.tolerance.{text}=0.1"] * ("=" not in text)
    data = compose(*words)["data"]
    assert data["time"] == text and data["drop"] == [text, "b"]
    assert "=" in text or data["dedup"]["tolerance"] == {text: 0.1}


def test_a_plates_paths_channels_and_samples_are_kept():
    words = ["task=qpcr", "+data.channels.Cy5.5=2024_01", "+task.threshold.18S=0.2"]
    settings = compose(*words, r"data.samples=\\nas\lab\map.csv")
    assert settings["data"]["samples"] == r"\\nas\lab\map.csv"
    assert settings["data"]["channels"] == {"Cy5.5": "2024_01"}
    assert settings["task"]["threshold"] == {"18S": 0.2}
    rows = compose(*words, "data.samples=[{well:A1,sample:1.10,quantity:1e3}]")["data"]["samples"]
    assert rows == [{"well": "A1", "sample": "1.10", "quantity": 1000}]


@given(st.text("ab1_.e-温 \\'\"()[]{}:,=$@#", min_size=1, max_size=8))
def test_any_path_that_is_not_quoted_reaches_hydra_unchanged(text):
    text = f"x{text}".strip()
    overrides = for_hydra([f"data.path={text}"], multirun=False)
    assert OverridesParser.create().parse_overrides(overrides)[0].value() == text


@pytest.mark.parametrize("flags", [[], ["-m", "hydra/launcher=basic"]], ids=["one", "sweep"])
def test_the_command_and_python_agree(swarm_command, jobs, flags, project, monkeypatch):
    (scratch := project / "O'Neil ${x}").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for cases in CASES[::2], CASES[1::2]:
        words = [word for word, _ in cases]
        assert swarm_command("run", *flags, *words)[0] == 0
        run.run_study(*words)
        assert jobs[-1] == jobs[-2]
        assert [at(jobs[-1], word) for word in words] == [value for _, value in cases]


@pytest.mark.parametrize(
    ("word", "values"),
    [
        (r"data.path=2024_01,温度,\\nas\a", ["2024_01", "温度", r"\\nas\a"]),
        ("data.target=choice(1.10,1.1)", ["1.10", "1.1"]),
        ("data.drop=[2024_01,a],[甲]", [["2024_01", "a"], ["甲"]]),
        ("data.decimal=,", [","]),
        ("seed=range(2)", [0, 1]),
        ("+task.fixed.温度=1,2", [1, 2]),
    ],
)
def test_each_value_of_a_sweep_is_kept(swarm_command, jobs, word, values):
    assert swarm_command("run", "-m", "hydra/launcher=basic", word)[0] == 0
    assert [at(settings, word) for settings in jobs] == values


def test_a_project_keeps_the_text_and_lets_it_be_overridden(swarm_command):
    columns = {"state": "${x}", "hum": "1e3", "heat": "温度", "spare": "2024_01"}
    class_log(60).rename(columns=columns).to_csv("log.csv", index=False)
    words = ["data.path=log.csv", r"data.target=\${x}", "data.drop=[1e3,2024_01]"]
    words += ["+data.dedup.tolerance.温度=0.1", r"data.name=a\\\${y}", "task.library=lightgbm"]
    settings = compose(*words)
    assert swarm_command("init", ".", *words)[0] == 0
    assert compose() == settings == yaml.safe_load(Path("params.yaml").read_text("utf-8"))
    assert settings["data"]["target"] == "${x}" and settings["data"]["name"] == r"a\${y}"
    assert compose("data.dedup.tolerance.温度=2")["data"]["dedup"]["tolerance"] == {"温度": 2}
    assert "温度: 3" in swarm_command("run", "--cfg", "job", "data.dedup.tolerance.温度=3")[1]


def holds_text_alone(hint):
    kinds = [kind for kind in typing.get_args(hint) if kind is not type(None)]
    is_plain = typing.get_origin(hint) not in (dict, typing.Literal)
    return hint is str or (is_plain and bool(kinds) and all(map(holds_text_alone, kinds)))


@pytest.mark.parametrize("task", [task for task in choices("task") if task != "function"])
def test_every_setting_that_is_typed_as_text_is_kept_as_text(task):
    study = Study(compose(f"task={task}"))
    words = [
        f"++{group}.{name}=2024_01"
        for group, settings in {"data": study.task.data, "task": study.task.settings}.items()
        for name, hint in typing.get_type_hints(type(settings)).items()
        if holds_text_alone(hint) and name not in ("metric", "library", "bundled")
    ]
    settings = compose(f"task={task}", *words)
    assert words and [word for word in words if at(settings, word) != "2024_01"] == []

"""What happens without an optional library. The slow tier repeats it in a plain environment."""

import tomllib
from importlib.machinery import ModuleSpec
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

import swarm
from pipelines.composing import Request
from pipelines.study import Study
from swarm import extras
from swarm.extras import EXTRAS, MissingExtraError, has_extra, require_extra
from swarm.tasks import task_named

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


@pytest.fixture
def hide(monkeypatch):
    """Make these modules look uninstalled."""
    real, hidden = extras.find_spec, set()
    monkeypatch.setattr(extras, "find_spec", lambda name: None if name in hidden else real(name))
    return lambda *modules: hidden.update(modules)


def study_of(*words):
    return Study(Request.typed(words).settings())


@pytest.mark.parametrize("name", EXTRAS)
def test_the_two_commands_of_an_error_install_the_same(name):
    declared = map(Requirement, PROJECT["optional-dependencies"][name])
    here = [r for r in declared if r.name != "swarmtune" and (not r.marker or r.marker.evaluate())]
    assert tuple(r.name for r in here) == EXTRAS[name].packages
    assert EXTRAS[name].oldest in ("0", *(clause.version for clause in here[0].specifier))
    assert name in Requirement(*PROJECT["optional-dependencies"]["all"]).extras


def test_a_plain_install_requires_no_build_of_an_optional_library():
    optional = {own for extra in EXTRAS.values() for own in (*extra.packages, *extra.builds)}
    assert optional.isdisjoint(Requirement(line).name for line in PROJECT["dependencies"])


@pytest.mark.parametrize(
    ("modules", "words", "command"),
    [
        (["torch"], ["run", "task=cnn"], '".[torch]"'),
        (["cv2"], ["run", "task=fcm"], '".[images]"'),
        (["cv2", "torch"], ["run", "task=unet"], '".[images,torch'),
        (["xgboost"], ["run", "task=boosting", "task.library=xgboost"], '".[xgboost]"'),
        (["xgboost"], ["run", "task=table", "baselines=[xgboost]"], '".[xgboost]"'),
        (["cmaes"], ["run", "task=function", "baselines=[cmaes]"], '".[cmaes]"'),
        (["rdata"], ["download", "singh"], '".[download]"'),
    ],
)
def test_one_line_names_the_command_before_any_work(
    hide, swarm_command, project, modules, words, command
):
    hide(*modules)
    code, _, errors = swarm_command(*words)
    assert code == 1 and errors.count("\n") == 1 and f"pip install {command}" in errors
    assert [path.name for path in project.iterdir()] == ["mlflow.db"]


def test_the_command_leaves_out_what_the_user_has(hide):
    hide("torch")
    with pytest.raises(MissingExtraError, match=r'needs PyTorch: run pip install "\.\[torch\]"'):
        require_extra("images", "torch", needed_by="task=unet")


def test_an_old_build_is_upgraded_under_its_own_name(monkeypatch):
    monkeypatch.setattr(extras, "installed_packages", lambda _: {"opencv-contrib-python": "4.8.1"})
    with pytest.raises(ImportError, match=r"not 4.8.1: run pip install --upgrade opencv-contrib-"):
        require_extra("images", needed_by="task=fcm")


def test_an_empty_folder_is_no_library(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: ModuleSpec(name, None, is_package=True))
    assert not has_extra("xgboost")


def test_defaults_that_follow_the_installation_go_on_record(hide):
    full = study_of("task=boosting")
    assert full.config["task"]["library"] == "xgboost" and not full.notes
    assert full.key() == study_of("task=boosting", "task.library=xgboost").key()
    hide("xgboost")
    plain = study_of("task=boosting")
    assert plain.config["task"]["library"] == plain.task.settings.library == "lightgbm"
    assert plain.config["baselines"] == ["gbdt", "lightgbm", "random"]
    assert plain.own_baselines == ["gbdt", "lightgbm"] and plain.key() != full.key()
    assert [note.count('pip install ".[xgboost]"') for note in plain.notes] == [1, 1]


def test_a_project_keeps_the_library_that_it_began_with(swarm_command, project):
    assert swarm_command("init", "mine", "task=boosting")[0] == 0
    settings = yaml.safe_load((project / "mine/conf/swarm.yaml").read_bytes())
    assert settings["task"] == {"library": "xgboost"}


def test_a_model_requires_xgboost_only_if_it_holds_one():
    required = task_named("table").model_requirements
    assert not required({"parts": [{"library": "lightgbm"}, {"library": "forest"}]})
    for stored in {"library": "xgboost"}, {"parts": [{"library": "xgboost"}]}:
        (package,) = required(stored)
        assert package in EXTRAS["xgboost"].builds


def test_the_library_works_without_optuna(hide):
    hide("optuna")
    assert "SwarmSampler" not in swarm.__all__ and "minimize" in swarm.__all__
    with pytest.raises(MissingExtraError, match="the algorithm tpe needs Optuna"):
        swarm.minimize(lambda p: p["x"], {"x": swarm.Float(0, 1)}, algorithm="tpe", budget=3)

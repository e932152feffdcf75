"""`swarm init`: conf/ and dvc.yaml for a study in the user's own repository."""

import argparse
import contextlib
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from swarm.errors import require

from ..choices import CONF
from ..composing import PROJECT, Request, as_config_text
from ..dvc_stages import PARAMS, write_params
from ..overrides import for_hydra, with_own_data
from ..paths import seen_from
from ..study import INCIDENTAL, Study

_IGNORED = ["/runs/", "/mlflow.db*", "/mlartifacts/", "/swarm-report/", "/dvc_plots/"]
_DVC_CONFIG = {
    "[core]": ["analytics = false", "check_update = false"],
    "[hydra]": ["enabled = true", f"config_name = {PROJECT.stem}"],
}


def main(arguments: argparse.Namespace) -> None:
    """Write a project's files. Raises `InputError`, before writing any, if one is in the way."""
    folder: Path = arguments.folder
    require("=" not in folder.name, "name the folder first: swarm init FOLDER setting=value")
    dvc_config = folder / ".dvc/config"
    taken = [path for path in (PROJECT, Path("dvc.yaml"), PARAMS) if (folder / path).exists()]
    require(not taken, f"{folder} already has {', '.join(map(str, taken))}; name a new folder")
    require("[hydra]" not in _text(dvc_config), f"{dvc_config} already composes another study")
    is_removal = any(word.startswith("~") for word in arguments.overrides)
    require(not is_removal, "a project cannot keep ~name; write name=null to take a setting out")
    overrides = with_own_data(for_hydra(arguments.overrides, multirun=False))
    request = Request(CONF / "config.yaml", overrides)
    settings, groups = request.settings(), request.choices()
    study = Study(settings)
    assert study.source_key  # Missing data is refused before anything is written.
    # A colleague with other libraries must tune the same one, or be told to install it.
    changed = _changed(settings | study.settled, request.groups_alone.settings())
    own = seen_from(folder, changed)
    if "command" in (task := changed.get("task", {})) and "problem" not in task:
        # A command's paths cannot be told from its other words, so all start from here.
        own["task"] = task | {"folder": seen_from(folder, task.get("folder", "."), ".task.folder")}
    own_text = as_config_text(own) if own else ""
    (folder / PROJECT).parent.mkdir(parents=True, exist_ok=True)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."), trim_blocks=True, keep_trailing_newline=True
    )
    for path in PROJECT, Path("dvc.yaml"):
        text = templates.get_template(f"{path.name}.jinja").render(
            groups=seen_from(folder, groups),
            own=own_text,
            has_data="data" in settings,
            search_settings=[name for name in settings if name not in (*INCIDENTAL, "data")],
        )
        (folder / path).write_text(text, encoding="utf-8")
    with contextlib.chdir(folder):  # A user's own class is found from there.
        write_params(Request(PROJECT.resolve()).settings())
    _set_up_git_and_dvc(folder)
    print(f"{study.title}. Its settings are in {folder / PROJECT}. Next:")
    print(f"  cd {shlex.quote(folder.as_posix())}")
    print(f"  {'dvc repro' if shutil.which('dvc') else 'swarm run'}")


def _changed(settings: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that differ from the usual ones, nested alike."""
    return {
        name: _changed(value, usual[name])
        if isinstance(value, Mapping) and isinstance(usual.get(name), Mapping)
        else value
        for name, value in settings.items()
        if name not in usual or value != usual[name]
    }


def _set_up_git_and_dvc(folder: Path) -> None:
    sections = dict(_DVC_CONFIG)
    if not shutil.which("git"):
        sections["[core]"] = [*sections["[core]"], "no_scm = true"]
    elif subprocess.run(["git", "-C", folder, "rev-parse"], capture_output=True).returncode:
        subprocess.run(["git", "init", "--quiet", folder], check=True)
    config = folder / ".dvc/config"
    missing = [name for name in sections if name not in _text(config)]
    _append(config, ["\n    ".join([name, *sections[name]]) for name in missing])
    _append(folder / ".dvc/.gitignore", ["/config.local", "/tmp", "/cache"])
    _append(folder / ".gitignore", _IGNORED)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def _append(path: Path, entries: list[str]) -> None:
    """Append the entries that the file lacks. What it holds stays as it is."""
    text = _text(path)
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write("\n" if text and not text.endswith("\n") else "")
        file.writelines(f"{entry}\n" for entry in entries if entry not in text.splitlines())

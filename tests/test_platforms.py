"""What differs on Windows and macOS, simulated. None of this is a run on either system."""

import errno
import io
import ntpath
import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pandas as pd
import pytest
from processes import is_running

from pipelines import cli, paths
from pipelines.report.formats import write_csv
from swarm import InputError
from swarm.fingerprint import file_digest
from swarm.models.lightgbm import LightGBM
from swarm.tasks.function import command, links, supervisor


def refuse(*_):
    raise OSError(errno.EPERM, "A required privilege is not held by the client")


def test_redirected_output_is_utf8_with_single_line_ends(monkeypatch):
    monkeypatch.setattr(os, "linesep", "\r\n")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n"))
    monkeypatch.setattr(cli.logging, "getLogger", lambda name=None: cli.logging.Logger(name))
    cli.log_to_terminal()
    write_csv(pd.DataFrame({"prediction": ["结霜", "Δ"]}), sys.stdout)
    sys.stdout.flush()
    assert sys.stdout.buffer.getvalue() == "prediction\r\n结霜\r\nΔ\r\n".encode()


def test_a_project_behind_a_link_finds_its_data(tmp_path, monkeypatch):
    (tmp_path / "private/tmp").mkdir(parents=True)
    (tmp_path / "tmp").symlink_to(tmp_path / "private/tmp")
    (tmp_path / "log.csv").touch()
    monkeypatch.chdir(tmp_path)
    (project := tmp_path / "tmp/study").mkdir()
    assert (project / paths.seen_from(project, "log.csv", ".data.path")).is_file()


def test_a_project_on_another_drive_finds_its_data(tmp_path, monkeypatch):
    (tmp_path / "log.csv").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("C:/log.csv", "D:/study"))
    assert paths.seen_from(Path("study"), "log.csv", ".data.path") == str(tmp_path / "log.csv")


@pytest.mark.parametrize("name", ["/data", r"\data", "D:data", r"D:\data", r"\\nas\lab\a", r"..\a"])
def test_these_windows_paths_lead_out_of_a_folder(name, monkeypatch):
    monkeypatch.setattr(command, "Path", PureWindowsPath)
    assert not command.is_within_folder(name) and command.is_within_folder(r"data\a.csv")


def test_inputs_are_shared_without_symbolic_links(tmp_path, monkeypatch):
    (data := tmp_path / "data.csv").write_text("1")
    junctions = []
    winapi = SimpleNamespace(CreateJunction=lambda *ends: junctions.append(ends))
    monkeypatch.setitem(sys.modules, "_winapi", winapi)
    monkeypatch.setattr(links, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(Path, "symlink_to", refuse)
    links.make_link(tmp_path / "folder", tmp_path)
    links.make_link(tmp_path / "same drive", data)
    monkeypatch.setattr(Path, "hardlink_to", refuse)
    links.make_link(tmp_path / "other drive", data)
    assert junctions == [(str(tmp_path), str(tmp_path / "folder"))]
    assert (tmp_path / "same drive").samefile(data)
    assert (tmp_path / "other drive").read_text() == "1"


def test_orphans_are_ended_where_the_system_does_not_hand_them_over(tmp_path):
    as_on_macos = (
        "import psutil, runpy, sys; sys.platform = 'darwin';"
        f" runpy.run_path({supervisor.__file__!r}, run_name='__main__')"
    )
    words = [sys.executable, "-c", as_on_macos, "sh", "-c", "sleep 60 & echo $! > pid"]
    with subprocess.Popen(
        words, cwd=tmp_path, stdin=subprocess.PIPE, start_new_session=True
    ) as run:
        assert run.wait() == 0
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_looking_at_a_folder_does_not_change_its_digest(tmp_path):
    (tmp_path / "data.csv").write_text("1")
    before = file_digest(tmp_path)
    for name in ".DS_Store", "._data.csv", "Thumbs.db", "desktop.ini":
        (tmp_path / name).write_text("view")
    assert file_digest(tmp_path) == before
    (tmp_path / ".env").write_text("A=1")
    assert file_digest(tmp_path) != before


@pytest.mark.parametrize(
    ("system", "said", "advice"),
    [
        ("darwin", "dlopen(lib_lightgbm.dylib): Library not loaded: @rpath/libomp.dylib", "brew"),
        ("linux", "libgomp.so.1: cannot open shared object file: No such file", "apt"),
    ],
)
def test_a_missing_openmp_names_its_package(system, said, advice, tmp_path, monkeypatch):
    (tmp_path / "without_openmp.py").write_text(f"raise OSError({said!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(LightGBM, "library", "without_openmp")
    monkeypatch.setattr("swarm.models.booster.sys", SimpleNamespace(platform=system))
    with pytest.raises(InputError, match=f"needs OpenMP: run {advice} install"):
        LightGBM.module()

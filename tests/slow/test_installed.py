"""The built wheel, in an environment of its own. SWARM_PYTHON names another interpreter for it."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest
import yaml
from processes import ENVIRONMENT, free_port, is_listening, started, wait_until
from samples import QUICK, class_log

from swarm.extras import EXTRAS
from swarm.tracking import Tracking
from swarm.tracking.store import Store

pytestmark = pytest.mark.slow
LOG = ["data.path=log.csv", "data.target=state"]
RUN = ["run", *LOG, *QUICK]
BRIEF = ["budget=4", "repeats=1", "workers=1"]
# Not the builds that the extras bring.
USERS_BUILDS = ["xgboost", "opencv-contrib-python-headless"]
SWEPT_SCRIPT = """
import hydra

@hydra.main(config_path=None, version_base="1.3")
def main(config):
    return (config.x - 1) ** 2

main()
"""


class Installation:
    """A new virtual environment, and a folder with a table to work in."""

    def __init__(self, shell, checkout, folder):
        shell(os.environ.get("SWARM_PYTHON", sys.executable), "-m", "venv", "--without-pip", "venv")
        self.shell, self.constraints = shell, checkout / "constraints.txt"
        self.scripts = folder / "venv/bin"
        (self.packages,) = folder.glob("venv/lib/*/site-packages")
        self.variables = {
            "PATH": f"{self.scripts}{os.pathsep}{ENVIRONMENT['PATH']}",
            "PYTHONPATH": "",
            "SWARM_DATA": str(folder / "no data"),
            "PYTHONDONTWRITEBYTECODE": "",
            # As on Windows, where neither a pipe nor a file is in UTF-8 by default.
            "PYTHONIOENCODING": "cp1252",
            "PYTHONWARNDEFAULTENCODING": "1",
        }
        self.folder = folder / "données d'été"
        self.folder.mkdir()
        log = class_log().replace({"state": {"high": "结霜"}})
        log.to_csv(self.folder / "log.csv", index=False)

    def pip(self, *words):
        return self.shell(sys.executable, "-m", "pip", "--python", self.scripts / "python", *words)

    def install(self, *words):
        self.pip("install", "--no-compile", "--quiet", "--constraint", self.constraints, *words)

    def run(self, program, *words, within="."):
        cwd = self.folder / within
        said = self.shell(self.scripts / program, *words, cwd=cwd, **self.variables)
        ours = [line for line in said.splitlines() if "site-packages/swarm/" in line]
        assert not [line for line in ours if "EncodingWarning" in line]
        return said

    def refusal(self, *words):
        """The one line with which the swarm command fails."""
        variables = os.environ | self.variables | {"PYTHONWARNDEFAULTENCODING": ""}
        command = [self.scripts / "swarm", *words]
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True)
        assert done.returncode == 1
        (line,) = done.stderr.decode().splitlines()
        return line


def test_the_wheel(shell, checkout, tmp_path):
    """One environment serves all the steps, since it takes most of a minute to fill."""
    shell(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", checkout)
    (wheel,) = tmp_path.glob("dist/*.whl")
    packed = set(zipfile.ZipFile(wheel).namelist())
    for name in shell("git", "ls-files", "swarm", "pipelines", "conf", cwd=checkout).splitlines():
        assert f"swarm/{name.removeprefix('swarm/')}" in packed
    own = Installation(shell, checkout, tmp_path)
    install_beside_the_users_libraries(own, wheel)
    run_the_tasks_of_a_plain_install(own)
    open_the_files_of_an_earlier_release(own)
    own.install("--force-reinstall", "--no-deps", f"git+{checkout.as_uri()}")
    own.run("swarm", "init", "mine", *RUN[1:])
    own.run("swarm", "stage", "configure", within="mine")
    ui = [own.scripts / "swarm", "ui", "--port", port := free_port()]
    with started(*ui, cwd=own.folder, **own.variables):
        wait_until(lambda: is_listening(port), seconds=120)


def install_beside_the_users_libraries(own, wheel):
    """They stay as they were, and swarmtune uses them. They are then removed."""
    own.install("--no-deps", *USERS_BUILDS)  # XGBoost would bring CUDA libraries.
    # PyTorch is too large to fetch, so the tests' own is lent, from where pip cannot remove it.
    lent, torch = own.scripts.parents[1] / "lent", metadata.distribution("torch")
    lent.mkdir()
    is_lent = "SWARM_PYTHON" not in os.environ
    for top in {file.parts[0] for file in torch.files if is_lent} - {".."}:
        (lent / top).symlink_to(torch.locate_file(top))
    (own.packages / "lent.pth").write_text(str(lent))
    theirs = {path: path.stat() for path in own.packages.rglob("*") if path.is_file()}

    own.install(wheel)
    for path, then in theirs.items():
        assert (path.stat().st_ino, path.stat().st_mtime_ns) == (then.st_ino, then.st_mtime_ns)
    uses = "import cv2, xgboost; cv2.ximgproc; print('CUDA:', xgboost.build_info()['USE_CUDA'])"
    assert f"CUDA: {sys.platform == 'linux'}" in own.run("python", "-c", uses)
    if is_lent:
        uses = "import torch; print(torch.ones(3).sum(), torch.__file__)"
        assert f"tensor(3.) {lent}" in own.run("python", "-c", uses)
    own.run("swarm", *RUN, "out=theirs")
    assert "\nxgboost==" in (own.folder / "theirs/model/requirements.txt").read_text()

    own.pip("uninstall", "--yes", *USERS_BUILDS)
    (own.packages / "lent.pth").unlink()
    left = {found.name.lower() for found in metadata.distributions(path=[str(own.packages)])}
    assert left.isdisjoint(name for e in EXTRAS.values() for name in (*e.packages, *e.builds))


def run_the_tasks_of_a_plain_install(own):
    said = own.run("swarm", "run", "task=boosting", *LOG, *BRIEF, "out=boosting")
    assert "Tuning LightGBM" in said and "The baseline xgboost is left out" in said
    recorded = yaml.safe_load((own.folder / "boosting/config.yaml").read_bytes())
    assert recorded["task"]["library"] == "lightgbm" and "xgboost" not in recorded["baselines"]
    assert "Tuning LightGBM" in (own.folder / "boosting/report.html").read_text()
    assert "\n结霜," in own.run("swarm", "predict", "boosting/model", "log.csv")

    own.run("swarm", "run", "task=table", *LOG, *BRIEF, "out=table")
    own.run("swarm", "predict", "table/model", "log.csv", "-o", "table.csv")
    assert len(pd.read_csv(own.folder / "table.csv")) == 400
    own.run("swarm", "run", "task=qpcr", "workers=1", "out=plate")
    assert pd.read_csv(own.folder / "plate/wells.csv")["amplified"].any()
    own.run("swarm", "run", "task=function", "budget=40", "repeats=1", "workers=1")

    (own.folder / "train.py").write_text(SWEPT_SCRIPT)
    sweep = ["-m", "hydra/sweeper=swarm", "hydra.sweeper.n_trials=4", "+x=interval(0,2)"]
    assert "Best value" in own.run("python", "train.py", *sweep)
    assert "not downloaded" in own.run("swarm", "download")
    assert 'pip install ".[images,torch' in own.refusal("run", "task=unet")


def open_the_files_of_an_earlier_release(own):
    """Its image and network studies need no extra to be reported on, only to predict."""
    with tarfile.open(Path(__file__).parents[1] / "stored/0.3.0.tar.xz") as archive:
        archive.extractall(own.folder / "old", filter="data")
    for model, extra in {"xgboost": "xgboost", "fcm": "images", "cnn": "torch"}.items():
        line = own.refusal("predict", f"old/runs/{model}/model", "old/new.csv")
        assert f'pip install ".[{extra}]"' in line
    own.run("swarm", "report", within="old")
    reported = {path.parent.name for path in own.folder.glob("old/swarm-report/*/report.html")}
    assert {"boosting", "cnn", "fcm", "unet"} <= {name.split("-")[0] for name in reported}


def test_a_users_own_server_holds_the_study(shell, serving, tmp_path):
    class_log().to_csv(tmp_path / "log.csv", index=False)
    store = ["--backend-store-uri", "sqlite:///server.db", "--host", "127.0.0.1", "--workers", "1"]
    with serving("mlflow", "server", *store) as (port, _):
        uri = f"http://127.0.0.1:{port}"
        shell("swarm", *RUN, MLFLOW_TRACKING_URI=uri)
        shutil.rmtree(tmp_path / "runs")
        shell("swarm", "report", MLFLOW_TRACKING_URI=uri)
        assert len(Store(Tracking(uri)).runs()) == 2
    assert not (tmp_path / "mlflow.db").exists()
    assert (tmp_path / "swarm-report/boosting-on-log/baselines.csv").exists()

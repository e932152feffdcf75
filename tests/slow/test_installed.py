"""SWARM_PYTHON names another interpreter to install into."""

import os
import shutil
import sys
import zipfile

import pandas as pd
import pytest
from processes import ENVIRONMENT, free_port, is_listening, started, wait_until
from samples import QUICK, class_log

from swarm.tracking import Tracking
from swarm.tracking.store import Store

pytestmark = pytest.mark.slow
RUN = ["run", "data.path=log.csv", "data.target=state", *QUICK]


def test_a_wheel_and_a_git_url_work_in_an_empty_folder(shell, checkout, tmp_path):
    shell(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", checkout)
    (wheel,) = tmp_path.glob("dist/*.whl")
    packed = set(zipfile.ZipFile(wheel).namelist())
    for name in shell("git", "ls-files", "swarm", "pipelines", "conf", cwd=checkout).splitlines():
        assert f"swarm/{name.removeprefix('swarm/')}" in packed

    shell(os.environ.get("SWARM_PYTHON", sys.executable), "-m", "venv", "venv")
    scripts = tmp_path / "venv/bin"
    alone = {"PATH": f"{scripts}{os.pathsep}{ENVIRONMENT['PATH']}", "PYTHONPATH": ""}
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python", "install", "--no-compile"]
    pip += ["--constraint", checkout / "constraints.txt", "--quiet"]
    sources = {
        "wheel": [wheel],
        "git": ["--force-reinstall", "--no-deps", f"git+{checkout.as_uri()}"],
    }
    for name, source in sources.items():
        shell(*pip, *source)
        (folder := tmp_path / f"from {name}").mkdir()
        class_log().to_csv(folder / "log.csv", index=False)
        predict = ["predict", "out/model", "log.csv", "-o", "p.csv"]
        for words in [*RUN, "out=out"], predict, ["report"], ["init", "mine", *RUN[1:]]:
            shell(scripts / "swarm", *words, cwd=folder, **alone)
        assert len(pd.read_csv(folder / "p.csv")) == 400
        assert (folder / "swarm-report/index.html").exists()
        shell(scripts / "swarm", "stage", "configure", cwd=folder / "mine", **alone)
        with started(scripts / "swarm", "ui", "--port", port := free_port(), cwd=folder, **alone):
            wait_until(lambda port=port: is_listening(port), seconds=120)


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

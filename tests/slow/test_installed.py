import re
import shutil
import sys
import zipfile

import pandas as pd
import pytest
from samples import QUICK, class_log

from swarm.tracking import Tracking
from swarm.tracking.store import Store

pytestmark = pytest.mark.slow
RUN = ["run", "data.path=log.csv", "data.target=state", *QUICK]


@pytest.fixture(autouse=True)
def log(tmp_path):
    class_log().to_csv(tmp_path / "log.csv", index=False)


def test_the_wheel_works_outside_the_checkout(shell, checkout, tmp_path):
    shell(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", checkout)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    for folder in "swarm", "pipelines", "conf":
        for source in (checkout / folder).rglob("*.*"):
            packed = source.relative_to(checkout / "swarm" if folder == "swarm" else checkout)
            assert (tmp_path / "site/swarm" / packed).exists(), packed
    code = "import sys, swarm.pipelines.cli as cli; print(cli.CONF); cli.main(sys.argv[1:])"
    for words in [*RUN, "out=out"], ["predict", "out/model", "log.csv", "-o", "p.csv"], ["report"]:
        said = shell(sys.executable, "-c", code, *words, PYTHONPATH=str(tmp_path / "site"))
        assert str(tmp_path / "site/swarm/conf") in said
    assert len(pd.read_csv(tmp_path / "p.csv")) == 400
    assert (tmp_path / "swarm-report/index.html").exists()


def test_a_users_own_server_holds_the_study(shell, serving, tmp_path):
    store = ["--backend-store-uri", "sqlite:///server.db", "--host", "127.0.0.1", "--workers", "1"]
    with serving("mlflow", "server", *store) as (port, _):
        uri = f"http://127.0.0.1:{port}"
        shell("swarm", *RUN, MLFLOW_TRACKING_URI=uri)
        shutil.rmtree(tmp_path / "runs")
        shell("swarm", "report", MLFLOW_TRACKING_URI=uri)
        assert len(Store(Tracking(uri)).runs()) == 2
    assert not (tmp_path / "mlflow.db").exists()
    assert (tmp_path / "swarm-report/boosting-on-log/baselines.csv").exists()


def test_the_report_and_the_ui_open_in_a_browser(shell, serving, tmp_path):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    shell("swarm", *RUN, "baselines=[random]", "out=out")
    with serving("swarm.pipelines", "ui") as (_, log), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.route(re.compile(r"https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.goto((tmp_path / "out/report.html").as_uri())
        widths = page.eval_on_selector_all("img", "images => images.map(i => i.naturalWidth)")
        assert len(widths) >= 7 and min(widths) > 100
        page.goto(re.search(r"http://\S+", log.read_text())[0])
        page.get_by_text(re.compile("random, seed 0")).first.wait_for(timeout=90_000)
        assert page.get_by_text(re.compile("study: boosting on log")).count()

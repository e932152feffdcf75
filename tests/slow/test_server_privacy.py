"""Every task, on data with planted values, against a real MLflow server."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import LEVEL, SECRET, leaks_in
from processes import free_port, is_listening, started, wait_until
from samples import skip_drawing

import swarm
from pipelines import cli
from swarm.images.simulation import write_simulated
from swarm.tracking import Tracking
from swarm.tracking.store import Store

pytestmark = pytest.mark.slow

QUICK = ["workers=1", "repeats=1", "budget=4", "baselines=[random]"]
CLASSES = ["data.path=table", "data.target=state", "data.drop=[load]"]
NUMBERS = ["data.path=table", "data.target=load", "data.drop=[state]"]
TREES = ["task=boosting", "task.space.n_estimators.high=15"]
IMAGES = ["data.path=set", "task.cleanup.budget=4", "task.width=32"]
SERIES = ["task=rolling", "data.path=series.csv", "data.target=load", "+task.fixed.n_estimators=5"]
STUDIES = {
    "classes": [*TREES, *CLASSES],
    "numbers": [*TREES, *NUMBERS, "task.library=lightgbm"],
    "features": ["task=features", *CLASSES, "task.max_features=2", "data.folds=2"],
    "cnn": ["task=cnn", *NUMBERS, "task.epochs=2", "task.final.epochs=3", "task.final.seeds=1"],
    "rolling": [*SERIES, "task.interval=60", "baselines=[persistence]"],
    "qpcr": ["task=qpcr", "data.path=plate.csv", "budget=60", "baselines=[lm_alone]"],
    "fcm": ["task=fcm", *IMAGES],
    "unet": [
        *("task=unet", *IMAGES, "task.channels=4", "task.epochs=2", "task.members=1"),
        "task.search={width:32,epochs:2,inherited_epochs:1,radius:0.5}",
    ],
    "function": ["task=function", "task.problem=mine.yaml", "budget=20"],
}
COMPARISONS = ["convergence", "algorithms", "algorithm_tests", "baselines", "baseline_tests"]
COMPARISONS += ["methods", "ablation", "ablation_tests"]


def plant(folder):
    rng = np.random.default_rng(0)
    heat, ward = rng.normal(size=300), rng.integers(3, size=300)
    table = pd.DataFrame(
        {
            "patient": [f"{SECRET}_{row // 5}" for row in range(300)],
            "ward": [f"{SECRET}_ward{n}" for n in ward],
            "heat": LEVEL + 20 * heat,
            "hum": [*(LEVEL + rng.normal(size=299)), f"{SECRET}_typo"],
            "load": LEVEL + 9 * heat + ward + rng.normal(size=300),
            "state": np.where(heat > 0, f"{SECRET}_ill", f"{SECRET}_well"),
        }
    )
    (folder / "table").mkdir()
    for name, rows in table.groupby(table.index // 30):
        rows.to_csv(folder / f"table/{SECRET}_{name}.csv", index=False)
    hours = pd.date_range("2024-01-13", periods=300, freq="h")
    table[["ward", "heat", "load"]].assign(when=hours).to_csv(folder / "series.csv", index=False)
    cycles = np.arange(1, 41)
    wells = (
        pd.DataFrame({"well": f"{SECRET}_{n}", "cycle": cycles, "sample": f"{SECRET}_s{n}"}).assign(
            target=f"{SECRET}_gene",
            role="standard",
            quantity=10.0**-n,
            fluorescence=LEVEL + 400 / (1 + np.exp(15 + 3.3 * n - cycles)) + rng.normal(size=40),
        )
        for n in range(4)
    )
    pd.concat(wells).to_csv(folder / "plate.csv", index=False)
    write_simulated(folder / "set", 12, 0)
    for path in list(folder.glob("set/*/*")):
        path.rename(path.with_name(f"{SECRET}_{path.name}"))
    (folder / "mine.py").write_text(
        "import swarm\n"
        "def loss(p):\n"
        f"    assert p['x'] < 0.7, '{SECRET}'\n"
        f"    return swarm.Score(p['x'], notes={{'worst': {LEVEL}.5}})\n"
    )
    (folder / "mine.yaml").write_text(
        "objective: mine.py:loss\nspace:\n  x: {type: float, low: 0, high: 1}\n"
    )


@pytest.fixture(scope="module")
def served(tmp_path_factory, empty_database):
    """A server's address, and the folder with all that it was ever sent."""
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    shutil.copy(empty_database, folder / "server.db")
    options = ["--backend-store-uri", "sqlite:///server.db", "--workers", "1", "--port", port]
    with started("mlflow", "server", "--host", "127.0.0.1", *options, cwd=folder):
        wait_until(lambda: is_listening(port), seconds=240)
        yield f"http://127.0.0.1:{port}", folder


@pytest.fixture
def run(served, tmp_path, monkeypatch):
    plant(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", served[0])
    monkeypatch.setattr("sys.argv", ["swarm"])
    skip_drawing(monkeypatch)

    def run(experiment, *settings):
        """Give the folders of the experiment's artifacts and of its rebuilt report."""
        words = {word.partition("=")[0]: word for word in [*QUICK, *settings]}
        cli.main(["run", *words.values(), "out=out", f"tracking.experiment={experiment}"])
        cli.main(["report", "--experiment", experiment])
        (report,) = Path("swarm-report").glob("*/README.md")
        number = Store(Tracking(experiment=experiment)).experiment_id
        return served[1] / "mlartifacts" / number, report.parent

    return run


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_sends_no_data_and_its_comparisons_rebuild(name, run, served, capsys):
    artifacts, report = run(name, *STUDIES[name])
    assert leaks_in(Path("out")), "the search must find the planted values where they are"
    assert leaks_in(served[1]) == {}
    assert {path.suffix for path in artifacts.rglob("*.*")} == {".json", ".yaml", ".parquet"}
    assert not list(artifacts.rglob("model"))
    for path in artifacts.rglob("*.parquet"):
        table = pd.read_parquet(path)
        assert not table.map(lambda cell: isinstance(cell, bytes)).any(axis=None)
        if "problem" in table:  # A well's parameters are scaled, so no search would find them.
            numbers = set(table.select_dtypes(float)) - {"problem"}
            assert numbers == {"value", "violation", "seconds"}
    local = [path for path in Path("out/report").glob("*.csv") if path.stem in COMPARISONS]
    assert len(local) >= 3
    for path in local:
        assert (report / path.name).read_text() == path.read_text(), path.name
    lacking = capsys.readouterr().err.partition("lacks data that was not sent, in: ")[2]
    assert ("Data" in lacking) == (name != "function")
    assert ("This section is incomplete" in (report / "README.md").read_text()) == bool(lacking)


def test_the_settings_that_send_more(run, served):
    artifacts, _ = run("asked", *STUDIES["numbers"], "tracking.upload=model")
    try:
        (model,) = artifacts.rglob("model")
        assert len(swarm.load_model(model).predict("table")) == 300
        assert leaks_in(model) and not list(artifacts.rglob("report.html"))
        artifacts, report = run("asked", *STUDIES["numbers"], "tracking.upload=all")
        assert "report.html" in leaks_in(artifacts)
        assert (report / "README.md").read_text() == Path("out/report/README.md").read_text()
    finally:
        shutil.rmtree(artifacts)

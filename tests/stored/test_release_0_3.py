"""What release 0.3.0 stored must open in every later one, and what its manual shows must work.

The archive's `make.py` wrote its files from simulated data. `expected/` holds that release's own
predictions, histories and report, and `manual/` its examples, public names and settings.
"""

import inspect
import json
import re
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from PIL import Image
from samples import skip_drawing

import swarm
from pipelines import cli
from pipelines.choices import choices
from pipelines.composing import Request
from pipelines.folder import claimed
from pipelines.run import run_study
from pipelines.study import Study

TABLE_MODELS = ["xgboost", "lightgbm", "lightgbm_classes", "features", "cnn", "rolling"]
SPACE = {"x": swarm.Float(-5, 5), "n": swarm.Int(1, 9), "kind": swarm.Choice(["a", "b"])}
SEARCHES = {"failing": {}, "raced": {"race": True}, "noisy": {"noisy": True}}
PAGES = ["README", "clusters", "curves", "data", "fcm", "features", "functions", "python"]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """Not where the store was made, so its artifacts have moved. Tests share this copy."""
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(Path(__file__).parent / "0.3.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(autouse=True)
def inside(unpacked, monkeypatch):
    monkeypatch.chdir(unpacked)
    monkeypatch.setattr("sys.argv", ["swarm"])
    skip_drawing(monkeypatch)


def read(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def assert_holds(made, expected, name="table"):
    """A later release may add columns."""
    made = made[list(expected)].reset_index(drop=True)
    assert_frame_equal(made, expected, check_dtype=False, rtol=1e-4, atol=1e-6, obj=name)


def rows_for(model):
    return "later.csv" if model == "rolling" else "new.csv"


@pytest.mark.parametrize("model", TABLE_MODELS)
def test_a_table_model_predicts_as_it_did(model, tmp_path):
    cli.main(["predict", f"runs/{model}/model", rows_for(model), "-o", str(tmp_path / "made.csv")])
    expected = read(f"expected/{model}.csv")
    assert expected["prediction"].nunique() > 1
    assert_holds(read(tmp_path / "made.csv"), expected)


@pytest.mark.parametrize("model", TABLE_MODELS)
def test_mlflow_loads_a_table_model(model):
    import mlflow.pyfunc

    made = mlflow.pyfunc.load_model(f"runs/{model}/model").predict(read(rows_for(model)))
    assert_holds(made, read(f"expected/{model}.csv")[["prediction"]])


def test_a_forecaster_takes_in_later_rows_once(tmp_path, empty_database):
    store = shutil.copy(empty_database, tmp_path)
    model, log = shutil.copytree("runs/rolling/model", tmp_path / "model"), tmp_path / "log.csv"
    for _ in range(2):
        cli.main(["update", str(model), "later.csv", "-o", str(log), "--tracking", str(store)])
    made, expected = read(log), read("expected/update.csv")
    assert made["made at"].tolist() == expected["made at"].tolist()
    # Later forecasts follow a new tuning, which a release may improve.
    assert_holds(made[:10], expected[:10])
    assert (made["prediction"] - expected["prediction"]).abs().mean() < 1


@pytest.mark.parametrize("model", ["fcm", "unet"])
def test_an_image_model_segments_as_it_did(model, tmp_path):
    cli.main(["predict", f"runs/{model}/model", "lesion1.jpg", "-o", str(tmp_path / "masks")])
    made, expected = (
        np.asarray(Image.open(Path(folder, "lesion1.png"))) > 0
        for folder in (tmp_path / "masks", f"expected/{model}")
    )
    assert 0.01 < expected.mean() < 0.9 and np.mean(made == expected) > 0.999


def test_a_journal_gives_every_evaluation():
    records = [r for r in swarm.read_journal("search.jsonl") if r.get("record") == "evaluation"]
    expected = pd.concat(read(f"expected/{key}.csv") for key in SEARCHES)
    assert Counter(r["status"] for r in records) == Counter(expected["status"])
    assert {"failed", "raced"} < set(expected["status"])
    assert any("too far" in r["reason"] for r in records)


@pytest.mark.parametrize("key", SEARCHES)
def test_a_keyed_journal_resumes_without_repeating_an_evaluation(key, tmp_path):
    journal, calls = shutil.copy("search.jsonl", tmp_path), []
    result = swarm.minimize(
        calls.append, SPACE, "pso", 60, journal=journal, key=key, **SEARCHES[key]
    )
    expected = read(f"expected/{key}.csv")[["x", "n", "kind", "value", "status"]]
    assert calls == []
    assert_holds(result.history.astype({"kind": str, "status": str}), expected)


def test_a_run_warm_starts_a_study(tmp_path):
    settings = json.loads(Path("studies.json").read_text())["function"]
    changed = ["warm_start=runs/function", "seed=7", "budget=8", "repeats=1", "baselines=[]"]
    folder = run_study(*settings, *changed, f"out={tmp_path / 'out'}", "tracking.experiment=warm")
    earlier, later = (
        json.loads((run / "metrics.json").read_text()) for run in (Path("runs/function"), folder)
    )
    assert later["best_value"] <= earlier["best_value"]


def test_a_moved_store_is_reported_with_the_same_sections_and_tables(tmp_path):
    cli.main(["report", "-o", str(tmp_path / "report")])
    chapters = [page.parent for page in Path("expected/report").glob("*/README.md")]
    assert len(chapters) >= len(json.loads(Path("studies.json").read_text()))
    for expected in chapters:
        made = tmp_path / "report" / expected.name
        before, after = (
            set(re.findall(r"^## (.*)", (folder / "README.md").read_text(), re.MULTILINE))
            for folder in (expected, made)
        )
        assert before <= after, expected.name
        for table in expected.glob("*.csv"):
            stored = read(table)
            if table.stem == "convergence" and "recent" in read(made / table.name):
                stored = stored.drop(columns="best")  # Under noise, those were lucky draws.
            if table.stem == "importance":  # Another model estimates the shares, and their order.
                shares = read(made / table.name)
                assert list(shares) == list(stored)
                assert sorted(shares["parameter"]) == sorted(stored["parameter"])
            else:
                assert_holds(read(made / table.name), stored, str(table))


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_examples_still_run(page, unpacked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec((unpacked / f"manual/{page}.py").read_text(), {"__name__": __name__})


@pytest.mark.slow
def test_the_manuals_names_still_exist():
    for name, shown in json.loads(Path("manual/interface.json").read_text())["names"].items():
        public = getattr(swarm, name)
        # It needed a private base class, and no page showed it. The changelog has its successor.
        gone = {"least_squares"} if name == "Plan" else set()
        arguments, attributes = (set(shown[k] or ()) - gone for k in ("arguments", "attributes"))
        if arguments:
            assert arguments <= set(inspect.signature(public).parameters), name
        assert attributes <= {*dir(public), *inspect.get_annotations(public)}, name


@pytest.mark.slow
def test_the_manuals_settings_still_exist():
    interface = json.loads(Path("manual/interface.json").read_text())
    for group, options in interface["options"].items():
        assert set(options) <= set(choices(group))
    for words, keys in interface["settings"].items():
        assert set(keys) <= set(dotted(Request.typed(words.split()).settings())), words


def dotted(settings, prefix=""):
    for name, value in settings.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{name}.")


def test_the_same_command_sets_a_run_of_that_release_aside(tmp_path):
    out = shutil.copytree("runs/drains", tmp_path / "out")
    before = (out / "metrics.json").read_text()
    with claimed(Study(Request.typed(["task=function", f"out={out}"]).settings()), in_sweep=False):
        assert (out / "earlier-1/metrics.json").read_text() == before
        assert not (out / "metrics.json").exists()

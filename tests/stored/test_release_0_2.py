"""What release 0.2.0 stored must open in every later one. It made the archive's files from
simulated data, and `expected/` holds its own predictions."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from samples import skip_drawing

import swarm
from pipelines import cli


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    zipfile.ZipFile(Path(__file__).parent / "0.2.0.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["swarm"])
    skip_drawing(monkeypatch)


@pytest.mark.parametrize("task", ["boosting", "features", "cnn", "rolling"])
def test_a_table_model_predicts_as_it_did(task):
    predicted = swarm.load_model(f"runs/{task}").predict(
        "later.csv" if task == "rolling" else "table.csv"
    )
    expected = pd.read_csv(f"expected/{task}.csv")["prediction"]
    assert expected.nunique() > 1
    np.testing.assert_allclose(predicted["prediction"], expected, rtol=1e-4, atol=1e-4)


def test_a_forecaster_takes_in_later_rows():
    assert len(swarm.load_model("runs/rolling").update("later.csv")) == 30


@pytest.mark.parametrize("task", ["fcm", "unet"])
def test_an_image_model_segments_as_it_did(task):
    swarm.load_model(f"runs/{task}").write_masks(Path("lesion1.jpg"), Path("masks"))
    made, expected = (
        np.asarray(Image.open(f"{f}/lesion1.png")) for f in ("masks", f"expected/{task}")
    )
    assert np.mean(made == expected) > 0.99


def test_a_journal_resumes_without_an_evaluation():
    space = {"x": swarm.Float(-5, 5), "kind": swarm.Choice(["a", "b"])}
    result = swarm.minimize(
        lambda p: 1 / 0, space, "random", 20, journal="search.jsonl", key="bowl"
    )
    assert result.history["value"].tolist() == (result.history["x"] ** 2).tolist()


def test_a_tracked_study_is_reported_from_where_its_store_now_lies():
    cli.main(["report"])
    best = json.loads(Path("runs/function/metrics.json").read_text())["best_value"]
    table = pd.read_csv("swarm-report/function-on-antenna-pattern/algorithms.csv")
    assert table["best"].tolist() == pytest.approx([best])


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.mark.parametrize("task", ["boosting", "cnn", "unet", "rolling"])
def test_loading_runs_no_pickle_put_in_a_files_place(task):
    for path in Path(f"runs/{task}/model").iterdir():
        original = path.read_bytes()
        if path.suffix == ".npz":
            np.savez(path, **dict.fromkeys(np.load(path).files, np.array([Trap()])))
        else:
            path.write_bytes(pickle.dumps(Trap()))
        with pytest.raises(swarm.InputError):
            swarm.load_model(path.parent)
        with pytest.raises(swarm.InputError):
            list(swarm.read_journal(path))
        path.write_bytes(original)
    assert not Path("sprung").exists()

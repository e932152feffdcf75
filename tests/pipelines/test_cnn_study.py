import json

import numpy as np
import pandas as pd
import pytest

import swarm

QUICK = ["budget=6", "repeats=1", "task.epochs=4", "task.final.epochs=12", "task.final.seeds=2"]
TABLE = ["task=cnn", "data.path=train.csv", "data.target=y"]


def table(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    frame["kind"] = rng.choice(["low", "high"], rows)
    frame["y"] = 500 + 30 * (frame["a"] - frame["c"] + 2 * (frame["kind"] == "high"))
    return frame.assign(b=1e6 * frame["b"].mask(rng.random(rows) < 0.1))


@pytest.fixture
def files(project):
    table(600, 0).to_csv("train.csv", index=False)
    table(200, 1).to_csv("test.csv", index=False)


@pytest.mark.smoke
def test_from_a_table_to_a_report_and_predictions(study, swarm_command, files):
    metrics = study(*TABLE, *QUICK, "data.test_path=test.csv", figures=True)
    assert metrics["test"]["r2"] > 0.97
    assert len(pd.read_csv("out/report/baselines.csv")) == 8
    assert swarm_command("predict", "out/model", "test.csv", "-o", "p.csv")[0] == 0
    errors = pd.read_csv("p.csv")["prediction"] - table(200, 1)["y"]
    assert (errors**2).mean() == pytest.approx(metrics["test"]["mse"], rel=1e-4)
    odd = pd.DataFrame({"kind": ["new"], "c": [None], "b": [0], "a": [0]})
    assert 450 < swarm.load_model("out").predict(odd)["prediction"][0] < 610


def test_the_test_rows_change_nothing_but_the_test_scores(study, project, files):
    first = study(*TABLE, *QUICK, "baselines=[]", "data.test_path=test.csv")
    (table(200, 2).assign(a=50.0)).to_csv("other.csv", index=False)
    second = study(*TABLE, *QUICK, "baselines=[]", "data.test_path=other.csv", out="second")
    assert first.pop("test") != second.pop("test") and first == second
    models = [json.loads((project / o / "model/model.json").read_text()) for o in ("out", "second")]
    assert models[0] == models[1]


def test_the_sources_protocol_trains_every_candidate_in_full(study, files):
    short = ["budget=20", "task.epochs=3", "task.final.epochs=3"]
    metrics = study("experiment=cnn_paper", *TABLE[1:], *short)
    evaluations = pd.read_parquet("out/evaluations.parquet")
    assert set(evaluations["epochs"]) == {3} and (evaluations["generation"] == 0).sum() == 15
    assert set(metrics["test_on_unseen_groups"]) == set(metrics["test"])


def test_searched_initial_weights_are_charged_for_their_search(study, files):
    short = ["budget=10", "repeats=2", "task.final.epochs=5"]
    study("experiment=cnn_initial_weights", *TABLE[1:], *short)
    costs = pd.read_csv("out/report/initial_weights.csv").groupby("method")["epochs of search"]
    assert costs.mean().to_dict() == {"cuckoo": 30, "random": 30, "He": 0}


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("data.target=kind", "holds no numbers"),
        ("+task.fixed.dropout=1", "dropout must be from 0 to below 1"),
        ("+task.fixed.hiden=1", "did you mean 'hidden'"),
        ("task.space.hidden.high=9999999", "the limit is 50,000,000"),
    ],
)
def test_bad_input_gets_one_line(swarm_command, files, override, cause):
    code, _, errors = swarm_command("run", *TABLE, override)
    assert code == 1 and errors.count("\n") == 1 and cause in errors

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal
from planted_font import write_font
from samples import QUICK, class_log, sensor_log

import swarm
from swarm.data.dataset import Dataset
from swarm.testing.contract import repeatable
from swarm.tracking import Tracking
from swarm.tracking.store import Store

LOG = ["task=boosting", "data.path=log.csv", "data.target=state", *QUICK]


@pytest.fixture(autouse=True)
def log(project):
    class_log().to_csv("log.csv", index=False)


def evaluations(out):
    return pd.read_parquet(f"{out}/evaluations.parquet")


@pytest.mark.smoke
def test_a_whole_study_and_its_report_from_mlflow_alone(study, swarm_command, project):
    compared = ["baselines=[gbdt,lightgbm,xgboost,adaboost,random]", "repeats=2", "algorithm=pso"]
    counts = ["data.feature_counts=[2,all]", "data.order=[low,mid,high]"]
    metrics = study(*LOG, *compared, *counts, figures=True)
    assert metrics["test"]["accuracy"] > 0.85 and metrics["test"]["level_error"] < 0.2
    assert evaluations("out").groupby("search").size().tolist() == [6] * (2 * 2 * 2)
    assert yaml.safe_load((project / "out/config.yaml").read_text())["algorithm"]["name"] == "pso"
    assert pd.read_csv("out/report/ranking.csv")["feature"][:2].tolist() == ["heat", "valve"]
    scores = pd.read_csv("out/report/baselines.csv")
    assert scores.groupby("features").size().to_dict() == {2: 4 + 2 * 2, 4: 4 + 2 * 2}
    assert (scores["latency_ms"] > 0).all()
    own = scores.query("method == 'pso' and seed == 0")
    handed_over = metrics["start_validation"] if metrics["is_start"] else own["validation"].max()
    assert metrics["validation"]["macro_f1"] == pytest.approx(handed_over)
    assert (project / "out/report.html").read_text().count("data:image/png") == len(
        list(project.glob("out/report/*.png"))
    )

    store = Store(Tracking())
    (tracked,) = store.finished("study")
    assert tracked.data.metrics["test.accuracy"] == metrics["test"]["accuracy"]
    for run in [tracked, *store.finished("search")]:
        assert run.data.params["data.target"] == "state"
        assert run.data.tags["swarm.data_fingerprint"] and run.data.tags["swarm.code_version"]

    tables = {path.name: path.read_text() for path in (project / "out/report").glob("*.csv")}
    shutil.rmtree("out")
    (project / "log.csv").unlink()
    assert swarm_command("report")[0] == 0
    rebuilt = project / "swarm-report/boosting-on-log"
    assert {path.name: path.read_text() for path in rebuilt.glob("*.csv")} == tables
    assert {path.suffix for path in rebuilt.glob("convergence.*")} >= {".png", ".svg", ".pdf"}


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
@pytest.mark.parametrize(("target", "other"), [("state", "load"), ("load", "state")])
def test_the_saved_model_predicts_what_was_scored(study, swarm_command, library, target, other):
    sensor_log().to_csv("log.csv", index=False)
    new = sensor_log(100, seed=1)
    new.to_csv("test.csv", index=False)
    roles = [f"data.target={target}", f"data.drop=[{other}]", "data.test_path=test.csv"]
    metrics = study(*LOG, *roles, f"task.library={library}")
    new.iloc[:, ::-1].drop(columns=target).rename(columns=str.upper).to_csv("new.csv", sep=";")
    assert swarm_command("predict", "out/model", "new.csv", "-o", "p.csv")[0] == 0
    predicted = pd.read_csv("p.csv")
    if target == "state":
        assert (
            (predicted["prediction"] == new["state"]).mean() == metrics["test"]["accuracy"] > 0.85
        )
        chances = predicted[["probability_high", "probability_low", "probability_mid"]]
        assert chances.sum(axis=1).tolist() == pytest.approx([1] * 100, abs=1e-5)
    else:
        rmse = np.sqrt(np.mean((predicted["prediction"] - new["load"]) ** 2))
        assert rmse == pytest.approx(metrics["test"]["rmse"], rel=1e-5) and rmse < 1
    from_python = swarm.load_model("out").predict(new)
    assert_frame_equal(from_python, predicted, check_dtype=False, rtol=1e-5)


def test_a_tracked_model_loads_through_mlflow(study, monkeypatch):
    import mlflow.pyfunc

    study(*LOG)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", Tracking().address)
    (run,) = Store(Tracking()).finished("study")
    new = class_log(30, seed=1)
    for uri in "out/model", f"runs:/{run.info.run_id}/model":
        predicted = mlflow.pyfunc.load_model(uri).predict(new)
        assert_frame_equal(predicted, swarm.load_model("out").predict(new))


def test_predict_copes_with_the_unseen_and_names_the_missing(study, swarm_command, project):
    study(*LOG, "data.feature_counts=[all]")
    (project / "new.csv").write_text("heat,hum,spare,valve\n3,50,0,ajar\n-3,,0,OPEN\n-3,,0,OPEN\n")
    _, output, errors = swarm_command("predict", "out/model", "new.csv")
    assert pd.read_csv(io.StringIO(output))["prediction"].tolist() == ["high", "low", "low"]
    assert "'ajar'" in errors
    assert swarm_command("predict", "out/model", "new.csv", "-o", "log.csv")[0] == 1
    (project / "new.csv").write_text("id,heat,hum,spare,valve\n007,3,50,0,=A1\n")
    output = swarm_command("predict", "out/model", "new.csv", "--keep", "id", "--keep=valve")[1]
    assert output.endswith(",007,'=A1\n")
    (project / "new.csv").write_text("hum,spare,valve\n50,0,open\n")
    code, _, errors = swarm_command("predict", "out/model", "new.csv")
    assert code == 1 and "'heat'" in errors


@pytest.mark.parametrize("split", [[], ["data.time=stamp"], ["data.test_path=test.csv"]])
def test_changing_the_test_rows_changes_no_feature_and_no_parameter(study, project, split):
    frame, test = class_log(), class_log(60, seed=1)
    test.to_csv("test.csv", index=False)
    settings = [*LOG, *split, "data.undersample=0.7", "data.dedup.tolerance=0.1"]
    before = study(*settings, out="a")
    dataset = Dataset.load(project / "a/data")
    held = pd.MultiIndex.from_frame(frame[["heat", "hum"]]).isin(
        [tuple(row) for row in dataset.test.features[:, :2]]
    )
    for table, rows in (frame, held), (test, np.ones(60, dtype=bool)):
        # A leak would now favour `spare`, and see a new category and a new scale.
        table.loc[rows, "spare"] = table["state"].map({"low": -1e6, "mid": 0, "high": 1e6})
        table.loc[rows, ["heat", "valve"]] = [0.0, "ajar"]
        if split:  # Only the default split looks at labels, to stratify.
            table.loc[rows, "state"] = np.resize(["low", "flooded"], rows.sum())
    frame.to_csv("log.csv", index=False)
    test.to_csv("test.csv", index=False)
    after = study(*settings, out="b")
    assert after["test"] != before["test"]
    assert after["best_params"] == before["best_params"]
    for name in "report/ranking.csv", "report/screen.csv", "model/model.json", "model/booster.ubj":
        assert (project / "a" / name).read_bytes() == (project / "b" / name).read_bytes()
    assert_frame_equal(repeatable(evaluations("a")), repeatable(evaluations("b")))


def test_workers_change_nothing(study):
    assert study(*LOG, out="a") == study(*LOG, "workers=2", out="b")
    assert_frame_equal(repeatable(evaluations("a")), repeatable(evaluations("b")))


def test_a_random_split_is_shown_beside_the_grouped_score(study, project):
    """Each file has one label and a level of its own, so only memory can score."""
    rng = np.random.default_rng(0)
    (project / "logs").mkdir()
    for number, level in enumerate(rng.permutation(24)):
        log = pd.DataFrame({"level": level + rng.normal(0, 0.05, 40), "state": number % 2})
        log.to_csv(f"logs/{number}.csv", index=False)
    deep = ["+task.fixed.max_depth=10", "+task.fixed.min_child_weight=0"]
    metrics = study(*LOG, *deep, "data.path=logs", "data.split=random")
    assert metrics["test"]["accuracy"] > 0.9 > 0.75 > metrics["test_on_unseen_groups"]["accuracy"]
    assert "on unseen files" in (project / "out/report.html").read_text()


def test_the_user_chooses_metric_and_space(study):
    gamma = "+task.space.gamma={type:choice,options:[0,2]}"
    metrics = study(*LOG, "task.metric=log_loss", gamma, "task.space.subsample=null")
    assert {"gamma", "subsample"} & set(metrics["best_params"]) == {"gamma"}
    assert metrics["validation"] == {"log_loss": evaluations("out")["value"].min()}


def test_the_frost_paper_protocol_runs(study):
    metrics = study("experiment=frost_paper", "data.simulate.rows=6000", *QUICK[:4], "budget=2",
                    "task.space.n_estimators={low:2,high:3}")  # fmt: skip
    assert set(metrics["best_params"]) == {"n_estimators", "max_depth", "learning_rate"}
    assert pd.read_csv("out/report/baselines.csv")["features"].tolist() == [6, 12, 18]
    steps = pd.read_csv("out/report/cleaning.csv")["step"].tolist()
    assert steps.index("Duplicates") < steps.index("Held out for the test")


@pytest.mark.filterwarnings("error:Glyph")
def test_a_users_text_stays_text(study, swarm_command, project, font_folder, monkeypatch):
    write_font(font_folder / "han.ttf", "Test Han", "温度")
    monkeypatch.setattr("swarm.reporting.drawing.warnings.filterwarnings", lambda *_, **__: None)
    names = {"heat": "<script>$x_{1$ 温度", "valve": "=cmd|a"}
    frame = class_log().rename(columns=names).replace({"low": "=1+1", "mid": "<b>&%"})
    frame.to_csv("log.csv", index=False)
    study(*LOG, figures=True)
    page = (project / "out/report.html").read_text()
    assert "<script>$" not in page and "<b>&%" not in page and "&lt;script&gt;" in page
    assert "'=cmd|a" in pd.read_csv("out/report/ranking.csv")["feature"].tolist()
    assert r"\$x\_\{1\$" in (project / "out/report/ranking.tex").read_text()
    assert "\n=" not in swarm_command("predict", "out", "log.csv")[1]
    assert "=1+1" in json.loads((project / "out/model/model.json").read_text())["target"]["classes"]


def test_a_model_remembers_the_decimal_mark_that_it_was_told(study, project):
    rows = [
        f"{1 + n % 7}.{n:03};{'high' if n % 7 > 3 else 'low'}" for n in np.arange(300) * 37 % 300
    ]
    (project / "log.csv").write_text("\n".join(["rpm;state", *rows]))
    study(*LOG, "data.decimal=,")
    predicted = swarm.load_model("out").predict("log.csv")["prediction"]
    assert (predicted == [row.partition(";")[2] for row in rows]).mean() > 0.95

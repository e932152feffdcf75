import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from samples import sensor_log

import swarm
from swarm.models.pool import CandidatePool
from swarm.tasks import Folders
from swarm.tasks.table import TableBlend
from swarm.testing.contract import repeatable

TABLE = [
    *("task=table", "data.path=log.csv", "data.test_path=test.csv", "data.target=load"),
    *("data.drop=[state,stamp]", "data.folds=2", "baselines=[]", "workers=1", "budget=8"),
    *("task.portfolio=5", "+task.fixed.network.n_estimators=30", "+task.fixed.forest.trees=5"),
    "+task.fixed.derived_lightgbm.n_estimators=30",
]


@pytest.fixture(autouse=True)
def files(project):
    sensor_log(200).to_csv("log.csv", index=False)
    sensor_log(100, seed=1).to_csv("test.csv", index=False)


def rmse(out):
    errors = (
        swarm.load_model(out).predict("test.csv")["prediction"] - pd.read_csv("test.csv")["load"]
    )
    return np.sqrt(np.mean(errors**2))


@pytest.mark.smoke
def test_the_saved_blend_is_the_scored_one_and_beats_the_untuned(study, project):
    metrics = study(*TABLE, "baselines=[lightgbm]")
    assert rmse("out") == pytest.approx(metrics["test"]["rmse"])
    assert sum(member["weight"] for member in metrics["members"]) == pytest.approx(1)
    finalists = pd.read_csv("out/report/finalists.csv")
    assert finalists["model"].str[:11].tolist() == ["blend", "best single", "default Lig"]
    assert finalists.eval("low < rmse < high and latency_ms > 0").all()
    assert finalists["rmse"][0] < finalists["rmse"][2]
    assert pd.read_csv("out/report/contributions.csv")["feature"][:2].tolist() == ["heat", "valve"]
    stored = {path.suffix for path in (project / "out/model/parts").rglob("*.*")}
    assert stored <= {".npz", ".txt"}


def test_workers_and_an_interruption_change_nothing(study, monkeypatch):
    whole = study(*TABLE, "workers=2", out="a")
    out_of_fold, seen = CandidatePool.out_of_fold, set()

    def interrupted(pool, candidate):
        seen.add(str(candidate))
        if len(seen) == 6:
            raise KeyboardInterrupt
        return out_of_fold(pool, candidate)

    with monkeypatch.context() as patch, pytest.raises((AssertionError, KeyboardInterrupt)):
        patch.setattr(CandidatePool, "out_of_fold", interrupted)
        study(*TABLE, out="b")
    assert len(seen) == 6 and study(*TABLE, out="b") == whole
    assert_frame_equal(*(repeatable(pd.read_parquet(f"{o}/evaluations.parquet")) for o in "ab"))


@pytest.mark.parametrize(("megabytes", "workers"), [(1, 8), (120, 4), (900, 1)])
def test_a_large_table_gets_fewer_workers(project, megabytes, workers):
    folders = Folders(project)
    folders.data.mkdir(parents=True)
    with (folders.data / "train.npz").open("wb") as file:
        file.truncate(megabytes * 10**6)
    assert (
        TableBlend({}, {"path": "log.csv", "target": "load"}).workers_for_data(folders) == workers
    )


def test_rows_of_a_test_file_that_repeat_training_rows_are_recalled(study):
    drawn = sensor_log(150).sample(400, replace=True, random_state=0).drop(columns="stamp")
    drawn[:300].to_csv("log.csv", index=False)
    drawn[300:].to_csv("test.csv", index=False)
    settings = [*TABLE, "data.drop=[state]", "task.portfolio=2", "budget=2"]
    recalling, plain = study(*settings), study(*settings, "task.recall=false", out="plain")
    assert recalling["recalled_rows"] == len(drawn[:300].drop_duplicates())
    assert rmse("out") == pytest.approx(recalling["test"]["rmse"])
    assert rmse("out") < 0.7 * plain["test"]["rmse"]


def test_a_refit_learns_from_the_test_rows_only_after_they_are_scored(study):
    shifted = sensor_log(100, seed=1).assign(spare=50.0, load=lambda rows: rows["load"] + 20)
    shifted.to_csv("test.csv", index=False)
    metrics = study(*TABLE, "task.refit=true", "budget=5")
    assert metrics["test"]["rmse"] > 15 and rmse("out") < 5

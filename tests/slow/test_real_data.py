import json

import pandas as pd
import pytest

import swarm
from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("folder", "target", "rows", "metric", "least", "no_features"),
    [
        ("room_occupancy", "Room_Occupancy_Count", 10_129, "auc", 0.85, {"Date", "Time"}),
        ("skab", "anomaly", 37_401, "auc", 0.6, {"datetime"}),
        ("cnc_mill", "tool_condition", 25_286, "accuracy", 0.3, {"column_1", "S1_SystemInertia"}),
        ("cnc_mill", "Machining_Process", 25_286, "accuracy", 0.1, {"column_1"}),
    ],
)
def test_the_main_job_on_files_as_they_are(
    shell, tmp_path, real_data, folder, target, rows, metric, least, no_features
):
    settings = [f"data.path={real_data / folder}", f"data.target={target}", "out=out"]
    quick = ["budget=4", "repeats=1", "baselines=[xgboost]", "task.space.n_estimators.high=60"]
    shell("swarm", "run", "task=boosting", *settings, *quick)
    assert json.loads((tmp_path / "out/metrics.json").read_text())["test"][metric] > least
    assert pd.read_csv(tmp_path / "out/report/cleaning.csv")["rows left"][0] == rows
    assert not no_features & set(pd.read_csv(tmp_path / "out/report/ranking.csv")["feature"])
    shell("swarm", "predict", "out/model", real_data / folder, "-o", "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["prediction"].count() == rows


def test_an_air_handler_log_is_read_and_its_lone_day_is_named(real_data, tmp_path):
    frame = swarm.read_table(real_data / "lbnl_ahu").frame
    assert (
        frame.dtypes[1:] == "float64"
    ).all() and "AHU: Outdoor Air Damper Control Signal" in frame
    frame.assign(day=frame["Datetime"].str.split().str[0]).to_csv(tmp_path / "ahu.csv", index=False)
    settings = DataSettings(path=str(tmp_path), target="Fault Detection Ground Truth", group="day")
    with pytest.raises(swarm.InputError, match="class '0' occurs in one of the values of day only"):
        prepare(settings)

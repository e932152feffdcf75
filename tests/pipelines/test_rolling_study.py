import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import swarm

SERIES = ["task=rolling", "data.target=load", "task.horizon=2h", "task.interval=100", "workers=1"]
QUICK = [*SERIES, "budget=6", "algorithm=cascade", "+task.fixed.n_estimators=25"]


def series(rows=620):
    rng, hours = np.random.default_rng(0), np.arange(rows)
    heat = rng.normal(size=rows)
    load = (
        50 + 10 * np.sin(2 * np.pi * hours / 24) + 4 * np.roll(heat, 2) + rng.normal(0, 0.5, rows)
    )
    stamps = pd.date_range("2024-01-13", periods=rows, freq="h").strftime("%d.%m.%Y %H:%M")
    frame = pd.DataFrame({"when": stamps, "heat": heat, "load": load}).round(3)
    frame["shift"] = np.where(hours % 24 < 8, "night", "day")
    return pd.concat([frame[:330], frame[329:330].assign(load=0), frame[345:]], ignore_index=True)


def forecasts(study, frame, name, *overrides):
    frame.to_csv(f"{name}.csv", index=False)
    study(*QUICK, "baselines=[]", f"data.path={name}.csv", *overrides, out=name)
    return pd.read_csv(f"{name}/forecasts.csv")[["time", "prediction"]]


@pytest.mark.smoke
def test_a_replay_beats_persistence_and_is_on_record(study, swarm_command, project):
    series().to_csv("load.csv", index=False)
    metrics = study(*QUICK, "data.path=load.csv", figures=True)
    made = pd.read_csv("out/forecasts.csv").dropna()
    assert metrics["test"]["mae"] == pytest.approx(
        (made["prediction"] - made["actual"]).abs().mean()
    )
    scores = pd.read_csv("out/report/baselines.csv").set_index("method")["rmse"]
    assert len(scores) == 5 and scores["warm starts"] < 0.7 * scores["persistence"]
    warm, _ = json.loads((project / "out/searches.json").read_text())["searches"]
    rows = pd.read_parquet("out/evaluations.parquet").query("search == @warm['name']")
    assert rows.groupby("problem").size().tolist() == [6] * 5
    firsts = rows.groupby("problem")["learning_rate"].first()[1:].tolist()
    assert firsts == [solution["params"]["learning_rate"] for solution in warm["solutions"][:-1]]
    assert swarm_command("report")[0] == 0
    assert (project / "swarm-report/rolling-on-load/parameters.png").exists()


def test_later_rows_never_change_an_earlier_forecast(study):
    frame = series()
    whole = forecasts(study, frame, "whole")
    for cut in 286, 437:  # The first is the row at a re-tuning.
        later = frame[cut + 1 :].assign(load=lambda f: -9 * f["load"], heat=1e3, shift="new")
        altered = forecasts(
            study,
            pd.concat([frame[: cut + 1], later, frame[cut : cut + 1].assign(load=7)]),
            f"a{cut}",
        )
        shorter = forecasts(study, frame[: cut + 1], f"s{cut}")
        assert_frame_equal(whole[: len(shorter)], shorter, check_exact=True)
        assert_frame_equal(altered[: len(shorter)], shorter, check_exact=True)
        assert not altered.equals(whole)


def test_updates_carry_on_as_one_replay_would(study, swarm_command, project):
    frame = series()
    whole, early = forecasts(study, frame, "whole"), forecasts(study, frame[:260], "early")
    for start, stop in (260, 261), (200, 475), (200, 475), (475, 476), (476, None):
        frame[start:stop].to_csv("new.csv", index=False)
        assert swarm_command("update", "early", "new.csv", "-o", "made.csv")[0] == 0
    made = pd.read_csv("made.csv").rename(columns={"made at": "time"})
    assert_frame_equal(pd.concat([early, made], ignore_index=True), whole, check_exact=True)


def test_no_slip_undoes_or_spoils_an_update(study, swarm_command, project):
    def update(rows):
        rows.to_csv("new.csv", index=False)
        return swarm_command("update", "early", "new.csv", "-o", "made.csv")[2]

    frame = series()
    forecasts(study, frame[:260], "early")
    assert "5 new rows" in update(frame[260:270].assign(load=frame["load"][:265]))
    assert "--long-gap" in update(frame[265:266].assign(when="24.01.2025 01:00"))
    forecasts(study, frame[:260], "early")
    assert "5 new rows" in update(frame[260:270])
    assert swarm_command("predict", "early", "new.csv", "-o", "made.csv")[0] == 1
    assert len(pd.read_csv("made.csv")) == 10


def test_predict_changes_nothing_and_keeps_every_row(study, swarm_command, project):
    frame = series()
    whole = forecasts(study, frame, "whole")
    forecasts(study, frame[:500], "early")
    before = (project / "early/model/model.json").read_text()
    made = swarm.load_model("early").predict(frame[490:520][::-1])
    assert made["prediction"].tolist()[::-1] == whole["prediction"][289:319].tolist()
    assert swarm_command("predict", "early", "whole.csv", "-o", "p.csv")[0] == 0
    assert pd.read_csv("p.csv")["prediction"].count() == len(frame)
    assert (project / "early/model/model.json").read_text() == before


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["task.warm_up=5000"], "lower task.warm_up"),
        (["task.horizon=soon"], "no duration"),
        (["data.timezone=Europe/Pariss"], "unknown data.timezone"),
        (["+task.fixed.num_leafs=3"], "did you mean"),
        (["data.time=wen"], "did you mean 'when'"),
    ],
)
def test_bad_input_gets_one_line(swarm_command, overrides, cause):
    series().to_csv("load.csv", index=False)
    code, _, errors = swarm_command("run", *QUICK, "data.path=load.csv", *overrides)
    assert code == 1 and errors.count("\n") == 1 and cause in errors

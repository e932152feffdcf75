"""`swarm update` writes each row once, and advice names the command's own flags."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipelines import update
from swarm.forecasting.forecaster import Forecaster

UPDATE = ["update", "model", "new.csv", "-o", "made.csv"]


class Killed(BaseException):
    pass


def rows(start, stop):
    hours = np.arange(start, stop)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    return pd.DataFrame({"when": when, "heat": np.cos(hours), "load": np.sin(hours / 4)})


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("forecaster") / "model"


@pytest.fixture(autouse=True)
def model(study, cache):
    if not cache.exists():
        rows(0, 130).to_csv("load.csv", index=False)
        quick = ["budget=2", "algorithm=random", "+task.fixed.n_estimators=5", "baselines=[]"]
        spans = ["task.warm_up=120", "task.interval=100", "workers=1"]
        study("task=rolling", "data.path=load.csv", "data.target=load", *quick, *spans)
        shutil.copytree("out/model", cache)
    shutil.copytree(cache, "model")


def written():
    return pd.to_datetime(pd.read_csv("made.csv").dropna()["made at"]).tolist()


def half_of_the_append(pending, **_):
    with Path(pending.output).open("a") as file:
        file.write(("made at,prediction\n" * (not pending.offset) + pending.rows)[:50])


@pytest.mark.parametrize("is_first_call", [True, False])
@pytest.mark.parametrize(
    ("owner", "step", "before_dying"),
    [
        (update, "write_json", None),
        (Forecaster, "save", None),
        (update.PendingForecasts, "deliver", None),
        (update.PendingForecasts, "deliver", half_of_the_append),
        (update.PendingForecasts, "deliver", update.PendingForecasts.deliver),
    ],
)
def test_a_kill_at_any_step_leaves_each_row_once(
    swarm_command, monkeypatch, is_first_call, owner, step, before_dying
):
    def die(*arguments, **options):
        if before_dying:
            before_dying(*arguments, **options)
        raise Killed

    if not is_first_call:
        rows(130, 133).to_csv("new.csv", index=False)
        swarm_command(*UPDATE)
    rows(130, 140).to_csv("new.csv", index=False)
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, die)
        for _ in range(1 if before_dying is half_of_the_append else 2):
            with pytest.raises(Killed):
                swarm_command(*UPDATE)
    rows(130, 145).to_csv("new.csv", index=False)
    assert swarm_command(*UPDATE)[0] == 0
    assert written() == rows(130, 145)["when"].tolist()


def test_a_model_that_cannot_be_saved_writes_no_rows(swarm_command, monkeypatch):
    def refuse(*_):
        raise PermissionError("read-only")

    pd.concat([rows(130, 140), rows(135, 136)]).to_csv("new.csv", index=False)
    with monkeypatch.context() as patch:
        patch.setattr(Forecaster, "save", refuse)
        assert swarm_command(*UPDATE)[0] == 1
    assert not Path("made.csv").read_text()
    assert swarm_command(*UPDATE)[0] == 0
    assert written() == rows(130, 140)["when"].tolist()


def test_a_last_line_left_open_by_an_editor_is_closed(swarm_command):
    Path("made.csv").write_text("made at,prediction\n2024-01-06 09:00:00,1")
    rows(130, 133).to_csv("new.csv", index=False)
    swarm_command(*UPDATE)
    assert written() == rows(129, 133)["when"].tolist()


def test_dates_that_a_spreadsheet_made_numbers_are_still_new_rows(swarm_command):
    rows(130, 133).assign(when=45_292 + np.arange(130, 133) / 24).to_csv("new.csv", index=False)
    swarm_command(*UPDATE)
    assert written() == rows(130, 133)["when"].tolist()
    rows(133, 136).assign(when=[1, 2, 3]).to_csv("new.csv", index=False)
    assert "had dates in training" in swarm_command(*UPDATE)[2]


@pytest.mark.parametrize("command", ["predict", "update"])
@pytest.mark.parametrize(
    ("row", "flags"),
    [
        ("2024-01-06 10:00;1,234;1", ["--decimal", ","]),
        ("06/01/2024 10:00;1;1", ["--day-first"]),
    ],
)
def test_the_advice_is_a_flag_that_works(swarm_command, command, row, flags):
    Path("new.csv").write_text(f"when;heat;load\n{row}\n")
    code, _, errors = swarm_command(command, "model", "new.csv")
    assert code == 1 and f"pass {' '.join(flags[:1])}" in errors and "data." not in errors
    code, output, _ = swarm_command(command, "model", "new.csv", *flags)
    assert code == 0 and output.count("\n") == 2

"""Dates become the calendar features that recur, and read the same in any spelling."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarm
from swarm.data.dates import DateColumns, part_of
from swarm.data.features import Encoder
from swarm.data.prediction import table_to_predict
from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings
from swarm.fingerprint import plain

EPOCH = pd.Timestamp(0)
CYCLES = ["weekday", "day_of_month", "day_of_year"]


def prepared(folder, frames, **given):
    for number, frame in enumerate(frames if isinstance(frames, list) else [frames]):
        frame.to_csv(folder / f"{number}.csv", index=False)
    dataset, log = prepare(DataSettings(path=str(folder), target="y", **given), calendar=True)
    return dataset.training, log


def dated(moments, slope=0.0):
    """A falling and rising level, unless it has a `slope`, so that no trend lasts."""
    rng, place = np.random.default_rng(0), np.linspace(0, 1, len(moments))
    level = slope * place if slope else np.sin(place * np.pi / 0.15)
    x = rng.normal(size=len(moments))
    return pd.DataFrame({"when": moments, "x": x, "y": level + x / 10})


def parts(training):
    return [feature.part for feature in training.encoder.features if feature.part]


@given(st.datetimes(datetime.datetime(1900, 1, 1), datetime.datetime(2100, 1, 1)))
@settings(max_examples=15, deadline=None, derandomize=True)
def test_the_parts_are_those_of_the_standard_library(moment):
    moments = DateColumns(["t"]).read(pd.Series([moment.isoformat(), None], dtype="str"))
    expected = {
        "hour": moment.hour + moment.minute / 60,
        "weekday": moment.weekday(),
        "day_of_month": moment.day,
        "day_of_year": moment.replace(year=2000).timetuple().tm_yday,
        "trend": (moment.date() - datetime.date(1970, 1, 1)).days,
    }
    for part, value in expected.items():
        np.testing.assert_array_equal(part_of(moments, part), [value, np.nan])


@pytest.mark.parametrize(
    ("step", "rows", "slope", "expected"),
    [
        ("D", 1500, 0, CYCLES),
        ("D", 1500, 3, [*CYCLES, "trend"]),
        ("D", 120, 0, ["weekday"]),
        ("h", 400, 0, ["hour"]),
        ("10min", 600, 3, []),
        ("MS", 100, 0, ["day_of_year"]),
        ("ME", 100, 0, ["day_of_year"]),
    ],
)
def test_a_part_is_a_feature_if_it_recurs(tmp_path, step, rows, slope, expected):
    frame = dated(pd.date_range("2015-01-01", periods=rows, freq=step), slope)
    assert parts(prepared(tmp_path, frame, time="when")[0]) == expected


def test_a_column_of_years_takes_the_place_of_the_trend(tmp_path):
    frame = dated(moments := pd.date_range("2015-01-01", periods=300, freq="5D"), slope=3)
    assert "trend" not in parts(prepared(tmp_path, frame.assign(year=moments.year))[0])
    assert "trend" in parts(prepared(tmp_path, frame.assign(year=1990 + moments.day))[0])


def test_a_date_never_tells_which_experiment_a_row_is_from(tmp_path):
    logs = [
        dated(pd.date_range(EPOCH + pd.Timedelta(days=4 * day), periods=20, freq="D")[:4].repeat(9))
        for day in range(12)
    ]
    logs = [log.assign(y="faulty" if day > 5 else "sound") for day, log in enumerate(logs)]
    assert "trend" not in parts(prepared(tmp_path, logs)[0])


def test_settings_choose_the_parts_or_none(tmp_path):
    frame = dated(pd.date_range("2024-01-01", periods=200, freq="10min"))
    assert parts(prepared(tmp_path, frame, calendar=["hour"])[0]) == ["hour"]
    frame = dated(pd.date_range("2024-01-01", periods=200))
    assert parts(prepared(tmp_path, frame)[0]) == ["weekday"]
    for none in {"calendar": []}, {"drop": "when"}, {"drop": "when", "time": "when"}:
        assert prepared(tmp_path, frame, **none)[0].encoder.names == ["x"]


def test_a_date_in_several_columns_is_read_as_one(tmp_path):
    moments = pd.date_range("2024-01-01", periods=300, freq="5h")
    frame = dated(moments).drop(columns="when")
    in_parts = {name: getattr(moments, name) for name in ("year", "month", "day", "hour")}
    in_two = {"date": moments.strftime("%d.%m.%Y"), "time": moments.strftime("%H:%M")}
    for columns, time in (in_parts, list(in_parts)), (in_two, list(in_two)), (in_two, None):
        training, _ = prepared(tmp_path, frame.assign(**columns), time=time)
        for part, attribute in ("hour", "hour"), ("weekday", "day_of_week"):
            (place,) = (n for n, own in enumerate(training.encoder.features) if own.part == part)
            expected = getattr(moments, attribute)[: len(training.rows)]
            np.testing.assert_array_equal(training.rows.features[:, place], expected)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """Of hours and weekdays, from files that have the day first, and after being stored."""
    frame = dated(pd.date_range("2024-01-01", periods=300, freq="5h").strftime("%d/%m/%Y %H:%M"))
    training, _ = prepared(tmp_path_factory.mktemp("dated"), frame, time="when")
    assert training.encoder.names == ["x", "when [hour]", "when [weekday]"]
    return Encoder.from_json(json.loads(json.dumps(plain(training.encoder))))


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-04-03 17:30", "2024-04-03T17:30:00+09:00", "03/04/2024 17:30", "3-Apr-24 5:30 PM"),
        *(
            "2024年4月3日 17时30分",
            "202404031730",
            "1712165400",
            "1712165400000",
            "45385.729166667",
        ),
    ],
)
def test_one_row_reads_the_same_in_any_spelling(tmp_path, encoder, spelling):
    (tmp_path / "new.csv").write_text(f"x,When\n1,{spelling}\n", encoding="utf-8")
    assert table_to_predict(tmp_path / "new.csv", encoder)[1].tolist() == [[1, 17.5, 2]]


def test_the_cells_or_the_user_can_overrule_the_order_of_training(encoder, caplog):
    def weekdays(encoder, *stamps):
        return table_to_predict(pd.DataFrame({"x": 1, "when": stamps}), encoder)[1][:, 2].tolist()

    assert weekdays(encoder, "03/04/2024", "03/31/2024") == [0, 6]
    assert weekdays(encoder.with_day_first(False), "03/04/2024") == [0]
    assert weekdays(encoder, pd.Timestamp("2024-04-03 23:00", tz="America/Denver")) == [2]
    with pytest.raises(swarm.InputError, match="day or the month first"):
        weekdays(encoder.with_day_first(None), "03/04/2024")
    np.testing.assert_array_equal(weekdays(encoder, "soon", None, "2024-04-03"), [np.nan] * 2 + [2])
    assert "1 values are no dates and count as missing ('soon')" in caplog.text


def test_an_ambiguous_date_is_left_out_and_the_setting_named(tmp_path):
    frame = dated(pd.date_range("2010-01-01", periods=100, freq="MS").strftime("%d/%m/%Y"))
    training, log = prepared(tmp_path, frame, split="blocks")
    assert not parts(training) and "set data.day_first" in " ".join(log.notes)
    assert parts(prepared(tmp_path, frame, split="blocks", day_first=True)[0]) == ["day_of_year"]

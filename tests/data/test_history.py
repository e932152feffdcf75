"""A series is found and put on its grid, however its times are written."""

import numpy as np
import pandas as pd
import pytest

from swarm.tasks.rolling.history import read_history
from swarm.tasks.rolling.settings import RollingSettings, SeriesSettings

ROWS = 150
VALUES = np.sin(np.arange(ROWS)).round(3)
HOURS = pd.date_range("2018-01-12", periods=ROWS, freq="h")
MONTHS = pd.date_range("1850", periods=ROWS, freq="MS")
SERIAL = (HOURS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
PARTS = {part: getattr(HOURS, part) for part in ("day", "month", "year", "hour")}


@pytest.fixture
def history(tmp_path):
    def run(columns, **data):
        pd.DataFrame({"v": VALUES} | columns).to_csv(tmp_path / "series.csv", index=False)
        settings = RollingSettings(
            space={"lags": {"type": "int", "low": 1, "high": 4}}, warm_up=100
        )
        return read_history(SeriesSettings(path=str(tmp_path), target="v", **data), settings)[0]

    return run


@pytest.mark.parametrize(
    ("columns", "truth"),
    [
        ({"when": HOURS.strftime("%d %m %Y %H:%M")}, HOURS),
        ({"when": MONTHS.strftime("%Y-%m")}, MONTHS),
        ({"when": MONTHS.strftime("%YM%m")}, MONTHS),
        ({"when": MONTHS.strftime("%b-%Y")}, MONTHS),
        ({"x": SERIAL.round(6)}, HOURS),
        ({"x": HOURS.strftime("%Y%m%d%H")}, HOURS),
        (PARTS, HOURS),
        ({"Year": MONTHS.year, "Month": MONTHS.month}, MONTHS),
        ({"Year": MONTHS.year, "Month": MONTHS.month_name()}, MONTHS),
        ({"date": HOURS.date, "time": HOURS.time}, HOURS),
        ({"date": HOURS.date, "hr": HOURS.hour}, HOURS),
        ({"date": SERIAL // 1, "time": HOURS.time}, HOURS),
        *(
            ({"when": truth.map(spell)}, truth)
            for truth, spell in [
                (
                    pd.date_range("1980", periods=ROWS, freq="QS"),
                    lambda t: f"Q{t.quarter} {t.year}",
                ),
                (pd.date_range("2019", periods=ROWS, freq="W-MON"), lambda t: f"{t:%G-W%V}"),
            ]
        ),
    ],
)
def test_the_times_are_found_and_read(history, columns, truth):
    found = history(columns)
    assert found.frame.dated
    assert found.series.times.tolist() == [moment.timestamp() for moment in truth]
    np.testing.assert_array_equal(found.series.values, VALUES[:, None])


def test_named_parts_need_no_telling_names(history):
    columns = {
        name: PARTS[part]
        for name, part in zip("abce", ["year", "month", "day", "hour"], strict=True)
    }
    assert history(columns, time=list("abce")).series.times[1] == HOURS[1].timestamp()


@pytest.mark.parametrize(("freq", "days"), [("D", 1), ("W-MON", 7), ("MS", 28), ("QS", 89)])
def test_one_row_a_period_loses_none_wherever_in_it_they_fall(history, freq, days):
    late = pd.to_timedelta(np.random.default_rng(0).integers(0, 24 * days, ROWS), "h")
    found = history({"when": pd.date_range("1990", periods=ROWS, freq=freq) + late})
    np.testing.assert_array_equal(found.series.values[:, 0], VALUES)


def test_a_code_in_a_series_is_a_gap_even_if_the_warm_up_had_none(history):
    coded, gaps = VALUES.copy(), VALUES.copy()
    coded[[5, 9, 120, 130]], gaps[[5, 9, 120, 130]] = [-200, -200, -200, -9999], np.nan
    np.testing.assert_array_equal(history({"when": HOURS, "v": coded}).series.values[:, 0], gaps)
    kept = history({"when": HOURS, "v": coded}, missing=[])
    np.testing.assert_array_equal(kept.series.values[:, 0], coded)

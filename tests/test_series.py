import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarm.data.columns import read_cells
from swarm.errors import InputError
from swarm.forecasting.clock import TimeParser
from swarm.forecasting.learning import Frame, Lagged
from swarm.forecasting.schedule import Schedule
from swarm.forecasting.series import Series, usual_step

FRAME = Frame(
    step=3600,
    dated=True,
    horizon=2,
    window=300,
    longest_lag=24,
    categorical=[],
    metric="rmse",
    fixed={},
)


def steps(stamps, **clock):
    times = TimeParser(["t"], **clock).times(pd.DataFrame({"t": pd.Series(stamps, dtype="str")}))
    return (
        Series.empty(0).extended(times, np.empty((len(times), 0)), usual_step(times, 9))[1].tolist()
    )


def test_gaps_repeats_and_disorder():
    stamps = [f"2024-05-01 {t}" for t in ("01:00", "00:00", "02:00", "02:00", "06:01", "07:00")]
    assert steps([*stamps, None]) == [1, 0, 2, 2, 6, 7, -1]
    series, _ = Series.empty(1).extended(np.array([0, 1, 1, 3.0]), np.c_[[5, 6, 7, 8.0]], 1)
    assert series.values[:, 0].tolist() == pytest.approx([5, 6, np.nan, 8], nan_ok=True)


@pytest.mark.parametrize("day", ["2024-03-31", "2024-10-27"])
def test_clock_changes(day):
    hours = pd.date_range(day, periods=6, freq="h", tz="Europe/Paris")
    assert steps([t.isoformat() for t in hours]) == list(range(6))
    local = hours.strftime("%Y-%m-%d %H:%M")
    assert steps(local, timezone="Europe/Paris") == list(range(6))
    assert steps(local) == hours.hour.tolist()


@pytest.mark.parametrize("per_hour", [1, 3])
@pytest.mark.parametrize(("size", "sent_again"), [(1, 0), (2, 0), (4, 0), (1, 2), (3, 1)])
def test_batches_may_start_in_the_hour_that_comes_twice(per_hour, size, sent_again):
    truth = pd.date_range("2024-10-26 23:00Z", periods=4 * per_hour, freq=f"{60 // per_hour}min")
    rows = pd.DataFrame({"t": truth.tz_convert("Europe/Paris").strftime("%Y-%m-%d %H:%M")})
    values, clock = (
        np.c_[np.arange(len(rows), dtype=float)],
        TimeParser(["t"], timezone="Europe/Paris"),
    )
    series = Series.empty(1)
    for start in range(0, len(rows), size):
        batch = slice(max(start - sent_again, 0), start + size)
        times = clock.times(rows[batch], series, values[batch])
        series, _ = series.extended(times, values[batch], 3600 / per_hour)
    assert series.times.tolist() == [moment.timestamp() for moment in truth]
    assert np.array_equal(series.values, values)
    assert np.array_equal(clock.times(rows[::-1]), series.times[::-1])


@pytest.mark.parametrize(
    ("step", "layouts"),
    [
        ("19h", ["%d.%m.%y %H:%M"]),
        ("19h", ["%m/%d/%Y %I:%M %p"]),
        ("19h", ["%H:%M %m/%d/%Y"]),
        ("19h", ["%Y年%m月%d日 %H时%M分"]),
        ("19h", ["%Y%m%d%H"]),
        ("19h", ["%Y%m%d%H%M%S"]),
        ("19h", ["%Y-%m-%d_%H-%M-%S"]),
        ("19h", ["%d%b%Y:%H:%M:%S"]),
        ("19h", ["%Y-%m-%d %H:%M:%S,000"]),
        ("19h", ["%Y-%m-%dT%H:%M", "%d/%m/%Y %H:%M"]),
        ("D", ["%d %b %Y"]),
        ("D", ["%d/%m/%Y %H:%M", "%d/%m/%Y"]),
        ("MS", ["%b-%y"]),
        ("MS", ["%Y年%m月"]),
    ],
)
def test_spellings_of_a_time(step, layouts):
    truth = pd.date_range("2024-05-01", periods=40, freq=step, tz="UTC")
    stamps = [moment.strftime(layouts[n % len(layouts)]) for n, moment in enumerate(truth)]
    times = TimeParser(["t"], compact=True).times(read_cells(pa.table({"t": stamps}), ",", None))
    assert times.tolist() == [moment.timestamp() for moment in truth]


def test_a_day_may_end_at_24():
    assert steps(["2024-05-01 23:00", "2024-05-01 24:00", "2024-05-02 01:00"]) == [0, 1, 2]


def test_months_are_even_steps():
    assert steps(pd.date_range("2001", periods=200, freq="MS").strftime("%Y-%m-%d")) == list(
        range(200)
    )


@pytest.mark.parametrize("stamps", [[20240228, 20240229, 20240301], [202311, 202312, 202401]])
def test_compact_dates_are_dates(stamps):
    times = TimeParser(["t"]).times(pd.DataFrame({"t": stamps}, dtype=float))
    assert np.diff(times)[1] == pytest.approx(np.diff(times)[0], rel=0.05)


def test_an_ambiguous_date_order_names_the_setting():
    stamps = ["01/02/2024", "02/02/2024", "04/02/2024", "05/02/2024"]
    with pytest.raises(InputError, match=r"set data\.day_first"):
        steps(stamps)
    assert steps(stamps, day_first=True) == steps([*stamps, "13/02/2024"])[:4] == [0, 1, 3, 4]


def test_a_mistyped_year_is_refused_at_once():
    with pytest.raises(InputError, match="mistyped"):
        steps([f"{year}-01-01 00:00:0{s}" for s, year in enumerate([2024] * 4 + [2204])])


@given(st.integers(0, 99), st.integers(60, 99), st.integers(1, 24))
def test_a_rows_features_depend_on_its_recent_past_alone(seed, at, lags):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((100, 1)) < 0.3, np.nan, rng.normal(size=(100, 1)))
    series = Series(0, 3600.0 * np.arange(100), values)
    whole, part = (
        Lagged(s, FRAME).features(lags) for s in (series, series.between(at - 48, at + 1))
    )
    assert np.array_equal(whole[at], part[-1], equal_nan=True)


def test_a_change_must_be_earned():
    hours = np.arange(600)
    values = np.sin(2 * np.pi * hours / 24) + np.random.default_rng(0).normal(0, 0.05, 600)
    schedule = Schedule(warm_up=600, interval=50, validation=100, probation=100, margin=1)
    retuning = schedule.retuning(Series(0, 3600.0 * hours, values[:, None]), FRAME, 0)
    poor, good, twin = ({"learning_rate": rate} for rate in (0.001, 0.1, 0.1000001))
    assert retuning.should_replace(good, poor, 1) and not retuning.should_replace(poor, good, 1)
    assert not retuning.should_replace(twin, good, 5)

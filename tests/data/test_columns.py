"""Values decide what a column is, and its name only breaks a tie."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import swarm
from swarm.data.features import learn_encoder
from swarm.data.missing import find_codes
from swarm.data.scaling import Scaler
from swarm.data.settings import DataSettings
from swarm.data.sources import table_at
from swarm.data.target import is_classes, learn_target

ROWS = 400
RNG = np.random.default_rng(0)
AMOUNTS = RNG.gamma(2, 300, ROWS).round(2)
COUNTS = RNG.integers(0, 90, ROWS)
UNIQUE = RNG.choice(np.arange(100_000, 999_999), ROWS, replace=False)
READINGS = RNG.normal(5, 1, ROWS).round(2)
CLOCKS = [f"00:{m:02}:{s:02}" for m, s in RNG.integers(0, 60, (ROWS, 2))]


@pytest.fixture
def read(tmp_path):
    """Save the columns beside a plain feature and target; give the table and the settings."""

    def run(columns, **options):
        frame = pd.DataFrame({"plain": READINGS, "y": AMOUNTS} | columns)
        frame.to_csv(tmp_path / "table.csv", index=False)
        settings = DataSettings(path=str(tmp_path / "table.csv"), target="y", **options)
        return table_at(settings.path, settings), settings

    return run


@pytest.fixture
def encoded(read):
    """One column's feature and encoded values, or None if it is left out."""

    def run(name, values, **options):
        table, settings = read({name: values}, **options)
        encoder, _ = learn_encoder(table, {"y"}, [], settings)
        if name not in encoder.names:
            return None
        position = encoder.names.index(name)
        return encoder.features[position], encoder.encode(table.frame)[0][:, position]

    return run


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("spend_to_date", AMOUNTS),
        ("days_since_last_order_date", COUNTS),
        ("fees_up_to_date", COUNTS % 2),
        ("salary_to_date", 33_000 + 200 * COUNTS),
        ("cost_per_day", 33_000 + 200 * COUNTS),
        ("income", np.sort(RNG.uniform(33_000, 59_000, ROWS).round())),
        ("stamp duty", AMOUNTS),
        ("NO", READINGS),
        ("NO", COUNTS),
        ("index", READINGS),
        ("date", 1 + COUNTS % 31),
        ("pipe ID", READINGS),
        ("amount paid", UNIQUE),
    ],
)
def test_a_measurement_is_a_feature_whatever_its_name(encoded, name, values):
    np.testing.assert_array_equal(encoded(name, values)[1], values)


@pytest.mark.parametrize(
    ("name", "values", "categories"),
    [
        ("plan_id", COUNTS % 4, ["0", "1", "2", "3"]),
        ("regionID", np.resize(["n", "s"], ROWS), ["n", "s"]),
        ("due_date", np.resize(["early", "late"], ROWS), ["early", "late"]),
        ("days_to_due_date", np.resize(["0-30", "31-60"], ROWS), ["0-30", "31-60"]),
        ("country", np.resize(["NA", "DE", "US"], ROWS), ["DE", "NA", "US"]),
        ("colour", np.resize(["NA", "red", "blue"], ROWS), ["blue", "red"]),
        ("band", np.resize(["<1", "1", "2", ">2"], ROWS), ["1", "2", "<1", ">2"]),
    ],
)
def test_a_few_labels_are_categories(encoded, name, values, categories):
    assert encoded(name, values)[0].categories == categories


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("fare", [f"PC {n}" if n % 4 == 0 else n for n in UNIQUE]),
        ("ticket", UNIQUE),
        ("patientid", UNIQUE),
        ("patient_id", COUNTS),
        ("signup_date", 44_000 + 9 * COUNTS),
        ("birthDate", 15_000 + 200 * COUNTS),
        ("logged", 45_000 + np.arange(ROWS) / 24),
        ("month", 202401 + COUNTS % 12),
        ("start", CLOCKS),
        ("quarter", [f"{1990 + n} Q2" for n in COUNTS % 9]),
    ],
)
def test_codes_and_dates_are_left_out(encoded, name, values):
    assert encoded(name, values) is None


def test_a_duration_is_seconds(encoded):
    seconds = pd.to_timedelta(CLOCKS).total_seconds()
    np.testing.assert_array_equal(encoded("call_duration", CLOCKS)[1], seconds)
    long = [f"{hours}{clock[2:]}" for hours, clock in zip(COUNTS, CLOCKS, strict=True)]
    np.testing.assert_array_equal(encoded("uptime", long)[1], seconds + 3600 * COUNTS)


@pytest.mark.parametrize("spelt", [str, lambda span: str(span.to_pytimedelta())])
def test_a_timedelta_is_seconds(encoded, spelt):
    spans = pd.to_timedelta(37 * np.arange(ROWS) % 101 - 10, "h")
    found = encoded("since", list(map(spelt, spans)))[1]
    np.testing.assert_array_equal(found, spans.total_seconds())


def with_code(values, code, every=6):
    return np.where(np.arange(len(values)) % every == 0, code, values).astype(float)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (with_code(READINGS, -200), [-200]),
        (with_code(READINGS, 9999, every=ROWS), [9999]),
        (with_code(AMOUNTS, -200), [-200]),
        (with_code(1 + COUNTS % 5, 99), [99]),
        (with_code(with_code(COUNTS % 25, -7), -9, every=5), [-9, -7]),
        (with_code(1000 + READINGS, 0), []),
        (with_code(COUNTS, -1), []),
        (with_code(COUNTS, 99), []),
        (with_code(READINGS, -321), []),
        (np.resize([9.0, 19, 29, 49, 99], ROWS), []),
        (np.resize([-1.0, 1], ROWS), []),
    ],
)
def test_a_code_is_conventional_and_far_out(values, codes):
    assert find_codes(values) == codes


@given(st.integers(0, 999), st.integers(-300, 1000), st.integers(2, 300))
def test_whole_readings_that_pass_through_a_code_have_none(seed, centre, spread):
    assert not find_codes(np.random.default_rng(seed).normal(centre, spread, 500).round())


def test_a_code_in_the_target_is_missing_unless_a_setting_keeps_it(read):
    coded = with_code(READINGS, -200)
    table, _ = read({"y": coded})
    np.testing.assert_array_equal(table.frame["y"], with_code(READINGS, np.nan))
    assert "-200" in table.notes[0] and "data.missing" in table.notes[0]
    np.testing.assert_array_equal(read({"y": coded}, missing=[])[0].frame["y"], coded)
    named, _ = read({"y": with_code(READINGS, 0)}, missing="0")
    assert_frame_equal(named.frame, table.frame)


@pytest.mark.parametrize(("labels", "kept"), [("OK NG NA", 2), ("EU AS AF NA", 4)])
def test_na_is_a_class_only_among_several_such_codes(read, labels, kept):
    assert read({"y": np.resize(labels.split(), ROWS)})[0].frame["y"].nunique() == kept


def test_a_code_in_a_feature_stays_apart_and_does_not_swamp_the_scale(read):
    coded = with_code(with_code(READINGS, -999), np.nan, every=7)
    table, settings = read({"x": coded})
    encoder, notes = learn_encoder(table, {"y", "plain"}, [], settings)
    features, _ = encoder.encode(table.frame)
    np.testing.assert_array_equal(features[:, 0], coded)
    assert "x (-999)" in " ".join(notes)
    value, is_code, is_empty = Scaler.learn(features, encoder)(features).T
    readings = coded[coded > 0]
    np.testing.assert_allclose(value[coded > 0], (readings - readings.mean()) / readings.std())
    np.testing.assert_array_equal(is_code > 0, coded == -999)
    np.testing.assert_array_equal(is_empty > 0, np.isnan(coded))


def test_a_code_among_percentages_is_no_other_unit(encoded):
    feature, _ = encoded("x", np.where(COUNTS < 9, "-999", [f"{n}%" for n in COUNTS]))
    assert (feature.unit, feature.codes) == ("%", [-999])


def test_named_missing_values_hold_for_features(encoded):
    _, values = encoded("x", with_code(READINGS, 0), missing=[0])
    np.testing.assert_array_equal(values, with_code(READINGS, np.nan))
    labels = np.resize(["a", "Unknown", "b"], ROWS)
    assert encoded("x", labels, missing=["unknown"])[0].categories == ["a", "b"]


@pytest.mark.parametrize("limit", ["<4.5", "< 4,5", "≤4.5", "<4,500"])
def test_a_censored_target_needs_a_setting(read, limit):
    is_low = READINGS < 4.5
    columns = {"y": np.where(is_low, limit, READINGS.astype(str))}
    with pytest.raises(swarm.InputError, match=f"'{limit}'.*data.censored"):
        read(columns)
    for censored, value in ("limit", 4.5), ("half", 2.25), ("drop", np.nan):
        target = read(columns, censored=censored)[0].frame["y"]
        np.testing.assert_array_equal(target, np.where(is_low, value, READINGS))


def test_a_limit_without_a_number_can_only_be_dropped(read):
    columns = {"y": np.where(READINGS < 4.5, "<LOD", READINGS.astype(str))}
    with pytest.raises(swarm.InputError, match="does not say its limit"):
        read(columns, censored="half")


def test_limits_in_a_feature_keep_their_order(encoded):
    cells = np.select([READINGS < 4, READINGS > 6], ["<4", ">6"], READINGS.astype(str))
    _, values = encoded("x", cells)
    np.testing.assert_array_equal(values < 4, READINGS < 4)
    np.testing.assert_array_equal(values > 6, READINGS > 6)


def test_counts_read_as_classes_name_the_setting(read):
    table, settings = read({"y": COUNTS % 18})
    assert is_classes(table.frame["y"], settings)
    assert "data.kind=numbers" in learn_target(table.frame["y"], settings, classes=True)[1][0]


def test_a_target_with_a_unit_is_numbers(read):
    table, _ = read({"y": [f"{value} kW" for value in AMOUNTS]})
    np.testing.assert_array_equal(table.frame["y"], AMOUNTS)


@pytest.mark.parametrize("spellings", [("{}%", "{}"), ("${}", "€{}"), ("{} °C", "{} °F")])
def test_a_feature_that_mixes_units_is_refused_unless_dropped(read, spellings):
    table, settings = read({"x": [spellings[n % 2].format(v) for n, v in enumerate(COUNTS)]})
    with pytest.raises(swarm.InputError, match="column 'x' mixes"):
        learn_encoder(table, {"y"}, [], settings)
    assert learn_encoder(table, {"y", "x"}, [], settings)[0].names == ["plain"]

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import class_log
from sklearn.datasets import load_iris

import swarm
from swarm.data import splitting
from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings, Dedup


@pytest.fixture
def prepared(tmp_path):
    def run(frames, target="state", **settings):
        for number, frame in enumerate(frames if isinstance(frames, list) else [frames]):
            frame.to_csv(tmp_path / f"{number}.csv", index=False)
        return prepare(DataSettings(path=str(tmp_path), target=target, **settings))

    return run


@given(st.integers(0, 999), st.integers(4, 40), st.integers(2, 4))
def test_a_split_keeps_groups_whole_and_classes_on_both_sides(seed, count, classes):
    rng = np.random.default_rng(seed)
    of_row = np.repeat(np.arange(count), rng.integers(1, 30, count))
    strata = (rng.permutation(count) % min(classes, count // 2))[of_row]
    groups = splitting.Groups(of_row, np.arange(count), "groups")
    held = splitting.hold_out(groups, strata, 0.25, rng, classes)
    assert not set(of_row[held]) & set(of_row[~held])
    assert set(strata[held]) == set(strata[~held]) == set(strata)
    assert len(set(of_row[held])) <= max(count / 4 + 1, classes)


@pytest.mark.parametrize(("files", "unit", "groups"), [(8, "files", 8), (7, "blocks of rows", 50)])
def test_groups_are_files_when_there_are_eight(prepared, files, unit, groups):
    dataset, _ = prepared([class_log(50, seed) for seed in range(files)])
    train, test = dataset.training.rows, dataset.test
    assert dataset.group_unit == unit
    assert len(set(train.group)) + len(set(test.group)) == groups
    for fitted, held in dataset.training.folds():
        assert not set(fitted.group) & set(held.group)


def test_a_small_table_sorted_by_class_gets_sound_folds(prepared):
    dataset, _ = prepared(load_iris(as_frame=True).frame, "target")
    for rows in dataset.test, *(part for fold in dataset.training.folds() for part in fold):
        assert set(rows.labels) == {0, 1, 2}


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y"])
def test_a_time_split_never_looks_ahead(prepared, layout):
    frame = class_log(200).assign(day=np.arange(200) * 0.5)
    frame["stamp"] = pd.date_range("2024-01-01", periods=200).strftime(layout)
    dataset, _ = prepared(frame.sample(frac=1, random_state=0), time="stamp")
    assert dataset.training.encoder.names[0] == "day"
    for earlier, later in (dataset.training.rows, dataset.test), *dataset.training.folds():
        assert earlier.features[:, 0].max() < later.features[:, 0].min()


def test_an_ambiguous_date_order_is_refused(prepared):
    frame = class_log(144).assign(
        stamp=[f"{a}/{b}/2024" for a in range(1, 13) for b in range(1, 13)]
    )
    with pytest.raises(swarm.InputError, match=r"data\.day_first"):
        prepared(frame, time="stamp")
    assert len(prepared(frame, time="stamp", day_first=True)[0].test) == 36


def test_a_class_in_one_group_is_named(prepared):
    frame = class_log(200).assign(day=np.repeat([f"day {n}" for n in range(10)], 20))
    frame.loc[frame["day"] == "day 7", "state"] = "flooded"
    dataset, account = prepared(frame, group="day")
    assert "Class 'flooded' occurs in one of the values of day only (day 7)." in account.notes
    assert "flooded" in dataset.training.target.classes
    with pytest.raises(swarm.InputError, match=r"no sound split .* 'flooded' .*\(day 7\)"):
        prepared(frame.replace(["low", "mid", "high"], "dry"), group="day")


def test_bookkeeping_columns_never_become_features(prepared):
    rows, rng = np.arange(200), np.random.default_rng(0)
    extras = {
        "n": rows + 1,
        "sample_id": rng.permutation(rows),
        "logged": 1_700_000_000 + 60 * rows,
        "when": 45_000 + rows / 24,
        "Time (s)": rows / 10,
        "serial": [f"S{value}" for value in rng.permutation(rows)],
        "firmware": 3,
        "X": rng.permutation(rows),
        "Unnamed: 0": 7 * rng.permutation(rows),
        "Customer Number": 97 * rng.permutation(rows),
        "样本ＩＤ": rows % 30,
        "created_at": 1_600_000_000 + 900_000 * rng.permutation(rows),
        "shipped": 20240101 + rng.integers(0, 28, 200),
        "month": rng.choice(["2024-01", "2024-02"], 200),
    }
    frame = class_log(200).assign(**extras, cycle=rows % 40, response_time=rng.random(200))
    dataset, account = prepared(frame)
    assert dataset.training.encoder.names == [
        "cycle",
        "heat",
        "hum",
        "response_time",
        "spare",
        "valve",
    ]
    assert all(name in " ".join(account.notes) for name in [*extras, "stamp"])
    assert "n" in prepared(frame, keep=["n"])[0].training.encoder.names


def test_numbers_with_units_or_faults_are_no_categories(prepared):
    power, fan = np.arange(200) % 5 / 2, np.resize(["0", "1", "ERR"], 200)
    frame = class_log(200).assign(power=[f"{p} kW".replace(".", ",") for p in power], fan=fan)
    dataset, account = prepared(frame.assign(gear=np.resize(["1", "2", "3", "R"], 200)))
    encoder, features = dataset.training.encoder, dataset.training.rows.features
    assert [f.name for f in encoder.features if f.categories] == ["gear", "valve"]
    assert set(features[:, encoder.names.index("power")]) == set(power)
    for said in "numbers of kW", "('ERR')", "categories because of 'R'":
        assert said in " ".join(account.notes)


def test_strays_and_spellings_are_mended_and_reported(prepared):
    frame = class_log(200).astype({"heat": object})
    frame.loc[::20, "heat"] = "sensor fault"
    frame.loc[::7, "state"] = " " + frame.loc[::7, "state"].str.upper()
    frame.loc[1::30, "valve"] = ["ｏｐｅｎ", "shut."] * 3 + ["Open"]
    frame.loc[3, "state"] = None
    dataset, account = prepared(frame)
    assert dataset.training.encoder.categorical == [False, False, False, True]
    assert dataset.training.encoder.features[3].categories == ["open", "shut"]
    assert dataset.training.target.classes == ["high", "low", "mid"]
    for said in "'sensor fault'", "'low' and 'LOW'", "1 rows have no usable target":
        assert said in " ".join(account.notes)


def test_each_cleaning_step_is_counted(prepared):
    logs = [class_log(30, seed).loc[np.repeat(np.arange(30), 3)] for seed in range(8)]
    dataset, account = prepared(
        [*logs, class_log(20, 99)], min_rows=50, undersample=0.5, dedup=Dedup(weigh=False)
    )
    *counts, undersampled = account.rows_after.values()
    assert counts == [740, 720, 720, 540, 180]
    before, after = account.tables["classes"][["before cleaning", "after cleaning"]].to_numpy().T
    dominant = before.argmax()
    assert list(np.delete(after, dominant)) == list(np.delete(before, dominant) / 3)
    assert after[dominant] == round(before[dominant] / 6)
    assert undersampled == after.sum() == len(dataset.training.cleaned_table())
    assert len(dataset.test) == 180


def test_deduplication_keeps_class_frequencies_by_default(prepared):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"switch": rng.integers(2, size=400), "state": rng.random(400) < 0.1})
    rows = prepared(frame)[0].training.rows
    assert len(rows.cleaned) <= 4 * 4
    assert np.average(rows.labels, weights=rows.weight) == pytest.approx(rows.labels.mean())


def test_every_fold_keeps_its_own_evidence_after_deduplication(prepared):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"switch": rng.integers(2, size=400), "state": rng.random(400) < 0.3})
    training = prepared(frame)[0].training
    for index, (fitted, _) in enumerate(training.folds()):
        assert fitted.weight.sum() == (training.rows.fold != index).sum()


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [
        ({"state": "ok"}, {}, "one class only: 'ok'"),
        ({"state": 1.5}, {}, "two or more different numbers"),
        ({"state": None}, {}, "is empty"),
        ({}, {"target": "stat"}, "did you mean 'state'"),
        ({}, {"drop": ["hmu"]}, "data.drop 'hmu'"),
        ({}, {"group": "state"}, "second role"),
        ({}, {"min_rows": 500}, "every file has fewer rows"),
        ({}, {"kind": "numbers"}, "holds no numbers"),
        ({}, {"order": ["low", "high"]}, "leaves out"),
        ({}, {"drop": ["heat", "hum", "valve", "spare"]}, "no column is left"),
    ],
)
def test_bad_data_is_refused_with_its_cause(prepared, change, settings, cause):
    with pytest.raises(swarm.InputError, match=cause):
        prepared(class_log(60).assign(**change), **settings)


def test_a_test_file_among_the_training_files_never_trains(prepared, tmp_path):
    dataset, account = prepared(
        [class_log(90), class_log(30, seed=1)], test_path=str(tmp_path / "1.csv")
    )
    assert (len(dataset.training.rows), len(dataset.test)) == (90, 30)
    assert "1.csv: a copy of the test rows, so not used." in account.notes
    with pytest.raises(swarm.InputError, match="but the test rows"):
        prepared([], test_path=str(tmp_path))


@pytest.mark.parametrize("labels", [["007", "010", "100"], ["1.1", "1.10", "1.2"]])
def test_labels_and_groups_that_look_like_numbers_stay_as_written(prepared, labels):
    units = np.repeat([str(10**18 + unit) for unit in range(10)], 12)
    frame = class_log(120).assign(state=np.resize(labels, 120), unit=units)
    dataset, _ = prepared(frame, kind="classes", group="unit")
    assert list(dataset.training.target.decode(np.arange(3))) == labels
    assert len({*dataset.training.rows.group, *dataset.test.group}) == 10


def test_numbers_that_are_named_as_labels_are_categories(prepared):
    frame = pd.DataFrame({"Post Code": ["01067", "1067", "80331"] * 20, "y": np.arange(60) / 7})
    (feature,) = prepared(frame, "y", categorical="post_code")[0].training.encoder.features
    assert feature.categories == ["01067", "1067", "80331"]

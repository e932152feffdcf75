"""The default split, on tables whose leaks are planted and so are known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.ensemble import ExtraTreesClassifier

import swarm
from swarm.data.grouping import choose_groups
from swarm.data.preparation import prepare
from swarm.data.settings import DataSettings
from swarm.data.table import Table
from swarm.data.target import Target


@pytest.fixture
def prepared(tmp_path_factory):
    def run(frames, hold_out=True, **settings):
        folder = tmp_path_factory.mktemp("table")
        for number, frame in enumerate(frames if isinstance(frames, list) else [frames]):
            frame.to_csv(folder / f"{number}.csv", index=False)
        settings = DataSettings(path=str(folder), target="y", **settings)
        return prepare(settings, hold_out=hold_out)

    return run


def column(dataset, rows, name):
    return rows.features[:, dataset.training.encoder.names.index(name)]


def sides(dataset, name):
    """The feature `name` on the two sides of the test split, and of each fold."""
    for one, other in (dataset.training.rows, dataset.test), *dataset.training.folds():
        yield column(dataset, one, name), column(dataset, other, name)


def stays_together(dataset, name):
    return not any(np.isin(one, other).any() for one, other in sides(dataset, name))


def is_split_as_blocks(prepared, frame):
    default, blocks = prepared(frame)[0], prepared(frame, split="blocks")[0]
    return np.array_equal(default.test.features, blocks.test.features, equal_nan=True)


def noise(rows, seed=0, columns="abc"):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.normal(size=rows).round(6) for name in columns})
    return frame.assign(y=rng.choice(["u", "v"], rows))


def shuffled(frame):
    return frame.sample(frac=1, random_state=0).reset_index(drop=True)


def in_files(frame, count):
    return [frame.iloc[rows] for rows in np.array_split(np.arange(len(frame)), count)]


def visits(patients=80, most=10, seed=0):
    """Each patient has a random label and a `height` that no other has."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "who": [f"P{number:04}" for number in range(patients)],
            "age": rng.integers(20, 90, patients),
            "height": rng.normal(170, 9, patients).round(5),
            "y": rng.choice(["sick", "well"], patients),
        }
    )
    rows = people.loc[people.index.repeat(rng.integers(1, most + 1, patients))]
    return shuffled(rows.assign(pulse=rng.normal(70, 8, len(rows)).round(1)))


def numbered(frame):
    return frame["who"].str[1:].astype(int)


def random_dates(rows):
    days = np.random.default_rng(1).integers(0, 900, rows)
    return (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).astype(str)


UNITS = {
    "text": lambda f: f,
    "sorted": lambda f: f.sort_values("who"),
    "numbers": lambda f: f.assign(who=numbered(f)),
    "long numbers": lambda f: f.assign(who=numbered(f) * 7919 % 1009 + 10**9),
    "mixed case": lambda f: f.assign(who=f["who"].mask(f.index % 3 == 0, f["who"].str.lower())),
    "only the target and one column": lambda f: f.drop(columns="age"),
    "a numeric target that varies": lambda f: f.assign(y=numbered(f) % 7 + f["pulse"] / 10),
    "one constant and a varying target": lambda f: f.drop(columns="age").assign(
        y=numbered(f) % 7 + f["pulse"] / 10
    ),
    "gaps in a constant": lambda f: f.assign(age=f["age"].mask(f.index % 2 == 0)),
    "typing errors": lambda f: f.assign(age=f["age"] + (f.index % 60 == 0)),
    "dated": lambda f: f.assign(date=random_dates(len(f))),
    "enrolled in turn": lambda f: f.assign(date=np.sort(random_dates(80))[numbered(f)]),
    "exported twice": lambda f: pd.concat([f, f]),
    "exported again under new names": lambda f: pd.concat(
        [f[:150], f[:150].assign(who=f["who"] + "b")]
    ),
    "in monthly files": lambda f: in_files(f, 9),
    "in a larger unit": lambda f: f.assign(clinic=numbered(f) % 25, beds=numbered(f) % 25 * 7 % 11),
}


@pytest.mark.parametrize("change", UNITS.values(), ids=UNITS)
def test_a_patient_stays_on_one_side(prepared, change):
    dataset, log = prepared(change(visits()))
    assert stays_together(dataset, "height")
    assert "who" not in dataset.training.encoder.names
    assert "'who' names a unit" in " ".join(log.notes)
    assert not log.warnings


def test_a_random_label_for_each_patient_cannot_be_learnt(prepared):
    def accuracy(**settings):
        dataset, _ = prepared(visits(300), drop="who", **settings)
        rows, test = dataset.training.rows, dataset.test
        model = ExtraTreesClassifier(20, random_state=0).fit(rows.features, rows.labels)
        return model.score(test.features, test.labels)

    assert accuracy() < 0.62 < 0.85 < accuracy(split="blocks")


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 999), st.integers(40, 300), st.integers(3, 30))
def test_units_are_found_whatever_their_number_and_size(seed, patients, most):
    frame = visits(patients, most, seed).astype({"age": float})
    target = Target("y", ["sick", "well"])
    table, labels = Table.of({"visits": frame}), target.encode(frame["y"])
    groups = choose_groups(table, target, labels, DataSettings(path="visits", target="y")).groups
    assert np.array_equal(groups.of_row, pd.factorize(frame["who"])[0])


def test_a_dozen_pumps_with_one_label_each_are_units(prepared):
    assert stays_together(prepared(visits(12, 200))[0], "height")


def test_rows_without_a_unit_are_kept(prepared):
    frame = visits()
    dataset, _ = prepared(frame.assign(who=frame["who"].mask(frame.index < 10)))
    assert len(dataset.training.rows) + len(dataset.test) == len(frame)
    assert dataset.group_unit == "values of who"


def test_the_user_can_overrule_a_unit(prepared):
    assert prepared(visits(), keep="who")[0].group_unit == "blocks of rows"
    assert prepared(visits(), split="blocks")[0].group_unit == "blocks of rows"
    assert "data.split=blocks" in " ".join(prepared(visits())[1].notes)


def test_a_random_split_is_also_scored_on_unseen_units(prepared):
    dataset, _ = prepared(visits(), split="random")
    assert dataset.group_unit == "values of who"
    assert not stays_together(dataset, "height")


def sales(name, values, attributes, effect):
    rng = np.random.default_rng(0)
    frame, place = noise(1000), rng.integers(values, size=1000)
    constants = {f"fact {n}": rng.normal(size=values).round(2)[place] for n in range(attributes)}
    y = frame["a"] + effect * rng.normal(size=values)[place]
    return frame.assign(**{name: [f"K{value}" for value in place]}, **constants, y=y)


def banded_ages():
    age = np.random.default_rng(0).integers(18, 90, 1000)
    frame = noise(1000).assign(age=age, band=age // 10, born=2024 - age, retired=age > 65)
    return frame.assign(y=frame["a"] + age / 10)


@pytest.mark.parametrize(
    "frame",
    [
        sales("area", 6, 3, 2),
        sales("area", 15, 3, 2),
        sales("state", 50, 3, 2),
        sales("model", 40, 0, 2),
        sales("grade", 35, 1, 0.3),
        banded_ages(),
    ],
    ids=["regions", "more regions", "states", "no constants", "a coarser category", "age bands"],
)
def test_a_category_is_no_unit(prepared, frame):
    assert is_split_as_blocks(prepared, frame)


def twice(frame, **second):
    return pd.concat([frame, frame.assign(**second)], ignore_index=True)


COPIES = {
    "appended": twice,
    "shuffled": lambda f: shuffled(twice(f)),
    "three times": lambda f: pd.concat([f, f, f]),
    "a few": lambda f: shuffled(pd.concat([f, f[:12]])),
    "one class oversampled": lambda f: pd.concat([f, *[f[f["y"] == "u"][:20]] * 8]),
    "numbered through": lambda f: shuffled(twice(f).assign(n=np.arange(600))),
    "numbered anew": lambda f: shuffled(twice(f.assign(n=f.index), n=f.index[::-1])),
    "with new keys": lambda f: twice(f).assign(key=[f"k{7 * n}" for n in range(600)]),
    "with the export's date": lambda f: shuffled(twice(f.assign(on="2024-01-05"), on="2024-02-05")),
    "with the export's name": lambda f: twice(f.assign(source="first"), source="second"),
    "in single precision": lambda f: twice(f, b=f["b"].astype("float32").astype(float)),
    "with gaps": lambda f: twice(f.assign(b=f["b"].mask(f.index % 3 == 0))),
    "dated": lambda f: twice(f.assign(date=random_dates(300))),
    "in overlapping files": lambda f: [f[start : start + 60] for start in range(0, 270, 30)],
    "mostly categories": lambda f: twice(f.assign(b=f["b"] > 0, c=f["c"] > 0)),
}


@pytest.mark.parametrize("change", COPIES.values(), ids=COPIES)
def test_copies_of_a_row_stay_on_one_side(prepared, change):
    dataset, log = prepared(change(noise(300)))
    assert stays_together(dataset, "a")
    assert 0.15 < len(dataset.test) / (len(dataset.test) + len(dataset.training.rows)) < 0.35
    assert "Copies of a row stay with it" in " ".join(log.notes)
    assert not dataset.training.forward
    assert not log.warnings


def test_a_few_copies_move_no_other_row(prepared):
    frame = shuffled(pd.concat([noise(500), noise(500)[:10]]))
    default, blocks = (prepared(frame, split=split)[0] for split in ("groups", "blocks"))
    moved = set(column(default, default.test, "a")) ^ set(column(blocks, blocks.test, "a"))
    assert moved <= set(noise(500)["a"][:10])


def test_rows_that_a_test_file_copies_are_named_in_the_headline(prepared, tmp_path):
    frame = noise(300)
    test = pd.concat([frame[100:140], noise(40, seed=1)]).iloc[:, ::-1]
    test.assign(n=range(80)).to_csv(tmp_path / "test.csv", index=False)
    dataset, log = prepared(frame.assign(n=range(300)), test_path=str(tmp_path / "test.csv"))
    assert (len(dataset.training.rows), len(dataset.test)) == (300, 80)
    assert log.warnings[0].startswith("40 training rows are copies")


def test_units_that_a_test_file_shares_are_named_in_the_headline(prepared, tmp_path):
    frame = visits()
    frame[:100].to_csv(tmp_path / "test.csv", index=False)
    _, log = prepared(frame[100:], test_path=str(tmp_path / "test.csv"))
    shared = frame["who"][:100].isin(frame["who"][100:]).sum()
    assert log.warnings[-1].startswith(f"{shared} test rows have a value of 'who'")


def categories(rows, columns, values, seed=0):
    codes = np.random.default_rng(seed).integers(values, size=(rows, columns))
    return pd.DataFrame(codes).add_prefix("answer ")


@pytest.mark.parametrize("shape", [(1000, 3, 3), (1000, 5, 4), (300, 6, 4), (3000, 12, 2)])
@pytest.mark.parametrize("kind", ["random", "determined", "named twice"])
def test_rows_that_are_equal_by_chance_are_no_copies(prepared, shape, kind):
    frame = categories(*shape)
    y = noise(len(frame))["y"] if kind == "random" else frame.sum(axis=1) % 2
    if kind == "named twice":
        frame["name"] = "option " + frame["answer 0"].astype(str)
    assert is_split_as_blocks(prepared, frame.assign(y=y))


def test_copies_are_found_among_categories_too(prepared):
    frame = twice(categories(500, 7, 4).assign(y=noise(500)["y"]))
    dataset, _ = prepared(frame)
    train, test = (
        set(map(tuple, np.column_stack([rows.features, rows.labels])))
        for rows in (dataset.training.rows, dataset.test)
    )
    assert not train & test


def walks(rows=400, seed=0):
    """Unrelated random walks. The feature `order` rises with the date."""
    steps = np.random.default_rng(seed).normal(size=(rows, 3))
    frame = pd.DataFrame(steps.cumsum(axis=0).round(3), columns=["a", "b", "y"])
    return frame.assign(date=pd.date_range("2020-01-01", periods=rows), order=frame.index / 8)


def by_the_hour(frame):
    stamps = pd.date_range("2024-01-01", periods=len(frame), freq="h")
    return frame.drop(columns="date").assign(day=stamps.date, clock=stamps.time)


def shops(frame, count):
    """Interleaved series at different levels, each with a walk of its own."""
    parts = [walks(len(frame), n).eval(f"y = y + 500 * {n * 7 % count}") for n in range(count)]
    return pd.concat(p.assign(shop=f"S{n}") for n, p in enumerate(parts)).sort_values("date")


DATED = {
    "ascending": lambda f: f,
    "descending": lambda f: f[::-1],
    "shuffled": shuffled,
    "day first": lambda f: shuffled(f.assign(date=f["date"].dt.strftime("%d/%m/%Y"))),
    "any name": lambda f: shuffled(f.rename(columns={"date": "Buchung"})),
    "unix seconds": lambda f: shuffled(f.assign(date=1_600_000_000 + 3600 * f.index)),
    "compact": lambda f: shuffled(f.assign(date=f["date"].dt.strftime("%Y%m%d"))),
    "date and clock": lambda f: shuffled(by_the_hour(f)),
    "clock alone": lambda f: f.assign(date=pd.date_range("2024", periods=400, freq="min").time),
    "beside unrelated dates": lambda f: f.assign(audit=random_dates(400)).iloc[:, ::-1],
    "a stray word": lambda f: f.assign(date=f["date"].astype(str).mask(f.index == 7, "unknown")),
    "a few undated": lambda f: f.assign(date=f["date"].mask(f.index % 90 == 7)),
    "exported twice": twice,
    "in three files": lambda f: in_files(f, 3)[::-1],
    "noisy": lambda f: f.assign(y=f["y"] + noise(400)["a"] * f["y"].std()),
    "classes": lambda f: f.assign(y=np.sin(f.index / 9) > 0),
    "five shops": lambda f: shops(f, 5),
    "thirty shops": lambda f: shops(f[:60], 30),
}


@pytest.mark.parametrize("change", DATED.values(), ids=DATED)
def test_dependent_rows_are_tested_on_the_latest(prepared, change):
    dataset, log = prepared(change(walks()))
    assert all(past.max() < future.min() for past, future in sides(dataset, "order"))
    assert "later than" in " ".join(log.notes)
    assert not log.warnings


@pytest.mark.parametrize("kind", ["numbers", "rare class", "sorted by class", "birthdays"])
def test_dates_alone_change_nothing(prepared, kind):
    frame = noise(600).assign(date=random_dates(600))
    changed = {
        "numbers": frame.assign(y=frame["a"] + frame["b"]).sort_values("date"),
        "rare class": frame.assign(y=frame["a"] > 1.8).sort_values("date"),
        "sorted by class": frame.assign(date=frame["date"].str[:8] + "01").sort_values("y"),
        "birthdays": frame.assign(y=frame["date"].rank()).rename(columns={"date": "birth date"}),
    }
    assert is_split_as_blocks(prepared, changed[kind])


def test_eight_files_are_the_groups_even_if_dated(prepared):
    dataset, _ = prepared(in_files(walks(), 8))
    assert (dataset.group_unit, dataset.training.forward) == ("files", False)


@pytest.mark.parametrize("hold_out", [True, False])
def test_a_time_split_that_would_lose_a_class_gives_way_to_stretches_of_time(prepared, hold_out):
    frame = walks().assign(y=np.repeat(["new", "worn", "broken"], [200, 140, 60]))
    dataset, log = prepared(shuffled(frame), hold_out)
    assert "a split in time would lose class" in " ".join(log.notes)
    rows = dataset.training.rows
    assert np.array_equal(column(dataset, rows, "order") // 1, rows.group)
    assert set(rows.labels) == {0, 1, 2} == set(dataset.test.labels if hold_out else rows.labels)


def test_a_log_that_starts_idle_is_still_split(prepared):
    frame = walks()
    dataset, _ = prepared(frame.assign(y=frame["y"] * (frame.index > 150)))
    assert dataset.group_unit == "blocks of rows"


def test_a_random_split_of_dated_rows_has_no_order(prepared):
    assert not prepared(walks(), split="random")[0].training.forward


def test_time_wins_over_a_unit_on_which_the_target_does_not_depend(prepared):
    market = walks(60)
    frame = pd.concat(
        market.assign(shop=f"S{n}", size=n * 37 % 101, staff=n * 5 % 13, c=noise(60, n)["a"])
        for n in range(30)
    )
    assert prepared(frame)[0].training.forward


def test_a_split_that_a_unit_rules_out_says_how_to_choose_another(prepared):
    frame = visits(40, 30)
    frame["y"] = np.where(frame["who"] == frame["who"].mode()[0], "sick", "well")
    with pytest.raises(swarm.InputError, match=r"no sound split.*'who'.*data\.split=blocks"):
        prepared(frame)


def graded(rows=600):
    frame = noise(rows)
    return frame.assign(y=pd.cut(frame["a"] + frame["b"], [-9, -1, 1, 9], labels=[*"lmh"]))


def measured(rows=600):
    return noise(rows).eval("y = a + b + c")


GIVEAWAYS = {
    "other units": (measured(), lambda f: f["y"] * 1.8 + 32),
    "rounded": (measured(), lambda f: (f["y"] * -5).round()),
    "a logarithm": (measured(), lambda f: np.exp(3 * f["y"])),
    "with gaps": (measured(), lambda f: f["y"].mask(f.index % 4 == 0)),
    "a tariff": (
        graded().assign(y=lambda f: f["y"].cat.codes % 2 * 2.5 + f["y"].cat.codes),
        lambda f: graded()["y"],
    ),
    "renamed classes": (graded(), lambda f: f["y"].map({"l": "x", "m": "a", "h": "k"})),
    "numbered classes": (graded(), lambda f: f["y"].map({"l": 5, "m": 9, "h": 1})),
    "finer classes": (graded(), lambda f: f["y"].astype(str) + (f.index % 5).astype(str)),
    "a few errors": (noise(1500), lambda f: (f["y"] == "u") ^ (f.index % 200 == 0)),
    "the score behind the classes": (graded(), lambda f: f["a"] + f["b"]),
    "sorted by class": (graded().sort_values("y"), lambda f: f["y"].cat.codes),
    "filled for one class": (noise(600), lambda f: f["a"].where(f["y"] == "u")),
    "filled for one of three": (graded(), lambda f: f["c"].where(f["y"] == "h")),
    "an amount for one class": (noise(600), lambda f: f["a"].abs() * (f["y"] == "u")),
    "a rare class": (noise(3000).eval("y = a + b > 3"), lambda f: f["y"] * 7),
    "a small table": (noise(80), lambda f: f["y"] + "!"),
    "patients": (visits(), lambda f: f["y"].str[0]),
    "a dated table": (walks(), lambda f: f["y"] * 2),
    "a wide table": (noise(100, columns=map(str, range(300))), lambda f: (f["y"] == "u") * 3.5),
}


@pytest.mark.parametrize(("frame", "leak"), GIVEAWAYS.values(), ids=GIVEAWAYS)
def test_a_feature_that_gives_the_target_away_is_named(prepared, frame, leak):
    (warning,) = prepared(frame.assign(leak=leak(frame)))[1].warnings
    assert warning.startswith("'leak' gives the target 'y' away")


STRONG = {
    "explains 97%": noise(600).eval("y = a + 0.17 * b"),
    "is right in 95%": noise(2000).eval("y = a + 0.16 * b > 0"),
    "a category that is right in 95%": noise(2000)
    .eval("y = (a > 0) != (b > 1.65)")
    .eval("a = a > 0"),
    "a smooth law": noise(600).eval("y = a * a + 0.01 * b"),
    "a shared outlier": noise(600)
    .eval("y = b")
    .drop(columns="b")
    .pipe(lambda f: f.mask(f.index.to_series() < 4, 1e5 + f, axis=0)),
    "a rare class": noise(3000).eval("y = a + 0.5 * b > 2.5"),
    "iris": load_iris(as_frame=True).frame.rename(columns={"target": "y"}),
    "an odometer in a log": walks().assign(y=np.arange(400) // 45 % 2),
    "one of many genes": noise(60, columns=map(str, range(300))),
}


@pytest.mark.parametrize("frame", STRONG.values(), ids=STRONG)
def test_a_feature_that_is_merely_strong_is_not_accused(prepared, frame):
    assert not prepared(frame)[1].warnings

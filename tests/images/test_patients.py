import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from swarm.errors import InputError
from swarm.images.collection import ImageCollection, ImageSettings, prepare_images
from swarm.images.files import ImageEntry
from swarm.images.patients import ImageSet, PatientFinder
from swarm.images.pixels import Size
from swarm.images.simulation import simulate_lesion
from swarm.images.splitting import joined_groups, split_groups

PATIENT = np.repeat(np.arange(10), 3)
SERIAL = [f"IMG_{n:04}" for n in range(30)]


def groups(root, names, **settings):
    entries = [ImageEntry(name, root / "images" / f"{name}.jpg") for name in names]
    ids = PatientFinder(**settings)(ImageSet(root, entries)).ids
    return joined_groups(ids.assign(own=range(len(names)))).tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        "patient{p}_{n}",
        "PAT_{p}_7{n}_530",
        "view{v}-Subject {p}",
        "{p:03}_{v}",
        "p{p}/IMG_{n}",
        "2024_{p}_{v}",
        "lesion{n}_pt{p}",
        "case{p}{letter}",
    ],
)
def test_usual_names_give_the_patient(tmp_path, spelling):
    names = [spelling.format(p=p, n=n, v=n % 3, letter="abc"[n % 3]) for n, p in enumerate(PATIENT)]
    assert groups(tmp_path, names) == PATIENT.tolist()


@pytest.mark.parametrize("spelling", ["ISIC_{n:07}", "lesion{n}", "batch{v}/{n}", "2024_{n}"])
def test_serial_numbers_are_no_patients(tmp_path, spelling):
    names = [spelling.format(n=n, v=n % 3) for n in range(30)]
    assert groups(tmp_path, names) == list(range(30))


@pytest.mark.parametrize("pattern", [r"^[a-j]+", r"^(\w+?)-"])
def test_a_pattern_gives_its_first_group_or_its_match(tmp_path, pattern):
    names = [f"{'abcdefghij'[p]}-{n}" for n, p in enumerate(PATIENT)]
    assert groups(tmp_path, names, pattern=pattern) == PATIENT.tolist()


@pytest.mark.parametrize(
    ("header", "row", "encoding"),
    [
        ("isic_id,age,patient_id", "{name},40,IP_{p}", "utf-8"),
        ("Skin study\n\nPatient ID;File", "{p};{name}.JPG", "utf-16"),
        ("lesionId\tpath", "l{p}\tC:\\study\\images\\{name}.jpg", "utf-8-sig"),
        ("image,subject", " {lower} ,{cased}{p}\n", "cp1252"),
    ],
)
def test_a_metadata_table_is_found_and_read_as_people_save_it(tmp_path, header, row, encoding):
    rows = [
        row.format(name=name, lower=name.lower(), p=p, cased="éÉ"[n % 2])
        for n, (name, p) in enumerate(zip(SERIAL, PATIENT, strict=True))
    ]
    (tmp_path / "HAM_Metadata.csv").write_text("\n".join([header, *rows[::-1]]), encoding)
    assert groups(tmp_path, SERIAL) == PATIENT.tolist()


def test_a_patient_and_a_lesion_both_join_images(tmp_path):
    table = "id,patient_id,lesion_id\n1,a,\n2,a,x\n3,,x\n4,,\n5,,\n"
    (tmp_path / "metadata.csv").write_text(table)
    assert groups(tmp_path, ["001", "002", "003", "004", "005", "006"]) == [0, 0, 0, 1, 2, 3]


def test_a_named_table_and_column(tmp_path):
    pd.DataFrame({"photo": SERIAL, "who": PATIENT}).to_excel(tmp_path / "a.xlsx", index=False)
    assert groups(tmp_path, SERIAL, metadata=tmp_path / "a.xlsx", column="Who") == PATIENT.tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metadata": "a.csv"}, "set data.group to the column"),
        ({"metadata": "a.csv", "column": "whom"}, "whom"),
        ({"metadata": "a.csv", "column": "who"}, "no column of a.csv holds the images' names"),
        ({"column": "who"}, "set data.metadata_path"),
        ({"pattern": "("}, "no regular expression"),
        ({"pattern": "0[01]."}, "does not match x"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, monkeypatch, settings, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("photo,who\nother,1\nelse,2\n")
    if "metadata" in settings:
        settings = settings | {"metadata": (tmp_path / "a.csv").relative_to(tmp_path)}
    with pytest.raises(InputError, match=message):
        groups(tmp_path, [*SERIAL, "x"], **settings)


@given(st.lists(st.integers(1, 30), min_size=3, max_size=40), st.integers(0, 99))
def test_no_group_is_on_two_sides_and_each_side_has_one(sizes, seed):
    group = np.repeat(np.arange(len(sizes)), sizes)
    side = split_groups(group, np.zeros(len(group), bool), 0.25, 0.15, np.random.default_rng(seed))
    assert (pd.Series(side).groupby(group).nunique() == 1).all()
    assert set(side) == {"training", "validation", "test"}
    assert abs((side == "test").sum() - len(group) / 4) <= max(sizes)


def write_images(root, names, seed):
    rng = np.random.default_rng(seed)
    for name in names:
        for kind, content in zip(
            ("images", "masks"), simulate_lesion(rng, Size(48, 36)), strict=True
        ):
            (root / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(content).save(root / kind / f"{name}.png")


def test_a_study_keeps_patients_together_and_out_of_its_test_folder(tmp_path):
    write_images(tmp_path / "set", [f"patient{p}_{n}" for n, p in enumerate(PATIENT)], 0)
    write_images(tmp_path / "test", ["patient3_99", "patient77_1"], 1)

    def sides(**settings):
        data = ImageSettings(path=str(tmp_path / "set"), **settings)
        prepare_images(data, Size.working(32), tmp_path / "data")
        return ImageCollection(tmp_path / "data").table["part"][:30].groupby(PATIENT).agg(set)

    assert (sides().map(len) == 1).all()
    assert (sides(split="random").map(len) > 1).any()
    assert sides(test_path=str(tmp_path / "test"))[3] == {"left out"}


def test_a_changed_metadata_table_changes_the_datas_key(tmp_path):
    write_images(tmp_path, SERIAL[:3], 0)
    keys = set()
    for patients in "aab", "abb":
        table = pd.DataFrame({"image": SERIAL[:3], "patient": list(patients)})
        table.to_csv(tmp_path / "metadata.csv", index=False)
        keys.add(ImageSettings(path=str(tmp_path)).source_key())
    assert len(keys) == 2

import numpy as np
import pandas as pd
import pytest

from swarm.errors import InputError
from swarm.tasks.qpcr.readers import read_plates
from swarm.tasks.qpcr.settings import PlateSettings

CYCLES = np.arange(1, 31)
WELLS = ["A1", "A2", "B10"]
READINGS = np.round(
    0.25 + 2 / (1 + np.exp(np.array([[14], [18], [60]]) - CYCLES)) + CYCLES / 997, 5
)
WIDE = pd.DataFrame(READINGS.T, columns=WELLS)
LONG = WIDE.assign(Cycle=CYCLES).melt("Cycle", var_name="Well", value_name="Rn")
RECORDS = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["x", "y", "z"])
RECORDS["kind"] = ["cat", "dog", "hen"] * 10


def read(path=None, **settings):
    return read_plates(PlateSettings(path=path and str(path), **settings))[0]


def csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


@pytest.mark.parametrize(
    "text",
    [
        csv(WIDE),
        csv(WIDE, index=True),
        csv(WIDE.assign(CYCLES=CYCLES)[::-1]),
        csv(WIDE.set_axis(CYCLES).rename_axis("n"), index=True),
        csv(WIDE.assign(Cycle=[f"Cycle {n}" for n in CYCLES], Time=CYCLES * 62.5)),
        "Run of Tuesday\n\n" + csv(WIDE.assign(Cycle=CYCLES), sep=";", decimal=","),
        csv(LONG),
        csv(LONG.assign(Well=LONG["Well"].where(LONG["Cycle"] == 1))),
        csv(LONG.drop(columns="Cycle")),
        csv(LONG.assign(Stage=LONG["Well"] + " larva")),
        csv(LONG.sort_values("Cycle", kind="stable").rename(columns={"Rn": "Fluor"}), sep="\t"),
        csv(LONG.rename(columns={"Rn": "raw counts", "Well": " WELL "})),
        csv(pd.DataFrame(READINGS, WELLS, CYCLES).rename_axis("Well"), index=True),
    ],
    ids=range(13),
)
def test_every_layout_gives_the_same_curves(tmp_path, text):
    (tmp_path / "run.csv").write_text(text)
    plates = read(tmp_path / "run.csv")
    assert plates.layout["well"].tolist() == WELLS
    assert plates.cycles.tolist() == CYCLES.tolist()
    assert plates.readings == pytest.approx(READINGS)


@pytest.mark.parametrize(
    "names",
    [
        ["1", "1", "1"],
        ["7", "8", "12"],
        ["x(-2)", "x(-2)", "x(-)"],
        ["m #1", "m #2", "POS"],
        ["Time 0", "Time 24h", "Index 2"],
    ],
)
def test_names_may_repeat_or_be_numbers(tmp_path, names):
    WIDE.set_axis(names, axis=1).to_csv(tmp_path / "run.csv", index=False)
    plates = read(tmp_path / "run.csv")
    assert plates.layout["well"].tolist() == names and plates.readings.shape == READINGS.shape


def test_whole_readings_without_a_header_lose_no_row(tmp_path):
    (1000 * WIDE).astype(int).to_csv(tmp_path / "run.csv", index=False, header=False)
    assert read(tmp_path / "run.csv").readings.shape == READINGS.shape
    assert len(read(tmp_path / "run.csv", header=True).cycles) == len(CYCLES) - 1


def test_a_workbook_with_a_preamble_results_and_raw_signals(tmp_path):
    number = LONG["Well"].map({"A1": 1, "A2": 2, "B10": 22})
    curves = LONG.rename(columns={"Well": "Well Position", "Cycle": "Cycle Number"})
    curves = curves.assign(Well=number, Target="RNaseP", dRn=0.5)
    results = {"Well": [1, 2, 22], "Well Position": WELLS, "Omit": [False, True, False]}
    results |= {"Sample": ["s", "u", "n"], "Target": "RNaseP", "Quantity": [50, 3.3, None]}
    sheets = {
        "Results": pd.DataFrame(results | {"Task": ["STANDARD", "UNKNOWN", "NTC"]}),
        "Multicomponent": curves[["Well", "Cycle Number"]].assign(FAM=LONG["Rn"], ROX=LONG["Rn"]),
        "Amplification Data": curves,
    }
    with pd.ExcelWriter(tmp_path / "run.xlsx") as book:
        for name, sheet in sheets.items():
            sheet.to_excel(book, sheet_name=name, startrow=3, index=False)
            book.sheets[name]["A1"], book.sheets[name]["B1"] = "Instrument Type", "Some cycler"
    plates = read(tmp_path / "run.xlsx")
    assert plates.readings == pytest.approx(READINGS)
    assert plates.layout["role"].tolist() == ["standard", "unknown", "negative"]
    assert plates.layout["known_quantity"].fillna(0).tolist() == [50, 0, 0]
    assert plates.layout["omitted"].tolist() == [False, True, False]


def test_a_folder_with_a_file_for_each_dye_and_plate(tmp_path):
    for plate in "monday", "friday":
        for dye in "FAM", "HEX":
            WIDE.assign(Cycle=CYCLES).to_csv(tmp_path / f"{plate} curves_{dye}.csv", index=False)
        rows = [
            {"Well": well, "Fluor": dye, "Target": f"{dye} gene", "Content": f"Unkn-0{n}"}
            for n, well in enumerate(["A01", "A02", "B10"])
            for dye in ("FAM", "HEX")
        ]
        pd.DataFrame(rows).assign(Sample=plate).to_csv(tmp_path / f"{plate} cq.csv")
        WIDE.assign(Temperature=CYCLES / 2 + 60).to_csv(tmp_path / f"{plate} melt.csv")
    layout = read(tmp_path).layout
    assert len(layout) == 12 and (layout["plate"] == layout["sample"] + " curves").all()
    assert (layout["target"] == layout["dye"] + " gene").all()


def test_channels_in_files_of_their_own_pair_by_place(tmp_path):
    WIDE.to_csv(tmp_path / "blue.csv", index=False)
    WIDE.set_axis(["x", "y", "z"], axis=1).to_csv(tmp_path / "green.csv", index=False)
    layout = read(channels={c: str(tmp_path / f"{c}.csv") for c in ("blue", "green")}).layout
    assert layout["well"].tolist() == WELLS * 2 and layout["plate"].nunique() == 1
    assert layout["target"].tolist() == ["blue"] * 3 + ["green"] * 3


def test_a_sample_sheet_as_people_type_it(tmp_path):
    WIDE.to_csv(tmp_path / "run.csv", index=False)
    sheet = "Plate map\n\nWELL;Sample Name;Quantity (copies);omit\na01;007;2,5;\nB*;NTC;;yes\n"
    (tmp_path / "sheet.csv").write_text(sheet, encoding="utf-16")
    layout = read(tmp_path / "run.csv", samples=str(tmp_path / "sheet.csv")).layout
    assert layout["sample"].tolist() == ["007", "A2", "NTC"]
    assert layout["role"].tolist() == ["standard", "unknown", "negative"]
    assert layout["known_quantity"][0] == 2.5 and layout["omitted"].tolist() == [False, False, True]


def test_a_named_well_overrules_a_wildcard_and_the_exports_target(tmp_path):
    LONG.assign(Target="gene").to_csv(tmp_path / "plate1.csv", index=False)
    sheet = [{"well": "A1", "plate": 1, "target": "my gene", "sample": "LPS(-)", "type": "tumour"}]
    sheet += [{"well": "A*", "sample": "liver"}, {"well": "B10", "quantity": "2x10^3"}]
    layout = read(tmp_path, samples=sheet).layout
    assert layout.loc[0, ["target", "sample", "role"]].tolist() == ["my gene", "LPS(-)", "unknown"]
    assert (layout["sample"][1], layout["known_quantity"][2]) == ("liver", 2000)


@pytest.mark.parametrize(
    ("wells", "meant"),
    [
        ("A1-A3", "A1 A2 A3"),
        ("a02 – a03", "A2 A3"),
        ("B2-10", "B2 B3 B10"),
        ("A2-B2", "A2 B2"),
        ("A2:B3", "A2 A3 B2 B3"),
        ("A1-B10", "A1 A2 A3 A10 B1 B2 B3 B10"),
        ("A1, B2-B3", "A1 B2 B3"),
        ("A1-B2", None),
    ],
)
def test_ranges_of_wells(tmp_path, wells, meant):
    names = [f"{row}{column}" for row in "AB" for column in (1, 2, 3, 10)]
    pd.DataFrame(dict.fromkeys(names, READINGS[0])).to_csv(tmp_path / "run.csv", index=False)
    sheet = [{"well": wells, "sample": "liver"}]
    if meant:
        layout = read(tmp_path, samples=sheet).layout
        assert layout["well"][layout["sample"] == "liver"].tolist() == meant.split()
    else:
        with pytest.raises(InputError, match="block or run along"):
            read(tmp_path, samples=sheet)


@pytest.mark.parametrize(
    ("name", "text", "settings", "cause"),
    [
        ("run.csv", csv(WIDE[:5]), {}, "holds no amplification curves"),
        ("run.csv", "", {}, "holds no amplification curves"),
        ("run.csv", csv(pd.concat([LONG, LONG])), {}, "well A1 has a cycle twice"),
        ("run.rdml", "<rdml", {}, "cannot read run.rdml"),
        ("run.csv", csv(WIDE), {"samples": [{"well": "Z9"}]}, "names no well of the data"),
        ("run.csv", csv(WIDE), {"samples": [{"name": "A1"}]}, "a column named well"),
        ("run.csv", csv(WIDE), {"samples": [{"well": "A1", "role": "odd"}]}, "unknown role"),
        ("run.csv", csv(WIDE), {"samples": [{"well": "A1", "quantity": "9 ng"}]}, "'9 ng'"),
        ("run.csv", csv(WIDE), {"samples": [{"well": "A1", "sample": s} for s in "ab"]}, "several"),
        ("run.eds", "PK", {}, "export the run"),
        ("run.csv", csv(RECORDS), {}, "no export that is known"),
        ("run.csv", csv(RECORDS.drop(columns="kind")), {}, "no export that is known"),
        ("run.csv", csv(WIDE.set_axis(CYCLES + 59), index=True), {}, "no export that is known"),
    ],
    ids=range(13),
)
def test_a_file_that_cannot_be_used_names_the_cause(tmp_path, name, text, settings, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name, **settings)

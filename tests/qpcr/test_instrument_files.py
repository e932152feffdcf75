"""Each instrument's formats, written here from their descriptions with known contents."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from swarm.errors import InputError
from swarm.tasks.qpcr.readers import read_plates
from swarm.tasks.qpcr.settings import PlateSettings

CYCLES = np.arange(1, 13)
READINGS = np.round(1 + 2 / (1 + np.exp(np.array([[5], [7], [60]]) - CYCLES)) + CYCLES / 997, 5)
WELLS, NUMBERS = ["A1", "A2", "B10"], [1, 2, 22]
GUID = "9c93d5da-1797-44c1-b46c-05d501af4e2"


def read(path, **settings):
    return read_plates(PlateSettings(path=str(path), **settings))[0]


def columns(plates, *names):
    return plates.layout[list(names)].astype(object).fillna("").to_numpy().T.tolist()


def long(wells, readings=READINGS, **facts):
    """A row for each well and cycle."""
    table = {"Well": np.repeat(wells, len(CYCLES)), "Cycle": np.tile(CYCLES, len(wells))}
    return pd.DataFrame(table | facts | {"Rn": np.ravel(readings)})


def export(path, tables, block="96-Well Block (0.2mL)"):
    """Write an Applied Biosystems export: a workbook, sections of text, or a CSV file a table."""
    details = {"Block Type": block, "Experiment Name": "a, b; c", "Passive Reference": "ROX"}
    if path.suffix == ".xlsx":
        with pd.ExcelWriter(path) as book:
            for name, table in tables.items():
                pd.Series(details).to_excel(book, sheet_name=name, header=False)
                table.to_excel(book, sheet_name=name, startrow=4, index=False)
    elif path.suffix == ".txt":
        text = "".join(f"* {name} = {value}\n" for name, value in details.items())
        for name, table in tables.items():
            text += f"\n[{name}]\n" + table.to_csv(sep="\t", index=False)
        path.write_text(text + "\nAnalysis Type = Singleplex\n", "utf-8", newline="\r\n")
    else:
        path.mkdir()
        head = "".join(f"# {name}: {value}\n" for name, value in details.items())
        for name, table in tables.items():
            (path / f"run_{name}_0930.csv").write_text(head + table.to_csv(index=False), "utf-8")
    return path


@pytest.mark.parametrize("name", ["run.xlsx", "run.txt", "folder"])
def test_applied_biosystems_with_melt_and_end_point_stages(tmp_path, name):
    stages = [long(NUMBERS, **{"Stage Number": n}).rename(columns={"Rn": "FAM"}) for n in (1, 2, 3)]
    unused = long([96], np.full(12, np.nan))
    results = {"Well": NUMBERS, "Well Position": WELLS, "Omit": ["false", "true", "false"]}
    results |= {"Sample Name": ["s", "007", "n"], "Target Name": "gene", "Reporter": "FAM"}
    results |= {"Task": ["STANDARD", "UNKNOWN", "BlockedIPC"], "Quantity": ["1,250.000", "3.3", ""]}
    results |= {"Cт": [4.5, 6.5, "Undetermined"], "Amp Status": ["AMP", "Inconclusive", "NO_AMP"]}
    tables = {
        "Multicomponent Data": pd.concat(stages).assign(ROX=1.5),
        "Amplification Data": pd.concat([long(NUMBERS, **{"Target Name": "gene"}), unused]),
        "Melt Curve Raw Data": long(NUMBERS, Temperature=60.5).rename(columns={"Cycle": "Reading"}),
        "Results": pd.DataFrame(results),
    }
    plates = read(export(tmp_path / name, tables))
    assert plates.readings == pytest.approx(READINGS)
    assert columns(plates, "well", "sample", "dye", "role", "known_quantity", "omitted") == [
        *(WELLS, ["s", "007", "n"], ["FAM"] * 3, ["standard", "unknown", "negative"]),
        *([1250, "", ""], [False, True, False]),
    ]
    assert columns(plates, "instrument_call", "instrument_cq") == [
        ["amplified", "inconclusive", "not amplified"],
        [4.5, 6.5, ""],
    ]


@pytest.mark.parametrize(
    ("block", "last"), [("48well", "C6"), ("96fast", "B10"), ("384-Well", "A22")]
)
def test_numbered_wells_take_their_positions_from_the_block(tmp_path, block, last):
    curves = long(NUMBERS, **{"Target Name": "gene"}).assign(ΔRn=lambda t: t["Rn"], Rn=np.nan)
    path = export(tmp_path / "run.txt", {"Amplification Data": curves}, block)
    plates = read(path, samples=[{"well": 22, "sample": "liver"}])
    assert columns(plates, "well", "sample") == [["A1", "A2", last], ["A1", "A2", "liver"]]
    assert plates.readings == pytest.approx(READINGS)


def test_a_genotyping_well_has_a_curve_for_each_allele(tmp_path):
    well = {"Well": [13], "Well Position": "B1", "Sample Name": "s", "Task": "PC_ALLELE_1"}
    setup = {"Allele1 Name": "G", "Allele1 Reporter": "VIC"}
    setup |= {"Allele2 Name": "T", "Allele2 Reporter": "FAM"}
    results = {"Call": "Homozygous G/G", "Allele1 Ct": 4.5, "Allele2 Ct": "Undetermined"}
    targets = {"Target Name": np.repeat(["rs1-G", "rs1-T"], 12)}
    tables = {
        "Sample Setup": pd.DataFrame(well | setup),
        "Amplification Data": long([13, 13], READINGS[::2], **targets),
        "Results": pd.DataFrame(well | results),
    }
    plates = read(export(tmp_path / "run.txt", tables))
    assert columns(plates, "well", "sample", "role", "dye", "instrument_call") == [
        *(["B1"] * 2, ["s"] * 2, ["unknown"] * 2, ["VIC", "FAM"], ["Cq", "no Cq"])
    ]


def test_an_export_without_amplification_data_is_refused(tmp_path):
    tables = {"Multicomponent Data": long(NUMBERS).rename(columns={"Rn": "FAM"})}
    with pytest.raises(InputError, match="export the run with its Amplification Data"):
        read(export(tmp_path / "run.xlsx", tables))


def test_lightcycler_480_with_a_melt_two_filters_and_its_table_of_cp(tmp_path):
    rows = ["Raw Data\t\tExperiment - a", "SamplePos\tSampleName\tProg#\tSeg#\tCycle#\tTime\tTemp"]
    rows[1] += "\t465-510\t533-580\t"
    for well, curve in zip(WELLS, READINGS, strict=True):
        rows += [
            f"{well}\ts\t2\t2\t{n}\t{n}000\t60.1\t{y}\t{2 * y}" for n, y in enumerate(curve, 1)
        ]
        rows += [f"{well}\ts\t3\t3\t1\t9{n}000\t{65 + n}.5\t0.5\t0.5" for n in range(30)]
    (tmp_path / "run.txt").write_text("\n".join(rows))
    (tmp_path / "run Cp.txt").write_text(
        "Experiment: a  Selected Filter: FAM (465-510)\n"
        "Include\tColor\tPos\tName\tCp\tConcentration\tStandard\tStatus\n"
        "True\t255\tA1\ts\t4.51\t98.2\t100\t\nFalse\t255\tA2\ts\t6.52\t25.1\t0\t\n"
        "True\t65280\tB10\ts\t\t\t0\t\n"
    )
    plates = read(tmp_path)
    assert plates.readings == pytest.approx(np.stack([READINGS, 2 * READINGS], 1).reshape(6, -1))
    fam = plates.layout.query("dye == '465-510'").fillna(0)
    assert fam[["known_quantity", "omitted", "instrument_cq"]].T.to_numpy().tolist() == [
        *([100, 0, 0], [False, True, False], [4.51, 6.52, 0])
    ]
    assert set(plates.layout.query("dye == '533-580'")["instrument_call"]) == {""}


def test_lightcycler_480_chart(tmp_path):
    header = "\t".join(f"X\t{well}: mouse {n}" for n, well in enumerate(WELLS))
    rows = ["\t".join(f"{n}\t{y}" for y in ys) for n, ys in enumerate(READINGS.T, 1)]
    (tmp_path / "run.txt").write_text("\n".join([header, *rows]))
    plates = read(tmp_path)
    assert columns(plates, "well", "sample") == [WELLS, ["mouse 0", "mouse 1", "mouse 2"]]
    assert plates.readings == pytest.approx(READINGS)


def test_a_cfx_folder_with_a_file_for_each_target_among_other_tables(tmp_path):
    wide = pd.DataFrame(READINGS.T, columns=WELLS).assign(Cycle=CYCLES)
    results = {"Well": ["A01", "A02", "B10"], "Fluor": "SYBR", "Target": ["a", "a", "b"]}
    tables = {
        "Quantification Amplification Results_a": wide.drop(columns="B10"),
        "Quantification Amplification Results_b": wide[["Cycle", "B10"]],
        "Quantification Cq Results": pd.DataFrame(results | {"Cq": [4.5, 6.5, np.nan]}),
        "Quantification Plate View Results_SYBR": wide.set_axis([1, 2, 3, 4], axis=1),
        "Melt Curve RFU Results_SYBR": wide.rename(columns={"Cycle": "Temperature"}),
    }
    for name, table in tables.items():
        table.to_csv(tmp_path / f"my run -  {name}.csv", index=False, na_rep="NaN")
    assert columns(read(tmp_path), "plate", "target", "dye", "instrument_call") == [
        *(["my run"] * 3, ["a", "a", "b"], ["SYBR"] * 3, ["Cq", "Cq", "no Cq"])
    ]


def layout(rows=8, across=12, labels="ABC"):
    return f"<rows>{rows}</rows><columns>{across}</columns><rowLabel>{labels}</rowLabel>"


def run(name="r", ids=NUMBERS, samples="suu", target="a", plate=None, extras=("",) * 3, scale=1):
    text = f'<run id="{name}"><pcrFormat>{plate or layout()}</pcrFormat>'
    for number, sample, curve, extra in zip(ids, samples, scale * READINGS, extras, strict=True):
        points = (f"<adp><cyc>{n}</cyc><fluor>{y}</fluor></adp>" for n, y in enumerate(curve, 1))
        text += f'<react id="{number}"><sample id="{sample}"/>'
        text += f'<data><tar id="{target}"/>{extra}{"".join(points)}</data></react>'
    return text + "</run>"


def rdml(path, *experiments, samples="", **parts):
    text = '<target id="a"><dyeId id="FAM"/></target><target id="b"><dyeId>HEX</dyeId></target>'
    text += "".join(
        f'<experiment id="e{n}">{runs}</experiment>' for n, runs in enumerate(experiments)
    )
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(f"{name}.xml", part)
        archive.writestr(
            "rdml_data.xml", f'<rdml xmlns="http://www.rdml.org">{samples}{text}</rdml>'
        )
    return read(path)


def test_rdml_samples_units_and_results(tmp_path):
    samples = (
        '<sample id="u"><type targetId="a">unkn</type><type>ntc</type></sample><sample id="s">'
        "<type>std</type><quantity><value>10</value><unit>dil</unit></quantity></sample>"
    )
    extras = "<cq>4,5</cq>", "<cq>-1.0</cq><excl>bubble</excl>", "<cq>12.0</cq>"
    plates = rdml(tmp_path / "run.rdml", run(extras=extras), samples=samples)
    assert plates.readings == pytest.approx(READINGS)
    assert columns(plates, "dye", "role", "known_quantity", "omitted", "instrument_cq") == [
        *(["FAM"] * 3, ["standard", "unknown", "unknown"], [0.1, "", ""]),
        *([False, True, False], [4.5, "", ""]),
    ]


@pytest.mark.parametrize(
    ("plate", "ids", "wells"),
    [
        (layout(), NUMBERS, WELLS),
        (layout(32, 48), [1, 49, 1536], ["A1", "B1", "AF48"]),
        (layout(32, 96, "A1a1"), [1, 105, 3072], ["A1a1", "A2b1", "D12h8"]),
        (layout(72, 1, "123"), NUMBERS, ["1", "2", "22"]),
        (layout(-1, 1, "123"), NUMBERS, ["1", "2", "22"]),
        ("96-well plate; A1-H12", WELLS, WELLS),
        ("free format", ["x", "y", "z"], ["x", "y", "z"]),
    ],
    ids=range(7),
)
def test_rdml_positions(tmp_path, plate, ids, wells):
    assert columns(rdml(tmp_path / "run.rdml", run(ids=ids, plate=plate)), "well") == [wells]


@pytest.mark.parametrize(
    ("experiments", "plates"),
    [
        ([run("1_FAM") + run("1_HEX", target="b")], {"run": 6}),
        ([run("1_FAM") + run("1_HEX", [3, 4, 5], target="b")], {"run": 6}),
        ([run("1") + run("2", samples="xyz", target="b")], {"run 1": 3, "run 2": 3}),
        ([run("1") + run("2", scale=2)], {"run 1": 3, "run 2": 3}),
        ([run("Run 1"), run("Run 1", scale=2)], {"run e0": 3, "run e1": 3}),
        ([run("all wells"), run("a group of them")], {"run": 3}),
    ],
    ids=range(6),
)
def test_rdml_runs_are_plates_unless_they_are_dyes_of_one(tmp_path, experiments, plates):
    found = rdml(tmp_path / "run.rdml", *experiments).layout
    assert found["plate"].value_counts().to_dict() == plates


def test_lightcycler_96_names_calls_and_standards(tmp_path):
    kinds = [("liver", "std"), ("lung", "unkn"), ("", "ntp")]
    samples = "".join(
        f'<sample id="{GUID}{n}"><description>{name}</description><type>{kind}</type></sample>'
        for n, (name, kind) in enumerate(kinds)
    )
    calls = "".join(
        f'<react id="{n}"><factGraph id="g{n}" targetId="FAM@actin"><call>{call}</call>'
        "</factGraph></react>"
        for n, call in zip(NUMBERS, ["Positive", "Invalid", "Negative"], strict=True)
    )
    standards = "<dataSource><a><graphId>g1</graphId><standard>25</standard></a></dataSource>"
    ids = [f"{GUID}{n}" for n in range(3)]
    runs = run(samples=ids, target="FAM@actin", extras=["<cq>5</cq>"] * 3)
    results = f"<data>{calls}{standards}</data>"
    plates = rdml(tmp_path / "run.lc96p", runs, samples=samples, calculated_data=results)
    assert columns(plates, "sample", "target", "role", "known_quantity", "instrument_cq") == [
        *(["liver", "lung", "B10"], ["actin"] * 3, ["standard", "unknown", "unknown"]),
        *([25, "", ""], [5, "", ""]),
    ]
    assert columns(plates, "instrument_call") == [["amplified", "inconclusive", "not amplified"]]

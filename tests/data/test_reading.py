"""A table as people save it must read as the clean one does."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import swarm
from swarm.data import limits
from swarm.data.text import split_text

CLEAN = pd.DataFrame(
    {
        "heat": [1.5, -2.25, 1234.5, np.nan, 7.0, 0.125],
        "count": [1.0, 2000.0, 3.0, 4.0, 1234567.0, 6.0],
        "state": pd.array(["ok", "None", "ok", "wet, cold", "ok", "None"], dtype="str"),
    }
)
CSV = CLEAN.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)
GERMAN = (
    "heat;count;state\n1,5;1;ok\n-2,25;2.000;None\n1.234,5;3;ok\n;4;wet, cold\n"
    "7;1.234.567;ok\n0,125;6;None\n"
)
SPELLINGS = {
    "clean": CSV,
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "pipes": CLEAN.to_csv(index=False, sep="|"),
    "spaces": CLEAN.to_csv(index=False, sep=" ", na_rep="NA"),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "padded": CLEAN.to_csv(index=False, sep=";").replace(";", " ; "),
    "decimal commas": GERMAN,
    "thousands": CSV.replace("1234.5,", '"1,234.5",').replace("2000.0", '"2,000"'),
    "accountants": CSV.replace("-2.25", "(2.25)"),
    "true minus": CSV.replace("-2.25", "−2.25"),
    "spreadsheet error": CSV.replace("\n,4", "\n#VALUE!,4"),
    "dash": CSV.replace("\n,4", "\n-,4"),
    "byte-order mark": "\ufeff" + CSV,
    "windows": CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "title": f"Pump test 3\nExported:,2024-01-01\n\n{CSV}",
    "separator hint": f"sep=;\n{GERMAN}",
    "units": f"{HEADER}\n°C,pieces,\n{BODY}",
    "blank rows": CSV.replace("\n7.0", "\n\n,,\n7.0") + ",,\n,,\n",
    "trailing separator": CSV.replace("\n", ",\n"),
    "padded with commas": GERMAN.replace("\n", ";;,,,\n", 1)
    .replace("ok\n", "ok;;,\n")
    .replace("wet, cold", "wet, cold;;"),
    "padded with semicolons": CSV.replace("\n", ";;\n", 3),
    "percent": CSV.replace("0.125", "12.5%"),
    "German error": GERMAN.replace("\n;4", "\n#WERT!;4"),
    "padded quotes": CLEAN.to_csv(index=False, sep=";", quoting=1).replace(";", ";  "),
    "doubled line ends": CSV.replace("\n", "\r\r\n"),
    "NUL padding": CSV + "\n" * 200 + "\0" * 9,
    "total": CSV + "Total,1236581,\n",
    "header again": CSV.replace("\n7.0", f"\n{HEADER}\n7.0"),
}


def read(tmp_path, content, name="log.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return swarm.read_table(tmp_path / name, **options)


@pytest.mark.parametrize("expected", [[], ["State"]])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(tmp_path, spelling, expected):
    assert_frame_equal(read(tmp_path, SPELLINGS[spelling], expected=expected).frame, CLEAN)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compression(tmp_path, suffix, module):
    table = read(tmp_path, module.compress(CSV.encode()), f"log.csv.{suffix}")
    assert_frame_equal(table.frame, CLEAN)


def test_parquet_workbooks_and_archives(tmp_path):
    CLEAN.to_parquet(tmp_path / "log.parquet")
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        pd.DataFrame({"about": ["a pump", "tested"]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        CLEAN.to_excel(book, sheet_name="Log", index=False, startrow=2, startcol=1)
    with zipfile.ZipFile(tmp_path / "log.zip", "w") as archive:
        archive.writestr("logs/1.csv", CLEAN[:4].to_csv(index=False))
        archive.writestr("logs/2.csv", CLEAN[4:].to_csv(index=False))
    for name in "log.parquet", "log.xlsx", "log.zip":
        assert_frame_equal(swarm.read_table(tmp_path / name, expected=["state"]).frame, CLEAN)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_passed_over_and_named(tmp_path, state):
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="Log", index=False)
        CLEAN[::-1].to_excel(book, sheet_name="Draft", index=False)
        book.sheets["Draft"].sheet_state = state
    table = swarm.read_table(tmp_path / "log.xlsx")
    assert_frame_equal(table.frame, CLEAN)
    assert table.notes == ["log.xlsx [Draft]: a hidden sheet, so not read."]


def test_a_workbook_with_numbers_typed_as_text(tmp_path):
    typed = {"a": ["1,5", "2,25"], "b": ["61.700", "1.234.567"], "c": [1.234, 2.5]}
    pd.DataFrame(typed).to_excel(tmp_path / "log.xlsx", index=False)
    frame = swarm.read_table(tmp_path / "log.xlsx").frame
    assert frame.to_dict("list") == {"a": [1.5, 2.25], "b": [61700, 1234567], "c": [1.234, 2.5]}


@pytest.mark.parametrize(
    ("encoding", "names", "labels"),
    [
        ("gbk", ["室外温度(℃)", "盘管温度", "结霜等级"], ["正常", "轻度结霜"]),
        ("big5", ["室外溫度(℃)", "盤管溫度", "結霜等級"], ["正常", "輕度結霜"]),
        ("utf-16", ["室外温度", "b", "c"], ["é", "x"]),
        ("cp1252", ["Température (°C)", "Débit", "État"], ["arrêt", "marche"]),
        ("cp1252", ["Temp (°C)", "Flow", "State"], ["on", "off"]),
        ("cp1252", ["T °C", "Conc (µM)", "site"], ["Lima", "Quito"]),
        ("cp1252", ["a", "b", "site"], ["São Paulo", "Lima"]),
        ("gbk", ["孔位", "循环", "荧光值"], ["x", "y"]),
        ("utf-16-le", ["室外温度", "b", "c"], ["é", "x"]),
        ("utf-8", ["a", "b", "c"], ["é", "±"]),
        ("utf-8", ["Temp (°C)", "Flow", "State"], ["on", "off"]),
    ],
)
@pytest.mark.parametrize("rows", [20, 5000])
def test_encodings(tmp_path, encoding, names, labels, rows):
    columns = [np.arange(rows) / 4, np.arange(rows) / 8, np.resize(labels, rows)]
    frame = pd.DataFrame(dict(zip(names, columns, strict=True)))
    assert_frame_equal(read(tmp_path, frame.to_csv(index=False).encode(encoding)).frame, frame)


@given(
    st.lists(
        st.lists(st.integers(-(10**6), 10**6), min_size=3, max_size=3), min_size=2, max_size=9
    ),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), (" ", ".")]),
)
def test_any_numbers_survive_any_dialect(tmp_path_factory, rows, dialect):
    frame = pd.DataFrame(rows, columns=["a", "b", "c"]) / 100
    text = frame.to_csv(index=False, sep=dialect[0], decimal=dialect[1])
    assert_frame_equal(read(tmp_path_factory.mktemp("any"), text).frame, frame)


@given(st.lists(st.lists(st.sampled_from(["1", "a, b", 'a "b"\nc']), max_size=3), max_size=9))
def test_short_rows_keep_their_places(rows):
    rows, text = [["x", "y", "z"], *[["7", "8", "9"]] * 60, *rows], io.StringIO()
    csv.writer(text).writerows(rows)
    cells = split_text(text.getvalue().encode())[0].to_pandas()
    assert cells.to_numpy().tolist() == [[*row, "", ""][:3] for row in rows if row]


def test_no_header(tmp_path):
    table = read(tmp_path, "  1  0.5 a \n  2  0.7 b \n 10  0.9 a \n", "log.txt")
    assert table.frame.to_dict("list") == {
        "column_1": [1, 2, 10],
        "column_2": [0.5, 0.7, 0.9],
        "column_3": ["a", "b", "a"],
    }


def test_a_label_called_average_is_no_total(tmp_path):
    table = read(tmp_path, "grade,a,b\nAverage,1,2\nGood,3,4\nAverage,5,6\n")
    assert len(table) == 3


def test_a_folder_is_one_table_and_nothing_is_dropped_unreported(tmp_path):
    (tmp_path / "more").mkdir()
    CLEAN[:2].to_csv(tmp_path / "2.csv", index=False)
    CLEAN[2:4].iloc[:, ::-1].rename(columns=str.upper).to_csv(tmp_path / "10.csv", index=False)
    CLEAN[4:].to_excel(tmp_path / "more" / "2.xlsx", index=False)
    CLEAN[:2].to_csv(tmp_path / "2_copy.tsv", index=False, sep="\t")
    for name, content in {"~$2.xlsx": "lock", "photo.png": "", "empty.csv": ""}.items():
        (tmp_path / name).write_text(content)
    (tmp_path / "people.csv").write_text("who,desk\nA,1\n")
    table = swarm.read_table(tmp_path, expected=["state"])
    assert_frame_equal(table.frame, CLEAN)
    assert table.files == ["2.csv", "10.csv", "more/2.xlsx"]
    assert list(table.file) == [0, 0, 1, 1, 2, 2]
    for name in "~$2.xlsx", "photo.png", "empty.csv", "people.csv", "2_copy.tsv":
        assert name in " ".join(table.notes)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("log.csv", "", "no data rows"),
        ("log.csv", HEADER, "no data rows"),
        ("log.csv", "a,stat\n1,x\n", "unknown column 'state'; did you mean 'stat'"),
        ("log.csv", "a,state,state\n1,x,x\n", "two columns named state"),
        ("log.csv", "a;state\n1,234;x\n2,500;y\n", "could be a decimal or a thousand"),
        ("log.csv", "a;state\n1.234;x\n2.500;y\n", "could be a decimal or a thousand"),
        ("log.csv", "a;state\n1,5;x\n2.5;y\n", "mixes decimal marks"),
        ("log.csv", "a,state\n" + "1,x\n" * 300 + "1,x,3\n", "line 302"),
        ("log.csv", "a,b,state\n" + "1,2,x\n" * 30 + "1,5,2,x\n", "more cells than the header"),
        ("log.csv", 'a,state\n1,x\n2,"y\n3,z\n', "never closed"),
        ("log.xlsx", "not a workbook", "cannot read log.xlsx"),
        ("log.csv.gz", "not compressed", "cannot read log.csv.gz"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, cause):
    with pytest.raises(swarm.InputError, match=cause):
        read(tmp_path, content, name, expected=["state"])


def test_the_decimal_setting_resolves_the_doubt(tmp_path):
    content = "a;state\n1,234;x\n2,500;y\n"
    assert list(read(tmp_path, content, decimal=",").frame["a"]) == [1.234, 2.5]
    assert list(read(tmp_path, content, decimal=".").frame["a"]) == [1234, 2500]


def test_rows_to_predict_are_kept_however_little_they_hold(tmp_path):
    content = "site,a,b\nnorth,ERR,ERR\nnorth,1,2\nnorth,3,4\nnorth,5,6\nsouth,,\n"
    assert len(read(tmp_path, content, expected=["a"], every_row=True)) == 5


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        ("a,b\n1,2\n,\n\n3,4\n,\n", [1, np.nan, 3]),
        ('a\n""\n1.5\n\n2\n\n', [np.nan, 1.5, np.nan, 2]),
        ("```csv\na,b\n1,2\n3,4\n```\n", [1, 3]),
        ("a\n1,5\n2,25\n", [1.5, 2.25]),
        ("grade,a,b\nGood,1,2\nAverage,3,4\n", [1, 3]),
    ],
)
def test_rows_to_predict_keep_their_places(tmp_path, content, kept):
    table = read(tmp_path, content, expected=["a"], every_row=True)
    np.testing.assert_array_equal(table.frame["a"], kept)


def test_too_many_bytes_are_refused_unread(tmp_path):
    with (tmp_path / "log.csv").open("wb") as sparse:
        sparse.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(swarm.InputError, match=r"^log\.csv is over the limit of 2 GiB"):
        swarm.read_table(tmp_path)


@pytest.mark.parametrize("name", ["log.csv", "log.xlsx", "log.parquet"])
@pytest.mark.parametrize("what", ["rows", "columns", "cells"])
def test_too_large_a_table_is_refused(tmp_path, monkeypatch, name, what):
    writers = {"log.csv": CLEAN.to_csv, "log.xlsx": CLEAN.to_excel, "log.parquet": CLEAN.to_parquet}
    writers[name](tmp_path / name)
    monkeypatch.setattr(limits, f"MAX_{what.upper()}", 2)
    with pytest.raises(swarm.InputError, match=f"cannot read {name}: .* {what} .* limit is 2"):
        swarm.read_table(tmp_path)

"""A table on the page, in CSV and in LaTeX."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typesetting import compiled

from pipelines.report.cells import printed_columns
from pipelines.report.writing import write_report
from swarm.reporting.blocks import (
    CurvePictures,
    MeanAndSpread,
    Section,
    TableBlock,
    ValueRange,
    told_apart,
)

AWKWARD = [
    "<img src=x onerror=alert(1)></td></script>",
    r"\input{/etc/passwd} 100% & $x_1^2$ #~",
    "[a] *b",
    "=cmd|a",
    "温度 α µg/L ≥ 5 °C, Größe é ế ą Привет 😀",
    "line\nbreak\x00\x1b",
]


def printed(**columns):
    return [own.cells for own in printed_columns(TableBlock("t", "", pd.DataFrame(columns)))]


def written(folder, *tables):
    write_report("a study", [Section("Tables", tables)], folder, folder / "page.html")
    return (folder / "page.html").read_text(encoding="utf-8")


def test_a_column_has_one_count_of_decimals():
    assert printed(
        score=[0.5, 0.53127, np.nan],
        r2=[0.99991, 0.99996, 0.99999],
        seeds=[3.0, 10.0, 1.0],
        p=[0.25, 4.377e-05, 0.0],
        spread=[MeanAndSpread(12.345, 0.5), MeanAndSpread(7.0, np.nan), None],
        interval=[ValueRange(0.1, 0.25), ValueRange(0.125, 0.5), None],
    ) == [
        ["0.5000", "0.5313", ""],
        ["0.99991", "0.99996", "0.99999"],
        ["3", "10", "1"],
        ["0.25", "4.38e-05", "0.00"],
        ["12.35 ± 0.50", "7.00", ""],
        ["0.100 to 0.250", "0.125 to 0.500", ""],
    ]


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=8))
def test_every_number_keeps_two_digits(values):
    (cells,) = printed(x=values)
    assert list(map(float, cells)) == pytest.approx(values, rel=0.051, abs=0)
    assert len({len(cell.partition(".")[2]) for cell in cells if "e" not in cell}) <= 1


def test_numbers_that_differ_are_printed_apart():
    assert told_apart(13.00012, 13.00034) == ("13.0001", "13.0003")
    assert told_apart(0.5, 0.5) == ("0.5", "0.5")


def test_each_case_has_its_winner_and_ties_share_it(tmp_path):
    scores = pd.DataFrame(
        {"case": list("aaabb"), "auc": [0.7, 0.9, 0.9, 0.6, 0.5], "rmse": [-1, 2, 3, 5, 4.4e-05]}
    )
    table = TableBlock("scores", "Scores.", scores, higher_is_better={"auc": True, "rmse": False})
    assert [own.winners for own in printed_columns(table)] == [set(), {1, 2, 3}, {0, 4}]
    written(tmp_path, table)
    latex = (tmp_path / "scores.tex").read_text()
    assert r"\label{tab:a-study:scores}" in latex and "The best is in bold" in latex
    assert r"b & 0.5 & \textbf{\boldmath $4.40\times10^{-5}$} \\" in latex
    assert r"\textbf{\boldmath $-$1}" in latex


def test_the_page_holds_every_row_and_both_files(tmp_path):
    table = pd.DataFrame({"name": [f"gene{n}" for n in range(2500)], "rank": range(2500)})
    page = written(tmp_path, TableBlock("genes", "Genes.", table))
    assert re.findall(r"<td>(gene\d+)", page) == list(table["name"])
    files = re.findall(r'download="(.*?)" href="data:.*?;base64,(.*?)"', page)
    assert [name for name, _ in files] == ["genes.csv", "genes.tex"]
    for name, content in files:
        assert base64.b64decode(content) == (tmp_path / name).read_bytes()


def test_a_users_text_stays_text(tmp_path):
    label = AWKWARD[0]
    curves = CurvePictures(
        caption=label, x_label=label, y_label=label, x=np.arange(3), points=np.ones((6, 3))
    )
    page = written(
        tmp_path, TableBlock("t", label, pd.DataFrame({label: AWKWARD}), pictures=curves)
    )
    assert "<img src=x" not in page and page.count("</script>") == 1
    assert "'=cmd|a" in (tmp_path / "t.csv").read_text(encoding="utf-8")
    assert r"\input" not in (tmp_path / "t.tex").read_text(encoding="utf-8")


def test_a_blank_is_flat_on_the_scale_of_its_group(tmp_path):
    x = np.arange(40.0)
    rise, blank = 1000 / (1 + np.exp(20 - x)), x / 40
    curves = CurvePictures(
        caption="",
        x_label="cycle",
        y_label="signal",
        x=x,
        points=np.array([rise, blank, blank, blank * np.nan]),
        scales=["FAM", "FAM", "Cy5", "empty"],
    )
    page = written(tmp_path, TableBlock("t", "", pd.DataFrame({"n": range(4)}), pictures=curves))
    paths = re.findall(r'class="dots" d="(.*?)"', page)
    heights = [list(map(int, re.findall(r",(\d+)", path))) for path in paths]
    assert list(map(len, heights)) == [40, 40, 40, 0]
    assert np.ptp(heights[1]) <= 1 and min(np.ptp(heights[0]), np.ptp(heights[2])) > 200


@pytest.mark.slow
def test_awkward_tables_compile_and_fit_the_page(tmp_path):
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(3, 24)) * np.logspace(-9, 12, 24)).add_prefix("Score of ")
    tables = {
        "text": pd.DataFrame({AWKWARD[2]: AWKWARD, AWKWARD[1]: AWKWARD[::-1]}),
        "wide": wide,
        "long": pd.DataFrame({"well": range(2000), "cq": rng.normal(25, 4, 2000)}),
        "wordy": pd.DataFrame({"n": range(30), "why": "several long words, " * 9 + "X" * 70}),
        "empty": pd.DataFrame({"a": [], "b": []}),
        "lone": pd.DataFrame({"a": [np.inf, np.nan, -1e-30]}),
    }
    written(
        tmp_path,
        *(
            TableBlock(
                name,
                f"{AWKWARD[1]} 温 α é 1e-05",
                table,
                higher_is_better={table.columns[-1]: True},
            )
            for name, table in tables.items()
        ),
    )
    assert compiled(tmp_path.glob("*.tex"), tmp_path / "paper") == []

import itertools
import re

import pandas as pd
import pytest
from samples import QUICK, class_log

pytestmark = pytest.mark.slow
SWEPT = list(itertools.product(["cuckoo", "pso"], "01"))
LABEL = "<img src=x onerror=alert(1)>温度"


def check_report(page, folder):
    page.goto((folder / "swarm-report/index.html").as_uri())
    page.get_by_role("link", name="boosting on log").click()
    page.locator("#verdict").wait_for()
    widths = page.eval_on_selector_all("img", "images => images.map(i => i.naturalWidth)")
    assert len(widths) >= 7 and min(widths) > 100
    assert page.get_by_role("cell", name=LABEL).count()
    compared = page.locator("table", has=page.get_by_role("columnheader", name="mean rank"))
    rows = [row.split("\t")[:2] for row in compared.first.locator("tbody tr").all_inner_texts()]
    assert sorted(rows) == [["cuckoo", "2"], ["pso", "2"]]
    legend = (folder / "swarm-report/boosting-on-log/convergence.svg").read_text()
    assert "<!-- cuckoo -->" in legend and "<!-- pso -->" in legend
    for anchor in page.eval_on_selector_all("nav a", "links => links.map(a => a.hash)"):
        assert page.locator(anchor).count() == 1


def table_at(page, link, columns):
    page.goto("about:blank")
    page.goto(link)
    page.locator(f".ag-cell[col-id$='`{columns[-1]}`']").first.wait_for()
    cells = (page.locator(f".ag-cell[col-id$='`{name}`']").all_inner_texts() for name in columns)
    return sorted(zip(*cells, strict=True))


def test_a_sweep_in_the_report_and_in_the_ui(shell, serving, page, tmp_path):
    class_log().rename(columns={"heat": LABEL}).to_csv(tmp_path / "log.csv", index=False)
    study = ["data.path=log.csv", "data.target=state", *QUICK]
    shell("swarm", "run", "-m", *study, "algorithm=pso,cuckoo", "seed=0,1")
    shell("swarm", "report")
    check_report(page, tmp_path)
    with serving("swarm.pipelines", "ui") as (_, log):
        searches, studies = re.findall(r"http://\S+", log.read_text())[:2]
        scores = table_at(page, studies, ["algorithm", "seed", "test.accuracy"])
        assert [row[:2] for row in scores] == SWEPT and all(float(row[2]) > 0.8 for row in scores)
        assert table_at(page, searches, ["algorithm", "seed"]) == SWEPT
        page.locator("label:has(input[value=CHART])").click()
        drawn = "() => document.querySelector('.js-plotly-plot')?.data"
        page.wait_for_function(f"() => ({drawn})()?.every(curve => curve.x.length > 1)")
        curves = {curve["name"]: curve["y"] for curve in page.evaluate(drawn)}
    evaluations = pd.concat(map(pd.read_parquet, tmp_path.glob("runs/*/evaluations.parquet")))
    assert [tuple(re.match(r"(\w+), seed (\d)", name).groups()) for name in sorted(curves)] == SWEPT
    for name, values in evaluations.groupby("search")["value"]:
        assert set(curves[name]) == set(values.cummin().dropna())


BOWL = """
import swarm

def bowl(p):
    if p["x"] > 4:
        raise ValueError("too far")
    loss = (p["x"] - 1) ** 2 + (p["y"] + 2) ** 2 + (p["shape"] == "flat")
    return swarm.Score(loss, notes={"radius": abs(complex(p["x"], p["y"]))})
"""
RANGE = "{type: float, low: -5, high: 5}"
SPACE = f"{{x: {RANGE}, y: {RANGE}, shape: {{type: choice, options: [flat, round]}}}}"
PLOTS = "[...document.querySelectorAll('.js-plotly-plot')].map(plot => plot.data)"


def explore_the_sweep(page, link, folder):
    evaluations = pd.concat(map(pd.read_parquet, folder.glob("runs/*/evaluations.parquet")))
    swept = itertools.product(["cuckoo", "pso", "random"], "01234")
    assert table_at(page, link, ["algorithm", "seed"]) == list(swept)

    page.locator("label:has(input[value=CHART])").click()
    drawn = f"{PLOTS}[0]?.filter(curve => curve.x.length > 1).map(curve => curve.name)"
    page.wait_for_function(f"new Set({drawn}).size == 15")
    page.screenshot(path=folder / "convergence.png")
    curves = {curve["name"]: curve["y"] for curve in page.evaluate(PLOTS)[0]}
    for name, values in evaluations.groupby("search")["value"]:
        assert curves[name] == values.cummin().ffill().dropna().tolist()

    name = "cuckoo, seed 3, bowl"
    own = evaluations[evaluations["search"] == name].set_index("evaluation")
    page.get_by_role("link", name=name).click()
    winner = page.get_by_role("row").filter(has_text="best.x").inner_text()
    assert float(winner.split()[-1]) == own["x"][own["value"].idxmin()]
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="parallel coordinates and scatter").click()
    page = opened.value
    page.set_default_timeout(120_000)
    page.set_viewport_size({"width": 2200, "height": 2100})
    page.wait_for_function(f"{PLOTS}.filter(plot => plot?.[0]?.x.length).length == 2")
    page.locator(".parcoords .dimension").first.wait_for()
    page.screenshot(path=folder / "evaluations.png")
    axes = [
        chart.locator(".label").all_text_contents() for chart in page.locator(".parcoords").all()
    ]
    assert axes == [
        ["x", "y", "shape", "generation", "value"],
        ["x", "y", "shape", "status", "particle", "generation"],
    ]
    progress, places = (
        sorted(zip(p[0]["x"], p[0]["y"], strict=True)) for p in page.evaluate(PLOTS)
    )
    assert progress == list(own["value"].dropna().items())
    assert places == sorted(zip(own["x"], own["y"], strict=True))


def test_a_researcher_compares_a_sweep_and_opens_one_search(shell, serving, page, tmp_path):
    (tmp_path / "bowl.py").write_text(BOWL)
    (tmp_path / "bowl.yaml").write_text(f"objective: bowl.py:bowl\nspace: {SPACE}\n")
    study = ["task=function", "task.problem=bowl.yaml", "baselines=[]", "repeats=1", "workers=1"]
    shell("swarm", "run", *study, "algorithm=grid", "budget=9", "out=another")
    shell("swarm", "run", "-m", *study, "budget=80", "algorithm=pso,cuckoo,random", "seed=range(5)")
    with serving("swarm.pipelines", "ui") as (_, log):
        (link,) = re.findall(r"sweep of .*\(15 searches\)\s+searches: +(\S+)", log.read_text())
        explore_the_sweep(page, link, tmp_path)

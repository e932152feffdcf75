"""A report in Chromium, offline and alone in its folder, on a laptop and on a phone."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pipelines.report.writing import write_report
from pipelines.run import run_study
from swarm.reporting.blocks import ImagePictures, Section, TableBlock
from swarm.tracking import Tracking

pytestmark = pytest.mark.slow
SCREENS = {"laptop": (1366, 768), "phone": (390, 844)}
WELLS = [f"{row}{column}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)]
BLANK = "P24"
MARKUP = "<img src=x onerror=alert(1)>温度"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path):
    """Open a copy of a page. It may ask for no other file, and raise no error or alert."""
    troubles = []

    def open_page(path, screen="laptop"):
        width, height = SCREENS[screen]
        page = browser.new_page(viewport={"width": width, "height": height}, offline=True)
        page.set_default_timeout(60_000)
        address = shutil.copy(path, tmp_path / "mailed.html").as_uri()
        page.on("request", lambda asked: asked.url == address or troubles.append(asked.url))
        page.on("console", lambda message: troubles.append(message.text))
        for event in "pageerror", "dialog":
            page.on(event, lambda trouble: troubles.append(str(trouble)))
        page.goto(address)
        return page

    yield open_page
    assert troubles == []


@pytest.fixture(scope="module")
def plate(tmp_path_factory, empty_database):
    """The run of 384 wells, which rise later from each to the next. The last is a blank."""
    folder, cycles = tmp_path_factory.mktemp("plate"), np.arange(1, 41)
    rises = 5000 / (1 + np.exp((np.linspace(16, 32, 384) - cycles[:, None]) / 1.5))
    rises[:, -1] = 0
    readings = 800 + rises + np.random.default_rng(0).normal(0, 6, rises.shape)
    table = pd.DataFrame(readings, pd.Index(cycles, name="cycle"), WELLS)
    table.to_csv(folder / "plate.csv")
    store = Tracking(shutil.copy(empty_database, folder)).address
    settings = [
        f"data.path={folder / 'plate.csv'}",
        f"out={folder / 'out'}",
        f"tracking.uri={store}",
    ]
    return run_study("task=qpcr", "workers=1", *settings)


def first_cells(table):
    return table.locator("tbody tr:visible > :first-child").all_text_contents()


def is_on_screen(locator, page):
    box, screen = locator.bounding_box(), page.viewport_size
    return box["x"] >= 0 and box["x"] + box["width"] <= screen["width"]


def downloaded(table, kind):
    with table.page.expect_download() as download:
        table.get_by_role("link", name=kind).click()
    return download.value.path().read_bytes()


@pytest.mark.parametrize("screen", SCREENS)
def test_a_lab_user_reaches_each_of_384_wells(screen, plate, opened):
    page, results = opened(plate / "report.html", screen), pd.read_csv(plate / "wells.csv")
    width, height = SCREENS[screen]
    assert (plate / "report.html").stat().st_size < 2_000_000
    assert "383 of 384 curves amplified" in page.locator(".score").inner_text()
    assert page.locator("#verdict img").bounding_box()["y"] < height
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    wells = page.locator("#wells")
    assert first_cells(wells) == WELLS
    for _ in range(2):
        wells.locator("th").get_by_text("cq", exact=True).click()
    latest_first = first_cells(wells)
    assert (
        latest_first[-1] == BLANK
        and results.set_index("well")["cq"][latest_first[:-1]].diff().max() < 0.01
    )

    heights = {}
    for well in "H12", BLANK:
        wells.get_by_role("searchbox").fill(well.lower())
        assert first_cells(wells) == [well]
        wells.locator(".picture").click()
        box = page.locator("dialog svg").bounding_box()
        assert (
            box["width"] > 330
            and box["height"] > 220
            and is_on_screen(page.locator("dialog"), page)
        )
        heights[well] = page.locator("dialog .dots").evaluate("dots => dots.getBBox().height")
        page.get_by_role("button", name="Close").click()
    assert heights[BLANK] < 0.02 * heights["H12"]
    reason = wells.locator("td", has_text=results["reason"].iloc[-1])
    assert is_on_screen(reason, page)

    assert downloaded(wells, "CSV") == (plate / "wells.csv").read_bytes()
    assert downloaded(wells, "LaTeX") == (plate / "report/wells.tex").read_bytes()


def test_long_tables_and_600_images(opened, tmp_path):
    genes = pd.DataFrame(
        {"gene": [f"g{n}" for n in range(4999)] + [MARKUP], "rank": range(-5, 4995)}
    )
    with io.BytesIO() as jpeg:
        Image.new("RGB", (384, 288), "tan").save(jpeg, "JPEG")
        pictures = ImagePictures(MARKUP, [jpeg.getvalue()] * 600)
    images = pd.DataFrame({"image": [MARKUP, *(f"i{n}" for n in range(1, 600))]})
    tables = [
        TableBlock("genes", MARKUP, genes),
        TableBlock("images", "", images, pictures=pictures),
    ]
    write_report(MARKUP, [Section("Tables", tables)], tmp_path / "report", tmp_path / "page.html")
    page = opened(tmp_path / "page.html")

    table = page.locator("#genes")
    assert table.locator("output").inner_text() == "2,000 of 5,000 rows"
    table.locator("input").fill("温度")
    assert first_cells(table) == [MARKUP]
    table.locator("input").fill("")
    table.locator("th").nth(1).click()
    table.locator(".all").click()
    assert table.locator("tbody td:first-child").all_text_contents() == list(genes["gene"])

    page.locator("#images .picture").nth(1).click()
    page.keyboard.press("ArrowLeft")
    assert page.locator("dialog b").inner_text() == MARKUP
    assert page.locator("dialog img").bounding_box()["width"] >= 384

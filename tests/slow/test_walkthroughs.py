"""The manual's walkthroughs, typed as they stand. With SWARM_PICTURES, their pictures go there."""

import io
import json
import os
import re
import sys
from pathlib import Path

import pandas as pd
import pytest
from manual import ROOT, blocks
from PIL import Image

pytestmark = pytest.mark.slow
TUTORIAL = ROOT / "docs/tutorial.md"
GIT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "test", "EMAIL": "t@example.org"}.items()
}


@pytest.fixture
def keep(tmp_path):
    """Save a PNG under its name in the manual, with a palette so that it is small."""
    folder = Path(os.environ.get("SWARM_PICTURES", tmp_path))

    def save(name, png):
        picture = Image.open(io.BytesIO(png)).convert("RGB")
        picture.quantize(128, Image.Quantize.MAXCOVERAGE).save(folder / name, optimize=True)

    return save


def sweep_in_mlflow(page, printed):
    """Follow the sweep's link and press the chart button. Return the names of the curves."""
    (link,) = re.findall(r"sweep of .*\(6 searches\)\s+searches: +(\S+)", printed)
    page.set_viewport_size({"width": 1300, "height": 900})
    page.goto(link)
    page.locator("label:has(input[value=CHART])").click()
    drawn = "document.querySelector('.js-plotly-plot')?.data?.filter(curve => curve.x.length > 1)"
    page.wait_for_function(f"{drawn}?.length >= 6")
    for button in page.locator("[data-component-id='mlflow.assistant.chat_panel.close']").all():
        button.click()
    page.mouse.move(0, 0)
    page.wait_for_timeout(3000)  # The chart grows into the freed width, and tooltips fade.
    return {curve["name"] for curve in page.evaluate(drawn)}


def test_the_tutorial(shell, serving, page, keep, tmp_path):
    shell(sys.executable, "-c", *blocks(TUTORIAL, "python"))
    folder, printed = tmp_path, {}
    for line in "".join(blocks(TUTORIAL, "sh")).splitlines():
        if line.startswith("cd "):
            folder /= line.removeprefix("cd ")
        elif line == "swarm ui":
            with serving("swarm.pipelines", "ui") as (_, log):
                curves = sweep_in_mlflow(page, log.read_text())
                keep("mlflow.png", page.screenshot())
        else:
            printed[line] = shell("bash", "-c", line, cwd=folder, **GIT_IDENTITY)
            print(f"$ {line}\n{printed[line]}")

    page.set_viewport_size({"width": 1100, "height": 800})
    page.goto((tmp_path / "runs/first/report.html").as_uri())
    menu = page.locator("nav").bounding_box()
    top = {"x": 0, "y": 0, "width": 1100, "height": menu["y"] + menu["height"]}
    keep("report.png", page.screenshot(clip=top))
    keep("predictions.png", (tmp_path / "runs/first/report/predictions.png").read_bytes())
    (pooled,) = tmp_path.glob("swarm-report/*/convergence.png")
    keep("sweep.png", pooled.read_bytes())

    def output_of(start):
        return next(text for line, text in printed.items() if line.startswith(start))

    verdict, experiments, predictions = blocks(TUTORIAL, "text")
    rmse = json.loads((tmp_path / "runs/first/metrics.json").read_text())["test"]["rmse"]
    assert rmse == pytest.approx(float(re.search(r"test rmse (\S+)", verdict)[1]), rel=0.03)
    for label in re.findall(r"^  \w+  ", verdict, re.MULTILINE):
        assert label in output_of("swarm run task=table")
    assert {name.split(",")[0] for name in curves} == {"guided", "random"} and len(curves) == 6
    assert "Stage 'prepare' didn't change" in output_of("dvc exp run")
    for table in experiments, output_of("dvc exp show"):
        assert re.search(r"longer\W.*\d\.\d+ +30\b", table)
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "predictions.csv"), pd.read_csv(io.StringIO(predictions)), rtol=0.01
    )


def test_the_smallest_can(shell, keep, tmp_path):
    page = ROOT / "docs/functions.md"
    (tmp_path / "can.py").write_text(blocks(page, "python")[0])
    (tmp_path / "can.yaml").write_text(blocks(page, "yaml")[0])
    shell("bash", "-ec", blocks(page, "sh")[0])
    keep("can.png", (tmp_path / "runs/can/report/convergence.png").read_bytes())
    best = json.loads((tmp_path / "runs/can/metrics.json").read_text())["best_params"]
    assert best["height"] == pytest.approx(2 * best["radius"], rel=0.02)  # As calculus gives.

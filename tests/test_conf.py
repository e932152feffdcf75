"""The YAML files are printed as help, so their comments are part of the product."""

import re
from pathlib import Path

import pytest
import yaml

from swarm.tasks._segmentation import STANDARD_PSO

CONF = Path(__file__).parents[1] / "conf"
TASKS, ALGORITHMS = (sorted(CONF.glob(f"{group}/*.yaml")) for group in ("task", "algorithm"))
OWN_DATA = [CONF / f"data/{name}.yaml" for name in ("files", "images", "plate", "series")]


@pytest.mark.parametrize("path", TASKS + ALGORITHMS, ids=lambda path: path.stem)
def test_a_config_opens_with_one_line_on_what_it_is(path):
    first, second = path.read_text().splitlines()[:2]
    assert first.startswith("# ") and len(first) <= 75 and not second.startswith("#")


@pytest.mark.parametrize("path", TASKS + OWN_DATA, ids=lambda path: path.stem)
def test_every_setting_has_a_comment_beside_or_above_it(path):
    lines = path.read_text().splitlines()
    settings = [n for n, line in enumerate(lines) if re.match(r"\w+:", line)]
    assert len(settings) == len(yaml.safe_load(path.read_text()))
    bare = [lines[n] for n in settings if " # " not in lines[n] and lines[n - 1][:1] != "#"]
    assert bare == []


def test_the_segmentation_baseline_is_the_textbook_pso_but_for_its_size():
    """The library cannot read conf/, so it holds these constants too."""
    textbook = yaml.safe_load((CONF / "algorithm/pso_textbook.yaml").read_text())
    shared = textbook.keys() - {"defaults", "label", "particles"}
    assert shared == STANDARD_PSO.keys() - {"name", "label"}
    assert all(STANDARD_PSO[name] == textbook[name] for name in shared)

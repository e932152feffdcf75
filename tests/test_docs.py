import re

import pytest
from manual import ROOT, blocks

import swarm

MANUAL = [*sorted(ROOT.glob("docs/*.md")), ROOT / "reports/README.md", ROOT / "CHANGELOG.md"]
PAGES = [ROOT / "README.md", *MANUAL[:-1]]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_run_and_their_assertions_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {"__name__": __name__})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files(page):
    """The site has no page for a folder."""
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).is_file()] == []


def test_the_menu_lists_every_page_once():
    menu = (ROOT / "README.md").read_text(encoding="utf-8").partition("\n## Manual\n")[2]
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", menu, re.MULTILINE)
    assert sorted(ROOT / target for target in listed) == sorted(MANUAL)


def test_the_reference_lists_every_exported_name_once():
    reference = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^- `swarm\.(\w+)`", reference, re.MULTILINE)) == swarm.__all__


@pytest.mark.parametrize("task", sorted(path.stem for path in ROOT.glob("conf/task/*.yaml")))
def test_each_task_has_a_page_with_a_figure(task):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    (page,) = re.findall(rf"\]\((.*?)\) \| `task={task}`", readme)
    assert re.search(r"^!\[.+\]\(.+\.png\)", (ROOT / page).read_text(encoding="utf-8"), re.M)

"""The manual as a site: built strictly, and then read in a browser that is offline."""

import re
import sys
from urllib.parse import unquote, urlsplit

import pytest
from manual import ROOT

import swarm

pytestmark = pytest.mark.slow


def broken_addresses(site):
    """Every link, picture, script or style that is no file of the site, except web links."""
    for path in [*site.rglob("*.html"), *site.rglob("*.css")]:
        text = path.read_text(encoding="utf-8")
        text = re.sub(r'<a [^>]*href="https?://[^>]*>', "", text)
        for found in re.findall(r"""(?:href|src)="([^"]*)"|url\(["']?([^)"']+)""", text):
            address = urlsplit("".join(found))
            is_local = not address.netloc and (path.parent / unquote(address.path)).exists()
            if address.scheme != "data" and not is_local:
                yield path.name, address.geturl()


def test_the_site_is_whole_and_calls_out_to_nothing(shell, page, tmp_path):
    site = tmp_path / "site"
    shell(sys.executable, "-m", "sphinx", "-W", "-q", "-c", ROOT / "docs/site", ROOT, site)
    assert list(broken_addresses(site)) == []

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((site / "index.html").as_uri())
    page.locator(".sidebar-tree").get_by_role("link", name="API reference").click()
    page.wait_for_url("**/api.html")
    documented = page.eval_on_selector_all("dt[id]", "terms => terms.map(term => term.id)")
    assert {f"swarm.{name}" for name in swarm.__all__} <= set(documented)
    page.get_by_placeholder("Search").first.fill("in_flight")
    page.keyboard.press("Enter")
    page.locator("#search-results").get_by_role("link", name="conf/common.yaml").click()
    page.wait_for_url("**/common.html*")
    assert "budget: null" in page.locator("article").inner_text()
    assert [url for url in requests if not url.startswith(site.as_uri())] == []

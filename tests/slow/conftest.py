import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from processes import ENVIRONMENT, free_port, is_listening, started, wait_until

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def shell(tmp_path):
    """Run a command of this environment, which must succeed, and give all that it printed."""

    def run(*command, cwd=tmp_path, **variables):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=cwd,
            env=os.environ | ENVIRONMENT | variables,
            encoding="utf-8",
            errors="replace",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run


@pytest.fixture
def checkout(tmp_path, shell):
    """A copy of the project's files, in a repository of its own."""
    copy = tmp_path / "checkout"
    for name in shell("git", "ls-files", "-co", "--exclude-standard", cwd=CHECKOUT).splitlines():
        if (CHECKOUT / name).is_file() and name != "dvc.lock":
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    for step in (
        ["init"],
        ["config", "user.name", "test"],
        ["config", "user.email", "t@example.org"],
        ["add", "-A"],
        ["commit", "-m", "Copy"],
    ):
        shell("git", *step, cwd=copy)
    return copy


@pytest.fixture
def real_data():
    if "SWARM_DATA" not in os.environ:
        pytest.skip("SWARM_DATA is not set")
    return Path(os.environ["SWARM_DATA"]).resolve()


@pytest.fixture
def serving(tmp_path):
    """Start a command on a free loopback port, and stop it afterwards."""

    @contextmanager
    def serve(*command):
        log = tmp_path / f"server-{(port := free_port())}.log"
        with started(
            sys.executable, "-m", *command, "--port", port, cwd=tmp_path, log=log
        ) as server:
            wait_until(lambda: is_listening(port) or server.poll() is not None, seconds=120)
            assert server.poll() is None, log.read_text()
            yield port, log

    return serve


@pytest.fixture
def page():
    """A page in Chromium, which can reach no host but this one."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 2200, "height": 1000})
        page.set_default_timeout(120_000)
        page.context.route(re.compile(r"https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        yield page

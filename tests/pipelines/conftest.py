import json

import pytest
from samples import skip_drawing

from pipelines import cli


@pytest.fixture
def swarm_command(project, capsys, monkeypatch):
    """Run a command in this process; give its exit code, output and errors."""
    monkeypatch.setattr("sys.argv", ["swarm"])

    def run(*words):
        capsys.readouterr()
        try:
            cli.main([str(word) for word in words])
        except SystemExit as exit:
            return exit.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    return run


@pytest.fixture
def study(swarm_command, project, monkeypatch):
    """Run a study that must succeed, and give its metrics. Figures are not saved unless asked."""

    def run(*overrides, out="out", figures=False):
        with monkeypatch.context() as patch:
            if not figures:
                skip_drawing(patch)
            code, _, errors = swarm_command("run", *overrides, f"out={out}")
        assert code == 0, errors
        return json.loads((project / out / "metrics.json").read_text())

    return run

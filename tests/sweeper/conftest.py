import json
import runpy
import sys
import textwrap
from pathlib import Path

import pytest
import yaml

SCRIPT = """\
import json, os, sys
import hydra
from omegaconf import OmegaConf

@hydra.main(config_path="conf", config_name="config", version_base="1.3")
def main(cfg):
    with open(hydra.utils.to_absolute_path("calls"), "a") as calls:
        print(json.dumps(OmegaConf.to_container(cfg)), file=calls)
{body}

if __name__ == "__main__":
    main()
"""


class App:
    """A Hydra application in the current folder, which notes the config of each of its jobs."""

    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        self.write("conf/config.yaml", "x: 0\ny: 0\n")
        self.returns("return (cfg.x - 1) ** 2 + cfg.y")

    def write(self, name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text))

    def returns(self, body):
        Path("train.py").write_text(SCRIPT.format(body=textwrap.indent(body, "    ")))

    def words(self, *overrides, **settings):
        own = [f"hydra.sweeper.{k}={v}" for k, v in ({"tracking": "false"} | settings).items()]
        return ["train.py", "-m", "hydra/sweeper=swarm", *own, *overrides]

    def sweep(self, *overrides, **settings):
        """Run a sweep in this process, and give the configs of the jobs that it ran."""
        before = len(self.calls)
        quiet = ["hydra/hydra_logging=none", "hydra/job_logging=none"]
        self._monkeypatch.setattr(sys, "argv", self.words(*overrides, *quiet, **settings))
        try:
            runpy.run_path(str(Path("train.py").resolve()), run_name="__main__")
        finally:
            sys.modules.pop("helper", None)
        return self.calls[before:]

    @property
    def calls(self):
        lines = Path("calls").read_text().splitlines() if Path("calls").exists() else []
        return list(map(json.loads, lines))

    @property
    def results(self):
        files = Path().rglob("optimization_results.yaml")
        return yaml.safe_load(max(files, key=lambda file: file.stat().st_mtime_ns).read_text())


@pytest.fixture
def app(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delenv("HYDRA_FULL_ERROR", raising=False)
    return App(monkeypatch)

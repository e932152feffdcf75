import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def shell(tmp_path):
    """Run a command of this environment, which must succeed, and give all that it printed."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(*command, cwd=tmp_path, **variables):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=cwd,
            env=os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1"} | variables,
            text=True,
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
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        log = tmp_path / f"server-{port}.log"
        with log.open("w") as output:
            server = subprocess.Popen(
                [sys.executable, "-m", *command, "--port", str(port)],
                cwd=tmp_path,
                env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            for _ in range(240):
                assert server.poll() is None, log.read_text()
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            yield port, log
        finally:
            os.killpg(server.pid, 9)
            server.wait()

    return serve

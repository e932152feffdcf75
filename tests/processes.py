"""Starting, watching and stopping the processes of a test."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def started(*command, cwd, log=os.devnull, **variables):
    """A command in a process group of its own, which is killed afterwards."""
    with Path(log).open("w") as output:
        process = psutil.Popen(
            [str(word) for word in command],
            cwd=cwd,
            env=os.environ | ENVIRONMENT | variables,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            # A shell makes its background jobs ignore Ctrl-C, and their children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def dask_cluster(folder, workers=2):
    """The address of a real scheduler on loopback, and its workers, which no nanny revives."""
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:

        def start(*words):
            return stack.enter_context(started("dask", *words, *local, cwd=folder))

        def add_worker():
            return start("worker", address, "--nthreads", 1, "--no-nanny")

        start("scheduler", "--port", port)
        wait_until(lambda: is_listening(port))
        for _ in range(workers):
            add_worker()
        yield address, add_worker

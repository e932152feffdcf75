"""`swarm ui`: MLflow's own pages, served on loopback."""

import argparse
import os
import socket
import sys

from swarm.errors import InputError
from swarm.tracking import Tracking
from swarm.tracking.store import Store

_HOST = "127.0.0.1"


def main(arguments: argparse.Namespace) -> None:
    tracking = Tracking(arguments.tracking, arguments.experiment)
    store = Store.existing(tracking)
    page = f"/#/experiments/{store.experiment_id}/runs?workflowType=machine_learning"
    if tracking.address.startswith("http"):
        print(f"The runs are on your MLflow server: {tracking.shown.rstrip('/')}{page}")
        return
    try:
        socket.create_server((_HOST, arguments.port)).close()
    except (OSError, OverflowError):
        raise InputError(f"port {arguments.port} is not free; choose another with --port") from None
    print(f"Open http://{_HOST}:{arguments.port}{page} in a few seconds. Ctrl-C stops.", flush=True)
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", tracking.address]
    command += ["--host", _HOST, "--port", str(arguments.port), "--workers", "1"]
    command += ["--no-serve-artifacts", "--uvicorn-opts", "--log-level warning"]
    # Job workers, which only MLflow's GenAI features use, triple the start-up time.
    os.execve(sys.executable, command, os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"})

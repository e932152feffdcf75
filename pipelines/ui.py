"""`swarm ui`: MLflow's own pages, served on loopback."""

import argparse
import json
import os
import re
import socket
import sys

from swarm.errors import InputError
from swarm.tracking import Tracking
from swarm.tracking.store import KIND, Store, reaching

_HOST = "127.0.0.1"
_RUNS_SAMPLED = 100  # The latest runs, whose scores decide the columns.
_SCORE = re.compile(r"best_value|evaluations|failures|test\.\w+")


def main(arguments: argparse.Namespace) -> None:
    """Print links to the store's runs, and serve MLflow's UI unless it is a server's already.

    Raises:
        InputError: If there is no store, or the port is taken.
    """
    tracking = Tracking(arguments.tracking, arguments.experiment)
    store = Store(tracking, create=False)
    with reaching(tracking):
        pages = {kind: _view(store, kind) for kind in ("search", "study")}
    if tracking.address.startswith("http"):
        _print_links(tracking.shown.rstrip("/"), pages)
        return
    try:
        socket.create_server((_HOST, arguments.port)).close()
    except (OSError, OverflowError):
        raise InputError(f"port {arguments.port} is not free; choose another with --port") from None
    _print_links(f"http://{_HOST}:{arguments.port}", pages)
    print("They open in a few seconds. Ctrl-C stops.", flush=True)
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", tracking.address]
    command += ["--host", _HOST, "--port", str(arguments.port), "--workers", "1"]
    command += ["--no-serve-artifacts", "--uvicorn-opts", "--log-level warning"]
    # Job workers, which only MLflow's GenAI features use, triple the start-up time.
    os.execve(sys.executable, command, os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"})


def _view(store: Store, kind: str) -> str:
    """Save the columns that tell runs of this kind apart, and give the page that shows them."""
    latest = store.runs(kind=kind)[-_RUNS_SAMPLED:]
    scores = {name for run in latest for name in run.data.metrics if _SCORE.fullmatch(name)}
    params = ["algorithm", "seed", *(["case"] if kind == "search" else [])]
    columns = [f"params.`{name}`" for name in params] + ["tags.`swarm.title`"]
    columns += [f"metrics.`{name}`" for name in sorted(scores)]
    view = {
        "searchFilter": f"tags.`{KIND}` = '{kind}'",
        "selectedColumns": columns,
        "columnOrder": columns,
        "runsHiddenMode": "FIRST_20_RUNS",
    }
    key = f"mlflow.sharedViewState.{kind}"
    store.client.set_experiment_tag(store.experiment_id, key, json.dumps(view))
    runs = f"/#/experiments/{store.experiment_id}/runs"
    return f"{runs}?workflowType=machine_learning&viewStateShareKey={kind}"


def _print_links(server: str, pages: dict[str, str]) -> None:
    print(f"Searches:    {server}{pages['search']}\nTest scores: {server}{pages['study']}")

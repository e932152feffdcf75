"""The cost of tracking: of one evaluation against Optuna's callback, and of whole studies.

python -m benchmarks.tracking                          the evaluation
python -m benchmarks.tracking local task=qpcr          a study of swarm run, on a new local store
python -m benchmarks.tracking server task=qpcr         the same, on a new server on this machine
"""

import functools
import os
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext, suppress
from pathlib import Path

import psutil

import swarm
from swarm.tracking import keep_mlflow_offline

from .measure import command_cost, median_seconds, seconds, show

EVALUATIONS = 200
NAMES = [f"x{index}" for index in range(7)]


def ours(seed: int, tracking: Path | None, budget: int = EVALUATIONS) -> None:
    space = dict.fromkeys(NAMES, swarm.Float(-5, 5))
    swarm.minimize(lambda p: sum(p.values()), space, "pso", budget, seed, tracking=tracking)


def peer(seed: int, tracking: Path | None) -> None:
    import optuna
    from optuna_integration import MLflowCallback

    optuna.logging.set_verbosity("ERROR")
    callbacks = [MLflowCallback(f"sqlite:///{tracking}")] if tracking else []
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    study.optimize(
        lambda trial: sum(trial.suggest_float(name, -5, 5) for name in NAMES),
        EVALUATIONS,
        callbacks=callbacks,
    )


@contextmanager
def server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--port", str(port)]
    command += ["--host", "127.0.0.1", "--backend-store-uri", "sqlite:///server.db"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    process = psutil.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        for member in [*process.children(recursive=True), process]:
            member.kill()


def study(uri: str, settings: list[str]) -> None:
    """Time all that a study does for MLflow: what it waits for, and its threads' CPU time."""
    spent: Counter[str] = Counter()

    def clocked(owner: object, name: str, account: str) -> None:
        plain = getattr(owner, name)

        @functools.wraps(plain)
        def timed(*arguments, **options):
            before, started = spent[account], time.perf_counter()
            try:
                return plain(*arguments, **options)
            finally:  # One such call may be within another.
                spent[account] = before + time.perf_counter() - started

        setattr(owner, name, timed)

    started = time.perf_counter()
    from pipelines import run, stages  # noqa: F401

    loading = time.perf_counter()
    from pipelines import publishing
    from swarm.tracking import Tracking, backlog, evaluations, searches, store

    spent["opening"] = time.perf_counter() - loading
    clocked(store, "require_writable", "opening")
    for hook in "on_start", "on_generation", "on_end":
        clocked(searches.Recorder, hook, "writing")
    clocked(publishing, "put_on_record", "writing")
    clocked(backlog.Backlog, "finish", "writing")
    plain_send, sending = evaluations.EvaluationRuns._send, []

    def send(*arguments) -> None:
        before = time.thread_time()
        plain_send(*arguments)
        sending.append(time.thread_time() - before)

    evaluations.EvaluationRuns._send = send
    run.run_study(*settings, f"tracking.uri={uri}")
    whole, writing = time.perf_counter() - started, spent["writing"] + sum(sending)
    tracked = store.Store(Tracking(uri)).finished("search")
    wanted = sum(min(r.data.metrics["evaluations"], Tracking.evaluation_runs) for r in tracked)
    written = store.Store(Tracking(uri, "swarm evaluations")).runs()
    show(f"the study, with {len(tracked)} searches", whole, "s")
    show("loading MLflow and opening the store", spent["opening"], "s")
    show("writing", writing, "s")
    show("tracking in all", 100 * (spent["opening"] + writing) / whole, "%", "under 10")
    show(f"evaluations with a run, of {wanted:.0f}", len(written))


def one_evaluation() -> None:
    warnings.simplefilter("ignore", FutureWarning)
    python = [sys.executable, "-c", "import swarm"]
    show("import swarm", median_seconds(lambda _: command_cost(python)), "s", "under 0.5")
    show(
        "swarm --help",
        median_seconds(lambda _: command_cost(["swarm", "--help"])),
        "s",
        "under 0.5",
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        store = Path(folder)
        show(
            "first search: loading MLflow, creating a store", seconds(ours, 0, store / "a.db"), "s"
        )

        def added(search, database: str, **options: int) -> float:
            tracked = median_seconds(lambda seed: search(seed, store / database, **options))
            bare = median_seconds(lambda seed: search(seed, None, **options))
            return 1000 * (tracked - bare) / options.get("budget", EVALUATIONS)

        own, theirs = added(ours, "a.db"), added(peer, "b.db")
        show(f"an evaluation, of {EVALUATIONS}", own, "ms", "under 2")
        show("an evaluation, of 20,000", added(ours, "a.db", budget=20_000), "ms")
        show("an evaluation under Optuna's callback", theirs, "ms")
        show("Optuna's over ours", theirs / own, target="25 or more")


def main() -> None:
    keep_mlflow_offline()
    if not sys.argv[1:]:
        return one_evaluation()
    where, *settings = sys.argv[1:]
    store = server() if where == "server" else nullcontext(".")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), store as uri:
        return study(uri, settings)


if __name__ == "__main__":
    main()

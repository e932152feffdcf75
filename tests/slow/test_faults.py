"""Each fault ends with the evaluations and the result of an undisturbed run.

SWARM_KILLS=100 makes that many random kills in place of a few.
"""

import contextlib
import itertools
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import pandas as pd
import psutil
import pytest
from pandas.testing import assert_frame_equal
from processes import ENVIRONMENT, free_port, is_listening, is_running, started, wait_until

import swarm
from swarm.formats import mark_as_output
from swarm.plugins import plugin_names
from swarm.search.journal import Journal
from swarm.testing.contract import repeatable
from swarm.tracking import Tracking
from swarm.tracking.searches import load_search
from swarm.tracking.store import Store

pytestmark = pytest.mark.slow
BUDGET, KILLS_A_RUN = 40, 2
CHECKS = 2  # The stored points that a resumed search scores again.
STUDY = ["task=function", "task.problem=bowl.yaml", "baselines=[]", "repeats=1", "workers=2"]
RUN = ["swarm", "run", *STUDY, "out=out"]


def make_problem(folder):
    folder.mkdir(exist_ok=True)
    (folder / "bowl.py").write_text(
        "import os, time\n"
        "def bowl(p):\n"
        "    with open('calls', 'a') as log: print(p['x'], p['y'], file=log)\n"
        "    time.sleep(0.1)\n"
        "    while os.path.exists('hold'): time.sleep(0.1)\n"
        "    return (p['x'] - 1) ** 2 + (p['y'] + 2) ** 2\n"
    )
    axis = "{type: float, low: -5, high: 5}"
    problem = f"objective: bowl.py:bowl\nbudget: {BUDGET}\nspace: {{x: {axis}, y: {axis}}}\n"
    (folder / "bowl.yaml").write_text(problem)
    return folder


@pytest.fixture(autouse=True)
def problem(tmp_path):
    make_problem(tmp_path)


def calls(folder):
    path = folder / "calls"
    return path.read_text().splitlines() if path.exists() else []


def journalled(folder):
    records = (r for path in folder.glob("**/*.jsonl") for r in swarm.read_journal(path))
    return [" ".join(map(str, record["codes"])) for record in records if "codes" in record]


def assert_undisturbed(out, store, algorithm="auto", seed=0, studies=1):
    space = dict.fromkeys("xy", swarm.Float(-5, 5))
    calm = swarm.minimize(
        lambda p: (p["x"] - 1) ** 2 + (p["y"] + 2) ** 2, space, algorithm, BUDGET, seed
    )
    table = pd.read_parquet(out / "evaluations.parquet")
    history = table.drop(columns="search").set_index("evaluation")
    assert_frame_equal(repeatable(history), repeatable(calm.history))
    assert json.loads((out / "metrics.json").read_text())["best_params"] == calm.best_params
    store = Store(Tracking(store))
    assert len(store.runs()) == 2 * len(store.finished("study")) == 2 * studies
    (run,) = (run for run in store.finished("search") if run.data.params["seed"] == str(seed))
    steps = store.client.get_metric_history(run.info.run_id, "value")
    assert sorted((step.step, step.value) for step in steps) == list(history["value"].items())
    assert_frame_equal(load_search(store, run)[1], table)


def disturb(command, folder, rng, how):
    """Stop the command at a random moment, and say whether it was still running."""
    done, earlier = set(journalled(folder)), len(calls(folder))
    with started(*command, cwd=folder) as process:
        # Half the moments lie before the first evaluation or the last, and half after.
        wanted = earlier + rng.choice([0, rng.randint(1, BUDGET), BUDGET])
        wanted = min(wanted, earlier + BUDGET - len(done))
        wait_until(lambda: len(calls(folder)) >= wanted or process.poll() is not None)
        time.sleep(rng.uniform(0, 0.2 if earlier < wanted < earlier + BUDGET - len(done) else 3))
        with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
            family = [process, *process.children(recursive=True)]
            how(process)
            process.wait(60)
            wait_until(lambda: not any(is_running(member.pid) for member in family), seconds=10)
    assert len(done.intersection(calls(folder)[earlier:])) <= CHECKS
    return process.returncode != 0


def finish(shell, command, folder):
    done, earlier = set(journalled(folder)), len(calls(folder))
    shell(*command, cwd=folder)
    made = calls(folder)[earlier:]
    assert len([call for call in made if call not in done]) == BUDGET - len(done)
    assert len(done.intersection(made)) <= CHECKS
    assert len(journalled(folder)) == BUDGET


def kill(process):
    process.kill()


def kill_group(process):
    os.killpg(process.pid, signal.SIGKILL)


def ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


def cut_journal(folder):
    (path,) = folder.glob("**/*.jsonl")
    os.truncate(path, path.stat().st_size - 20)


def test_random_kills(shell, tmp_path):
    rng, kills = random.Random(0), 0
    for turn, algorithm in enumerate(itertools.cycle(plugin_names("algorithm"))):
        folder, command = make_problem(tmp_path / str(turn)), [*RUN, f"algorithm={algorithm}"]
        kills += sum(disturb(command, folder, rng, kill) for _ in range(KILLS_A_RUN))
        finish(shell, command, folder)
        assert_undisturbed(folder / "out", folder, algorithm)
        if kills >= int(os.environ.get("SWARM_KILLS", 4)):
            break
    print(f"{kills} kills in {turn + 1} runs")


@pytest.mark.parametrize("through", ["swarm", "dvc"])
def test_ctrl_c_then_a_kill_then_a_cut_journal(shell, tmp_path, through):
    command, out = RUN, tmp_path / "out"
    if through == "dvc":
        shell("swarm", "init", ".", *STUDY)
        command, out = ["dvc", "repro"], tmp_path / "runs/dvc/study"
    for how, least in (ctrl_c, 5), (kill_group, 15):
        with started(*command, cwd=tmp_path, log=tmp_path / "log") as process:
            wait_until(lambda least=least: len(journalled(tmp_path)) >= least)
            how(process)
            assert process.wait(60) != 0
        assert "Traceback" not in (tmp_path / "log").read_text()
    cut_journal(tmp_path)
    disturb(command, tmp_path, random.Random(through), kill_group)
    finish(shell, command, tmp_path)
    assert_undisturbed(out, tmp_path)


def test_a_disk_that_fills_up(shell, tmp_path):
    """A limit on the size of files stands in for it: first the store hits it, then the journal."""
    for most_bytes in 100_000, None:
        if not most_bytes:
            Store(Tracking(tmp_path))
            filled = 8_000_000  # More than any of the store's files will hold.
            most_bytes = filled + 6_000
            mark_as_output(tmp_path / "out")
            (tmp_path / "out/run.json").touch()
            with Journal(tmp_path / "out/journal.jsonl") as journal:
                journal.add({"record": "search", "search": "", "budget": 1, "name": " " * filled})
        done = subprocess.run(
            RUN,
            cwd=tmp_path,
            env=os.environ | ENVIRONMENT,
            preexec_fn=lambda most=most_bytes: resource.setrlimit(
                resource.RLIMIT_FSIZE, (most,) * 2
            ),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
        assert done.stderr.splitlines()[-1].startswith("error: ")
    assert 0 < len(journalled(tmp_path)) < BUDGET
    finish(shell, RUN, tmp_path)
    assert_undisturbed(tmp_path / "out", tmp_path)


def test_a_server_that_is_down_for_a_while(tmp_path):
    port, log = free_port(), tmp_path / "log"
    uri = f"http://127.0.0.1:{port}"
    server = ["mlflow", "server", "--backend-store-uri", "sqlite:///server.db", "--workers", "1"]
    server += ["--host", "127.0.0.1", "--port", port]
    (tmp_path / "hold").touch()
    with contextlib.ExitStack() as stack:
        with started(*server, cwd=tmp_path):
            wait_until(lambda: is_listening(port), seconds=120)
            run = stack.enter_context(started(*RUN, cwd=tmp_path, log=log, MLFLOW_TRACKING_URI=uri))
            wait_until(lambda: calls(tmp_path))
        (tmp_path / "hold").unlink()
        wait_until(lambda: "Waiting up to" in log.read_text())
        assert (tmp_path / "out/report.html").exists()
        stack.enter_context(started(*server, cwd=tmp_path))
        assert run.wait(120) == 0, log.read_text()
        assert len(calls(tmp_path)) == BUDGET
        assert_undisturbed(tmp_path / "out", uri)


def test_a_store_deleted_in_mid_run_and_a_project_moved(shell, tmp_path):
    folder, moved = make_problem(tmp_path / "project"), tmp_path / "项目 moved"
    with started(*RUN, cwd=folder) as process:
        wait_until(lambda: len(journalled(folder)) > 5)
        (folder / "mlflow.db").unlink()
        shutil.rmtree(folder / "mlartifacts")
        assert process.wait(120) == 0
    folder.rename(moved)
    shell("swarm", "report", cwd=moved)
    finish(shell, RUN, moved)
    assert_undisturbed(moved / "out", moved)
    assert not folder.exists()


def test_four_runs_start_at_once_on_an_empty_store(tmp_path):
    with contextlib.ExitStack() as stack:
        runs = [
            stack.enter_context(started(*RUN, f"seed={seed}", f"out={seed}", cwd=tmp_path))
            for seed in range(4)
        ]
        assert [run.wait(240) for run in runs] == [0] * 4
    for seed in range(4):
        assert_undisturbed(tmp_path / str(seed), tmp_path, seed=seed, studies=4)


def test_a_parallel_sweep_dies_with_its_parent_and_resumes_into_one_store(shell, tmp_path):
    sweep = ["swarm", "run", "-m", *STUDY, "seed=0,1", "hydra.launcher.n_jobs=2"]
    (tmp_path / "hold").touch()
    with started(*sweep, cwd=tmp_path) as process:
        wait_until(lambda: len(calls(tmp_path)) == 4)  # Two jobs at once, with two workers each.
        family = process.children(recursive=True)
        process.kill()
        wait_until(lambda: not any(is_running(member.pid) for member in family), seconds=20)
    (tmp_path / "hold").unlink()
    shell(*sweep)
    for seed in 0, 1:
        (out,) = tmp_path.glob(f"runs/*-seed-{seed}-*")
        assert_undisturbed(out, tmp_path, seed=seed, studies=2)

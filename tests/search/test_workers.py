"""What holds wherever evaluations run. The slow tier repeats it on a real Dask cluster."""

import errno
import os
import sys
import threading
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal
from processes import dask_cluster, is_running, started, wait_until

import swarm
from swarm.testing.contract import repeatable

LINE = {"x": swarm.Float(-5, 5)}


@pytest.fixture(scope="module", params=["local", pytest.param("dask", marks=pytest.mark.slow)])
def workers(request, tmp_path_factory):
    if request.param == "local":
        yield 2
        return
    from distributed import Client

    with dask_cluster(tmp_path_factory.mktemp("dask")) as (address, _):
        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address


def test_data_goes_to_each_worker_once(workers, tmp_path):
    def arrive(log):
        with Path(log).open("a") as file:
            file.write(f"{os.getpid()}\n")

    class Data:
        def __reduce__(self):
            return arrive, (str(tmp_path / "arrivals"),)

    def objective(p, data=Data()):  # noqa: B008
        return swarm.Score(p["x"] ** 2, notes={"pid": os.getpid()})

    used = swarm.minimize(objective, LINE, "pso", 200, workers=workers).history["pid"]
    arrivals = (tmp_path / "arrivals").read_text().split()
    assert sorted(map(int, arrivals)) == sorted(set(used)) and len(arrivals) <= 2
    assert os.getpid() not in set(used)
    wait_until(lambda: not any(map(is_running, used.unique().tolist())))


def test_a_worker_that_dies_changes_nothing(workers, tmp_path):
    def dies_once(p):
        if p["x"] > 0 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), 9)
        return p["x"] ** 2

    disturbed = swarm.minimize(dies_once, LINE, "cuckoo", 30, workers=workers)
    assert (tmp_path / "died").exists()
    calm = swarm.minimize(dies_once, LINE, "cuckoo", 30)
    assert_frame_equal(repeatable(disturbed.history), repeatable(calm.history))


def test_crashes_and_hangs_are_failures_like_any_other(workers):
    def wild(p):
        import ctypes

        if p["n"] == 1:
            os.kill(os.getpid(), 11)
        if p["n"] == 2:
            ctypes.PyDLL(None).sleep(600)  # It holds the interpreter's lock.
        return p["n"]

    def tame(p):
        return p["n"] if p["n"] > 2 else 1 / 0

    space = {"n": swarm.Int(1, 8)}
    history = swarm.minimize(wild, space, "pso", 8, workers=workers, timeout=2).history
    reasons = history.set_index("n").pop("reason")
    assert reasons[1] == "its process died 3 times (segmentation fault)"
    assert reasons[2] == "timed out after 2 s"
    calm = swarm.minimize(tame, space, "pso", 8).history
    assert_frame_equal(*(repeatable(h).drop(columns="reason") for h in (history, calm)))


def test_in_a_bundle_of_quick_calls_only_the_culprit_fails(workers):
    def quick(p):
        import time

        time.sleep(0.06 * (p["n"] == slow))
        return os._exit(3) if p["n"] == fatal else p["n"]

    space = {"n": swarm.Int(1, 300)}
    order = swarm.minimize(lambda p: 0, space, "grid", 300).history["n"]
    slow, fatal = order[[200, 250]]
    history = swarm.minimize(quick, space, "grid", 300, workers=workers).history
    assert history["value"].equals(order.where(order != fatal).rename("value"))
    assert history["reason"][250] == "its process died 3 times (exit code 3)"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere only the workers themselves end")
def test_nothing_outlives_a_killed_parent(workers, tmp_path):
    (tmp_path / "search.py").write_text(
        "import ctypes, os, subprocess, swarm\n"
        "def objective(p):\n"
        "    for pid in os.getpid(), subprocess.Popen(['sleep', '600']).pid:\n"
        "        open(f'{pid}.pid', 'w').close()\n"
        "    ctypes.PyDLL(None).sleep(600)\n"
        f"swarm.minimize(objective, {{'x': swarm.Float(0, 1)}}, workers={workers!r})\n"
    )
    with started(sys.executable, "search.py", cwd=tmp_path) as parent:
        wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 4)
        pids = [int(path.stem) for path in tmp_path.glob("*.pid")]
        pids += [child.pid for child in parent.children(recursive=True)]
        parent.kill()
        wait_until(lambda: not any(map(is_running, pids)), seconds=30)


def test_a_full_disk_is_not_held_against_a_candidate(workers, tmp_path):
    def saves(p):
        if p["x"] > 2 and (tmp_path / "full").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        return p["x"] ** 2

    (tmp_path / "full").touch()
    with pytest.raises(OSError, match="No space"):
        swarm.minimize(saves, LINE, budget=20, workers=workers, journal=tmp_path / "j")
    (tmp_path / "full").unlink()
    resumed = swarm.minimize(saves, LINE, budget=20, journal=tmp_path / "j")
    assert set(resumed.history["status"]) == {"ok"}


def test_a_timeout_works_with_one_worker_and_for_a_whole_generation():
    def hangs_at_first(p):
        if len(p["x"]) == 4:
            threading.Event().wait()
        return p["x"] ** 2

    search = {"algorithm": swarm.Random(batch=4), "budget": 6, "vectorized": True}
    history = swarm.minimize(hangs_at_first, LINE, **search, timeout=0.5).history
    assert list(history["status"]) == ["failed"] * 4 + ["ok"] * 2


def test_a_slow_evaluation_holds_up_no_other_squad(tmp_path):
    def waits_for_the_rest(p):
        import time

        (tmp_path / str(p["x"])).touch()
        while p["x"] == 5 and len(list(tmp_path.iterdir())) < 16:
            time.sleep(0.01)
        return p["x"]

    options = {"in_flight": 16, "workers": 2, "timeout": 30, "start": [{"x": 5}]}
    history = swarm.minimize(waits_for_the_rest, LINE, "random", 16, **options).history
    assert list(history["generation"]) == sorted([0, 1, 2, 3] * 4)
    assert set(history["status"]) == {"ok"}


def test_an_objective_that_a_worker_cannot_load_is_no_failed_candidate():
    class Unloadable:
        def __reduce__(self):
            return __import__, ("no_such_module",)

    with pytest.raises(swarm.SearchError, match=r"cannot load the objective.*no_such_module"):
        swarm.minimize(lambda p, data=Unloadable(): 0, LINE, workers=2)  # noqa: B008

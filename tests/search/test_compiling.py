import subprocess
import sys

import pytest

import swarm
from swarm.compiling import kernel


@pytest.mark.parametrize("algorithm", ["pso", "cuckoo"])
def test_a_search_is_the_same_whether_its_loops_are_interpreted_or_compiled(algorithm, monkeypatch):
    space = {"rate": swarm.Float(1e-3, 1, log=True), "n": swarm.Int(0, 3, size=2)}
    histories = []
    for most in 0, float("inf"):
        monkeypatch.setattr("swarm.compiling._MOST_INTERPRETED_VALUES", most)
        result = swarm.minimize(lambda p: p["rate"] + sum(p["n"]), space, algorithm, 200)
        histories.append(result.history.drop(columns="seconds"))
    assert histories[0].equals(histories[1])


@pytest.mark.slow
def test_a_small_search_does_not_wait_for_numba():
    search = "swarm.minimize(lambda p: p['x'], {'x': swarm.Float(1, 9, log=True)}, budget=30)"
    program = f"import sys, swarm; {search}; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_kernel_runs_where_no_cache_can_be_written():
    """To numba, a function without a file is as one in a read-only install with no home."""
    scope = {}
    exec("def double(x): return 2 * x", scope)
    assert kernel()(scope["double"])(2) == 4

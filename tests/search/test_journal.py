import json
import subprocess
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression

import swarm
from swarm.fingerprint import fingerprint
from swarm.search.journal import Journal
from swarm.testing.contract import repeatable

LINE = {"x": swarm.Float(-5, 5)}


def shifted(data):
    return lambda p: float((p["x"] - data.mean()) ** 2)


def test_a_journal_cut_at_any_byte_of_a_record_resumes(tmp_path):
    path, objective = tmp_path / "j", shifted(np.ones(3))
    whole = swarm.minimize(objective, LINE, budget=20, journal=path)
    content = path.read_bytes()
    for cut in [1, 30, 60, *range(content.index(b"\n"), len(content), 193)]:
        path.write_bytes(content[:cut])
        resumed = swarm.minimize(objective, LINE, budget=20, journal=path)
        assert_frame_equal(repeatable(resumed.history), repeatable(whole.history))
        assert sum(r.get("record") == "evaluation" for r in swarm.read_journal(path)) == 20


@pytest.mark.parametrize(
    "change",
    [
        {"objective": shifted(np.array([3.0]))},
        {"objective": lambda p: abs(p["x"])},
        {"space": {"x": swarm.Float(-5, 6)}},
        {"seed": 1},
        {"algorithm": swarm.PSO(social=1.0)},
    ],
)
def test_a_changed_search_never_resumes_an_old_one(tmp_path, change):
    old = {"objective": shifted(np.array([1.0])), "space": LINE, "algorithm": "pso", "budget": 20}
    swarm.minimize(**old, journal=tmp_path / "j")
    changed = swarm.minimize(**old | change, journal=tmp_path / "j")
    assert_frame_equal(
        repeatable(changed.history), repeatable(swarm.minimize(**old | change).history)
    )
    assert sum(r.get("record") == "evaluation" for r in swarm.read_journal(tmp_path / "j")) == 40


def test_a_search_resumes_in_another_process_after_sigkill(tmp_path):
    script = tmp_path / "search.py"
    script.write_text(
        "import os, swarm\n"
        "def objective(p):\n"
        "    with open('calls', 'a') as log:\n"
        "        if log.tell() == int(os.environ['DIE_AT']): os.kill(os.getpid(), 9)\n"
        "        log.write('.')\n"
        "    return (p['x'] - 1) ** 2 + (p['k'] in {'a', 'b'})\n"
        "space = {'x': swarm.Float(-5, 5), 'k': swarm.Choice(['a', 'b', 'c'])}\n"
        "print(swarm.minimize(objective, space, budget=40, journal=os.environ['J']).best_value)\n"
    )

    def run(die_at, journal):
        environment = {"DIE_AT": str(die_at), "J": journal, "PYTHONPATH": str(Path.cwd())}
        return subprocess.run(
            [sys.executable, script], cwd=tmp_path, env=environment, capture_output=True
        )

    assert run(17, "j").returncode == -9
    resumed = run(-1, "j")
    assert (tmp_path / "calls").stat().st_size == 40 + 2  # Two stored points were scored again.
    assert resumed.stdout == run(-1, "fresh").stdout != b""


@pytest.mark.parametrize("content", [b"my notes", b"a,b\n1,2\n", b'{"a": 1}\n'])
def test_a_file_that_is_no_journal_is_left_alone(tmp_path, content):
    (tmp_path / "j").write_bytes(content)
    with pytest.raises(swarm.InputError, match="not a swarmtune journal"):
        swarm.minimize(lambda p: p["x"], LINE, journal=tmp_path / "j")
    assert (tmp_path / "j").read_bytes() == content


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "j").write_text(json.dumps({"format": "swarmtune-journal", "version": 99}) + "\n")
    with pytest.raises(swarm.InputError, match="upgrade"):
        swarm.minimize(lambda p: p["x"], LINE, journal=tmp_path / "j")


def test_there_is_one_writer(tmp_path):
    with Journal(tmp_path / "j"), pytest.raises(swarm.InputError, match="another search"):
        swarm.minimize(lambda p: p["x"], LINE, journal=tmp_path / "j")


def test_fingerprints_follow_objects_and_modules(tmp_path):
    class Model:
        def __init__(self, centre):
            self.centre = centre

    def module(centre):
        (tmp_path / "physics.py").write_text(f"centre = {centre}")
        physics = ModuleType("physics")
        physics.__file__ = str(tmp_path / "physics.py")
        return physics

    def fitted(centre):
        return LinearRegression().fit([[0], [1]], [0, centre])

    def as_option(thing):
        return fingerprint({"option": thing})

    for make in Model, lambda centre: SimpleNamespace(centre=centre), module, fitted:
        assert as_option(make(1)) == as_option(make(1)) != as_option(make(2))

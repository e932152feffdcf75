"""A resumed search is never stale, and repeats no more than its two checks."""

import functools
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.tree import DecisionTreeRegressor

import swarm
from swarm.fingerprint import source_digest
from swarm.plugins import load_module, load_reference
from swarm.testing.contract import repeatable

LINE = {"x": swarm.Float(-5, 5)}


@pytest.fixture
def search(tmp_path):
    def run(objective, space=LINE, **options):
        options = {"algorithm": "pso", "budget": 60, "journal": tmp_path / "j"} | options
        return swarm.minimize(objective, space, **options)

    return run


def evaluations_in(path):
    return [record for record in swarm.read_journal(path) if "codes" in record]


def in_a_dict(_):
    settings = {}

    def objective(p):
        scores = []
        scores.append((p["x"] - settings["centre"]) ** 2)
        return scores[0]

    return objective, lambda centre: settings.update(centre=centre)


def in_a_file(folder):
    path = folder / "centre"
    return lambda p: (p["x"] - float(path.read_text())) ** 2, lambda c: path.write_text(str(c))


def in_a_class(_):
    class Objective:
        def __call__(self, p):
            return (p["x"] - self.centre) ** 2

    return Objective(), lambda centre: setattr(Objective, "centre", centre)


def in_an_index(_):
    centres = pd.Series([1.0, -3.0])

    def change(centre):
        centres.index = ["a", "b"] if centre == 1 else ["b", "a"]

    return lambda p: (p["x"] - centres["a"]) ** 2, change


def in_a_model(_):
    model, x = DecisionTreeRegressor(), np.linspace(-5, 5, 201)[:, None]
    return lambda p: model.predict([[p["x"]]])[0], lambda c: model.fit(x, (x[:, 0] - c) ** 2)


def behind_a_large_offset(_):
    state = SimpleNamespace()
    return lambda p: 1e9 + (p["x"] - state.centre) ** 2, lambda c: setattr(state, "centre", c)


@pytest.mark.parametrize(
    "make", [in_a_dict, in_a_file, in_a_class, in_an_index, in_a_model, behind_a_large_offset]
)
def test_a_change_that_no_source_shows_gives_the_new_optimum(make, search, tmp_path, caplog):
    objective, move_optimum = make(tmp_path)
    for centre in 1, -3:
        move_optimum(centre)
        assert search(objective).best_params["x"] == pytest.approx(centre, abs=0.2)
    assert "starting afresh" in caplog.text
    assert len(evaluations_in(tmp_path / "j")) == 120


def test_a_change_away_from_the_best_point_is_seen(search):
    cost = {"a": 0, "b": 100}
    space = LINE | {"kind": swarm.Choice(["a", "b"])}
    for cost["b"], best in (100, "a"), (-100, "b"):
        assert search(lambda p: p["x"] ** 2 + cost[p["kind"]], space).best_params["kind"] == best


@pytest.mark.parametrize("vectorized", [False, True])
def test_an_unchanged_objective_is_called_twice_and_the_console_says_so(search, vectorized, caplog):
    seen, count = [], 0

    def objective(p):
        nonlocal count
        count += np.size(p["x"])
        seen.append(p)
        return p["x"] ** 2

    first, again = (search(objective, vectorized=vectorized) for _ in range(2))
    assert count == 62 and "60 evaluations replayed" in caplog.text
    assert_frame_equal(first.history, again.history)
    search(objective, vectorized=vectorized, key="mine")
    search(objective, vectorized=vectorized, key="mine")
    assert count == 122


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("sigma", [1e-6, 0.1])
def test_noise_is_no_change_but_hides_none(search, tmp_path, noisy, sigma):
    resumed = moved = 0
    for seed in range(10):
        state = SimpleNamespace(rng=np.random.default_rng(seed), centre=1)

        def objective(p, state=state):
            return (p["x"] - state.centre) ** 2 + sigma * state.rng.normal()

        options = {"journal": tmp_path / str(seed), "seed": seed, "noisy": noisy}
        search(objective, **options)
        resumed += search(objective, **options).origin.replayed == 60
        state.centre = -3
        moved += search(objective, **options).origin.replayed == 0
    assert resumed >= 9 and moved == 10


def test_seeded_noise_is_checked_exactly(search):
    state = SimpleNamespace(shift=0)

    def objective(p, rng):
        return p["x"] ** 2 + rng.normal() + state.shift

    noisy = swarm.Noise(seeded=True)
    assert [search(objective, noisy=noisy).origin.replayed for _ in range(2)] == [0, 60]
    state.shift = 0.01
    assert search(objective, noisy=noisy).origin.replayed == 0


def test_changed_data_is_seen_through_noise(search):
    rng, data = np.random.default_rng(0), np.zeros(5)
    for data[0] in 0, 0.001:
        assert search(lambda p: abs(p["x"] - data.mean()) + rng.normal()).origin.replayed == 0


def test_objectives_made_in_a_loop_share_a_journal(search):
    def distance(p, centre):
        return abs(p["x"] - centre)

    results = [search(functools.partial(distance, centre=c)) for c in (1, -3, 1, -3)]
    assert [result.origin.replayed for result in results] == [0, 0, 60, 60]
    assert [round(result.best_params["x"]) for result in results] == [1, -3, 1, -3]
    assert results[0].origin.objective_key != results[1].origin.objective_key


SCRIPT = """\
import functools
LIMIT = 4
@functools.cache
def helper(x):
    return 2 * x
class Model:
    def loss(self, x):
        return 3 * helper(x)
def objective(p):
    import neighbour
    return Model().loss(min(p["x"], LIMIT))
inline, BUDGET = lambda p: 5 * p["x"], 100
"""


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("2 * x", "7 * x", {"objective"}),
        ("3 * helper", "7 * helper", {"objective"}),
        ("LIMIT = 4", "LIMIT = 7", {"objective"}),
        ("5 * p", "7 * p", {"inline"}),
        ("100", "2000", set()),
        ("\n", "\r\n", set()),
    ],
)
def test_source_text_follows_what_an_objective_names(tmp_path, old, new, changed):
    def digests(folder, text):
        folder.mkdir()
        (folder / "script.py").write_bytes(text.encode())
        names = "objective", "inline"
        return {name: source_digest(load_reference(f"script.py:{name}", folder)) for name in names}

    before, after = (
        digests(tmp_path / "a", SCRIPT),
        digests(tmp_path / "b", SCRIPT.replace(old, new)),
    )
    assert {name for name in before if before[name] != after[name]} == changed


def test_a_file_is_known_with_the_neighbours_that_it_imports_while_running(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    digests = set()
    for text in "a = 1", "a = 2":
        (tmp_path / "neighbour.py").write_text(text)
        digests.add(source_digest(load_module("script.py:objective", tmp_path)))
    assert len(digests) == 2


class Flaky:
    """It fails above `x = 2` while `error` is set."""

    def __init__(self, error, interrupt_at=None):
        self.state = SimpleNamespace(error=error, interrupt_at=interrupt_at, seen=[])

    def __call__(self, p):
        if len(self.state.seen) == self.state.interrupt_at:
            raise KeyboardInterrupt
        self.state.seen.append(p["x"])
        if self.state.error and p["x"] > 2:
            raise self.state.error
        return (p["x"] - 3) ** 2


def wrapped(cause):
    error = RuntimeError("the query failed")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    "error", [FileNotFoundError(), ModuleNotFoundError(), wrapped(ConnectionResetError())]
)
def test_a_finished_search_tries_again_what_may_have_passed(search, error):
    broken = search(Flaky(error), key="k")
    assert broken.best_params["x"] <= 2
    again = search(Flaky(error), key="k")
    assert again.origin.identity == broken.origin.identity
    mended = search(objective := Flaky(None), key="k")
    assert_frame_equal(
        repeatable(mended.history), repeatable(search(Flaky(None), journal=None).history)
    )
    assert not set(objective.state.seen) & set(broken.history.query("status == 'ok'")["x"])
    assert mended.origin.identity != broken.origin.identity
    assert search(Flaky(None), key="k").origin.identity == mended.origin.identity


def test_a_lasting_failure_is_not_tried_again_unless_nothing_succeeded(search):
    search(Flaky(ValueError()), key="k")
    assert search(Flaky(None), key="k").origin.replayed == 60
    above = {"x": swarm.Float(2.5, 5)}
    with pytest.raises(swarm.SearchError):
        search(Flaky(ValueError()), above)
    assert search(Flaky(None), above).best_value < 0.01


def test_an_interrupted_search_replays_its_failures(search):
    with pytest.raises(KeyboardInterrupt):
        search(Flaky(FileNotFoundError(), interrupt_at=30))
    resumed = search(objective := Flaky(FileNotFoundError()))
    assert len(objective.state.seen) == 32
    undisturbed = search(Flaky(FileNotFoundError()), journal=None)
    assert_frame_equal(repeatable(resumed.history), repeatable(undisturbed.history))


def test_an_outage_during_the_check_loses_nothing(search, tmp_path):
    objective, move_optimum = in_a_file(tmp_path)
    move_optimum(1)
    search(objective)
    (tmp_path / "centre").unlink()
    with pytest.raises(swarm.SearchError, match=r"now fails where it succeeded \(FileNotFound"):
        search(objective)
    move_optimum(1)
    assert search(objective).origin.replayed == 60


@pytest.mark.parametrize("vectorized", [False, True])
def test_an_exit_is_a_failed_evaluation(vectorized):
    def exits(p):
        return sys.exit(0) if np.any(p["x"] > 4) else p["x"] ** 2

    history = swarm.minimize(exits, LINE, swarm.Random(batch=2), 40, vectorized=vectorized).history
    assert set(history.loc[history["x"] > 4, "reason"]) == {"SystemExit: 0"}


def test_an_exit_on_a_signal_fails_no_point(search, tmp_path):
    def objective(p):
        if p["x"] > 2:
            signal.raise_signal(signal.SIGTERM)
        return p["x"]

    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        with pytest.raises(SystemExit):
            search(objective)
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert {record["status"] for record in evaluations_in(tmp_path / "j")} <= {"ok"}


def test_a_rerun_gets_past_a_point_that_aborts_the_process(tmp_path):
    (tmp_path / "search.py").write_text(
        "import os, swarm\n"
        "def objective(p):\n"
        "    return os.abort() if p['n'] in (3, 6) else p['n']\n"
        "rows = swarm.minimize(objective, {'n': swarm.Int(1, 8)}, 'grid', 8, journal='j').history\n"
        "print(sorted(rows.query('status == \"failed\"')['n']))\n"
    )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(Path.cwd())}}
    first, second = (
        subprocess.run([sys.executable, "search.py"], capture_output=True, **options)
        for _ in range(2)
    )
    assert (first.returncode, second.stdout) == (-signal.SIGABRT, b"[3, 6]\n")


def test_kills_from_outside_never_count_against_a_point(tmp_path):
    def killed_four_times(p):
        with (tmp_path / "kills").open("a", buffering=1) as kills:
            if kills.tell() < 4:
                kills.write("\n")
                os.kill(os.getpid(), signal.SIGKILL)
        return p["x"]

    assert swarm.minimize(killed_four_times, LINE, budget=1, workers=2).feasible

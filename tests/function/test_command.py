"""A program as the objective of task=function, at the level of the library."""

import json
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import is_running, wait_until

import swarm
from swarm.tasks import Folders
from swarm.tasks.function import Function
from swarm.tasks.function.placeholders import filled, filled_words
from swarm.tasks.function.scores import ScoreReader

PYTHON = f"{shlex.quote(sys.executable)} -S"
X = {"x": {"type": "float", "low": -5, "high": 5}}


@pytest.fixture
def case(tmp_path, monkeypatch):
    """Make the case that runs this script as train.py."""
    monkeypatch.chdir(tmp_path)

    def make(script, words="{x}", **settings):
        Path("train.py").write_text(f"import sys\n{script}\n")
        usual = {"command": f"{PYTHON} train.py {words}", "space": X}
        return Function(usual | settings, {}).cases(Folders(tmp_path, tmp_path / "trials"))[0]

    return make


def searched(case, budget, workers=1, journal=None, **changes):
    plan = replace(case.plan, budget=budget, **changes)
    options = {"workers": workers, "journal": journal, "callbacks": case.callbacks}
    return swarm.execute(case.objective, plan, **options)[0]


@given(st.text(), st.floats(allow_nan=False, allow_infinity=False))
def test_a_value_is_one_word_whatever_it_holds(text, number):
    words = filled_words(["--name", "{a}", "b={b}", "{a}/{a}"], {"a": text, "b": number})
    assert words[:2] == ["--name", text] and words[3:] == [f"{text}/{text}"]
    assert float(words[2].removeprefix("b=")) == number


def test_placeholders_take_formats_lists_and_absent_parameters():
    values = {"lr": 0.012345, "w": np.array([1, 2]), "on": True, "cap": None, "flag": []}
    line = "{lr:.2g} -w {w} w=[{w}] {on} {cap} -v {flag} --depth {d} --d={d} {{lr}} end"
    expected = "0.012 -w 1 2 w=[1,2] true null -v {lr} end"
    assert filled_words(line.split(), values) == expected.split()
    assert filled_words(["{x}", "{y}"], {"x": -1e-5, "y": 2.0}) == ["-0.00001", "2.0"]
    assert json.loads(filled('{"a": {"lr":{lr}}}', values)) == {"a": {"lr": 0.012345}}


@pytest.mark.parametrize(
    ("names", "text", "values"),
    [
        ([], "epoch 1\n0.5\n 1e-3 \ndone in 3.2 s", [0.5, 0.001]),
        ([], "tensor(0.25)\nnp.float64(-2.)\n0.15D+01\n0,5", [0.25, -2, 1.5]),
        (["loss"], "val_loss=9 loss=1, train/loss: 9 loss2: 9\nloss info\nloss 2.", [1, 2]),
        (["val/acc"], "{'val/acc': 0.5}\n│ val/acc │ \x1b[35m0.75\x1b[0m │", [0.5, 0.75]),
        (["R2 (test)"], "R2 (test) = -inf\nR2 (test): 0,93\nR2 (test): 1,234.5", [-np.inf]),
    ],
)
def test_scores_are_found_as_programs_print_them(names, text, values):
    assert ScoreReader(1, names).in_lines(text.split("\n")) == [values]


def test_scores_are_read_from_files_by_name(tmp_path):
    files = {
        "a.json": '{"val": {"loss": [3, 1]}, "train": {"loss": 9}, "time": 2}',
        "b.csv": "\ufeffstep,val.loss,time\r\n0,3,\r\n1,,2\r\n2,1,\r\n",
        "c.txt": "val.loss: 3\nval.loss: 1 time: 2",
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
        assert ScoreReader(2, ["val.loss", "time"]).in_file(tmp_path / name) == [[3, 1], [2]]
    assert ScoreReader(2).in_lines(["(1, 2)", "3 4", "5"]) == [[1, 3], [2, 4]]
    assert ScoreReader(1, pattern=r"(\S+) dB").in_lines(["gain 3 dB"]) == [[3]]


def test_a_run_has_its_own_folder_and_its_values_stay_text(case, tmp_path):
    for folder in "data", "fit", "results":
        (tmp_path / folder).mkdir()
    Path("data/offset").write_text("2")
    Path("results/score.txt").write_text("stale")
    Path("deck.in").write_bytes(b"x = {x}\r\n{other} \xe9")
    text = 'it\'s "a" b; touch oops $(touch oops) {x} *'
    script = (
        "import os; print(sys.argv[1:], os.environ['X'], file=sys.stderr)\n"
        "open('results/score.txt', 'w').write(open('data/offset').read())"
    )
    settings = {"inputs": "data/offset", "templates": "deck.in", "env": {"X": "{x}"}}
    settings |= {"arguments": {"text": text}, "score_file": "results/score.txt"}
    score = case(script, "fit {text} results deck.in", **settings).objective({"x": 1.5})
    folder = tmp_path / "trials" / score.notes["trial_folder"]
    assert score.value == 2 and Path("results/score.txt").read_text() == "stale"
    assert (folder / "stderr.log").read_text() == f"{['fit', text, 'results', 'deck.in']} 1.5\n"
    assert (folder / "deck.in").read_bytes() == b"x = 1.5\r\n{other} \xe9"
    assert json.loads((folder / "params.json").read_text())["x"] == 1.5
    assert not list(tmp_path.rglob("oops"))


def test_the_key_follows_the_code_and_the_inputs_but_not_their_place(case, tmp_path, monkeypatch):
    def key():
        return case("import nets", "{x} --config=a.yaml log.txt", inputs="data").objective.swarm_key

    Path("data").mkdir()
    files = [Path(name) for name in ("nets.py", "a.yaml", "data/rows", "log.txt")]
    keys = []
    for file in files * 2:
        with file.open("a") as stream:
            stream.write("#")
        keys.append(key())
    assert len(set(keys[3:])) == 4 and keys[-1] == keys[-2]
    moved = tmp_path.rename(tmp_path.with_name(f"{tmp_path.name}-moved"))
    monkeypatch.chdir(moved)
    assert key() == keys[-1]


def test_a_module_runs_with_its_package(case):
    Path("pack").mkdir()
    Path("pack/main.py").write_text("from pack import value\nprint(value.V)")
    Path("pack/value.py").write_text("V = 7")
    program = case("", command=f"{PYTHON} -m pack.main {{x}}").objective
    assert program({"x": 0}).value == 7
    assert Path("pack/value.py").resolve() in program.command.code


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"command": "pyhton train.py {x}"}, "the program 'pyhton' is not found"),
        ({"command": "./train.py {x}"}, "not executable"),
        ({"command": f"{PYTHON} trian.py {{x}}"}, "no such file: .*trian.py"),
        ({"command": f"{PYTHON} train.py {{x}} | tail"}, "without a shell"),
        ({"command": f"{PYTHON} train.py {{x}} 2>&1"}, "without a shell"),
        ({"command": f"A=1 {PYTHON} train.py {{x}}"}, "put A=1 in task.env"),
        ({"command": f"{PYTHON} 'train.py {{x}}"}, "opens a quote"),
        ({"command": f"{PYTHON} train.py {{xx}}"}, "did you mean 'x'"),
        ({"command": f"{PYTHON} train.py"}, "never told x"),
        ({"score_pattern": "loss"}, "needs a .group"),
        ({"score_file": "../score"}, "runs would share it"),
        ({"inputs": "data.csv"}, "no such file"),
        ({"race": True}, "set task.curve"),
        ({"objective": "f.py:f"}, "not both"),
    ],
)
def test_a_faulty_command_is_refused_before_any_run(case, settings, cause):
    with pytest.raises(swarm.InputError, match=cause):
        case("print(1)", **settings)


@pytest.mark.parametrize(
    ("script", "cause", "runs"),
    [
        ("print('done in 3 s')", "no line of just a number .its last line is 'done in 3 s'", 1),
        ("open('data.csv')", "first 2 evaluations failed.*FileNotFoundError", 2),
        ("open('best.pt')", "cannot find best.pt; list that in task.inputs", 1),
        ("open(sys.argv[2], 'w'); print(1)", "best.pt changed during a run", 1),
    ],
)
def test_a_program_that_cannot_work_stops_the_search(case, script, cause, runs):
    Path("best.pt").touch()
    with pytest.raises(swarm.SearchError, match=cause):
        searched(case(script, "{x} best.pt", max_initial_failures=2), 50)
    assert len(list(Path("trials").iterdir())) == runs


def test_a_mended_false_start_loses_no_budget(case):
    script = f"print(open({str(Path('flag').resolve())!r}).read())"
    with pytest.raises(swarm.SearchError):
        searched(case(script, max_initial_failures=1), 2, journal="journal")
    Path("flag").write_text("1")
    assert list(searched(case(script), 2, journal="journal").history["status"]) == ["ok", "ok"]


@pytest.mark.slow
def test_once_a_run_has_succeeded_any_failure_is_survived(case):
    script = "n = sys.argv[1]\nprint(dict(a=4, b='nan', c='', d=1)[n])\nsys.exit(3 * (n == 'd'))"
    space = {"x": {"type": "choice", "options": list("abcd")}}
    result = searched(case(script, space=space), 4, start=[{"x": "a"}])
    reasons = result.history.set_index("x")["reason"]
    assert result.best_value == 4 and "nan" in reasons["b"]
    assert "printed no" in reasons["c"] and "exit code 3" in reasons["d"]


SPAWNING = """
import subprocess, time
script = 'sleep 600 & echo $! > pid'  # An orphan, in a session of its own.
subprocess.run(['sh', '-c', script], start_new_session=True)
print('loss', 1, file=sys.stderr)
time.sleep(600 * (float(sys.argv[1]) > 0))
"""


def orphans():
    return [int(file.read_text()) for file in Path("trials").glob("*/pid")]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the supervisor")
def test_a_pruned_program_leaves_no_process(case):
    epochs = case(SPAWNING, score="loss", curve="last").objective({"x": 1})
    assert next(epochs).value == 1 and is_running(*orphans())
    epochs.close()
    assert not is_running(*orphans())


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the supervisor")
def test_a_timeout_leaves_no_process(case):
    start = [{"x": -1}, {"x": 1}]
    result = searched(case(SPAWNING, score="loss", timeout=5), 2, start=start)
    assert list(result.history["reason"]) == ["", "timed out after 5 s"] and len(orphans()) == 2
    wait_until(lambda: not any(map(is_running, orphans())))


@pytest.mark.slow
def test_curves_are_maximised_and_pruned_alike_on_any_workers(case):
    script = "x = float(sys.argv[1])\nfor e in range(1, 21): print(f'acc={-(x - 1) ** 2 - .1 / e}')"
    rising = case(script, score="acc", curve="best", race={"warmup": 4}, direction="maximize")
    plan = {"algorithm": "random", "in_flight": 2, "start": [{"x": 1}]}
    one, two = (searched(rising, 14, workers, **plan) for workers in (1, 2))
    assert (one.best_params, one.best_value) == ({"x": 1}, -0.1 / 20)
    assert (one.history["status"] == "raced").any() and one.history["parts"].map(len).min() >= 4
    assert one.history[["x", "status"]].equals(two.history[["x", "status"]])

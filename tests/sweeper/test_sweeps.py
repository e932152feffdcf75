"""Whole sweeps of small Hydra applications."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import optuna
import pytest
from processes import started, wait_until

import swarm
from pipelines import cli

ROOT = Path(__file__).parents[2]
X = "x=interval(-5,5)"
slow = pytest.mark.slow


def run_apart(words, **variables):
    """Run a sweep in a process of its own, and give its exit code and its output."""
    with started(
        sys.executable, *words, cwd=".", log="log", PYTHONPATH=str(ROOT), **variables
    ) as p:
        return p.wait(), Path("log").read_text()


def refusal(app, capsys, *overrides, **settings):
    with pytest.raises(SystemExit):
        app.sweep(*overrides, **settings)
    first, *rest = capsys.readouterr().err.strip().splitlines()
    assert first.startswith("error: ") and len(rest) == 2  # Hydra's own advice follows.
    return first


def test_a_sweep_proposes_what_a_campaign_does_and_resumes(app):
    """benchmarks/sweeper.py measures the campaign."""
    campaign, expected = swarm.Campaign({"x": swarm.Float(-5, 5)}, budget=6, seed=3), []
    while trials := campaign.ask_many(2):
        expected += [campaign.tell(t, (t.params["x"] - 1) ** 2).params["x"] for t in trials]
    jobs = app.sweep(X, "hydra.sweeper.sampler.seed=3", n_trials=6)
    assert [job["x"] for job in jobs] == expected
    best = campaign.result()
    assert app.results == {
        "name": "swarm",
        "best_params": best.best_params,
        "best_value": best.best_value,
    }
    (further,) = app.sweep(X, "hydra.sweeper.sampler.seed=3", n_trials=7, n_jobs=1)
    assert further["x"] not in expected


def test_a_function_that_returns_no_number_stops_the_sweep_at_once(app, capsys):
    app.returns("print(cfg.x)")
    assert refusal(app, capsys, X) == "error: main() must return a number, but returned None"
    assert len(app.calls) == 1


def test_other_applications_load_no_part_of_the_library():
    script = (
        "import sys; from hydra.core.plugins import Plugins; Plugins.instance();"
        "assert 'hydra_plugins.swarmtune_sweeper' in sys.modules and 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


@slow
def test_the_worked_example_is_pruned_tracked_and_reported(app, project):
    page = (ROOT / "docs/hydra.md").read_text()
    script, config, command = (
        re.search(rf"```{k}\n(.*?)```", page, re.S)[1] for k in ("py", "yaml", "sh")
    )
    app.write("train.py", script)
    app.write("config.yaml", config)
    code, output = run_apart(shlex.split(command)[1:])
    assert code == 0 and "was pruned after epoch" in output, output
    assert app.results["best_params"] == {"lr": pytest.approx(0.01, rel=0.3), "layers": 3}
    assert run_apart(["train.py"]) == (0, "")
    cli.main(["report"])
    assert (project / "swarm-report/train/report.html").exists()


OPTUNA_CONFIG = """\
    # @package _global_
    defaults:
      - override /hydra/sweeper: swarm
      - override /hydra/sweeper/sampler: tpe
    hydra:
      mode: MULTIRUN
      sweeper:
        _target_: hydra_plugins.hydra_optuna_sweeper.optuna_sweeper.OptunaSweeper
        storage: sqlite:///study.db
        study_name: nets
        n_jobs: 1
        direction: maximize
        n_trials: 8
        max_failure_rate: 0.0
        sampler: {_target_: optuna.samplers.TPESampler, seed: "${seed}", n_startup_trials: 10}
        custom_search_space: helper.suggest
        params:
          net: glob(*)
          x: range(0, 4, 2)
"""


@slow
def test_a_config_for_the_optuna_sweeper_works(app):
    defaults = "defaults: [_self_, net: '???', search: null]\n"
    app.write("conf/config.yaml", f"{defaults}x: 0\nseed: 7\nmost: 1")
    app.write("conf/search/mine.yaml", OPTUNA_CONFIG)
    for name, size in ("small", 1), ("large", 10):
        app.write(f"conf/net/{name}.yaml", f"size: {size}")
    app.write("helper.py", "def suggest(cfg, trial): trial.suggest_int('+w', 0, cfg.most)")
    app.returns("return cfg.net.size + cfg.x + cfg.w")
    jobs = app.sweep("search=mine")
    assert len({str(job) for job in jobs}) == len(jobs) == 8
    best = {"net": "large", "x": 2, "+w": 1}
    assert (app.results["best_params"], app.results["best_value"]) == (best, 13)
    assert app.sweep("search=mine", "hydra.sweep.dir=elsewhere") == []
    stored = optuna.load_study(study_name="nets", storage="sqlite:///study.db")
    assert (len(stored.trials), stored.best_params) == (8, best)
    app.write("conf/net/large.yaml", "size: 20")
    assert len(app.sweep("search=mine", n_trials=1)) == 1


@slow
def test_optunas_own_trials_guide_the_sweep_but_are_not_its_result(app):
    study = optuna.create_study(study_name="train", storage="sqlite:///study.db")
    for x in range(-5, 6, 2):
        study.enqueue_trial({"x": x + 0.5 * (x < 5)})
    study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 1) ** 2 - 0.01, 6)
    jobs = app.sweep(X, storage="sqlite:///study.db", n_trials=3, n_jobs=1)
    assert app.results["best_value"] == min((job["x"] - 1) ** 2 for job in jobs) < 0.1
    assert len(study.trials) == 9


@slow
def test_several_directions_give_the_front(app):
    app.returns("return cfg.x, cfg.x % 3")
    assert len(app.sweep("x=range(5)", direction="[minimize,maximize]")) == 5
    front = sorted(app.results["solutions"], key=lambda solution: solution["values"])
    assert front == [{"params": {"x": x}, "values": [x, x]} for x in range(3)]


@slow
@pytest.mark.parametrize("sampler", ["random", "grid"])
def test_a_plain_sampler_is_kept(app, caplog, sampler):
    caplog.set_level("INFO")
    assert len(app.sweep("x=1,2", f"hydra/sweeper/sampler={sampler}")) == 2
    assert f"by {sampler}" in caplog.text


@slow
@pytest.mark.parametrize("change", ["train.py", "helper.py", "conf/config.yaml", "data", "$SHIFT"])
def test_a_changed_application_never_gets_the_old_scores(app, caplog, monkeypatch, change):
    app.write("conf/config.yaml", "x: 0\ny: 100\nshift: ${oc.env:SHIFT}\nat: ${now:%f}")
    app.write("helper.py", "value = 100")
    app.write("data", "100")
    monkeypatch.setenv("SHIFT", "100")
    total = "100 + cfg.y + int(cfg.shift) + int(open('data').read())"
    counting = "open('calls').read()  # It reads what it writes."
    app.returns(f"{counting}\nreturn __import__('helper').value + {total}")
    assert len(app.sweep(X, n_trials=1)) == len(app.sweep(X, n_trials=2)) == 1
    if change == "$SHIFT":
        monkeypatch.setenv("SHIFT", "200")
    else:
        app.write(change, Path(change).read_text().replace("100", "200"))
    assert len(app.sweep(X, n_trials=1)) == 1 and app.results["best_value"] == 600
    assert f"since {change.replace('conf/config.yaml', 'the config')} changed" in caplog.text
    assert app.sweep(X, n_trials=2, resume=re.search(r"resume=(v\w+)", caplog.text)[1]) == []


@slow
@pytest.mark.parametrize(
    "loading", ["float(open('data').read())", "pd.read_csv('data', header=None)"]
)
def test_data_that_the_script_loads_on_import_is_watched_too(app, caplog, loading):
    app.returns("return total()")
    top = f"import numpy as np, pandas as pd, time\nDATA, START = {loading}, time.time()\n"
    helper = "def total(): return np.sum(np.array(DATA))\n"
    app.write("train.py", top + helper + Path("train.py").read_text())
    for content, jobs in ("1", 1), ("1", 0), ("2", 1):
        app.write("data", content)
        assert len(app.sweep(X, n_trials=1)) == jobs and app.results["best_value"] == int(content)
    assert "since the variable DATA changed" in caplog.text


GENERATING = """\
import runpy, tempfile
with tempfile.TemporaryDirectory() as folder:
    open(f'{folder}/generated.py', 'w').close()
    runpy.run_path(f'{folder}/generated.py')
sys.modules['made_up'] = type(sys)('made_up')
sys.modules['made_up'].__file__ = f'{folder}.py'
open(f'{folder}.py', 'w').close()
return cfg.x"""


@slow
def test_modules_that_a_library_generates_do_not_keep_a_sweep_from_resuming(app):
    app.returns(GENERATING)
    for trials in 1, 2:
        assert len(app.sweep(X, n_trials=trials)) == 1
        Path(sys.modules.pop("made_up").__file__).unlink()


@slow
def test_other_overrides_or_folders_are_other_sweeps(app):
    for words in [X], [X, "y=1"], ["x=interval(0,1)"], [X, "hydra.sweep.dir=mine"]:
        assert len(app.sweep(*words, n_trials=1)) == 1
    assert len(app.sweep(X, n_trials=1, resume="false")) == 1
    assert len(app.sweep(X, "hydra.sweep.dir=mine", n_trials=2)) == 1
    assert {"0", "1", "swarm-journals"} < {path.name for path in Path("mine").iterdir()}


FAILING = """\
if cfg.x == 1: raise ValueError('bad')
if cfg.x == 2: sys.exit(0)
if cfg.x == 3: return float('nan')
if cfg.x == 4: os.stat('later')
return -cfg.x"""


@slow
def test_failed_jobs_are_survived_and_passing_failures_are_tried_again(app):
    app.returns(FAILING)
    assert len(app.sweep("x=range(6)")) == 6 and app.results["best_value"] == -5
    Path("later").touch()
    assert [job["x"] for job in app.sweep("x=range(6)")] == [4] and app.sweep("x=range(6)") == []


@slow
def test_limits_on_failures_stop_the_sweep(app, capsys):
    app.returns(FAILING)
    assert len(app.sweep("x=0,3", max_failure_rate=0)) == 2
    assert "above max_failure_rate" in refusal(app, capsys, "x=0,1", max_failure_rate=0)
    line = refusal(app, capsys, "x=1", "y=range(9)", max_initial_failures=2)
    assert "first 2 evaluations failed" in line and "ValueError: bad" in line


@slow
@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("y=1", "nothing to search"),
        ("z=1,2", "Could not override 'z'"),
        ("hydra.sweeper.direction=up", "unknown direction 'up'"),
        ("hydra.sweeper.n_jobs=0", "n_jobs must be 1 or more"),
        ("+hydra.sweeper.trials=5", "unknown setting 'hydra.sweeper.trials'"),
        ("hydra.sweeper.algorithm=psoo", "did you mean 'pso'"),
        ("hydra.sweeper.storage=study.db", "storage does not open"),
        ("hydra.sweeper.custom_search_space=nowhere.f", "does not load"),
        ("+hydra.sweeper.sampler.constraints_func=f", "swarm.Score"),
    ],
)
def test_a_mistake_is_refused_in_one_line_before_any_job(app, capsys, override, cause):
    assert cause in refusal(app, capsys, override, *[X] * ("hydra" in override))
    assert app.calls == []


@slow
def test_reporting_another_measure_prunes_nothing(app, caplog):
    app.returns("import swarm\nfor _ in range(30): swarm.report(100 - cfg.x)\nreturn cfg.x")
    app.sweep("x=range(8)", algorithm="random", n_jobs=1)
    assert app.results["best_value"] == 0 and "another measure" in caplog.text


WRAPPING = """\
import swarm
try:
    for _ in range(30): swarm.report(cfg.x)
except Exception as error:
    raise RuntimeError('the trainer stopped') from error"""


@slow
def test_a_pruned_job_is_no_failure_even_if_its_framework_wraps_the_exception(app, caplog):
    caplog.set_level("INFO")
    app.returns(WRAPPING)
    app.sweep("x=range(10)", algorithm="grid", n_jobs=1, max_failure_rate=0)
    assert app.results["best_value"] == 0 and "was pruned" in caplog.text


@slow
def test_all_launchers_give_the_same_trials(app):
    app.returns("import swarm\nfor e in range(1, 20): swarm.report((cfg.x - 1) ** 2 + 0.1**e)")
    found = []
    for launcher in "basic", "joblib", "submitit_local":
        words = app.words(
            X, f"hydra/launcher={launcher}", f"hydra.sweep.dir={launcher}", n_trials=6
        )
        code, output = run_apart(words)
        assert code == 0, output
        found.append(re.findall(r"Trial \d.*", output))
    assert len(found[0]) == 6 and found[0] == found[1] == found[2]


@slow
@pytest.mark.parametrize(("launcher", "runs"), [("basic", 3), ("joblib", 1), ("submitit_local", 1)])
def test_a_job_that_kills_its_process_fails_alone(app, launcher, runs):
    app.returns("return os._exit(9) if cfg.x == 0 else cfg.x")
    ends = [run_apart(app.words("x=0,1", f"hydra/launcher={launcher}")) for _ in range(runs)]
    assert [code for code, _ in ends] == [9] * (runs - 1) + [0], ends[-1][1]
    assert app.results["best_params"] == {"x": 1}


@slow
def test_a_killed_sweep_loses_only_the_job_that_was_running(app):
    hanging = "if 'HANG' in os.environ and os.path.exists('one'): __import__('time').sleep(600)"
    app.returns(f"{hanging}\nopen('one', 'a')\nreturn cfg.x")
    words, variables = app.words(X, n_trials=4), {"PYTHONPATH": str(ROOT), "HANG": "1"}
    with started(sys.executable, *words, cwd=".", **variables) as sweep:
        wait_until(lambda: len(app.calls) == 2, 120)
        assert "already running" in run_apart(words)[1]
        sweep.send_signal(signal.SIGKILL)
    assert run_apart(words)[0] == 0
    points = [job["x"] for job in app.calls]
    assert len(points) == 5 and len(set(points)) == 4 and points[1] == points[2]


OWN_MLFLOW = """\
import mlflow
assert not mlflow.active_run() and 'MLFLOW_HTTP_REQUEST_MAX_RETRIES' not in os.environ
mlflow.set_experiment('mine')
with mlflow.start_run():
    mlflow.log_metric('x', cfg.x)
return cfg.x"""


@slow
def test_the_applications_own_mlflow_runs_and_callbacks_are_undisturbed(app, project, monkeypatch):
    from swarm.tracking.store import MlflowClient

    for name in [name for name in os.environ if name.startswith("MLFLOW_")]:
        monkeypatch.delenv(name)
    callback = "hydra.experimental.callbacks.LogJobReturnCallback"
    hydra = f"{{job: {{chdir: true}}, callbacks: {{log: {{_target_: {callback}}}}}}}"
    app.write("conf/config.yaml", f"x: 0\nhydra: {hydra}")
    app.returns(OWN_MLFLOW)
    uri = f"sqlite:///{project}/mlflow.db"
    words = ["train.py", "-m", "hydra/sweeper=swarm", "x=1,2"]
    code, output = run_apart(words, MLFLOW_TRACKING_URI=uri)
    assert code == 0 and "Succeeded with return value: 2" in output, output
    client = MlflowClient(uri)

    def runs(experiment, *conditions):
        return client.search_runs(
            [client.get_experiment_by_name(experiment).experiment_id], *conditions
        )

    assert sorted(run.data.metrics["x"] for run in runs("mine")) == [1, 2]
    (search,) = runs("swarm", "tags.swarm.kind = 'search'")
    assert search.info.status == "FINISHED" and search.data.metrics["best_value"] == 1

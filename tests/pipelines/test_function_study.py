import json

import numpy as np
import pandas as pd
import pytest

import swarm
from pipelines import cli
from swarm.tasks.function.examples import antenna, drains, spray_cooling, wind_farm

BARE = ["task=function", "algorithm=pso", "repeats=1", "baselines=[]", "workers=1"]
MINE = [*BARE, "task.problem=design/can.yaml"]


@pytest.fixture
def can(project):
    """The can of least area for its volume is as tall as it is wide."""
    (project / "design").mkdir()
    (project / "design/shapes.py").write_text("def girth(r): return 2 * 3.14159265 * r\n")
    (project / "design/can.py").write_text(
        "import shapes\nfrom math import pi\n"
        "def area(p, lids=2): return shapes.girth(p['r']) * (lids * p['r'] / 2 + p['h'])\n"
        "def too_small(p): return 2 * pi - pi * p['r'] ** 2 * p['h']\n"
    )
    (project / "design/can.yaml").write_text(
        "objective: can.py:area\nconstraints: can.py:too_small\nbudget: 600\nspace:\n"
        "  r: {type: float, low: 1e-1, high: 5}\n  h: {type: float, low: 0.1, high: 5}\n"
    )


def test_a_users_own_problem(study, can, project):
    metrics = study(*MINE)
    assert metrics["best_params"] == pytest.approx({"r": 1, "h": 2}, rel=0.05)
    assert len(pd.read_parquet("out/evaluations.parquet")) == 600
    assert study(*MINE, "workers=2", out="b") == metrics
    open_top = study(*MINE, "+task.arguments.lids=1", "+task.space.h.high=4", out="c")[
        "best_params"
    ]
    assert open_top["r"] == pytest.approx(open_top["h"], rel=0.1)
    warm = study(*MINE, "warm_start=out", "budget=3", out="d")
    assert warm["best_value"] <= metrics["best_value"]
    wider = study(*MINE, "earlier=out", "+task.space.h.high=9", "budget=3", out="e")
    assert wider["best_value"] <= metrics["best_value"]
    assert len(pd.read_parquet("e/evaluations.parquet")) == 3


@pytest.mark.parametrize("file", ["can.py", "shapes.py"])
def test_an_edited_function_is_a_new_study(study, swarm_command, can, project, file):
    before = study(*MINE, "budget=20")
    source = project / "design" / file
    source.write_text(source.read_text().replace("2", "3"))
    assert "other settings or data" in swarm_command("run", *MINE, "seed=1", "out=out")[2]
    assert study(*MINE, "budget=20")["best_value"] != before["best_value"]
    assert json.loads((project / "out/earlier-1/metrics.json").read_text()) == before


@pytest.mark.smoke
def test_a_file_that_the_function_reads_is_followed_and_reported_apart(study, project):
    (project / "f.py").write_text("def f(p): return abs(p['x'] - float(open('centre').read()))")
    mine = [*BARE, "task.objective=f.py:f", "+task.space.x={type:float,low:-5,high:5}", "budget=60"]
    for centre in 1, -3:
        (project / "centre").write_text(str(centre))
        assert study(*mine)["best_params"]["x"] == pytest.approx(centre, abs=0.2)
    assert sum("codes" in record for record in swarm.read_journal("out/journal.jsonl")) == 120
    cli.main(["report"])
    assert len(list(project.glob("swarm-report/*/algorithms.csv"))) == 2


def test_a_problem_on_the_command_line(study, can):
    space = "+task.space={r:{type:int,low:2,high:4},h:{type:choice,options:[3,1]}}"
    assert study(*BARE, "task.objective=design/can.py:area", space)["best_params"] == {
        "r": 2,
        "h": 1,
    }


@pytest.mark.parametrize("cheap", [True, False])
def test_nothing_feasible(study, swarm_command, can, project, cheap):
    narrow = ["+task.space.r.high=0.2", "budget=30", *["task.handling=static"] * (not cheap)]
    metrics = study(*MINE, *narrow)
    assert metrics["best_params"] is None and not metrics["feasible"]
    assert metrics["least_violation"] == pytest.approx(2 * np.pi - np.pi * 0.2**2 * 5, rel=0.05)
    page = (project / "out/report.html").read_text()
    assert "No feasible point was found" in page and "is not a solution" in page


def test_a_trial_gives_advice_and_stores_nothing(swarm_command, can, project):
    before = set(project.iterdir())
    code, output, _ = swarm_command(
        "trial", *MINE, "+task.space.r.high=0.8", "budget=1500", "algorithm=auto"
    )
    assert code == 0 and "hybrid on can: 3 seeds of 150 evaluations" in output
    assert "r is at the upper end" in output
    assert set(project.iterdir()) == before


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("task.problem=drain", "did you mean 'drains'"),
        ("task.problem=no.yaml", "no such file"),
        ("task.objective=can.py:aera", "did you mean 'area'"),
        ("task.objective=nowhere:f", "No module named 'nowhere'"),
        ("task.handling=repair", "needs task.repair"),
        ("task.objectives=[a,b]", "returned 1 values"),
    ],
)
def test_a_faulty_problem_gets_its_cause(swarm_command, can, override, cause):
    code, _, errors = swarm_command("run", *MINE, "budget=5", override)
    assert code == 1 and cause in errors.splitlines()[-1]


def test_the_drain_report_compares_the_ways_to_handle_constraints(study, swarm_command, project):
    study(*BARE, "algorithm=cascade", "budget=400", "repeats=2", figures=True)
    table = pd.read_csv("out/report/constraints.csv").groupby("method")["share infeasible"].mean()
    ways = ["feasibility first", "growing penalty", "repair", "static penalty"]
    assert list(table.index) == [f"cascade with {way}" for way in ways]
    assert table.idxmin() == "cascade with repair"
    front = pd.read_csv("out/report/front.csv")
    assert front["cost"].is_monotonic_increasing and front["worst_depth"].is_monotonic_decreasing
    for row in front.to_dict("records"):
        design = row | {name: np.array(json.loads(row[name])) for name in ("diameter_mm", "pumps")}
        score = drains.cost_and_depth(design)
        assert score.value == pytest.approx((row["cost"], row["worst_depth"]))
        assert max(score.constraints) <= 0
    for name in "fronts.pdf", "moves.png", "importance.svg", "algorithm_tests.tex":
        assert (project / "out/report" / name).stat().st_size


def test_the_spray_estimate_is_near_the_truth(study):
    metrics = study(*BARE, "task.problem=spray_cooling")
    truth = spray_cooling.true_value(metrics["best_params"])
    assert abs(metrics["best_value"] - truth) < 4 * metrics["standard_error"] < 0.6


def test_the_wind_farm_keeps_its_spacing_and_beats_a_grid(study):
    metrics = study(*BARE, "task.problem=wind_farm", "budget=800")
    layout = {name: np.array([values]) for name, values in metrics["best_params"].items()}
    grid = {"east_m": np.array([[0, 250, 500] * 2]), "north_m": np.array([[0] * 3 + [250] * 3])}
    assert wind_farm.crowding(layout).max() <= 0
    assert metrics["best_value"] < wind_farm.wake_loss(grid)[0]


def test_an_even_array_has_the_textbook_pattern():
    even = {"gap_wavelengths": np.full((1, 4), 0.7), "steer_degrees": np.array([10.0])}
    phase = np.pi * 0.7 * (antenna.DIRECTIONS[1:] - antenna.AIM)
    highest = np.abs(np.sin(8 * phase) / (8 * np.sin(phase))).max()
    assert antenna.highest_side_lobe(even)[0] == pytest.approx(20 * np.log10(highest))


def test_the_cuckoo_studys_lightgbm_search_runs(study):
    small = ["budget=4", "workers=1", "data.simulate.rows=5000", "+task.fixed.n_estimators=3"]
    metrics = study("experiment=cuckoo_lightgbm", *small)
    assert metrics["best_params"]["num_leaves"] in (15, 31, 63, 127)
    assert set(pd.read_csv("out/report/algorithms.csv")["method"]) == {"cuckoo", "tpe"}


def test_a_function_that_ends_its_process_fails_even_on_one_worker(study, project):
    (project / "wild.py").write_text("import sys\ndef f(p): return p['n'] or sys.exit(0)\n")
    space = "+task.space.n={type:int,low:0,high:3}"
    assert study(*BARE, "task.objective=wild.py:f", space)["best_value"] == 1
    assert sorted(pd.read_parquet("out/evaluations.parquet")["status"]) == ["failed", *["ok"] * 3]

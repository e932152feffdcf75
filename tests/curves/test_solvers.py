import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.optimize import lsq_linear

import swarm
from swarm.curves.objective import CurveObjective
from swarm.curves.problem import CurveProblem
from swarm.solvers import SolverOptions
from swarm.solvers.box import box_minimum
from swarm.solvers.descent import descend
from swarm.space import Space
from swarm.testing.contract import repeatable

SOLVERS = ["lm", "gauss_newton", "newton_cg", "powell"]
X = np.linspace(0, 4, 40)


def wave(x, size, decay, pitch):
    return size * np.exp(-decay * x) * np.cos(pitch * x)


def waves(**options):
    truths = np.array([[2, 0.5, 3], [1, 0.2, 2.5]])
    y = wave(X, *truths.T[:, :, None])
    return truths, CurveProblem.of(wave, X, y, ([0, 0, 0], [5, 2, 6]), **options)


@given(st.integers(0, 10_000), st.integers(1, 7))
def test_the_box_minimum_is_scipys(seed, size):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(12, size)) * 10 ** rng.uniform(-3, 3, size), rng.normal(size=12)
    low, high = -rng.random(size) * (rng.random(size) < 0.7), 0.01 + rng.random(size)
    step = box_minimum(a.T @ a, -a.T @ b, low, high)
    assert (low <= step).all() and (step <= high).all()
    reference = lsq_linear(a, b, (low, high), method="bvls", tol=1e-14).cost
    assert ((a @ step - b) ** 2).sum() / 2 == pytest.approx(reference, rel=1e-7)


@pytest.mark.parametrize("solve_linear", [True, False])
@pytest.mark.parametrize("solver", SOLVERS)
def test_each_solver_finds_the_optimum_from_nearby(solver, solve_linear):
    truths, problem = waves(solve_linear=solve_linear)
    objective, both = problem.objective, np.arange(2)
    starts = objective.points_of(truths * 1.1)
    ends = descend(objective, Space(objective.space), starts, both, SolverOptions(solver, 100))
    assert objective.params_at(ends.points, both) == pytest.approx(truths, rel=1e-3)
    assert ends.cost == pytest.approx(objective.cost(ends.points, both), abs=1e-15)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_run_is_one_evaluation_with_its_count_of_calls(solver, monkeypatch):
    _, problem = waves()
    rows, projected = [], CurveObjective._projected
    monkeypatch.setattr(
        CurveObjective, "_projected", lambda o, p, k: rows.append(len(p)) or projected(o, p, k)
    )
    plan = problem.plan(algorithm=swarm.PSOPlus(solver=solver, handed=2), budget=15, stop=None)
    history = swarm.execute(problem.objective, plan)[0].history_of_all
    assert history["problem"].value_counts().tolist() == [15, 15]
    assert history["calls"].notna().equals(history["move"] == solver)
    assert history["calls"].fillna(1).sum() == sum(rows)
    again = problem.objective(
        history[["decay", "pitch"]].to_dict("series"), history["problem"].values
    )
    assert history["value"].to_numpy() == pytest.approx(again, abs=1e-15)


def test_a_journal_cut_anywhere_resumes_to_the_same_fits(tmp_path):
    _, problem = waves()
    plan, journal = problem.plan(), tmp_path / "journal"
    whole = swarm.execute(problem.objective, plan, journal=journal)[0].history_of_all
    content = journal.read_bytes()
    for share in 0.3, 0.45, 0.8:
        journal.write_bytes(content[: int(share * len(content))])
        resumed = swarm.execute(problem.objective, plan, journal=journal)[0].history_of_all
        assert_frame_equal(repeatable(resumed), repeatable(whole))
        assert journal.read_bytes().count(b"\n") == content.count(b"\n")


def test_jittery_data_gets_more_effort():
    noise = np.random.default_rng(0).normal(size=len(X)) * [[0.001], [0.2]]
    smooth, jittery = swarm.fit_curves(wave, X, wave(X, 2, 0.5, 3) + noise, ([0, 0, 0], [5, 2, 6]))
    assert len(jittery.search.history) > 3 * len(smooth.search.history)


def test_a_solver_that_needs_residuals_refuses_a_black_box():
    with pytest.raises(swarm.InputError, match="lm needs residuals"):
        swarm.minimize(lambda p: p["x"], {"x": swarm.Float(0, 1)}, swarm.PSOPlus(solver="lm"))

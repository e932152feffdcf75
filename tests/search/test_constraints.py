import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import swarm
from swarm.algorithms._boundary import Boundary
from swarm.candidates.constraints import amounts_of_each, constraint_amounts
from swarm.testing.contract import CallLog, repeatable

PLANE = {"x": swarm.Float(-5, 5), "y": swarm.Float(-5, 5)}


def distance(p):
    return (p["x"] - 3) ** 2 + (p["y"] - 1) ** 2


def search(limits, cheap, algorithm="auto", budget=48, **options):
    if cheap:
        return swarm.minimize(distance, PLANE, algorithm, budget, constraints=limits, **options)

    def score(p):
        return swarm.Score(distance(p), constraints=limits(p))

    return swarm.minimize(score, PLANE, algorithm, budget, **options)


@pytest.mark.parametrize("cheap", [True, False])
@pytest.mark.parametrize(
    ("limits", "least"),
    [
        (lambda p: [p["x"] - p["y"]], 2),
        (lambda p: [p["x"] ** 2 + p["y"] ** 2 - 1], (10**0.5 - 1) ** 2),
        (lambda p: [p["x"] + p["y"] - 1, p["x"] - 3 * p["y"] - 1], 5),
        (lambda p: [swarm.Equal(p["x"] ** 2 + p["y"] ** 2, 16)], (4 - 10**0.5) ** 2),
    ],
    ids=["slanting", "curved", "corner", "equality"],
)
def test_an_optimum_on_the_boundary_is_reached(limits, least, cheap):
    result = search(limits, cheap, budget=36)
    assert result.feasible and result.best_value == pytest.approx(least, rel=0.01)


@pytest.mark.parametrize("cheap", [True, False])
def test_evolution_follows_a_boundary_too(cheap):
    def limits(p):
        return [swarm.Equal(np.cosh(p["x"] - 3) - p["y"], -1, tolerance=1e-5), p["x"] - 4]

    result = search(limits, cheap, swarm.Hybrid(without=("guided",)), 300)
    assert result.feasible and result.best_value == pytest.approx(1, rel=0.001)


def test_a_small_feasible_region_of_whole_numbers_is_found():
    space = {"n": swarm.Int(0, 99, size=4)}
    result = swarm.minimize(
        lambda p: p["n"].sum(), space, budget=8, constraints=lambda p: np.abs(p["n"] - 71) - 1
    )
    assert len(result.history) == 8 and result.best_value <= 4 * 72


def test_an_equality_is_two_inequalities_however_it_is_given():
    x = np.array([0.0, 2.0, 2.05])
    expected = np.column_stack([x - 9, x - 2.1, 1.9 - x])
    assert constraint_amounts([x - 9, swarm.Equal(x, 2, tolerance=0.1)], 3) == pytest.approx(
        expected
    )
    each = [[own - 9, swarm.Equal(own, 2, tolerance=0.1)] for own in x]
    assert amounts_of_each(each) == pytest.approx(expected)
    assert constraint_amounts(swarm.Equal(x, 2), 1).shape == (1, 6)
    with pytest.raises(swarm.InputError, match="tolerance above zero"):
        swarm.Equal(1, tolerance=0)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(2, 6), st.integers(0, 1000))
def test_projection_onto_a_plane_is_the_nearest_point_of_it(size, seed):
    rng = np.random.default_rng(seed)
    normal, points = rng.normal(size=size), rng.uniform(0.4, 0.6, (20, size))
    plan = swarm.Plan(
        {"x": swarm.Float(0, 1, size=size)}, constraints=lambda p: normal @ (p["x"] - 0.5)
    )
    projected = Boundary(swarm.Search(plan)._context, np.arange(0)).project(points)
    excess = np.maximum((points - 0.5) @ normal, 0)
    assert projected == pytest.approx(
        points - np.outer(excess, normal) / (normal @ normal), abs=1e-6
    )
    assert ((projected - 0.5) @ normal <= 0).all()


def test_costly_constraints_survive_a_kill(tmp_path):
    def score(p):
        return swarm.Score(distance(p), constraints=[p["x"] - p["y"], -np.inf])

    options = {"budget": 32, "journal": tmp_path / "j", "key": "k"}
    with pytest.raises(KeyboardInterrupt):
        swarm.minimize(CallLog(score, interrupt_at=14), PLANE, **options)
    resumed = swarm.minimize(score, PLANE, **options)
    undisturbed = swarm.minimize(score, PLANE, budget=32)
    assert_frame_equal(repeatable(resumed.history), repeatable(undisturbed.history))
    assert resumed.best_value < 2.02


@pytest.mark.parametrize("shape", [lambda excess: max(excess, 0), lambda excess: float(excess > 0)])
def test_a_costly_constraint_with_no_slope_inside_is_followed_too(shape):
    found = [search(lambda p: [shape(p["x"] - p["y"])], False, seed=seed) for seed in range(3)]
    assert np.median([result.best_value for result in found]) < 2.5

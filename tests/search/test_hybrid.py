import numpy as np
import pytest
from cmaes import CMA
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.optimize import rosen
from scipy.stats import ortho_group

import swarm
from swarm.algorithms.hybrid.distribution import SearchDistribution
from swarm.algorithms.hybrid.quadratic import QuadraticModel
from swarm.testing.contract import CallLog, repeatable

SHIFT = np.array([1.3, -2.1, 0.4, 3.2, -0.7])
BOX = {"x": swarm.Float(-5, 5, size=5)}
TURN = ortho_group.rvs(5, random_state=0)


def ellipsoid(p):
    return 7 + np.logspace(0, 6, 5) @ (TURN @ (p["x"] - SHIFT)) ** 2


def rastrigin(z):
    return np.sum(z**2 + 10 * (1 - np.cos(2 * np.pi * z)))


def solved(objective, budget, without=("guided",), least=7, space=BOX, **options):
    """The opening is the slow part, and most of these tests are about what follows it."""
    stop = swarm.Stop(target=least + 1e-8)
    return swarm.minimize(
        objective, space, swarm.Hybrid(without=without), budget, stop=stop, **options
    )


@pytest.mark.parametrize(
    ("space", "options", "expected"),
    [
        (BOX, {"budget": 50}, "guided"),
        (BOX, {"budget": 200}, "hybrid"),
        (BOX, {"budget": 200, "in_flight": 64}, "guided"),
        (BOX | {"n": swarm.Int(1, 9)}, {"budget": 200}, "guided"),
        (BOX | {"n": swarm.Int(1, 9)}, {"budget": 10_000}, "hybrid"),
        (BOX, {"budget": 100, "objectives": 2}, "hybrid"),
        ({"n": swarm.Int(0, 9, size=8)}, {"budget": 3000}, "hybrid"),
        ({"n": swarm.Int(0, 9, size=8)}, {"budget": 10_000}, "cascade"),
        ({"x": swarm.Bits(40)}, {"budget": 10_000}, "cascade"),
        ({"x": swarm.Float(0, 1, size=5000)}, {"budget": 100}, "cascade"),
    ],
)
def test_auto_picks_by_the_problem(space, options, expected):
    assert swarm.Plan(space, **options).suited_algorithm().name == expected


def test_the_distribution_learns_as_the_cmaes_package_does():
    rng, mean = np.random.default_rng(0), np.zeros(5)
    own, reference = SearchDistribution(mean, 1.0, np.eye(5), 8), CMA(mean, 1.0, population_size=8)
    for _ in range(3):
        points = own.mean + 0.5 * (own.sample(rng) - own.mean)  # None so far out as to be cut.
        values = [ellipsoid({"x": x}) for x in points]
        own.update(points[np.argsort(values)])
        reference.tell(list(zip(points, values, strict=True)))
        assert own.mean == pytest.approx(reference.mean)
    # The package has the tutorial's older learning rates, which are up to a tenth apart.
    assert own.covariance == pytest.approx(reference._C, abs=0.06)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 6), st.integers(0, 1000))
def test_the_model_finds_the_minimum_of_any_quadratic(axes, seed):
    rng = np.random.default_rng(seed)
    root, lowest = rng.normal(size=(axes, axes)) + 3 * np.eye(axes), rng.normal(size=axes)
    points, frame = rng.normal(size=(50, axes)), rng.normal(size=(axes, axes)) + 4 * np.eye(axes)
    values = (((points - lowest) @ root) ** 2).sum(axis=1) - 5
    model = QuadraticModel(points, values, points[0], frame, np.linalg.inv(frame))
    assert model(points) == pytest.approx(values, abs=1e-6)
    assert model.minimum(reach=1) == pytest.approx(lowest, abs=1e-4)


def test_a_slanting_valley_is_solved_in_a_few_hundred_evaluations():
    result = swarm.minimize(ellipsoid, BOX, budget=300)
    assert result.best_value < 7 + 1e-8 and result.best_params["x"] == pytest.approx(
        SHIFT, abs=1e-4
    )
    assert {"scatter", "gradient", "line"} <= set(result.history["move"])


def test_a_minimum_beyond_the_bounds_is_found_on_them():
    result = solved(
        lambda p: rosen(p["x"]), 400, space={"x": swarm.Float(-2, 0.5, size=2)}, least=0.25
    )
    assert result.stopped_by == "target" and result.best_params["x"] == pytest.approx(
        [0.5, 0.25], abs=1e-4
    )


def test_screening_saves_most_evaluations_of_a_run():
    screened = solved(ellipsoid, 3000, without=("guided", "bfgs"))
    plain = solved(ellipsoid, 3000, without=("guided", "bfgs", "screening"))
    assert screened.stopped_by == plain.stopped_by == "target"
    assert 4 * len(screened.history) < len(plain.history)


def test_independent_axes_are_searched_alone_and_turned_ones_are_not():
    separable = solved(lambda p: 7 + rastrigin(p["x"] - SHIFT), 1200)
    assert separable.stopped_by == "target"
    turned = solved(lambda p: 7 + rastrigin(TURN @ (p["x"] - SHIFT)), 400)
    assert (turned.history["move"] == "axis").sum() <= 6


def test_a_staircase_is_left_to_guided_on_a_small_budget_and_to_evolution_on_a_large():
    def stairs(p):
        return 7 + np.sum(np.round(4 * TURN @ (p["x"] - SHIFT)) ** 2)

    moves = swarm.minimize(stairs, BOX, budget=90).history["move"]
    assert (moves == "gradient").sum() == 5 and "evolve" not in set(moves)
    assert solved(stairs, 2000).stopped_by == "target"


def test_whole_numbers_and_choices_settle_with_the_real_ones():
    space = BOX | {"n": swarm.Int(0, 30, size=2), "kind": swarm.Choice(["a", "b", "c"])}

    def mixed(p):
        off = TURN @ (p["x"] - SHIFT) + 0.1 * (p["n"][0] - 11)
        return 7 + off @ off + abs(p["n"][0] - 11) + abs(p["n"].sum() - 30) + (p["kind"] != "b")

    best = solved(mixed, 3000, space=space).best_params
    assert (best["n"].tolist(), best["kind"]) == ([11, 19], "b")
    assert best["x"] == pytest.approx(SHIFT, abs=1e-3)


def test_noise_is_averaged_and_never_differenced():
    def noisy(p, rng):
        return np.sum((p["x"] - SHIFT) ** 2) + rng.normal(0, 0.3)

    result = swarm.minimize(
        noisy, BOX, swarm.Hybrid(without=("guided",)), 1500, noisy=swarm.Noise(seeded=True)
    )
    assert "gradient" not in set(result.history["move"])
    assert np.sum((result.best_params["x"] - SHIFT) ** 2) < 0.15


def test_every_stage_resumes_and_takes_a_larger_budget(tmp_path):
    def bumpy(p):
        return rastrigin(TURN @ (p["x"] - SHIFT)) if p["x"][0] > -4 else np.nan

    options = {
        "algorithm": swarm.Hybrid(without=("guided",)),
        "journal": tmp_path / "j",
        "key": "k",
    }
    for stop_at in 30, 200:
        with pytest.raises(KeyboardInterrupt):
            swarm.minimize(CallLog(bumpy, interrupt_at=stop_at), BOX, budget=500, **options)
    resumed = swarm.minimize(bumpy, BOX, budget=500, **options).history
    undisturbed = swarm.minimize(bumpy, BOX, options["algorithm"], 500).history
    assert_frame_equal(repeatable(resumed), repeatable(undisturbed))
    longer = swarm.minimize(bumpy, BOX, budget=600, **options).history
    assert len(longer) == 600 and repeatable(longer[:500]).equals(repeatable(resumed))


def test_each_of_many_problems_runs_its_own_stages():
    centres = np.array([SHIFT, -SHIFT, SHIFT / 2])

    def valleys(p, problem):
        z = (p["x"] - centres[problem]) @ TURN
        return np.where(problem == 1, np.abs(z).sum(axis=1), z**2 @ np.logspace(0, 3, 5))

    algorithm = swarm.Hybrid(without=("guided",))
    plan = swarm.Plan(BOX, algorithm=algorithm, budget=900, problems=3, vectorized=True)
    found = [result.best_params["x"] for result in swarm.execute(valleys, plan)]
    assert np.array(found) == pytest.approx(centres, abs=0.02)


def test_many_in_flight_make_whole_generations():
    result = solved(ellipsoid, 6000, in_flight=32)
    sizes = result.history.query("move != 'axis'").groupby("generation").size()
    assert result.stopped_by == "target" and sizes.min() >= 32


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_unit_of_the_loss_does_not_matter(scale):
    algorithm = swarm.Hybrid(without=("guided",))
    result = swarm.minimize(lambda p: scale * ellipsoid(p), BOX, algorithm, 700)
    assert result.best_value / scale < 7 + 1e-6


def test_too_many_axes_and_unknown_parts_are_refused():
    with pytest.raises(swarm.InputError, match="up to 200 axes, not 201"):
        swarm.Plan({"x": swarm.Float(0, 1, size=201)}, algorithm="hybrid")
    with pytest.raises(swarm.InputError, match="without is a list of"):
        swarm.Hybrid(without=("polish",))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "loss",
    [
        lambda x: 1e300 if x > 1 else (x - 1.5) ** 2,
        lambda x: 1.7e308 * np.tanh(x),
        lambda x: np.nan if x > 1 else (x - 1.5) ** 2,
        lambda x: 1.0,
    ],
    ids=["cliff", "huge", "hole", "flat"],
)
def test_wild_values_never_make_a_wild_proposal(loss):
    algorithm, space = swarm.Hybrid(without=("guided",)), {"x": swarm.Float(-5, 5)}
    result = swarm.minimize(lambda p: loss(p["x"]), space, algorithm, 300, repair=dict)
    assert result.history["x"].between(-5, 5).all() and len(result.history) == 300
    assert result.best_value <= np.nanmin([loss(x) for x in (-4.9, 0.9)])

"""Constraints, several objectives, noise, starts and conditions, for every algorithm."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import swarm
from swarm.plugins import plugin_names
from swarm.testing.contract import repeatable

pytestmark = pytest.mark.parametrize("algorithm", plugin_names("algorithm"))
PLANE = {"x": swarm.Float(-5, 5), "y": swarm.Float(-5, 5)}


def bowl(p):
    return p["x"] ** 2 + p["y"] ** 2


def short_of_the_line(p):
    """With it the optimum is 2, at (1, 1)."""
    return 2 - p["x"] - p["y"]


def costly(p):
    return swarm.Score(bowl(p), constraints=[short_of_the_line(p), p["x"] - 4])


def test_feasibility_comes_first(algorithm):
    result = swarm.minimize(costly, PLANE, algorithm, 250)
    assert short_of_the_line(result.best_params) <= 0 and 2 <= result.best_value < 3.5
    assert result.history["value"].min() < 2


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_cheap_constraint_spares_the_objective_and_the_budget(algorithm, vectorized):
    options = {"constraints": short_of_the_line, "vectorized": vectorized}
    result = swarm.minimize(bowl, PLANE, algorithm, 80, **options)
    assert len(result.history) == 80 and (short_of_the_line(result.history) <= 0).all()
    assert result.best_value < 5


@pytest.mark.parametrize("penalty", [swarm.Penalty(5), swarm.Penalty(5, growth=0.5)])
def test_a_penalty_never_makes_an_infeasible_point_the_answer(algorithm, penalty):
    result = swarm.minimize(
        bowl, PLANE, algorithm, 120, constraints=short_of_the_line, penalty=penalty
    )
    history = result.history
    assert history["violation"].tolist() == pytest.approx(short_of_the_line(history).clip(lower=0))
    assert result.best_value == history.query("violation == 0")["value"].min()


def test_only_repaired_points_are_evaluated(algorithm):
    def onto_the_line(p):
        return p | {"y": min(max(p["y"], 2.001 - p["x"]), 5)}

    result = swarm.minimize(costly, PLANE, algorithm, 80, repair=onto_the_line)
    assert (
        result.history.query("x > -2.9")["y"] >= 2 - result.history.query("x > -2.9")["x"]
    ).all()
    assert result.best_value < 2.6


@pytest.mark.parametrize("cheap", [False, True])
def test_nothing_feasible_is_said_and_never_presented_as_a_solution(algorithm, cheap, monkeypatch):
    monkeypatch.setattr("swarm.search.stopping._FEWEST_IDLE_GENERATIONS", 60)

    def beyond(p):
        return 1 + abs(p["x"] - 3)

    objective = bowl if cheap else lambda p: swarm.Score(bowl(p), constraints=beyond(p))
    result = swarm.minimize(objective, PLANE, algorithm, 60, constraints=beyond if cheap else None)
    assert not result.feasible and result.front.empty
    assert result.closest.violation == beyond(result.closest.params) < 1.6
    for name in "best_params", "best_value":
        with pytest.raises(swarm.SearchError, match=r"no feasible point.*least violation is 1"):
            getattr(result, name)


def test_several_objectives_give_the_feasible_front(algorithm):
    def two(p):
        near, far = bowl(p), (p["x"] - 2) ** 2 + p["y"] ** 2
        return swarm.Score((near, far), constraints=p["x"] - 1.5)

    result = swarm.minimize(two, PLANE, algorithm, 200, objectives=["near", "far"])
    feasible = result.history.query("violation == 0")[["near", "far"]].to_numpy()
    unbeaten = {
        tuple(a) for a in feasible if not any((b <= a).all() and (b < a).any() for b in feasible)
    }
    assert set(map(tuple, result.front[["near", "far"]].to_numpy())) == unbeaten
    assert result.front["y"].abs().median() < 1
    with pytest.raises(swarm.SearchError, match="front"):
        result.best_value  # noqa: B018


def test_a_noisy_estimate_is_not_the_luckiest_draw(algorithm, tmp_path):
    def pure_noise(_, rng):
        return rng.normal()

    options = {"noisy": swarm.Noise(repeats=(1, 3), seeded=True), "journal": tmp_path / "j"}
    result = swarm.minimize(pure_noise, PLANE, algorithm, 200, **options)
    history = result.history
    fresh = history[history["move"] == "estimate"]
    assert len(history) == 200 and len(fresh) >= 10 and fresh["candidate"].nunique() == 1
    assert result.best_value == pytest.approx(fresh["value"].mean())
    assert result.standard_error == pytest.approx(fresh["value"].sem())
    assert abs(result.best_value) < 1 < -history["value"].min() - 1
    repeats = history[:160].groupby("candidate").size()
    assert repeats.iloc[0] == 1 and repeats.iloc[-2] == 3
    again = swarm.minimize(pure_noise, PLANE, algorithm, 200, **options)
    assert_frame_equal(again.history, history)


def test_start_points_come_first_and_a_warm_start_loses_nothing(algorithm):
    points = [{"x": 0.1 * n, "y": 0.3} for n in range(7)]
    cold = swarm.minimize(bowl, PLANE, algorithm, 30, start=points)
    assert cold.history[["x", "y"]][:7].to_dict("records") == points
    warm = swarm.minimize(bowl, PLANE, algorithm, 12, seed=1, start=cold)
    assert warm.history["value"][0] == cold.best_value


def test_a_parameter_exists_only_under_its_choice(algorithm):
    space = {
        "kind": swarm.Choice(["plain", "tuned"]),
        "level": swarm.Int(1, 5, when={"kind": "tuned"}),
    }
    seen = []
    result = swarm.minimize(lambda p: seen.append(p) or -p.get("level", 3), space, algorithm, 6)
    assert sorted(map(str, seen)) == sorted(
        map(str, [{"kind": "plain"}, *({"kind": "tuned", "level": n} for n in range(1, 6))])
    )
    assert result.history["level"].isna().sum() == 1


def test_ask_and_tell_is_the_same_search(algorithm):
    search = swarm.Search(swarm.Plan(PLANE, algorithm=algorithm, budget=30))
    while not search.done:
        assert search.ask() == search.ask()
        with pytest.raises(swarm.InputError, match="results are due"):
            search.tell([])
        search.tell([costly(params) for params in search.ask()])
    whole = swarm.minimize(costly, PLANE, algorithm, 30)
    assert_frame_equal(repeatable(search.result().history), repeatable(whole.history))
    assert np.isfinite(search.result().best_value)

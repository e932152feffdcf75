import numpy as np
import pandas as pd
import pytest

import swarm
from swarm.reporting.importance import importances

CUBE = {"x": swarm.Float(-5, 5, size=6)}


def advice(objective, space, budget, algorithm="pso", seeds=range(3)):
    return " ".join(
        swarm.advise(*(swarm.minimize(objective, space, algorithm, budget, s) for s in seeds))
    )


def sphere(p):
    return 1 + np.sum((p["x"] - 1) ** 2)


def test_a_short_search_is_still_improving():
    assert "still improving" in advice(sphere, CUBE, 150)


def test_a_long_search_of_an_easy_problem_has_converged():
    said = advice(sphere, {"x": swarm.Float(-5, 5)}, 3000)
    assert "stagnated" in said and "smaller budget" in said
    assert "disagree" not in said and "range" not in said and "improving" not in said


def test_a_small_swarm_on_a_rugged_problem_is_stuck():
    def rastrigin(p):
        return np.sum(p["x"] ** 2 + 10 * (1 - np.cos(2 * np.pi * p["x"])))

    tiny = swarm.PSO(particles=8, inertia=0.5, neighbourhood="global")
    said = advice(rastrigin, CUBE, 3000, tiny)
    assert "seeds disagree" in said and "getting stuck" in said


def test_a_bound_is_judged_on_the_ranges_own_scale():
    space = {"rate": swarm.Float(1e-6, 1, log=True), "depth": swarm.Int(1, 9)}
    said = advice(lambda p: abs(np.log10(p["rate"]) + 4) - p["depth"], space, 300)
    assert "depth is at the upper end" in said and "rate" not in said


def test_importance_finds_what_matters():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((400, 3)), columns=["strong", "weak", "idle"])
    table["kind"] = rng.choice(["a", "b"], 400)
    values = 3 * table["strong"] + table["weak"] + (table["kind"] == "a")
    shares, r2 = importances(table, values.to_numpy())
    assert list(shares.sort_values().index) == ["idle", "weak", "kind", "strong"]
    assert shares.sum() == pytest.approx(1) and shares["idle"] < 0.02 and r2 > 0.8


@pytest.mark.parametrize("algorithm", ["guided", "pso", "cascade"])
def test_noise_that_was_not_declared_is_pointed_out(algorithm):
    rng = np.random.default_rng(0)

    def is_called_noisy(objective, **options):
        space = {"x": swarm.Float(-5, 5), "y": swarm.Float(-5, 5), "k": swarm.Choice(["a", "b"])}
        result = swarm.minimize(objective, space, algorithm, **options)
        return any("noisy=True" in sentence for sentence in swarm.advise(result))

    def bowl(p):
        return p["x"] ** 2 + p["y"] ** 2 + (p["k"] == "a")

    assert is_called_noisy(lambda p: bowl(p) + rng.normal())
    assert not is_called_noisy(lambda p: bowl(p) + rng.normal(), noisy=True)
    for steady in bowl, lambda p: round(bowl(p), 1), lambda p: bowl(p) + 3 * np.sin(6 * p["x"]):
        assert not is_called_noisy(steady)

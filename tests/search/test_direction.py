"""Maximising a function is minimising its negative, with every value shown as it was given."""

import numpy as np
import pytest

import swarm
from swarm.search.summary import Run, summarise, table_of

PLANE = {"x": swarm.Float(-5, 5), "y": swarm.Float(-5, 5)}


def hill(p):
    return float("nan") if p["x"] < -3 else 10 - (p["x"] - 1) ** 2 - p["y"] ** 2


def folds(sign):
    return lambda p: (sign * (hill(p) + fold * p["y"]) for fold in (-1, 0, 1))


@pytest.mark.parametrize(
    ("high", "low", "options"),
    [
        (hill, lambda p: -hill(p), {}),
        (hill, lambda p: -hill(p), {"algorithm": "pso", "noisy": True}),
        (hill, lambda p: -hill(p), {"constraints": lambda p: [p["x"]], "penalty": swarm.Penalty()}),
        (lambda p: p["x"] * p["y"], lambda p: -p["x"] * p["y"], {"vectorized": True}),
        (folds(1), folds(-1), {"race": True}),
    ],
)
def test_maximising_mirrors_minimising(high, low, options):
    up = swarm.maximize(high, PLANE, budget=40, **options)
    down = swarm.minimize(low, PLANE, budget=40, **options)
    assert (up.best_params, up.best_value) == (down.best_params, -down.best_value)
    assert up.history["value"].equals(-down.history["value"])
    assert up.history["status"].equals(down.history["status"])
    assert up.optima() == [(params, -value) for params, value in down.optima()]
    if "race" in options:
        assert "raced" in up.history["status"].tolist()
        best = up.history.loc[up.history["value"].idxmax()]
        assert best["parts"].tolist() == list(high(up.best_params))


def test_a_target_is_reached_from_below():
    result = swarm.maximize(hill, PLANE, stop=swarm.Stop(target=9.9))
    assert result.stopped_by == "target" and 9.9 <= result.best_value <= 10


def test_each_objective_has_its_own_direction():
    result = swarm.minimize(
        lambda p: (p["n"], p["n"] - p["waste"]),
        {"n": swarm.Int(1, 4), "waste": swarm.Int(0, 3)},
        direction=["minimize", "Maximise"],
    )
    assert result.front[["value_0", "value_1"]].to_numpy().tolist() == [[n, n] for n in range(1, 5)]
    run = Run(summarise([result], {}), table_of([result], ""))
    assert run.front.tolist() == [[n, -n] for n in range(1, 5)]
    assert np.array_equal(run.values[:, 1], -result.history["value_1"])


def test_the_journal_holds_values_as_given_and_resumes_only_that_direction(tmp_path):
    journal = tmp_path / "journal.jsonl"
    first = swarm.maximize(hill, PLANE, budget=20, journal=journal)
    stored = [r["values"][0] for r in swarm.read_journal(journal) if r.get("status") == "ok"]
    assert max(stored) == first.best_value
    again = swarm.maximize(hill, PLANE, budget=20, journal=journal)
    assert (again.origin.replayed, again.best_value) == (20, first.best_value)
    assert swarm.minimize(hill, PLANE, budget=20, journal=journal).best_value < -20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": "maximum"}, "did you mean 'maximize'"),
        ({"direction": True}, "unknown direction True"),
        ({"direction": ["maximize"], "objectives": 2}, "2 objectives but 1 directions"),
    ],
)
def test_a_bad_direction_is_refused(options, message):
    with pytest.raises(swarm.InputError, match=message):
        swarm.minimize(hill, PLANE, **options)

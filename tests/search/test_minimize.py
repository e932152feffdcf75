import os
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

import swarm

LINE = {"x": swarm.Float(-5, 5)}


def test_importing_loads_no_heavy_library():
    code = "import sys, pipelines.cli; print({'numpy', 'mlflow', 'hydra'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_loads():
    assert [getattr(swarm, name).__name__ for name in swarm.__all__] == swarm.__all__


def test_grid_search_covers_the_whole_grid_that_fits():
    space = {"x": swarm.Float(0, 1), "kind": swarm.Choice(["a", "b", "c"])}
    history = swarm.minimize(lambda p: p["x"], space, "grid", budget=15).history
    nodes = set(zip(history["x"].round(9), history["kind"], strict=True))
    assert nodes == {(x, kind) for x in (0, 0.25, 0.5, 0.75, 1) for kind in "abc"}


def test_notes_and_clashing_names_reach_the_history():
    result = swarm.minimize(
        lambda p: swarm.Score(p["value"] ** 2, notes={"twice": 2 * p["value"]}),
        {"value": swarm.Float(1, 2)},
        budget=10,
    )
    history = result.history
    assert history["value"].tolist() == pytest.approx(history["param_value"] ** 2)
    assert history["twice"].tolist() == pytest.approx(2 * history["param_value"])
    assert result.best_notes == {"twice": 2 * result.best_params["value"]}


def test_an_objective_that_alters_its_arguments_does_not_alter_the_record():
    def vandal(p):
        value = p["v"].sum(axis=-1)
        p["v"] *= 0
        return value

    for vectorized in False, True:
        space = {"v": swarm.Float(1, 2, size=3)}
        result = swarm.minimize(vandal, space, budget=20, vectorized=vectorized)
        assert result.best_value == pytest.approx(result.best_params["v"].sum())


@pytest.mark.parametrize(
    ("objective", "vectorized", "cause"),
    [
        (lambda p: None, False, "returned None"),
        (lambda p: (1.0, 2.0), False, "2 values, but objectives=1"),
        (lambda p: np.sum(p["x"]), True, "returned shape"),
    ],
)
def test_a_wrong_return_value_is_explained(objective, vectorized, cause):
    with pytest.raises(swarm.SearchError, match=cause):
        swarm.minimize(objective, LINE, budget=8, vectorized=vectorized)


def test_workers_are_other_processes():
    result = swarm.minimize(lambda p: swarm.Score(0, notes={"pid": os.getpid()}), LINE, workers=2)
    assert os.getpid() not in set(result.history["pid"])


def test_an_objective_that_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(swarm.InputError, match="cannot go to a worker"):
        swarm.minimize(lambda p: lock.locked(), LINE, workers=2)


def test_a_result_can_return_from_another_process():
    result = swarm.minimize(lambda p: p["x"], LINE, budget=10)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.best_params == result.best_params and copy.history.equals(result.history)


def test_the_bar_counts_evaluations(capsys):
    swarm.minimize(lambda p: p["x"], LINE, budget=12, progress=True)
    assert "/12" in capsys.readouterr().err


@pytest.mark.parametrize(("algorithm", "size"), [("cmaes", 1001), ("tpe", 100_000)])
def test_a_space_too_large_for_a_baseline_is_refused_at_once(algorithm, size):
    with pytest.raises(swarm.InputError, match=f"{algorithm} searches up to"):
        swarm.minimize(lambda p: 0, {"x": swarm.Float(0, 1, size=size)}, algorithm)

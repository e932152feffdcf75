from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import swarm
from swarm.data.dataset import Rows, Training
from swarm.data.features import Encoder, Feature
from swarm.data.scaling import Scaler
from swarm.data.target import Target
from swarm.search.objectives import SearchSoFar
from swarm.search.pruning import CurvePruner
from swarm.tasks.cnn import training
from swarm.tasks.cnn.inputs import NetworkInputs
from swarm.tasks.cnn.objective import CnnObjective, rungs
from swarm.tasks.cnn.settings import CnnSettings
from swarm.testing.contract import repeatable

SPACE = {"learning_rate": {"type": "float", "low": 1e-5, "high": 0.3, "log": True}}
SETTINGS = CnnSettings(space=SPACE, fixed={"hidden": 12}, epochs=8, batch=32)


@pytest.fixture(scope="module")
def inputs():
    rng = np.random.default_rng(0)
    x, fold = rng.normal(size=(800, 5)), np.arange(800) % 4
    y = 100 + 10 * (np.sin(2 * x[:, 0]) + x[:, 4] + 0.1 * rng.normal(size=800))
    encoder = Encoder([Feature(f"x{n}") for n in range(5)])
    return NetworkInputs.of(
        Training(Rows(x, y, np.ones(800), fold, fold), encoder, Target("y"), False)
    )


def search(inputs, settings=SETTINGS, **options):
    plan = swarm.Plan(
        settings.searched,
        algorithm=swarm.Random(batch=8),
        budget=24,
        vectorized=True,
        race=CnnObjective(inputs, settings).pruner,
    )
    return swarm.execute(CnnObjective(inputs, settings), plan, **options)[0]


def test_racing_finds_one_of_the_best_in_fewer_epochs(inputs):
    raced, whole = search(inputs), search(inputs, replace(SETTINGS, race=False))
    # These curves stall and then drop, which can hide the very best.
    assert raced.best_value <= whole.history["value"].quantile(0.25)
    history = raced.history
    assert (history["status"] == "raced").equals(history["epochs"] < 8)
    assert history["epochs"].sum() < 0.7 * whole.history["epochs"].sum()


def test_a_slow_starter_that_still_falls_fast_has_the_better_forecast():
    slow, settled = map(CurvePruner([1, 2, 16]).forecast, np.array([[9.0, 4.5], [1.2, 1.1]]))
    assert slow == pytest.approx(4.5 / 8) and slow < settled
    assert [rungs(n) for n in (1, 4, 50)] == [[1], [1, 2, 4], [1, 2, 4, 8, 16, 32, 50]]


def test_a_generation_that_was_cut_resumes_to_the_same_search(inputs, tmp_path):
    journal = tmp_path / "journal"
    whole = search(inputs, journal=journal).history
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:13]))
    assert_frame_equal(repeatable(search(inputs, journal=journal).history), repeatable(whole))


def test_a_generation_too_large_for_memory_is_trained_in_parts(inputs, monkeypatch):
    settings = replace(SETTINGS, race=False, epochs=2)
    whole = search(inputs, settings).history["value"]
    for limit in "_CPU_WEIGHTS", "_CUDA_WEIGHTS":
        monkeypatch.setattr(training, limit, 2000)
    assert search(inputs, settings).history["value"].tolist() == pytest.approx(
        list(whole), rel=1e-3
    )


def test_the_metrics_agree(inputs):
    params = {"learning_rate": np.array([0.01])}
    mse, rmse, unexplained, mae = (
        CnnObjective(inputs, replace(SETTINGS, metric=name))(params, SearchSoFar()).value[0]
        for name in ("mse", "rmse", "r2", "mae")
    )
    assert rmse**2 == pytest.approx(mse) and 0.5 * rmse < mae < rmse
    assert unexplained == pytest.approx(
        mse / (inputs.validation.y.var() * inputs.spread**2), rel=1e-4
    )


def test_categories_gaps_and_constants_become_plain_numbers():
    encoder = Encoder([Feature("x10"), Feature("x9", ["a", "b"]), Feature("z")])
    scaler = Scaler.learn(np.array([[1, 0, 7], [3, 1, 7], [np.nan, 1, 7], [2, 0, 7.0]]), encoder)
    scaled = scaler(np.array([[np.nan, np.nan, 8], [3, 1, 7]]))
    assert scaled == pytest.approx(
        np.array([[-0.5, -0.5, 0, 0.75, 0], [-0.5, 0.5, 1.5**0.5, -0.25, 0]])
    )

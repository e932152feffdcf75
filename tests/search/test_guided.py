import time

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import swarm
from swarm.algorithms.guided.proposer import GuidedSwarm
from swarm.algorithms.guided.surrogate import Surrogate


def fitted(values_of, count=80, dimensions=3):
    points = np.random.default_rng(0).random((count, dimensions))
    surrogate = Surrogate(np.arange(dimensions))
    for _ in range(12):
        surrogate.fit(points, values_of(points), np.zeros(count, bool), np.ones(count, bool))
    return surrogate, points


def test_the_posterior_is_that_of_scikit_learns_process():
    surrogate, points = fitted(lambda x: np.sin(5 * x[:, 0]) + x[:, 1])
    new = surrogate._scale(np.random.default_rng(1).random((20, 3)))
    reference = GaussianProcessRegressor(
        kernels.Matern(nu=2.5), alpha=surrogate._noise, optimizer=None
    )
    mean, spread = reference.fit(surrogate._scale(points), surrogate._targets).predict(new, True)
    own_mean, explained = surrogate._posterior(new)
    assert own_mean == pytest.approx(mean, abs=1e-5)
    assert 1 - (explained**2).sum(axis=1) == pytest.approx(spread**2, abs=1e-6)


def test_it_learns_which_axes_matter_and_sees_through_noise():
    noise = np.random.default_rng(2).normal(0, 0.3, 80)
    surrogate, points = fitted(lambda x: np.sin(5 * x[:, 0]) + noise)
    truth = np.sin(5 * points[:, 0])
    assert surrogate.lengths[0] < surrogate.lengths[1:].min() / 2
    assert np.corrcoef(surrogate.smoothed, truth)[0, 1] > np.corrcoef(truth + noise, truth)[0, 1]
    assert surrogate.skill > 0.8 and fitted(lambda _: noise)[0].skill < 0.3


def test_the_surrogate_earns_its_place_on_a_mixed_space():
    space = {
        "rate": swarm.Float(1e-5, 1, log=True),
        "depth": swarm.Int(1, 30),
        "kind": swarm.Choice(["a", "b", "c", "d"]),
        "x": swarm.Float(-5, 5, size=2),
    }

    def loss(p):
        return (
            (np.log10(p["rate"]) + 2) ** 2
            + (p["depth"] - 9) ** 2 / 20
            + (p["kind"] != "c")
            + sum((p["x"] - 1) ** 2)
        )

    def typical(algorithm):
        return np.median(
            [swarm.minimize(loss, space, algorithm, 80, s).best_value for s in range(5)]
        )

    assert typical("guided") < 0.1 and 5 * typical("guided") < typical(swarm.Guided(moves=1))


def test_it_falls_back_to_plain_moves_only_when_it_cannot_rank():
    space, rng = {"x": swarm.Float(0, 1, size=4)}, np.random.default_rng(0)

    def plain_share(objective):
        return (
            swarm.minimize(objective, space, "guided", 160)
            .history["move"]
            .str.startswith("plain")
            .mean()
        )

    assert plain_share(lambda p: sum(p["x"] ** 2)) == 0
    assert plain_share(lambda _: rng.random()) > 0.3


def test_it_prefers_the_cheaper_of_equal_gains():
    def mean_size(cost):
        space = {"x": swarm.Float(-5, 5), "size": swarm.Int(1, 100)}
        runs = (
            swarm.minimize(lambda p: p["x"] ** 2, space, "guided", 40, s, cost=cost)
            for s in range(3)
        )
        return np.mean([run.history["size"][8:].mean() for run in runs])

    assert mean_size(lambda p: p["size"]) < 0.7 * mean_size(None)


def test_what_it_remembers_and_models_is_bounded(monkeypatch):
    sizes, neighbourhood = [], GuidedSwarm._neighbourhood

    def watched(self):
        codes, values = neighbourhood(self)
        sizes.append((len(self._ids), len(values)))
        return codes, values

    monkeypatch.setattr(GuidedSwarm, "_neighbourhood", watched)
    swarm.minimize(
        lambda p: sum(np.sin(9 * p["x"])),
        {"x": swarm.Float(0, 1, size=4)},
        swarm.Guided(batch=32),
        900,
    )
    assert max(sizes) == sizes[-1] == (400, 128)


def test_a_time_limit_ends_the_search_between_generations(monkeypatch):
    calls = []
    monkeypatch.setattr(time, "monotonic", lambda: float(len(calls)))
    space, limit = {"x": swarm.Float(0, 1)}, swarm.Stop(seconds=10)
    result = swarm.minimize(lambda p: calls.append(p) or p["x"], space, "guided", stop=limit)
    assert (result.stopped_by, len(result.history)) == ("seconds", 12)


def test_a_hard_first_fold_stops_nobody_and_a_hopeless_candidate_stops_at_once():
    def folds(p):
        for hardness in 50, 0, 10:
            yield hardness + p["x"]

    start = [{"x": x} for x in (0.5, 0.6, 0.7, 0.4, 0.9, 0.45)]
    result = swarm.minimize(
        folds, {"x": swarm.Float(0, 1)}, swarm.Random(batch=3), 6, start=start, race=True
    )
    assert list(result.history["status"]) == ["ok", "ok", "ok", "ok", "raced", "ok"]
    assert list(result.history["parts"][4]) == [50.9] and result.best_value == pytest.approx(20.4)


@pytest.mark.parametrize("optimum", [0.03, 0.97])
@pytest.mark.parametrize("power", [1, 2])
def test_it_looks_just_inside_a_bound_that_holds_its_best_point(optimum, power):
    def distance(params):
        return abs(params["x"] - optimum) ** power

    for seed in range(15):
        result = swarm.minimize(distance, {"x": swarm.Float(0, 1)}, "guided", 30, seed)
        assert result.best_params["x"] == pytest.approx(optimum, abs=0.01), seed

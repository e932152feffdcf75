"""Callbacks and pruners of a user's own."""

import numpy as np
import pytest

import swarm

LINE = {"x": swarm.Float(-5, 5)}


class Log(swarm.Callback):
    def __init__(self):
        self.events, self.points, self.sizes = [], [], []

    def on_start(self, search):
        self.events.append("start")

    def on_evaluations(self, search, evaluations):
        pairs = zip(evaluations.params, evaluations.values, strict=True)
        self.points += [(params["x"], value, evaluations.replayed) for params, (value,) in pairs]

    def on_generation(self, search):
        self.sizes.append(len(search.result().history))

    def on_end(self, search, error):
        self.events.append(type(error))


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_callback_sees_every_evaluation_and_generation(vectorized, tmp_path):
    for journal, replayed in (None, False), (tmp_path / "j", False), (tmp_path / "j", True):
        options = {"journal": journal, "vectorized": vectorized, "callbacks": [log := Log()]}
        found = swarm.minimize(lambda p: p["x"] ** 2, LINE, swarm.Random(batch=4), 10, **options)
        assert log.points == [(x, v, replayed) for x, v in found.history[["x", "value"]].to_numpy()]
        assert (log.events, log.sizes) == (["start", type(None)], [4, 8, 10])


def test_an_error_in_a_callback_ends_the_search_and_loses_nothing(tmp_path):
    class Impatient(swarm.Callback):
        def on_evaluations(self, search, evaluations):
            raise TimeoutError

    options = {"journal": tmp_path / "j", "key": "k", "budget": 5}
    with pytest.raises(TimeoutError):
        swarm.minimize(lambda p: p["x"], LINE, callbacks=[Impatient(), log := Log()], **options)
    assert log.events == ["start", TimeoutError]
    assert swarm.minimize(lambda p: p["x"], LINE, **options).origin.replayed == 1


def test_a_pruner_of_ones_own_decides_who_is_given_up():
    class AboveMedian(swarm.Pruner):
        def prune(self, losses, rivals):
            return losses[0] > np.median(rivals.losses[:, 0])

    def folds(p):
        yield from [abs(p["x"])] * 3

    history = swarm.minimize(folds, LINE, swarm.Random(batch=1), 30, race=AboveMedian()).history
    finished = []
    for loss, status in zip(history["x"].abs(), history["status"], strict=True):
        assert status == ("raced" if finished and loss > np.median(finished) else "ok")
        finished += [loss] * (status == "ok")
    assert 1 < len(finished) < 30


def test_an_algorithm_that_breaks_the_protocol_is_told_how():
    class Flat(swarm.Algorithm):
        def propose(self, context):
            yield swarm.Proposal(np.zeros((4, 1)), "flat")

    class Brief(swarm.Algorithm):
        def propose(self, context):
            yield context.latin_hypercube(4)

    for algorithm, message in (Flat(), r"\(1, candidates, 1\)"), (Brief(), "without end"):
        with pytest.raises(swarm.InputError, match=message):
            swarm.minimize(lambda p: 0, LINE, algorithm)

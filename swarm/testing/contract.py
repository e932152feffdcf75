"""The rules that hold for every algorithm."""

import math
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import swarm
from swarm.algorithms import Algorithm
from swarm.algorithms.auto import Auto
from swarm.arrays import Ints, Params

PLANE = {"x": swarm.Float(-5, 5), "y": swarm.Float(-5, 5)}
MIXED = {
    "rate": swarm.Float(1e-4, 1e-1, log=True),
    "depth": swarm.Int(2, 10),
    "kind": swarm.Choice(["a", "b", None]),
    "mask": swarm.Bits(4),
    "one": swarm.Int(7, 7),
    "half": swarm.Float(0.5, 0.5),
}


def bowl(p: Params) -> Any:
    return (p["x"] - 1.3) ** 2 + (p["y"] + 2.1) ** 2


def mixed(p: Params) -> Any:
    return (
        abs(math.log10(p["rate"]) + 2) + abs(p["depth"] - 4) + (p["kind"] != "b") + p["mask"].sum()
    )


def repeatable(history: pd.DataFrame) -> pd.DataFrame:
    """A history without its timings, which differ from run to run."""
    return history.drop(columns="seconds")


class CallLog:
    """An objective that keeps what it was given, and can be interrupted at a given call."""

    def __init__(self, objective: Callable[[Params], Any], interrupt_at: int | None = None) -> None:
        self.objective, self.interrupt_at = objective, interrupt_at
        self.seen: list[Params] = []

    def __call__(self, params: Params) -> Any:
        if len(self.seen) == self.interrupt_at:
            raise KeyboardInterrupt
        self.seen.append(params)
        return self.objective(params)


class AlgorithmContract:
    """Tests for an algorithm. Subclass this as `Test...`, with a fixture named `algorithm`."""

    @pytest.fixture(scope="class")
    @classmethod
    def pool(cls) -> Iterator[swarm.Workers]:
        with swarm.Workers(2) as workers:
            yield workers

    def test_proposals_are_in_bounds_and_typed(self, algorithm: Algorithm) -> None:
        calls = CallLog(mixed)
        swarm.minimize(calls, MIXED, algorithm, budget=80)
        for p in calls.seen:
            assert type(p["rate"]) is float and 1e-4 <= p["rate"] <= 1e-1
            assert type(p["depth"]) is int and 2 <= p["depth"] <= 10
            assert p["kind"] in ("a", "b", None)
            assert p["mask"].dtype == bool and p["mask"].shape == (4,)
            assert (p["one"], p["half"]) == (7, 0.5)

    def test_it_gets_near_a_shifted_optimum(self, algorithm: Algorithm) -> None:
        result = swarm.minimize(bowl, PLANE, algorithm, budget=300)
        assert result.best_value < 0.4
        assert result.best_value == bowl(result.best_params) == result.history["value"].min()

    def test_an_optimum_on_the_bounds_is_reached(self, algorithm: Algorithm) -> None:
        space: Params = {"x": swarm.Float(0.1, 0.3), "n": swarm.Int(1, 5)}
        best = swarm.minimize(
            lambda p: 10 * p["x"] - p["n"], space, algorithm, budget=250
        ).best_params
        assert best["n"] == 5 and best["x"] < 0.11

    @pytest.mark.parametrize("budget", [1, 2, 37])
    def test_the_budget_is_met_exactly(self, algorithm: Algorithm, budget: int) -> None:
        calls = CallLog(bowl)
        result = swarm.minimize(calls, PLANE, algorithm, budget)
        assert len(calls.seen) == len(result.history) == budget
        assert result.stopped_by == "budget"
        assert result.history[["x", "y"]].to_dict("records") == calls.seen

    def test_one_seed_gives_one_result_and_touches_no_global_state(
        self, algorithm: Algorithm
    ) -> None:
        before = repr(np.random.get_state()), random.getstate()  # noqa: NPY002
        first, again, other = (
            swarm.minimize(bowl, PLANE, algorithm, 40, s).history for s in (3, 3, 4)
        )
        assert_frame_equal(repeatable(first), repeatable(again))
        assert not first["x"].equals(other["x"])
        assert before == (repr(np.random.get_state()), random.getstate())  # noqa: NPY002

    def test_workers_change_nothing(self, algorithm: Algorithm, pool: swarm.Workers) -> None:
        def uneven(p: Params) -> Any:
            time.sleep(0.002 * (p["x"] > 0))
            return p["x"] ** 2 + p["y"]

        alone = swarm.minimize(uneven, PLANE, algorithm, 40)
        shared = swarm.minimize(uneven, PLANE, algorithm, 40, workers=pool)
        assert_frame_equal(repeatable(alone.history), repeatable(shared.history))

    def test_many_in_flight_give_one_result_on_any_workers_and_across_a_kill(
        self, algorithm: Algorithm, pool: swarm.Workers, tmp_path: Path
    ) -> None:
        if not (isinstance(algorithm, Auto) or hasattr(algorithm, algorithm.size_setting)):
            pytest.skip("it has no size for in_flight to set")
        search: Params = {"algorithm": algorithm, "budget": 150, "in_flight": 32}
        alone = swarm.minimize(bowl, PLANE, **search)
        assert len(alone.history) == 150 and alone.best_value < 0.6
        assert not alone.history.duplicated(["x", "y"]).any()
        resuming: Params = {"journal": tmp_path / "j", "key": "bowl"}
        with pytest.raises(KeyboardInterrupt):
            swarm.minimize(CallLog(bowl, interrupt_at=45), PLANE, **search, **resuming)
        shared = swarm.minimize(
            lambda p: (p["x"] - 1.3) ** 2 + (p["y"] + 2.1) ** 2,
            PLANE,
            **search,
            **resuming,
            workers=pool,
        )
        assert_frame_equal(repeatable(alone.history), repeatable(shared.history))
        assert sum("codes" in record for record in swarm.read_journal(tmp_path / "j")) == 150

    def test_a_vectorised_objective_gives_the_same_search(self, algorithm: Algorithm) -> None:
        def product(p: Params) -> Any:
            return (p["x"] - 1) * (p["x"] - 1) + p["y"] * p["y"]

        by_point = swarm.minimize(product, PLANE, algorithm, 50)
        at_once = swarm.minimize(product, PLANE, algorithm, 50, vectorized=True)
        assert_frame_equal(repeatable(by_point.history), repeatable(at_once.history))

    def test_repeats_are_free_and_an_exhausted_space_ends_the_search(
        self, algorithm: Algorithm
    ) -> None:
        calls = CallLog(lambda p: p["n"] + (p["kind"] == "a"))
        space: Params = {"n": swarm.Int(1, 12, log=True), "kind": swarm.Choice(["a", "b"])}
        result = swarm.minimize(calls, space, algorithm, budget=500)
        assert Counter((p["n"], p["kind"]) for p in calls.seen).most_common(1)[0][1] == 1
        assert (len(calls.seen), result.stopped_by) == (24, "exhausted")
        assert result.best_params == {"n": 1, "kind": "b"}

    def test_a_space_of_one_point(self, algorithm: Algorithm) -> None:
        result = swarm.minimize(lambda p: p["x"], {"x": swarm.Float(2, 2)}, algorithm)
        assert (result.best_value, len(result.history), result.stopped_by) == (2, 1, "exhausted")

    def test_failures_are_recorded_and_rank_last(self, algorithm: Algorithm) -> None:
        def fragile(p: Params) -> Any:
            if p["x"] < -2:
                raise ValueError("too cold")
            return math.nan if p["x"] > 3 else -math.inf if p["y"] > 3 else bowl(p)

        result = swarm.minimize(fragile, PLANE, algorithm, 120)
        history = result.history
        broken = (history["x"] < -2) | (history["x"] > 3) | (history["y"] > 3)
        assert broken.any() and (history["status"] == np.where(broken, "failed", "ok")).all()
        assert set(history.loc[history["x"] < -2, "reason"]) <= {"ValueError: too cold"}
        assert history.loc[broken, "value"].isna().all()
        assert result.best_value == history["value"].min() < 3

    def test_if_nothing_succeeds_the_error_shows_the_first_cause(
        self, algorithm: Algorithm
    ) -> None:
        causes = iter(range(100))

        def hopeless(_: Params) -> Any:
            raise KeyError(f"cause {next(causes)}")

        with pytest.raises(swarm.SearchError, match="KeyError: 'cause 0'"):
            swarm.minimize(hopeless, PLANE, algorithm, 40)

    def test_an_interrupted_search_resumes_to_the_same_result(
        self, algorithm: Algorithm, tmp_path: Path
    ) -> None:
        options: Params = {
            "algorithm": algorithm,
            "budget": 45,
            "journal": tmp_path / "j",
            "key": "mixed",
        }
        with pytest.raises(KeyboardInterrupt):
            swarm.minimize(CallLog(mixed, interrupt_at=23), MIXED, **options)
        rest = CallLog(mixed)
        resumed = swarm.minimize(rest, MIXED, **options)
        assert len(rest.seen) == 45 - 23
        undisturbed = swarm.minimize(mixed, MIXED, algorithm, 45)
        assert_frame_equal(repeatable(resumed.history), repeatable(undisturbed.history))

    def test_a_larger_budget_carries_on(self, algorithm: Algorithm, tmp_path: Path) -> None:
        calls = CallLog(bowl)
        histories = [
            swarm.minimize(calls, PLANE, algorithm, budget, journal=tmp_path / "j", key="k").history
            for budget in (31, 70, 95, 70)
        ]
        assert len(calls.seen) == 95
        assert_frame_equal(histories[2][:31], histories[0])
        assert_frame_equal(histories[2][:70], histories[1])
        assert_frame_equal(histories[3], histories[1])

    def test_stopping_rules_say_which_ended_the_search(self, algorithm: Algorithm) -> None:
        reached = swarm.minimize(bowl, PLANE, algorithm, 400, stop=swarm.Stop(target=2))
        assert reached.stopped_by == "target" and reached.best_value <= 2
        stalled = swarm.minimize(lambda _: 1.0, PLANE, algorithm, 4000, stop=swarm.Stop(patience=3))
        assert stalled.stopped_by == "patience" and stalled.history["generation"].nunique() == 4

    def test_a_raced_candidate_counts_but_never_wins(self, algorithm: Algorithm) -> None:
        def folds(p: Params) -> Any:
            yield bowl(p)
            yield (
                -5 * bowl(p) if bowl(p) > 30 else bowl(p)
            )  # Some would have won, given the chance.
            yield bowl(p)

        start = [{"x": 1.0, "y": -2.0 + n / 10} for n in range(16)]
        result = swarm.minimize(folds, PLANE, algorithm, 80, race=True, start=start)
        history = result.history
        raced = history[history["status"] == "raced"]
        assert len(history) == 80 and len(raced) and raced["value"].isna().all()
        assert (raced["parts"].map(len) < 3).all()
        assert result.best_value == pytest.approx(np.mean(list(folds(result.best_params))))

    def test_many_problems_advance_as_one_array(self, algorithm: Algorithm, tmp_path: Path) -> None:
        centres = np.array([-3.0, 0.5, 4.0])
        batches: list[set[int]] = []

        def distance(p: Params, problem: Ints) -> Any:
            batches.append(set(problem))
            return (p["x"] - centres[problem]) ** 2

        space: Params = {"x": swarm.Float(-5, 5)}
        plan = swarm.Plan(space, algorithm=algorithm, budget=90, problems=3, vectorized=True)
        results = swarm.execute(distance, plan, journal=tmp_path / "j", key="k")
        assert batches[0] == {0, 1, 2}
        assert [len(result.history) for result in results] == [90, 90, 90]
        assert [result.best_params["x"] for result in results] == pytest.approx(centres, abs=0.3)
        batches.clear()
        again = swarm.execute(distance, plan, journal=tmp_path / "j", key="k")
        assert not batches
        assert_frame_equal(results[0].history_of_all, again[0].history_of_all)

"""One tool's run on one tuning task, in a process of its own.

The process is forked with the data, scikit-learn and the boosters loaded, which every tool needs.
The clock is its CPU time, so it counts the loading of the tool itself. Every tool runs on one
thread, so that is what a user of one core waits, whatever else the machine is doing.
"""

import contextlib
import math
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest import mock

import lightgbm  # noqa: F401
import sklearn.model_selection  # noqa: F401
import xgboost  # noqa: F401
from scipy import stats

from .tuning_tasks import SPACE, TuningTask


class TimeIsUp(BaseException):
    pass


class Trace:
    """The time, cross-validated loss and parameters of each fully scored candidate.

    A run that has reached its `goal` ends at half its `limit`, or at once if that has passed.
    """

    def __init__(self, limit: float, goal: float) -> None:
        self.limit, self.goal, self.rows = limit, goal, []

    def check(self) -> None:
        has_goal = any(loss <= self.goal for _, loss, _ in self.rows)
        if time.process_time() > self.limit / (1 + has_goal):
            raise TimeIsUp

    def add(self, loss: float, params: dict) -> float:
        self.check()
        plain = {name: type(SPACE[name][0])(params[name]) for name in SPACE}
        self.rows.append((time.process_time(), float(loss), plain))
        return loss


def distributions() -> dict:
    return {
        name: stats.randint(low, high + 1)
        if isinstance(low, int)
        else stats.loguniform(low, high)
        if log
        else stats.uniform(low, high - low)
        for name, (low, high, log) in SPACE.items()
    }


def optuna_tpe(task: TuningTask, seed: int, trace: Trace) -> None:
    import optuna

    def objective(trial):
        params = {
            name: (trial.suggest_int if isinstance(low, int) else trial.suggest_float)(
                name, low, high, log=log
            )
            for name, (low, high, log) in SPACE.items()
        }
        return trace.add(task.loss(params), params)

    optuna.logging.set_verbosity("ERROR")
    optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)).optimize(objective)


def flaml_blend(task: TuningTask, seed: int, trace: Trace) -> None:
    import optuna
    from flaml import BlendSearch, tune

    optuna.logging.set_verbosity("ERROR")
    space = {
        name: tune.randint(low, high + 1)
        if isinstance(low, int)
        else (tune.loguniform if log else tune.uniform)(low, high)
        for name, (low, high, log) in SPACE.items()
    }
    goal = {"metric": "loss", "mode": "min", "num_samples": -1}
    cheap = {"n_estimators": SPACE["n_estimators"][0], "max_depth": SPACE["max_depth"][0]}
    # FLAML plans by the wall clock. It gets ours, so that a busy machine does not rush it.
    with mock.patch("time.time", time.process_time):
        search = BlendSearch(
            space=space, low_cost_partial_config=cheap, seed=seed, time_budget_s=trace.limit, **goal
        )
        tune.run(
            lambda params: {"loss": trace.add(task.loss(params), params)},
            search_alg=search,
            verbose=0,
            time_budget_s=10 * trace.limit,
            **goal,
        )


def search_cv(task: TuningTask, seed: int, trace: Trace, **changes) -> None:
    import swarm
    from swarm.search_cv.folds import EstimatorValidation

    estimates = EstimatorValidation.__call__

    def watched(self, params):
        for score in estimates(self, params):
            trace.check()
            if len(score.parts) == len(task.splits):
                trace.add(score.value, params | dict(score.notes))
            yield score

    EstimatorValidation.__call__ = watched
    options = {"budget": 300, "cv": task.splits, "scoring": task.scoring, "random_state": seed}
    swarm.SwarmSearchCV(task.estimator(), distributions(), **options, **changes).fit(
        *task.arrays[:2]
    )


def without(target: str, replacement):
    """SwarmSearchCV with one of its parts replaced."""

    def run(*arguments) -> None:
        with mock.patch(target, replacement):
            search_cv(*arguments)

    return run


TOOLS = {
    "Optuna TPE": optuna_tpe,
    "FLAML BlendSearch": flaml_blend,
    "SwarmSearchCV": search_cv,
    "without racing": partial(search_cv, race=False),
    "without good starts": without("swarm.search_cv.booster_starts", lambda *_: []),
    "without the surrogate": partial(search_cv, algorithm="pso"),
    "without the libraries' own loops": without("swarm.search_cv.quickest_form", lambda v, _: v),
    "without reading the trees off": without("swarm.search_cv.readable_rounds", lambda *_: None),
}


def forked(function, *arguments):
    """Call a function in a child. The parent never fits, since a fork after a fit can hang."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def timed(tool: str, task: TuningTask, seed: int, limit: float, goal: float = -math.inf) -> dict:
    """The trace of a run, and the test loss of its best candidate at half time and at the end."""
    warnings.simplefilter("ignore")
    trace = Trace(limit, goal)
    with contextlib.suppress(TimeIsUp):
        TOOLS[tool](task, seed, trace)
    tests = {}
    for share in 0.5, 1.0:
        if within := [row for row in trace.rows if row[0] <= share * limit]:
            tests[share] = task.test_loss(min(within, key=lambda row: row[1])[2])
    return {"trace": trace.rows, "test_at_half": tests.get(0.5), "test": tests.get(1.0)}

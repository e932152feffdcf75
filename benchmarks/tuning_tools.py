"""One tool's run on one tuning task, in a process of its own, so that its start-up is timed.

The clock is the process's CPU time. Every tool runs on one thread, so that is what a user of one
core waits, whatever else the machine is doing.
"""

import contextlib
import json
import sys
import tempfile
import time
import warnings
from functools import partial
from statistics import fmean
from unittest import mock

from .tuning_tasks import LARGE, SPACE, TASKS, TuningTask


class TimeIsUp(BaseException):
    pass


class Trace:
    """The time, cross-validated loss and parameters of each fully scored candidate."""

    def __init__(self, limit: float) -> None:
        self.limit, self.rows = limit, []

    def check(self) -> None:
        if time.process_time() > self.limit:
            raise TimeIsUp

    def add(self, loss: float, params: dict) -> float:
        self.check()
        plain = {name: type(SPACE[name][0])(params[name]) for name in SPACE}
        self.rows.append((time.process_time(), float(loss), plain))
        return loss


def distributions() -> dict:
    from scipy import stats

    return {
        name: stats.randint(low, high + 1)
        if isinstance(low, int)
        else stats.loguniform(low, high)
        if log
        else stats.uniform(low, high - low)
        for name, (low, high, log) in SPACE.items()
    }


def optuna_tpe(task: TuningTask, seed: int, trace: Trace, pruner: str = "NopPruner") -> None:
    import optuna

    def objective(trial):
        params = {
            name: (trial.suggest_int if isinstance(low, int) else trial.suggest_float)(
                name, low, high, log=log
            )
            for name, (low, high, log) in SPACE.items()
        }
        losses = []
        for loss in task.fold_losses(params):
            losses.append(loss)
            trace.check()
            trial.report(loss if pruner == "WilcoxonPruner" else fmean(losses), len(losses))
            if len(losses) < task.folds and trial.should_prune():
                raise optuna.TrialPruned
        return trace.add(fmean(losses), params)

    optuna.logging.set_verbosity("ERROR")
    sampler = optuna.samplers.TPESampler(seed=seed)
    optuna.create_study(sampler=sampler, pruner=getattr(optuna.pruners, pruner)()).optimize(
        objective
    )


def flaml_blend(task: TuningTask, seed: int, trace: Trace) -> None:
    from flaml import BlendSearch, tune

    space = {
        name: tune.randint(low, high + 1)
        if isinstance(low, int)
        else (tune.loguniform if log else tune.uniform)(low, high)
        for name, (low, high, log) in SPACE.items()
    }
    goal = {"metric": "loss", "mode": "min", "time_budget_s": 10 * trace.limit, "num_samples": -1}
    cheap = {"n_estimators": SPACE["n_estimators"][0], "max_depth": SPACE["max_depth"][0]}
    search = BlendSearch(
        space=space,
        low_cost_partial_config=cheap,
        seed=seed,
        **goal | {"time_budget_s": trace.limit},
    )
    tune.run(
        lambda params: {"loss": trace.add(fmean(task.fold_losses(params)), params)},
        search_alg=search,
        verbose=0,
        **goal,
    )


def randomized(task: TuningTask, seed: int, trace: Trace) -> None:
    from sklearn.metrics import get_scorer
    from sklearn.model_selection import RandomizedSearchCV

    losses = []

    def scorer(model, x, y):
        losses.append(-get_scorer(task.scoring)(model, x, y))
        if len(losses) % task.folds == 0:
            trace.add(fmean(losses[-task.folds :]), model.get_params())
        return -losses[-1]

    options = {"n_iter": 300, "scoring": scorer, "cv": task.splits, "random_state": seed}
    RandomizedSearchCV(task.estimator(), distributions(), **options).fit(*task.arrays[:2])


def _watch_our_evaluations(trace: Trace) -> None:
    from swarm.search.evaluation import PointCall

    call = PointCall.__call__

    def watched(self, arguments, *rest):
        outcome = call(self, arguments, *rest)
        trace.check()
        if outcome.detail.status == "ok":
            trace.add(outcome.values[0], arguments[0] | dict(outcome.detail.notes))
        return outcome

    PointCall.__call__ = watched


def search_cv(task: TuningTask, seed: int, trace: Trace, **changes) -> None:
    import swarm

    _watch_our_evaluations(trace)
    options = {"budget": 300, "cv": task.splits, "scoring": task.scoring, "random_state": seed}
    swarm.SwarmSearchCV(task.estimator(), distributions(), **options, **changes).fit(
        *task.arrays[:2]
    )


def swarm_run(task: TuningTask, seed: int, trace: Trace, *changes: str) -> None:
    from pipelines.cli import main

    _watch_our_evaluations(trace)
    data = [f"data.path={task.path}", "data.target=y", f"data.folds={task.folds}"]
    data += ["data.dedup.window=0", "data.feature_counts=[all]"]
    model = [f"task.library={task.library}", f"task.metric={task.metric}"]
    model += [f"task.space.n_estimators.high={SPACE['n_estimators'][1]}"]
    search = ["budget=300", f"seed={seed}", "repeats=1", "baselines=[]", "workers=1"]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(["run", *data, *model, *search, *changes])


def without(target: str, replacement):
    """SwarmSearchCV with one of its parts replaced."""

    def run(*arguments) -> None:
        with mock.patch(target, replacement):
            search_cv(*arguments)

    return run


TOOLS = {
    "Optuna TPE": optuna_tpe,
    "Optuna TPE, median pruner": partial(optuna_tpe, pruner="MedianPruner"),
    "Optuna TPE, halving pruner": partial(optuna_tpe, pruner="SuccessiveHalvingPruner"),
    "Optuna TPE, Hyperband pruner": partial(optuna_tpe, pruner="HyperbandPruner"),
    "Optuna TPE, Wilcoxon pruner": partial(optuna_tpe, pruner="WilcoxonPruner"),
    "FLAML BlendSearch": flaml_blend,
    "RandomizedSearchCV": randomized,
    "SwarmSearchCV": search_cv,
    "swarm run": swarm_run,
    "without racing": partial(search_cv, race=False),
    "without the surrogate": partial(search_cv, algorithm="pso"),
    "without good starts": without("swarm.models.priors.good_starts", lambda space: []),
    "without the cost model": without("swarm.models.priors.fit_cost", None),
    "without reading the trees off": without("swarm.search_cv.Trees.readable", lambda *_: None),
    "without stopping fits early": lambda *run: swarm_run(*run, "task.patience=null"),
    "without the coarse sample": lambda *run: swarm_run(*run, "task.coarse_rows=null"),
}


def main(tool: str, name: str, seed: str, limit: str) -> None:
    warnings.simplefilter("ignore")
    task, trace = TASKS.get(name, LARGE), Trace(float(limit))
    with contextlib.suppress(TimeIsUp), contextlib.redirect_stdout(sys.stderr):
        TOOLS[tool](task, int(seed), trace)
    rows = [(seconds, loss) for seconds, loss, _ in trace.rows]
    tests = {}
    for share in 0.5, 1.0:
        if within := [row for row in trace.rows if row[0] <= share * trace.limit]:
            tests[share] = task.test_loss(min(within, key=lambda row: row[1])[2])
    print(json.dumps({"trace": rows, "test_at_half": tests.get(0.5), "test": tests.get(1.0)}))


if __name__ == "__main__":
    main(*sys.argv[1:])

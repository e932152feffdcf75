"""The ways into a search: `minimize` and `maximize`, and `execute` for a ready plan."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from swarm.algorithms import Algorithm
from swarm.arrays import Params
from swarm.candidates.ranking import Penalty
from swarm.errors import require
from swarm.parameters import Parameter
from swarm.search.callbacks import Callback
from swarm.search.identity import ObjectiveIdentity
from swarm.search.journal import Journal
from swarm.search.learning_curves import CountedEpoch
from swarm.search.objectives import Objective
from swarm.search.plan import Noise, Plan, Stop
from swarm.search.progress import ProgressBar, ReplayNotice
from swarm.search.pruning import Pruner
from swarm.search.result import Result
from swarm.search.runner import run_search
from swarm.search.warm import start_points
from swarm.tracking import Tracking
from swarm.workers import Workers

if TYPE_CHECKING:
    from distributed import Client

Location = str | os.PathLike[str]
_log = logging.getLogger(__name__)


def minimize(
    objective: Objective,
    space: Mapping[str, Parameter],
    algorithm: str | Algorithm = "auto",
    budget: int = 200,
    seed: int = 0,
    workers: "int | str | Client | Workers" = 1,
    journal: Location | Journal | None = None,
    tracking: Location | bool | Tracking | None = None,
    vectorized: bool = False,
    *,
    stop: Stop | None = None,
    objectives: int | Sequence[str] = 1,
    direction: str | Sequence[str] = "minimize",
    constraints: Callable[[Params], Any] | None = None,
    penalty: Penalty | None = None,
    repair: Callable[[Params], Params] | None = None,
    noisy: bool | Noise = False,
    start: Sequence[Params] | Result | Location = (),
    earlier: Any = None,
    curve: CountedEpoch | None = None,
    race: bool | float | Pruner = False,
    cost: Callable[[dict[str, Any]], Any] | None = None,
    in_flight: int | None = None,
    timeout: float | None = None,
    key: Any = None,
    progress: bool | None = None,
    callbacks: Sequence[Callback] = (),
) -> Result:
    """Find the parameters at which `objective` is lowest.

    >>> import swarm
    >>> space = {"x": swarm.Float(-5, 5), "n": swarm.Int(1, 9)}
    >>> result = swarm.minimize(lambda p: (p["x"] - 2) ** 2 + abs(p["n"] - 7), space, budget=400)
    >>> round(result.best_params["x"], 1), result.best_params["n"]
    (2.0, 7)

    Args:
        objective: A function of a dict of parameter values. It returns a number or a `swarm.Score`.
            It may instead yield a loss for each fold or, with `curve`, for each epoch.
        space: A `Float`, `Int`, `Choice` or `Bits` for each name.
        algorithm: A name, or settings such as `swarm.PSO(neighbourhood="ring")`.
        budget: The number of candidates sent to the objective.
        seed: The source of all randomness.
        workers: A count of local processes, a Dask client, or a Dask scheduler's address. They
            change the speed, and never the result.
        journal: A file that keeps each evaluation, so that the same call resumes.
        tracking: An MLflow URI, a folder or `.db` file for a store, or True for the default.
        vectorized: If true, the objective and `constraints` get a whole generation as a dict of
            arrays, and return arrays.
        stop: A `swarm.Stop`, to end the search before the budget is spent.
        objectives: How many values the objective returns, or their names.
        direction: "minimize" or "maximize", or a list with one for each objective. Results
            show values as the objective gave them.
        constraints: A cheap function whose values must all be at most zero. A candidate that
            breaks one is not evaluated and costs no budget.
        penalty: A `swarm.Penalty`, to trade violation against value. By default, any feasible point
            beats any infeasible one.
        repair: A function that turns each proposal into the candidate to evaluate.
        noisy: True or a `swarm.Noise`, if the objective gives different values at the same point.
        start: Points to evaluate first, or an earlier result or run folder to take the best from.
        earlier: Evaluations that guide the search at no cost: a result, a journal, a run's
            folder, a table, or a `swarm.Earlier`. They are never reported as its own.
        curve: "last" or "best": which epoch counts, if the objective yields a loss for each epoch
            or calls `swarm.report`.
        race: Prune poor candidates after a few folds or epochs. For folds, a number is how many
            standard deviations they may trail the best by. A `swarm.Pruner` sets another rule.
        cost: A function that gives the cost of evaluating candidates, in any unit, from a dict of
            arrays. The `guided` algorithm weighs their expected gain against it.
        in_flight: How many candidates may be under evaluation at once, in place of the
            algorithm's own swarm size. Four for each worker keeps them busy.
        timeout: Seconds after which a call of the objective is killed and recorded as failed.
        key: What identifies the objective and its data in the journal. By default its source text
            does, and a resumed search first scores two stored points again.
        progress: Show a bar. By default one appears on a terminal after a second.
        callbacks: `swarm.Callback` objects, which observe the search.

    Returns:
        A `swarm.Result`, with the best point, every evaluation, and why the search stopped.

    Raises:
        InputError: An argument cannot be used.
        SearchError: No evaluation succeeded. The message has the first cause.
    """
    plan = Plan(
        space,
        algorithm=algorithm,
        budget=budget,
        seed=seed,
        stop=stop,
        objectives=objectives,
        direction=direction,
        constraints=constraints,
        penalty=penalty,
        repair=repair,
        noisy=noisy,
        start=start_points(start, space),
        earlier=earlier,
        curve=curve,
        race=race,
        cost=cost,
        vectorized=vectorized,
        in_flight=in_flight,
        timeout=timeout,
    )
    (result,) = execute(
        objective,
        plan,
        workers=workers,
        journal=journal,
        tracking=tracking,
        key=key,
        progress=progress,
        callbacks=callbacks,
    )
    if not result.feasible:
        _log.warning(result.summary)
    return result


def maximize(
    objective: Objective, space: Mapping[str, Parameter], *arguments: Any, **options: Any
) -> Result:
    """Find the parameters at which `objective` is highest.

    >>> import swarm
    >>> swarm.maximize(lambda p: 9 - (p["n"] - 7) ** 2, {"n": swarm.Int(1, 9)}).best_value
    9.0

    It is `swarm.minimize` with `direction="maximize"`, and has its arguments, result and errors.
    """
    require("direction" not in options, "give direction to swarm.minimize, not swarm.maximize")
    options["direction"] = "maximize"
    return minimize(objective, space, *arguments, **options)


def execute(
    objective: Objective,
    plan: Plan,
    *,
    workers: "int | str | Client | Workers" = 1,
    journal: Location | Journal | None = None,
    tracking: Location | bool | Tracking | None = None,
    key: Any = None,
    name: str | None = None,
    progress: bool | None = None,
    callbacks: Sequence[Callback] = (),
) -> list[Result]:
    """Carry out a plan, and return a result for each of its problems.

    Args:
        objective: As in `swarm.minimize`, like most other arguments. With `plan.problems`, its
            second argument is the problem's index.
        plan: The search's settings.
        name: What the console, the journal and MLflow call the search.

    Raises:
        InputError: An argument cannot be used.
        SearchError: No evaluation succeeded.
    """
    require(callable(objective), f"the objective must be a function, not a {type(objective)}")
    name = name or str(getattr(objective, "__name__", type(objective).__name__))
    identity = ObjectiveIdentity.of(objective, key) if journal or tracking else ObjectiveIdentity()
    watching = ProgressBar.if_visible(progress)
    if journal:
        watching.append(ReplayNotice())
    if tracking:
        from swarm.tracking.searches import Recorder

        watching.append(Recorder(Tracking.of(tracking)))
    with ExitStack() as stack:
        if not isinstance(workers, Workers):
            workers = stack.enter_context(Workers(workers))
        if isinstance(journal, str | os.PathLike):
            journal = stack.enter_context(Journal(journal))
        return run_search(
            objective,
            plan,
            name=name,
            identity=identity,
            workers=workers,
            journal=journal,
            callbacks=[*watching, *callbacks],
        )

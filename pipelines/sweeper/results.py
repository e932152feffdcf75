"""What a sweep says: its space, each trial's end, and `optimization_results.yaml`."""

import logging
from typing import Any

from omegaconf import OmegaConf

from swarm.errors import SearchError
from swarm.fingerprint import plain
from swarm.formats import write_whole
from swarm.optimize.campaign import Campaign
from swarm.parameters import Choice, Float, Int, Parameter
from swarm.search.result import Result
from swarm.search.trial_records import Trial

from .definition import SweepDefinition

_log = logging.getLogger(__name__)


def log_start(sweep: SweepDefinition, campaign: Campaign) -> None:
    """Log what is searched, as it was understood, and how far the sweep has come."""
    plan, algorithm = sweep.plan, campaign.search.algorithm.name
    goal = ", ".join(plan.directions)
    _log.info("Study %s: %s by %s, with seed %d", sweep.name, goal, algorithm, plan.seed)
    for name, parameter in plan.space.items():
        _log.info("  %s: %s", name, _in_words(parameter))
    _log.info("Journal: %s", sweep.journal)
    if ended := len(campaign.trials) - len(campaign.pending):
        advice = "; for more, raise n_trials or set hydra.sweeper.resume=false" * campaign.done
        _log.info("Resuming: %d of %d trials are done%s", ended, plan.budget, advice)


def _in_words(parameter: Parameter) -> str:
    if isinstance(parameter, Choice):
        return ", ".join(map(str, parameter.options))
    assert isinstance(parameter, Float | Int)
    kind = "whole numbers from " * isinstance(parameter, Int)
    scale = f" in steps of {parameter.step}" if parameter.step else ", log scale" * parameter.log
    return f"{kind}{parameter.low} to {parameter.high}{scale}"


def log_trial(trial: Trial) -> None:
    """Log how a trial has ended."""
    if trial.values:
        _log.info("Trial %d: %s", trial.number, ", ".join(f"{own:.6g}" for own in trial.values))
    elif trial.state == "pruned":
        _log.info("Trial %d was %s", trial.number, trial.reason)
    else:
        _log.warning("Trial %d failed: %s", trial.number, trial.reason)


def write_results(sweep: SweepDefinition, result: Result) -> None:
    """Write and log the best trial, or the front, in the form that hydra-optuna-sweeper has."""

    def by_key(params: dict[str, Any]) -> dict[str, Any]:
        return {swept.key: value for swept, value in sweep.space.assignments(params)}

    if not result.feasible:
        raise SearchError(result.summary)
    if result.stopped_by == "exhausted":
        _log.info("Every point of the space has been tried")
    content: dict[str, Any] = {"name": "swarm"}
    if len(names := result.plan.value_names) == 1:
        content |= {"best_params": by_key(result.best_params), "best_value": result.best_value}
        _log.info("Best parameters: %s", content["best_params"])
        _log.info("Best value: %s, from %s", result.best_value, result.best_notes.get("job_folder"))
    else:
        values = result.front[names].to_numpy().tolist()
        solutions = list(zip(map(by_key, result.top(len(values))), values, strict=True))
        content["solutions"] = [{"params": params, "values": own} for params, own in solutions]
        _log.info("Number of Pareto solutions: %d", len(solutions))
        for params, own in solutions:
            _log.info("    Values: %s, Params: %s", own, params)
    path = sweep.application.sweep_folder / "optimization_results.yaml"
    write_whole(path, OmegaConf.to_yaml(plain(content)))

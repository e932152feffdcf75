"""The searches that the pruning benchmark compares, each given a number of epochs to train."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import optuna

import swarm
from benchmarks.pruning_jobs import Job


class Gain(NamedTuple):
    """A new best candidate, and the epochs and candidates that the search had had by its end."""

    epochs: int
    candidates: int
    validation: float
    params: Mapping[str, Any]


class Meter:
    """Trains a search's candidates, counts their epochs, and keeps each new best one."""

    def __init__(self, job: Job, seed: int) -> None:
        self.job, self.seed = job, seed
        self.epochs = self.candidates = 0
        self.gains: list[Gain] = []

    def losses(self, params: Mapping[str, Any]) -> Iterator[float]:
        self.candidates += 1
        curve = []
        for loss in self.job.losses(params, self.seed):
            self.epochs += 1
            curve.append(loss)
            if len(curve) == self.job.epochs:
                value = min(curve) if self.job.counts == "best" else loss
                if value < (self.gains[-1].validation if self.gains else math.inf):
                    self.gains.append(Gain(self.epochs, self.candidates, value, dict(params)))
            yield loss


# The median and halving pruners get a warm-up. In a trial without one, they mostly ended higher.
OPTUNA_PRUNERS = {
    "none": lambda job: optuna.pruners.NopPruner(),
    "median": lambda job: optuna.pruners.MedianPruner(n_warmup_steps=job.epochs // 6),
    "halving": lambda job: optuna.pruners.SuccessiveHalvingPruner(job.epochs // 6),
    "hyperband": lambda job: optuna.pruners.HyperbandPruner(max_resource=job.epochs),
}


def tpe(pruner: str, job: Job, seed: int, epochs: int) -> Meter:
    """Optuna's TPE. Where the best epoch counts, the pruner is shown the best loss so far."""
    meter = Meter(job, seed)

    def objective(trial: optuna.Trial) -> float:
        params = {name: _suggest(trial, name, range_) for name, range_ in job.ranges.items()}
        value = math.inf
        for epoch, loss in enumerate(meter.losses(params), 1):
            if not math.isfinite(loss):  # TPE learns from a pruned trial, but not a failed one.
                raise optuna.TrialPruned
            value = min(value, loss) if job.counts == "best" else loss
            trial.report(value, epoch)
            if epoch < job.epochs and trial.should_prune():
                raise optuna.TrialPruned
        return value

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=OPTUNA_PRUNERS[pruner](job),
        study_name=f"{job.table}-{seed}",  # Hyperband draws its brackets from the name.
    )
    while meter.epochs < epochs:
        study.optimize(objective, n_trials=1)
    return meter


def _suggest(trial: optuna.Trial, name: str, range_: Any) -> Any:
    if isinstance(range_, list):
        return trial.suggest_categorical(name, range_)
    low, high, log = range_
    suggest = trial.suggest_int if isinstance(low, int) else trial.suggest_float
    return suggest(name, low, high, log=log)


class _OutOfEpochs(BaseException):
    """Ends a search from inside its objective."""


def ours(race: bool, job: Job, seed: int, epochs: int) -> Meter:
    """`swarm.minimize` with its default algorithm."""
    meter = Meter(job, seed)

    def objective(params: Mapping[str, Any]) -> Iterator[float]:
        if meter.epochs >= epochs:
            raise _OutOfEpochs
        yield from meter.losses(params)

    space = space_of(job)
    with suppress(_OutOfEpochs):
        swarm.minimize(
            objective,
            space,
            budget=epochs // 2,
            seed=seed,
            curve=job.counts,
            race=race,
            progress=False,
        )
    return meter


def space_of(job: Job) -> dict[str, Any]:
    return {name: _parameter(range_) for name, range_ in job.ranges.items()}


def _parameter(range_: Any) -> Any:
    if isinstance(range_, list):
        return swarm.Choice(range_)
    low, high, log = range_
    return (swarm.Int if isinstance(low, int) else swarm.Float)(low, high, log=log)

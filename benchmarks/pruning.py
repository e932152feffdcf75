"""Learning curves: epochs to the result of Optuna's TPE with its best pruner, and slow starters.

    SWARM_DATA=... OMP_NUM_THREADS=1 python -m benchmarks.pruning

It takes about 15 minutes, and keeps each search in benchmarks/cache.
"""

import math
from functools import partial

import numpy as np
import pandas as pd

import swarm
from benchmarks.measure import cached
from benchmarks.pruning_jobs import DESIGN_JOBS, HELD_OUT_JOBS, SLOW_STARTER_JOBS, Job
from benchmarks.pruning_tools import OPTUNA_PRUNERS, Gain, ours, space_of, tpe

SEEDS = range(8)
FEWER_SEEDS = range(4)  # For the design jobs, whose figures count for less.
FULL_TRAININGS = 40  # Each search has the epochs of so many.
RECORDED_CURVES = 150
REPLAYS = 20
TOOLS = {
    "ours": partial(ours, True),
    "ours unpruned": partial(ours, False),
    **{f"tpe {pruner}": partial(tpe, pruner) for pruner in OPTUNA_PRUNERS},
}
Searches = list[list[Gain]]


def searches(tool: str, job: Job) -> Searches:
    """The gains of a tool's search from each seed."""

    def gains(seed: int) -> list[Gain]:
        return TOOLS[tool](job, seed, FULL_TRAININGS * job.epochs).gains

    seeds = FEWER_SEEDS if job in DESIGN_JOBS else SEEDS
    stored = (cached(f"pruning {job.table} {tool} {seed}", partial(gains, seed)) for seed in seeds)
    return [[Gain(*gain) for gain in search] for search in stored]


def winners(runs: Searches, epochs: float, candidates: float = math.inf) -> list[Gain | None]:
    """Each search's best candidate within these limits."""
    within = ([g for g in run if g.epochs <= epochs and g.candidates <= candidates] for run in runs)
    return [gains[-1] if gains else None for gains in within]


def validation_loss(best: list[Gain | None]) -> float:
    return float(np.median([gain.validation if gain else math.inf for gain in best]))


def held_out_loss(job: Job, best: list[Gain | None]) -> float:
    """The median loss of the winners on the test rows, at the epoch that counted."""
    losses = []
    for seed, gain in enumerate(best):
        epoch = list(job.losses(gain.params, seed)).index(gain.validation)
        losses.append(list(job.losses(gain.params, seed, on_test=True))[epoch])
    return float(np.median(losses))


def epochs_to(runs: Searches, loss: float, most: int) -> float:
    """After how many epochs the median over the seeds is this low; infinite if it never is."""
    moments = sorted(gain.epochs for run in runs for gain in run if gain.epochs <= most)
    return next((at for at in moments if validation_loss(winners(runs, at)) <= loss), math.inf)


def against_tpe(jobs: tuple[Job, ...]) -> pd.DataFrame:
    """Ours with half and with all of TPE's epochs. Losses are ratios to TPE's final one."""

    def final(tool: str, job: Job) -> list[Gain | None]:
        return winners(searches(tool, job), FULL_TRAININGS * job.epochs)

    peers = [tool for tool in TOOLS if tool.startswith("tpe")]
    finals = pd.DataFrame({p: [validation_loss(final(p, job)) for job in jobs] for p in peers})
    means = np.exp(np.log(finals).mean())
    print((means / means.min()).round(4).to_string())
    peer, rows = means.idxmin(), {}
    for job, goal, luckiest in zip(jobs, finals[peer], finals.min(axis=1), strict=True):
        budget, own = FULL_TRAININGS * job.epochs, searches("ours", job)
        half, whole = winners(own, budget / 2), winners(own, budget)
        their_test = held_out_loss(job, final(peer, job))
        rows[job.table] = {
            "share of epochs": epochs_to(own, goal, budget) / budget,
            "to the job's best pruner": epochs_to(own, luckiest, budget) / budget,
            "TPE at half": validation_loss(winners(searches(peer, job), budget / 2)) / goal,
            "validation at half": validation_loss(half) / goal,
            "test at half": held_out_loss(job, half) / their_test,
            "validation": validation_loss(whole) / goal,
            "test": held_out_loss(job, whole) / their_test,
        }
    return pd.DataFrame(rows).T


def slow_starters() -> pd.DataFrame:
    """Ours with pruning, as ratios to ours without: for as many candidates, and as many epochs."""
    rows = {}
    for job in SLOW_STARTER_JOBS:
        budget, pruned = FULL_TRAININGS * job.epochs, searches("ours", job)
        unpruned = winners(searches("ours unpruned", job), budget)
        limits = {"candidates": (budget, FULL_TRAININGS), "epochs": (budget,)}
        rows[job.table] = {}
        for name, limit in limits.items():
            best = winners(pruned, *limit)
            rows[job.table] |= {
                f"validation, same {name}": validation_loss(best) / validation_loss(unpruned),
                f"test, same {name}": held_out_loss(job, best) / held_out_loss(job, unpruned),
            }
    return pd.DataFrame(rows).T


def replayed_slow_starters() -> pd.DataFrame:
    """Random searches over recorded curves, with and without pruning, so on the same candidates."""
    rows = {}
    for job in SLOW_STARTER_JOBS:
        curves = np.array(cached(f"pruning {job.table} curves", partial(_recorded, job)))
        rows[job.table] = pd.DataFrame(_replay(curves, seed) for seed in range(REPLAYS)).mean()
    return pd.DataFrame(rows).T


def _recorded(job: Job) -> list[list[float]]:
    def objective(params):
        yield from job.losses(params, seed=0)

    result = swarm.minimize(objective, space_of(job), "random", RECORDED_CURVES, curve=job.counts)
    return [curve.tolist() for curve in result.history.query("status == 'ok'")["parts"]]


def _replay(curves: np.ndarray, seed: int) -> dict[str, float]:
    def objective(params):
        yield from curves[params["row"]]

    space = {"row": swarm.Int(0, len(curves) - 1)}
    pruned = swarm.minimize(
        objective, space, "random", FULL_TRAININGS, seed, curve="last", race=True, in_flight=4
    )
    whole = curves[pruned.history["row"]]
    winner = whole[whole[:, -1].argmin()]
    return {
        "ahead of the winner at epoch 3": np.mean(whole[:, 2] < winner[2]),
        "winner kept": pruned.best_value == winner[-1],
        "validation": pruned.best_value / winner[-1],
        "share of epochs": pruned.history["parts"].map(len).sum() / whole.size,
    }


def show(title: str, table: pd.DataFrame) -> None:
    summary = pd.DataFrame(
        {"median": table.median(), "geometric mean": np.exp(np.log(table).mean())}
    )
    print(f"{title}\n{pd.concat([table, summary.T]).round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    show("Held-out jobs", against_tpe(HELD_OUT_JOBS))
    show("Slow starters", slow_starters())
    show("Slow starters, replayed", replayed_slow_starters())
    show("Design jobs", against_tpe(DESIGN_JOBS))
